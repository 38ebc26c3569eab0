"""The seam between a model's decisions, which the host makes, and the device that runs its networks and draws."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from unvisor_models.backends.steps import Kept, Plans, Step

Rows = Sequence[np.ndarray] | np.ndarray  # one network's float32 inputs, all of one shape


class Runner(Protocol):
    """A row's or a plan's result depends on no other in its batch. Each call is one trip to a device."""

    def run_all(self, batches: Mapping[str, Rows]) -> dict[str, np.ndarray]:
        """A batch for each of several networks."""

    def keep(self, array: np.ndarray) -> Kept:
        """The caller gives the array up."""

    def draw(self, plans: Plans) -> Mapping[Step, Sequence[np.ndarray]]:
        """Runs the steps in their order. Gives the result of each plan, for those steps that have results."""
