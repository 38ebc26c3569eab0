"""What an eye's views and a mouth's have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np

from unvisor_models.backends.arrays import Array
from unvisor_models.backends.pictures import without_alpha
from unvisor_models.backends.steps import Plan, batch_of
from unvisor_models.render.warp import Drawn

Movement = TypeVar("Movement")
Extra = TypeVar("Extra")


class Views(ABC, Generic[Movement, Extra]):
    """All that an enrolment shows of one feature. A plan mixes them, for a shape and for what a shape leaves out."""

    def __init__(self, warp: Callable[[Any], tuple[Array, Array]], plain: Extra) -> None:
        """`warp` takes a batch of plans to their pictures and apertures. `plain` is the extra that adds nothing."""
        self.warp, self.plain = warp, plain
        self.mending = 0.0  # how much the last plan needs the fusion network, even with no camera to go by

    @property
    def changing(self) -> bool:
        """Whether the next plan differs even in the same shape."""
        return False

    @abstractmethod
    def posed(self, movement: Movement) -> np.ndarray: ...

    @abstractmethod
    def plan(self, shape: np.ndarray, extra: Extra) -> Plan: ...

    def draw(self, shape: np.ndarray) -> Drawn:
        """In RGB, at once. The views must be kept on the host."""
        return self.draw_plan(self.plan(shape, self.plain))

    def draw_plan(self, plan: Plan) -> Drawn:
        images, apertures = self.warp(batch_of([plan]))
        return Drawn(without_alpha(images)[0], apertures[0])
