"""The photo's head, turned to a pose, lit like the visible face and set before the frame's own background."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from unvisor_models.enrolment.reference import Reference
from unvisor_models.face import head
from unvisor_models.face.pixels import blend, resize
from unvisor_models.render.depth import GRID, Relief
from unvisor_models.render.layout import Layout
from unvisor_models.unmask import window
from unvisor_models.unmask.window import fill, thrice

_RAYS = 48  # across the window; the surface between them is smooth
_LIGHT_CELLS = 16
_NEARLY = np.array([4, 4, 0.04, 0.04, 0.04, 0.04, 0.04])  # changes of pose that move the head by a few pixels
_DEPTHS = Layout.of_box(head.WHOLE, GRID.scale)
_PLACES = (window.PLANES + 0.5) * window.STEP  # in portrait pixels
_TO_CENTRES = np.array([0, 0, 0, 0.5])  # OpenCV counts from pixel centres
_DARK = 6.0  # grey levels; keeps the ratio of two blacks near 1


class Sitter:
    """What is needed of the enrolment photo."""

    def __init__(self, reference: Reference) -> None:
        outline = GRID.show(resize(reference.matte, _DEPTHS.width), _DEPTHS, cv2.BORDER_CONSTANT)
        depth = Relief.of(reference.landmarks, outline).depth.astype(np.float32)
        self.surface = head.Surface(reference.landmarks, _DEPTHS.show(depth, GRID))
        self.matte = resize(reference.matte, window.SIZE) / np.float32(255)
        # The room in the photo must never show in the video, so the person's own colours are spread over it.
        small = resize(reference.image, window.SIZE).astype(np.float32)
        beyond = cv2.resize(fill(small, self.matte**4 + 1e-6), reference.image.shape[:2]).astype(np.uint8)
        alpha = np.minimum(reference.matte / np.float32(64), 1)
        self.reference = replace(reference, image=blend(beyond, reference.image, alpha))
        self._cast_in, self._cast = np.full(len(_NEARLY), np.inf), np.empty(0)

    def seen_at(self, pose: np.ndarray) -> np.ndarray:
        """For each pixel of the window, the portrait's point that it shows, as planes (3, S, S) of x, y and depth."""
        camera = (head.view(pose) @ self.surface.to_head)[:2]
        to_portrait = np.linalg.inv([*camera, *np.eye(4)[2:]])[:3]
        if (np.abs(pose - self._cast_in) < _NEARLY).all():  # each depth moves with its point, and no ray is cast
            before = 2 * window.PLANES - window.transform(camera / window.STEP - _TO_CENTRES, self._cast)
            return window.transform(to_portrait, np.array([*_PLACES, window.sample(self._cast[2], before)]))
        depth = cv2.resize(self.surface.seen_at(pose, _RAYS)[..., 2], (window.SIZE, window.SIZE))
        self._cast_in, self._cast = pose, window.transform(to_portrait, np.array([*_PLACES, depth]))
        return self._cast


class Projection(NamedTuple):
    """Planes of the window."""

    image: np.ndarray
    source: np.ndarray  # (3, S, S): x, y and depth in the portrait
    person: np.ndarray  # the matte
    light: np.ndarray  # on the photo's colours
    room: np.ndarray  # the frame's background, continued behind the head


def draw(
    sitter: Sitter,
    portrait: np.ndarray,
    seen: np.ndarray,
    visible: np.ndarray,
    pose: np.ndarray,
    near: Projection | None = None,
) -> Projection:
    """`portrait` and `seen`, the frame, are at the window's size. `visible` is 0 on the headset.

    `near`, a projection of this frame in nearly this pose, lends its light and its room.
    """
    source = sitter.seen_at(pose)
    places = source[:2] / np.float32(window.STEP) - np.float32(0.5)
    photo = window.sample(portrait, places, cv2.INTER_CUBIC).astype(np.float32)
    person = window.sample(sitter.matte, places)
    if near:
        light, room = near.light, near.room
    else:
        light = _light(seen, photo, cv2.erode(person, np.ones((5, 5), np.uint8)) * visible)
        room = fill(seen, (1.0001 - cv2.dilate(person, np.ones((7, 7), np.uint8))) * visible)
    return Projection(blend(room, light * photo, person), source, person, light, room)


def _light(seen: np.ndarray, photo: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The ratio of the frame's colours to the photo's, carried from the visible skin across the headset."""
    now, then = (resize(image * thrice(weights), _LIGHT_CELLS) for image in (seen + _DARK, photo + _DARK))
    ratio = np.log((now + 1e-3) / (then + 1e-3))
    trust = np.square(np.minimum(now, then).mean(2) / 128) + 1e-8  # bright skin says more about light than hair does
    return cv2.resize(np.exp(cv2.GaussianBlur(fill(ratio, trust), (0, 0), 0.9)), seen.shape[:2])
