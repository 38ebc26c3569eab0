"""The two kinds of moving feature, and their shapes: the landmarks that say how each one looks at a moment.

A left eye is handled as a right eye in a mirrored portrait, so there is one eye model.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from unvisor_models.face import mesh, portrait
from unvisor_models.face.portrait import Box

Shapes = TypeVar("Shapes", bound=Any)  # arrays, or tensors in a loss

# Parts of an eye's shape.
UPPER_LID, LOWER_LID, IRIS, BROW = slice(0, 9), slice(9, 18), 18, slice(19, 24)
# Parts of a mouth's shape. Its first 44 points are four curves of 11, from top to bottom.
LIPS, NOSE, CHIN = slice(0, 44), 44, 45
# Single points. An eye's outer corner comes first, and the mouth's right one.
EYE_CORNERS, UPPER_LID_MIDDLE, LOWER_LID_MIDDLE = [0, 8], 4, 13
RIGHT_CORNER, LEFT_CORNER = MOUTH_CORNERS = [0, 10]
LIPS_TOP, UPPER_LIP_MIDDLE, LOWER_LIP_MIDDLE, LIPS_BOTTOM = 5, 16, 27, 38
LANDMARK_LIP_GAP = 1.2  # portrait pixels that the landmark model leaves between shut lips

_RIGHT_EYE = [*mesh.RIGHT_UPPER_LID, *mesh.RIGHT_LOWER_LID, mesh.RIGHT_IRIS[0], *mesh.RIGHT_BROW]
_LEFT_EYE = [*mesh.LEFT_UPPER_LID, *mesh.LEFT_LOWER_LID, mesh.LEFT_IRIS[0], *mesh.LEFT_BROW]
_LIPS = np.array([mesh.UPPER_LIP_OUTER, mesh.UPPER_LIP_INNER, mesh.LOWER_LIP_INNER, mesh.LOWER_LIP_OUTER])


@dataclass(frozen=True, eq=False)
class Feature:
    name: str
    box: Box  # what moves
    window: Box  # the part of the box that the networks see and paint
    patch_size: int  # camera patches are brought to this square first
    points: tuple[int, ...]
    mirrored_points: tuple[int, ...]

    @cached_property
    def centre(self) -> np.ndarray:
        """Of the window."""
        return np.array(self.window[:2], np.float32) + self.window.width / 2

    @property
    def corners(self) -> list[int]:
        return EYE_CORNERS if self is EYE else MOUTH_CORNERS

    @property
    def key_points(self) -> list[int]:
        """Those that a reader finds in a camera's picture."""
        if self is EYE:
            return [IRIS, *EYE_CORNERS, UPPER_LID_MIDDLE, LOWER_LID_MIDDLE]
        return [*MOUTH_CORNERS, UPPER_LIP_MIDDLE, LOWER_LIP_MIDDLE]

    def shape(self, landmarks: np.ndarray, mirrored: bool = False) -> np.ndarray:
        """The feature's points (..., K, 2) in the portrait, or in the mirrored portrait."""
        shape = landmarks[..., self.mirrored_points if mirrored else self.points, :2].astype(np.float32)
        if mirrored:
            shape[..., 0] = portrait.SIZE - shape[..., 0]
        return shape

    def window_of(self, box_image: np.ndarray, scale: int = 1) -> np.ndarray:
        return self.window_in_box.of(box_image, scale)

    @cached_property
    def window_in_box(self) -> Box:
        return self.window._replace(left=self.window.left - self.box.left, top=self.window.top - self.box.top)


EYE = Feature("eye", portrait.RIGHT_EYE_BOX, Box(76, 82, 48, 48), 80, tuple(_RIGHT_EYE), tuple(_LEFT_EYE))
MOUTH = Feature(
    "mouth",
    Box(64, 120, 128, 128),
    Box(80, 136, 96, 96),
    160,
    (*_LIPS.ravel().tolist(), mesh.NOSE_BASE, mesh.CHIN),
    (*_LIPS[:, ::-1].ravel().tolist(), mesh.NOSE_BASE, mesh.CHIN),
)


def lid_gap(shape: Shapes) -> Shapes:
    return (shape[..., 12:15, 1] - shape[..., 3:6, 1]).sum(-1) / 3


def lip_gap(shape: Shapes) -> Shapes:
    return (shape[..., 26:29, 1] - shape[..., 15:18, 1]).sum(-1) / 3


def lip_curves(shape: np.ndarray) -> np.ndarray:
    """A view (4, 11, 2): the upper lip's outer and inner edges, then the lower lip's inner and outer."""
    return shape[LIPS].reshape(4, 11, 2)
