"""What a reader network takes and gives. Training and serving both go through here."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from unvisor_models.face import geometry
from unvisor_models.face.features import EYE, MOUTH, Feature
from unvisor_models.face.state import Eye, Mouth
from unvisor_models.inputs.cameras.views import levels

SIZE = 64
CELLS = 8  # across the picture
CELL_CENTRES = geometry.grid(geometry.UNIT_SQUARE, CELLS).reshape(-1, 2)
ROTATIONS = 8
# Portrait pixels, or shares of the resting eye, in one unit of the network's output.
SURFACE_UNITS = {EYE: 8.0, MOUTH: 16.0}
VALUE_UNITS = {EYE: np.array(Eye(0.35, 3, 3, 2, 3, 3)), MOUTH: np.array(Mouth(4, 5, 3.5, 4, 4, 3, 3, 2.5))}


class Output(NamedTuple):
    """The parts of the network's rows, as arrays or as tensors. Errors are logarithms of those that it expects."""

    surface: Any  # (..., 2, cells): the portrait point behind each cell, from the middle of the resting corners
    surface_errors: Any
    points: Any  # (..., K, 2), from 0 to 1 across the picture
    values: Any
    value_errors: Any
    seen: Any  # logits: that the picture shows the feature, at any rotation;
    mirrored: Any  # that an eye is a left one;
    pupil: Any  # that its pupil shows;
    rotation: Any  # (..., ROTATIONS): and that it is turned clockwise by so many eighths

    @staticmethod
    def sizes(feature: Feature) -> list[int]:
        values = len(VALUE_UNITS[feature])
        return [2 * CELLS**2, CELLS**2, 2 * len(feature.key_points), values, values, 1, 1, 1, ROTATIONS]

    @classmethod
    def of(cls, rows: Any, feature: Feature) -> "Output":
        parts, start = [], 0
        for size in cls.sizes(feature):
            parts.append(rows[..., start] if size == 1 else rows[..., start : start + size])
            start += size
        parts[0], parts[2] = parts[0].reshape(*rows.shape[:-1], 2, -1), parts[2].reshape(*rows.shape[:-1], -1, 2)
        return cls(*parts)


def planes(picture: np.ndarray) -> np.ndarray:
    """A picture's brightness and its local contrast, each at unit strength, so that lamp and exposure drop out."""
    light = levels(picture)
    mean, spread = (float(figure[0, 0]) for figure in cv2.meanStdDev(light))
    detail = light - cv2.blur(light, (9, 9))
    strength = cv2.blur(np.abs(detail), (15, 15))
    strength += 0.5 * cv2.mean(strength)[0] + 0.001
    both = np.array([(light - mean) / (spread + 0.004), detail / strength])
    return both.clip(-4, 4, out=both)


def mirrored_values(feature: Feature, values: np.ndarray) -> np.ndarray:
    """Of the mirrored picture: left and right are always the picture's."""
    if feature is EYE:
        return values[[0, 1, 2, 3, 5, 4]] * [1, -1, 1, 1, 1, 1]
    return values[[0, 1, 2, 4, 3, 5, 6, 7]] * [1, 1, 1, 1, 1, 1, -1, 1]


def clamp(value: float, least: float, most: float) -> float:
    """`np.clip` takes fifty times as long over one number, and `min` with `max` three times."""
    return least if value < least else most if value > most else value
