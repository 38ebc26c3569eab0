"""Lays the eyes, the mouth and the forehead into the face."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from unvisor_models.backends.arrays import Array, copy, like, may_show
from unvisor_models.backends.pictures import mean, mirror, mix, with_change
from unvisor_models.backends.steps import Networks, Slot
from unvisor_models.face import portrait
from unvisor_models.face.features import MOUTH
from unvisor_models.face.pixels import smoothstep
from unvisor_models.face.portrait import Box
from unvisor_models.render.blending import BROWS, fading, on_face
from unvisor_models.render.layout import inside, union
from unvisor_models.render.region import Showing
from unvisor_models.render.warp import SOURCE_SCALE, grid_of

FOREHEAD = Box(72, 40, 112, 40)
FACE = union(FOREHEAD, portrait.FACE_BOX)  # all that an expression changes
_BLEND_WIDTH = 40  # over which the right brow's lines give way to the left one's


class Faces(NamedTuple):
    """The plan of a face. Pictures are RGBA."""

    still: Slot
    mouth: Showing
    eyes: tuple[Showing, ...]  # the right one first
    still_eyes: tuple[Slot, ...]
    lined: Slot  # the forehead, with the lines that raised brows draw on it
    brows: Array  # the share of those on either side
    face: Slot  # takes the result


def compose(scale: int, _: Networks, plans: Faces) -> None:
    """The boxes overlap, so each eye adds its change to the picture."""
    face = copy(plans.still.read())
    face[inside(MOUTH.box, FACE).at(scale)] = _shown(plans.mouth)
    if may_show(plans.brows):
        forehead, shares = inside(FOREHEAD, FACE).at(scale), plans.brows @ like(_sides(scale), face)
        face[forehead] = mix(face[forehead], plans.lined.read(), shares.reshape(face[forehead].shape[:3]))
    boxes = portrait.RIGHT_EYE_BOX, portrait.LEFT_EYE_BOX
    for box, eye, still in zip(boxes, plans.eyes, plans.still_eyes, strict=True):
        there, before, after = inside(box, FACE).at(scale), still.read(), _shown(eye)
        if box is portrait.LEFT_EYE_BOX:
            before, after = mirror(before), mirror(after)
        face[there] = with_change(face[there], before, after)
    plans.face.write(face)


def lined(still: np.ndarray, photo: np.ndarray, raised: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """`still`, the forehead as it is drawn, with what the `raised` view adds to the photo."""
    own = on_face(FOREHEAD, landmarks) * fading(FOREHEAD, (FOREHEAD.top, FOREHEAD.top + 6), BROWS, side=8)
    change = cv2.subtract(FOREHEAD.of(raised, SOURCE_SCALE), FOREHEAD.of(photo, SOURCE_SCALE), dtype=cv2.CV_32F)
    change = cv2.resize(change * own[..., None], still.shape[1::-1])
    return cv2.add(still, np.pad(change, [(0, 0), (0, 0), (0, 1)]), dtype=cv2.CV_8U)


def _shown(showing: Showing) -> Array:
    return mean([picture.each() for picture in showing.pictures], showing.weights)


@cache
def _sides(scale: int) -> np.ndarray:
    """(2, H * W): the right brow's part of the forehead, and the left one's."""
    grid = grid_of(FOREHEAD, scale)
    left = np.tile(smoothstep((grid.xs - FOREHEAD.width / 2) / _BLEND_WIDTH + 0.5), len(grid.ys))
    return np.array([1 - left, left])
