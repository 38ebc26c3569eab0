"""From a mouth's state to its shape, and back."""

import numpy as np

from unvisor_models.face.features import (
    CHIN,
    LEFT_CORNER,
    LIPS,
    LIPS_BOTTOM,
    LIPS_TOP,
    RIGHT_CORNER,
    UPPER_LIP_MIDDLE,
    lip_curves,
    lip_gap,
)
from unvisor_models.face.state import Mouth

_ACROSS = np.linspace(-1, 1, 11)
_BOW = 1 - _ACROSS**2
_ARCH = _BOW**0.6
_CORNER = _ACROSS.clip(max=0) ** 2  # the right one


class MouthPoses:
    """The shapes of one mouth: its rest, and a sum of moves."""

    def __init__(self, rest: np.ndarray) -> None:
        self.rest, self.gap = rest, float(lip_gap(rest))
        places, heights = np.moveaxis(lip_curves(rest), -1, 0)
        thickness, (right, left) = heights[[0, 3]] - heights[[1, 2]], rest[[RIGHT_CORNER, LEFT_CORNER], 0]
        self._half_thickness = max(float(thickness[1, 5] - thickness[0, 5]) / 2, 1)
        moves = np.zeros((len(Mouth._fields) + 1, *rest.shape), rest.dtype)
        opening, jaw, spread, right_corner, left_corner, upper_lip, sideways, fullness, shutting = moves
        lip_curves(opening)[2:, :, 1], lip_curves(shutting)[2:, :, 1] = _ARCH, heights[1] - heights[2]
        lip_curves(spread)[..., 0] = (2 * places - right - left) / (left - right)
        lip_curves(right_corner)[..., 1], lip_curves(left_corner)[..., 1] = -_CORNER, -_CORNER[::-1]
        lip_curves(upper_lip)[..., 1], lip_curves(fullness)[[0, 3], :, 1] = -_BOW, thickness
        sideways[LIPS, 0], sideways[CHIN, 0], jaw[CHIN, 1] = 1, 0.5, 1
        self._moves = moves.reshape(len(moves), -1)

    def shape(self, mouth: Mouth) -> np.ndarray:
        """A negative opening shuts lips that are apart at rest."""
        fullness = min(max(mouth.fullness / self._half_thickness, -0.45), 0.45)
        shutting = min(max(-mouth.opening, 0) / max(self.gap, 1e-3), 1)
        amounts = np.array([max(mouth.opening, 0), *mouth[1:-1], fullness, shutting], self.rest.dtype)
        return self.rest + amounts.dot(self._moves).reshape(-1, 2)


def pose_mouth(rest: np.ndarray, mouth: Mouth) -> np.ndarray:
    return MouthPoses(rest).shape(mouth)


def measure_mouth(shape: np.ndarray, rest: np.ndarray) -> Mouth:
    across, down = (shape - rest).T.tolist()  # plain numbers, as this runs for every frame
    gap, resting_gap = float(lip_gap(shape)), float(lip_gap(rest))
    spread = (across[LEFT_CORNER] - across[RIGHT_CORNER]) / 2
    fullness = (down[LIPS_BOTTOM] - down[LIPS_TOP] - gap + resting_gap) / 2
    raised = -down[RIGHT_CORNER], -down[LEFT_CORNER], -down[UPPER_LIP_MIDDLE]
    return Mouth(
        max(gap, 0) - max(resting_gap, 0), down[CHIN], spread, *raised, sum(across[LIPS]) / LIPS.stop, fullness
    )


def natural_mouth(drop: float, spread: float = 0.0, lift: tuple[float, float] = (0, 0), bare: float = 0.0) -> Mouth:
    """The whole mouth, when the jaw drops, the corners spread and lift, and the upper lip bares the teeth."""
    sag = 0.4 * max(drop, 0)  # of the corners; and lips keep their volume, so they thin as they spread
    return Mouth(drop + bare, 0.4 * drop + sag, spread, lift[0] - sag, lift[1] - sag, bare, 0, -spread / 4)
