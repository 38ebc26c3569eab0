"""The part of a photo that holds the hair and shoulders."""

import cv2
import numpy as np

from unvisor_models.enrolment.reference import DENSITY, SCENE_BOX
from unvisor_models.face.landmarks import resample, transform
from unvisor_models.face.portrait import Box

_SIZE = (SCENE_BOX.width * DENSITY, SCENE_BOX.height * DENSITY)
_COARSE = 4  # pixels to a cell


def crop_scene(rgb: np.ndarray, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scene that an alignment picks out of a photo, and the photo's corners in it."""
    to_scene = (matrix - np.column_stack([np.zeros((2, 2)), SCENE_BOX[:2]])) * DENSITY
    height, width = rgb.shape[:2]
    corners = transform(np.array([[0, 0], [width, 0], [width, height], [0, height]]), to_scene)
    return resample(rgb, cv2.invertAffineTransform(to_scene), _SIZE, cv2.INTER_CUBIC), corners


def in_photo(corners: np.ndarray) -> np.ndarray:
    """1 where the scene has the photo's own pixels."""
    return cv2.fillConvexPoly(np.zeros(_SIZE[::-1], np.uint8), np.round(corners).astype(np.int32), 1)


def upright_box(known: np.ndarray) -> Box:
    """A large box of known pixels. The side with the most unknown ones moves in, until no side has any."""
    unknown = known[1::DENSITY, 1::DENSITY] == 0
    top, bottom, left, right = 0, SCENE_BOX.height, 0, SCENE_BOX.width
    while top < bottom - 1 and left < right - 1:
        box = unknown[top:bottom, left:right]
        shares = [np.count_nonzero(side) / len(side) for side in (box[0], box[-1], box[:, 0], box[:, -1])]
        if not any(shares):
            break
        worst = shares.index(max(shares))
        top, bottom, left, right = top + (worst == 0), bottom - (worst == 1), left + (worst == 2), right - (worst == 3)
    return Box(SCENE_BOX.left + left, SCENE_BOX.top + top, right - left, bottom - top)


def filled(scene: np.ndarray, known: np.ndarray) -> np.ndarray:
    """With a smooth wash where the photo ends. Its edge, repeated, would show as streaks."""
    wash = cv2.resize(spread_colours(scene, known).round().astype(np.uint8), _SIZE)
    return cv2.copyTo(scene, known, wash)


def spread_colours(image: np.ndarray, known: np.ndarray) -> np.ndarray:
    """On a coarse grid, the mean colour of the nearest known pixels, by pushing and pulling through a pyramid."""
    cells = (image.shape[1] // _COARSE, image.shape[0] // _COARSE)
    colours, weights = (
        cv2.resize(part.astype(np.float32), cells, interpolation=cv2.INTER_AREA)
        for part in (cv2.copyTo(image, known), known)
    )
    total = _pulled(cv2.GaussianBlur(np.dstack([colours, weights]), (0, 0), 3))
    return total[..., :3] / (total[..., 3:] + 1e-20)


def _pulled(weighted: np.ndarray) -> np.ndarray:
    """Each level is ten times fainter than the one before, so it shows only where that has nothing."""
    if min(weighted.shape[:2]) < 3:
        return weighted
    return weighted + 0.1 * cv2.pyrUp(_pulled(cv2.pyrDown(weighted)), dstsize=weighted.shape[1::-1])
