"""A patch as the networks see it: frontal, and with the lamp and the exposure taken out."""

from typing import NamedTuple

import cv2
import numpy as np

from unvisor_models.backends.arrays import Array, box_blur, namespace
from unvisor_models.face import geometry
from unvisor_models.face.features import EYE, Feature
from unvisor_models.face.pixels import resize
from unvisor_models.face.portrait import Box

FINDER_SIZE, ALIGNER_SIZE = 64, 48
_MAP_CELLS = 24
_GLINT_SIZE, _GLINT = np.ones((3, 3), np.uint8), 1.7  # a spot that is smaller, and so much brighter than around it


def reduced(picture: np.ndarray, longest: int = 320) -> np.ndarray:
    """Halved until it fits. No network sees more, and halving is the one shrinking that costs almost nothing."""
    while max(picture.shape) > longest:
        picture = cv2.resize(picture, (max(picture.shape[1] // 2, 1), max(picture.shape[0] // 2, 1)))
    return picture


def rotate(patch: np.ndarray, degrees: float) -> np.ndarray:
    """Clockwise. Quarter turns are exact; the rest turns the picture within its frame."""
    quarters = round(degrees / 90)
    if quarters % 4:
        patch = cv2.rotate(
            patch, (cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_COUNTERCLOCKWISE)[quarters % 4 - 1]
        )
    if rest := degrees - 90 * quarters:
        height, width = patch.shape[:2]
        matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -rest, 1)
        patch = cv2.warpAffine(patch, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return patch


def nearly_square(patch: np.ndarray) -> np.ndarray:
    """The middle of a long picture. The networks cope with being squashed from 4:3, and not from much more."""
    top, left = (max(side - int(1.4 * min(patch.shape)), 0) // 2 for side in patch.shape)
    return patch[top : patch.shape[0] - top, left : patch.shape[1] - left]


def map_points(feature: Feature) -> np.ndarray:
    """A coarse grid over the feature's window and one cell around it. The map between its points is smooth."""
    left, top, size, _ = feature.window
    cell = size // _MAP_CELLS
    return geometry.grid(Box(left - cell, top - cell, size + 2 * cell, size + 2 * cell), _MAP_CELLS + 2)


class Guide(NamedTuple):
    """A patch, seen from the front."""

    contrast: np.ndarray
    coverage: "Coverage"


class Frontaliser:
    """Resamples patches onto a feature's window, given where the `map_points` lie in the patch.

    Only what lies under the `face` mask counts: a collar or a wall would outweigh the features.
    """

    def __init__(self, feature: Feature, patch_points: np.ndarray, face: np.ndarray) -> None:
        cell, self._glints = feature.window.width // _MAP_CELLS, feature is EYE

        def to_window(coarse: np.ndarray) -> np.ndarray:
            return cv2.resize(coarse, None, fx=cell, fy=cell)[cell:-cell, cell:-cell].copy()

        self._map = to_window(patch_points * feature.patch_size - 0.5)
        inside = 0.5 - np.abs(patch_points - 0.5)
        framed = (np.minimum(inside[..., 0], inside[..., 1]) * 30).clip(0, 1)
        # Skin that is turned away from the camera covers little of the patch, or none.
        across, down = cv2.Sobel(patch_points, -1, 1, 0), cv2.Sobel(patch_points, -1, 0, 1)
        area = cv2.copyMakeBorder(
            (across[..., 0] * down[..., 1] - across[..., 1] * down[..., 0])[1:-1, 1:-1],
            1,
            1,
            1,
            1,
            cv2.BORDER_REPLICATE,
        )
        usual = np.abs(area * framed).sum() / (framed.sum() + 1e-6) + 1e-9
        self._coverage = Coverage(to_window(framed * (area / usual * 2.5 - 0.35).clip(0, 1)) * face)

    def __call__(self, patch: np.ndarray) -> Guide:
        view = cv2.remap(levels(patch), self._map, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        if self._glints:
            around = cv2.morphologyEx(view, cv2.MORPH_OPEN, _GLINT_SIZE)
            spots = cv2.dilate(cv2.compare(view, around * _GLINT, cv2.CMP_GT), _GLINT_SIZE)
            if cv2.connectedComponents(spots)[0] > 2:  # one spot beside the background is a catchlight, as a photo has
                np.copyto(view, around, where=spots > 0)
        coverage, burnt = self._coverage, cv2.threshold(view, float(_LEVELS[250]), 1, cv2.THRESH_BINARY)[1]
        if cv2.countNonZero(burnt) > 0.02 * view.size:  # an area burnt white shows nothing, though teeth or a glint do
            coverage = Coverage(coverage.visible * (1 - 0.9 * cv2.blur(burnt, (7, 7)) ** 2))
        return Guide(coverage.contrast(view), coverage)


class Coverage:
    """How well a camera sees each pixel of a view, from 0 to 1."""

    def __init__(self, visible: np.ndarray) -> None:
        self.visible, self.for_aligner = visible, resize(visible, ALIGNER_SIZE)
        self.nearby, self.area = _surroundings(visible[None])[0] * visible, float(visible.sum()) + 1

    def contrast(self, view: np.ndarray) -> np.ndarray:
        return contrasts(view[None], self.visible, self.nearby, self.area)[0]


def contrasts(views: Array, visible: Array, nearby: Array, area: Array) -> Array:
    """Each pixel (B, H, W) against its surroundings, at unit strength; 0 where the `Coverage` has none."""
    detail = views * nearby
    detail /= _surroundings(views * visible)
    detail -= visible
    detail *= (0.6 / (abs(detail).sum((1, 2)) / area + 0.006))[:, None, None]
    return detail.clip(-5, 5)


def _surroundings(planes: Array) -> Array:
    return box_blur(planes, planes.shape[1] // 3 | 1) + 1e-4


def levels_of(grey: Array) -> Array:
    """Grey levels on the scale of a frontal view."""
    return namespace(grey).sqrt(grey * (1 / 255) + 0.01)


_LEVELS = levels_of(np.arange(256, dtype=np.float32))


def levels(image: np.ndarray) -> np.ndarray:
    """Grey or RGB bytes on the scale of a frontal view."""
    return cv2.LUT(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image, _LEVELS)


def correlation(one: np.ndarray, other: np.ndarray) -> float:
    """Of two planes of detail, whose means are already 0."""
    return float(np.vdot(one, other) / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-9))
