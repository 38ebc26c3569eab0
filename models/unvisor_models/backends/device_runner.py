"""The host's side of a device. It needs no PyTorch, so a worker that reaches a GPU's process stays light."""

import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from unvisor_models.backends.arrays import Array
from unvisor_models.backends.runner import Rows
from unvisor_models.backends.steps import Kept, Networks, Plan, Plans, Step


@dataclass(frozen=True)
class Stored:
    """An array on the device."""

    key: int
    shape: tuple[int, ...]
    dtype: str
    size: int  # in bytes


class Form(NamedTuple):
    """What a device must know of a step before its first batch."""

    step: Step
    example: Plan  # with a `Stored` for each `Kept`, and zeros for all else


class Batch(NamedTuple):
    """Plans as rows: all their numbers, and the keys of their stored arrays."""

    numbers: np.ndarray
    keys: np.ndarray


class Device(Protocol):
    def define(self, form: Form) -> None: ...

    def store(self, key: int, array: np.ndarray) -> None: ...

    def erase(self, key: int) -> None: ...

    def run(self, batches: Mapping[str, Batch]) -> dict[str, np.ndarray]:
        """By the names of their steps."""


class DeviceRunner:
    """A `Runner`."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._sizes: dict[str, list[int]] = {}  # of the stored arrays in a plan of each step that the device knows
        self._keys_made, self._free_keys = 0, list[int]()

    def run_all(self, batches: Mapping[str, Rows]) -> dict[str, np.ndarray]:
        return self._run(
            {Step(0, name, partial(_network, name)): [(row,) for row in rows] for name, rows in batches.items()}
        )

    def keep(self, array: np.ndarray) -> Kept:
        if not self._free_keys:
            self._free_keys.append(self._keys_made)
            self._keys_made += 1
        kept = Kept(Stored(key := self._free_keys.pop(), array.shape, array.dtype.name, array.nbytes))
        self._device.store(key, np.ascontiguousarray(array))
        weakref.finalize(kept, self._erase, key).atexit = False
        return kept

    def draw(self, plans: Plans) -> dict[Step, Any]:
        results = self._run(plans)
        return {step: results.get(step.name, ()) for step in plans}

    def _erase(self, key: int) -> None:
        self._device.erase(key)
        self._free_keys.append(key)

    def _run(self, plans: Plans) -> dict[str, np.ndarray]:
        return self._device.run({step.name: self._batch(step, each) for step, each in plans.items()})

    def _batch(self, step: Step, plans: Sequence[Plan]) -> Batch:
        numbers: list[Any] = [()]
        stored: list[Stored] = []
        _flatten(plans, numbers, stored)
        sizes = [one.size for one in stored]
        if step.name not in self._sizes:
            self._device.define(Form(step, _example(plans[0])))
            self._sizes[step.name] = sizes[: len(sizes) // len(plans)]
        if sizes != self._sizes[step.name] * len(plans):  # the step would reach beyond one, into another stream's
            raise ValueError(f"The plans of the step {step.name!r} differ in their arrays' sizes.")
        return Batch(
            np.concatenate(numbers, axis=None, dtype=np.float32).reshape(len(plans), -1),
            np.array([one.key for one in stored], np.int64).reshape(len(plans), -1),
        )


def _network(name: str, networks: Networks, plans: tuple[Array]) -> Array:
    return networks(name, plans[0])


def _example(plan: Plan) -> Plan:
    if isinstance(plan, tuple):
        return tuple.__new__(type(plan), map(_example, plan))
    return plan.content if isinstance(plan, Kept) else np.zeros(np.shape(plan), np.float32)


def _flatten(parts: Sequence[Plan], numbers: list[Any], stored: list[Stored]) -> None:
    for part in parts:
        if isinstance(part, Kept):
            stored.append(part.content)
        elif isinstance(part, tuple):
            _flatten(part, numbers, stored)
        else:
            numbers.append(part)
