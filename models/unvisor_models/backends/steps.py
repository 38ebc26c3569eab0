"""Drawing as batched steps, which run unchanged on the host and on a device.

The host decides what each stream needs, and writes that down as a plan: a tuple of numbers, small arrays and `Kept`
arrays, or of further tuples. A step is array code over a batch of plans. It gets the same tuple with a leading batch
axis on each array, and `Slots` in place of each `Kept`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from unvisor_models.backends.arrays import Array

Plan = Any
Slot = Any  # `Kept` in a plan, and `Slots` in a batch
Networks = Callable[[str, Array], Array]  # runs the named one on a batch


class Kept:
    """An array that stays where steps run, for as long as this lives. Only a step reads it or writes it."""

    __slots__ = ("__weakref__", "content")

    def __init__(self, content: Any) -> None:
        self.content = content  # on the host, the array itself


Keep = Callable[[np.ndarray], Kept]


class Slots(Protocol):
    def read(self) -> Array:
        """On the host, a batch of one is not a copy."""

    def each(self) -> Array:
        """A batch that serves only to sample from."""

    def write(self, batch: Array) -> None: ...


@dataclass(frozen=True, order=True)
class Step:
    """Its name stands for its function and for the shapes in its plans, so steps of one name share a batch."""

    order: int  # a frame's steps run from the lowest to the highest
    name: str
    function: Callable[[Any, Any], Array | None] = field(compare=False)
    host_batch: int = field(default=1, compare=False)  # the most plans at once on the host, for the sake of its cache


Plans = Mapping[Step, Sequence[Plan]]


def run_on_host(plans: Plans, networks: Networks | None = None) -> dict[Step, Sequence[np.ndarray]]:
    """What each step gives for each of its plans."""
    results: dict[Step, Sequence[np.ndarray]] = {}
    for step in sorted(plans):
        each, most = plans[step], step.host_batch
        outputs = [step.function(networks, batch_of(each[start : start + most])) for start in range(0, len(each), most)]
        results[step] = [row for output in outputs if output is not None for row in output]
    return results


def batch_of(plans: Sequence[Plan]) -> Any:
    """On the host."""
    first = plans[0]
    if isinstance(first, Kept):
        return _HostSlots(plans)
    if isinstance(first, tuple):
        return tuple.__new__(type(first), map(batch_of, zip(*plans, strict=True)))
    return np.array(plans, np.float32)


class _HostSlots:
    __slots__ = ("_kept",)

    def __init__(self, kept: Sequence[Kept]) -> None:
        self._kept = kept

    def read(self) -> np.ndarray:
        return self._kept[0].content[None] if len(self._kept) == 1 else np.array(self.each())

    def each(self) -> list[np.ndarray]:
        return [kept.content for kept in self._kept]

    def write(self, batch: np.ndarray) -> None:
        for index, kept in enumerate(self._kept):
            kept.content = batch[index]
