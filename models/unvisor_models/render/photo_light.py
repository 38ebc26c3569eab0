"""What a photo shows of the light that falls on the face."""

from typing import NamedTuple

import cv2
import numpy as np

from unvisor_models.face import mesh
from unvisor_models.face.pixels import mean_between_ranks
from unvisor_models.face.portrait import Box
from unvisor_models.render.warp import SOURCE_SCALE

_CHEEKS = Box(92, 128, 20, 18), Box(144, 128, 20, 18)  # the right one first; above any beard
_EYES = Box(76, 96, 104, 32)
_WHITE_RANKS = (0.8, 0.96)  # among an eye's pixels by brightness: above the iris and the shadows, below a catchlight
_WHITES_TO_SKIN = (0.9, 4.0)  # beyond which the eyes are too small to judge by, or behind glare
_STEEPEST_LIGHT = 0.012
_SOFT, _SHARP = 0.28, 0.44  # fine edges against coarse ones
_BLACK = 4


class PhotoLight(NamedTuple):
    skin: np.ndarray  # RGB
    whites: np.ndarray  # of the eyes
    slope: np.ndarray  # (1,): of the light's logarithm, across each portrait pixel
    softness: np.ndarray  # (1,): 0 for a sharp photo, and 1 for a face from a small video

    @classmethod
    def of(cls, photo: np.ndarray, landmarks: np.ndarray) -> "PhotoLight":
        """`photo` is a 512 px portrait."""
        right, left = (np.add(cv2.mean(cheek.of(photo, SOURCE_SCALE))[:3], _BLACK) for cheek in _CHEEKS)
        skin = (right + left) / 2
        whites = _whites(photo, landmarks) + _BLACK
        whites *= np.clip(whites[1] / skin[1], *_WHITES_TO_SKIN) * skin[1] / whites[1]
        slope = np.log(left.mean() / right.mean()) / (_CHEEKS[1].left - _CHEEKS[0].left)
        slope = np.clip([slope], -_STEEPEST_LIGHT, _STEEPEST_LIGHT)
        softness = np.interp([_sharpness(photo)], (_SOFT, _SHARP), (1, 0))
        return cls(*(one.astype(np.float32) for one in (skin, whites, slope, softness)))


def _sharpness(photo: np.ndarray) -> float:
    grey = cv2.cvtColor(_EYES.of(photo, SOURCE_SCALE), cv2.COLOR_RGB2GRAY).astype(np.float32)
    fine, middle, coarse = (cv2.blur(grey, (size, size)) for size in (1, 3, 9))
    return cv2.norm(fine, middle) / (cv2.norm(middle, coarse) + 1)


def _whites(photo: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    eyes = _EYES.of(photo, SOURCE_SCALE)
    mask = np.zeros(eyes.shape[:2], np.uint8)
    for upper, lower in ((mesh.RIGHT_UPPER_LID, mesh.RIGHT_LOWER_LID), (mesh.LEFT_UPPER_LID, mesh.LEFT_LOWER_LID)):
        outline = (landmarks[upper + lower[::-1], :2] - _EYES[:2]) * SOURCE_SCALE - 0.5
        cv2.fillPoly(mask, [outline.round().astype(np.int32)], 1)
    pixels = eyes[mask > 0] if mask.any() else eyes.reshape(-1, 3)
    return mean_between_ranks(pixels, pixels.min(axis=1), _WHITE_RANKS)
