"""From an eye's state to its shape, and back."""

import numpy as np

from unvisor_models.face.features import BROW, EYE_CORNERS, IRIS, LOWER_LID, LOWER_LID_MIDDLE, UPPER_LID, lid_gap
from unvisor_models.face.state import Eye

IRIS_RADIUS = 5.4  # portrait pixels; irises vary little between adults
EYEBALL_RADIUS = 11.0
_OUTER_CORNER_DROP = np.array([1.5, 0.9, 0.4, 0.1, 0, 0, 0, 0, 0.3])  # along a lid, as it shuts
_ALONG_BROW = np.array([0, 0, 0.5, 1, 1])  # the inner end's share in each point's movement


class EyePoses:
    """The shapes of one eye: its rest, and a sum of moves."""

    def __init__(self, rest: np.ndarray) -> None:
        self.rest, gaps = rest, rest[LOWER_LID, 1] - rest[UPPER_LID, 1]
        moves = np.zeros((len(Eye._fields) + 1, *rest.shape), rest.dtype)
        closing, inward, down, squint, outer_brow, inner_brow, drop = moves
        closing[UPPER_LID, 1], inward[IRIS, 0], down[IRIS, 1] = gaps, 1, 1
        outer_brow[BROW, 1], inner_brow[BROW, 1] = _ALONG_BROW - 1, -_ALONG_BROW
        for lid in (UPPER_LID, LOWER_LID):
            squint[lid, 1], drop[lid, 1] = -gaps / max(gaps.max(), 1.0), _OUTER_CORNER_DROP
        self._moves = moves.reshape(len(moves), -1)

    def shape(self, eye: Eye) -> np.ndarray:
        amounts = np.array([1 - eye.openness, *eye[1:], max(1 - eye.openness, 0)], self.rest.dtype)
        return self.rest + amounts.dot(self._moves).reshape(-1, 2)


def pose_eye(rest: np.ndarray, eye: Eye) -> np.ndarray:
    return EyePoses(rest).shape(eye)


def measure_eye(shape: np.ndarray, rest: np.ndarray) -> Eye:
    xs, ys = (shape - rest).T.tolist()  # plain numbers, as this runs for every frame
    outer, inner = EYE_CORNERS
    x, y, brow = (xs[outer] + xs[inner]) / 2, (ys[outer] + ys[inner]) / 2, ys[BROW]
    openness = max(float(lid_gap(shape)), 0) / max(float(lid_gap(rest)), 1)
    return Eye(
        openness, xs[IRIS] - x, ys[IRIS] - y, y - ys[LOWER_LID_MIDDLE], y - sum(brow[:2]) / 2, y - sum(brow[-2:]) / 2
    )


def natural_eye(openness: float, inward: float = 0.0, down: float = 0.0) -> Eye:
    """The whole eye, when only its openness and its gaze are known: the lids ride on the eyeball."""
    brow = (openness - 1) * (5.0 if openness > 1 else 1.2)
    # The lower lid rises in a squint, and relaxes again in an eye that is shut.
    squint = (1 - openness) * min(3 * openness - 0.5, 1) - 0.35 * down * min(openness, 1)
    return Eye(openness * (1 - 0.06 * max(down, 0)), inward, down, squint, brow, brow)


def looking_ahead(shape: np.ndarray) -> np.ndarray:
    """The shape with its iris where a straight gaze puts it, for photos taken looking aside."""
    ahead = shape.copy()
    centre = shape[EYE_CORNERS, 0].mean() + 0.4
    ahead[IRIS, 0] = np.clip(shape[IRIS, 0], centre - 1, centre + 1)
    return ahead
