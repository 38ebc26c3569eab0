"""Asks the refiner for repairs as often as they can change, and keeps them steady from frame to frame."""

import cv2
import numpy as np

from unvisor_models.backends.batching import Steps
from unvisor_models.face import head
from unvisor_models.unmask import REFINER, refining
from unvisor_models.unmask.projection import Projection

_LONGEST_KEPT = 3  # frames. The window follows the head, so until that turns, little in it changes
_TURNED = 0.02  # radians
# A frame's step towards the newest repair, which would otherwise shimmer.
_FOLLOWED_AT_REST, _FOLLOWED_IN_A_TURN = 0.2, 0.4


class Repairs:
    """Of one wearer, for as long as they are followed."""

    def __init__(self) -> None:
        self._newest = np.empty(0)
        self._shown: np.ndarray | None = None
        self._made_in, self._age = np.full(2, np.inf), 0

    def next(
        self, projection: Projection, pose: np.ndarray, seen: np.ndarray, hidden: np.ndarray, eyes_known: bool
    ) -> Steps[np.ndarray]:
        angles, self._age = pose[head.YAW : head.STRETCH], self._age + 1
        turned = np.abs(angles - self._made_in).max() > _TURNED
        if turned or self._age == _LONGEST_KEPT:
            repair = yield REFINER, refining.refiner_input(projection, seen, hidden, eyes_known)
            # Unblurred, the refiner's coarse grid shows as stripes.
            self._newest = np.array([*repair[:2], *(cv2.GaussianBlur(plane, (5, 5), 1) for plane in repair[2:])])
            self._made_in, self._age = angles, 0
        share = _FOLLOWED_IN_A_TURN if turned else _FOLLOWED_AT_REST
        before = self._newest if self._shown is None else self._shown
        self._shown = cv2.addWeighted(before, 1 - share, self._newest, share, 0)
        return refining.with_features_kept(self._shown, projection, pose)
