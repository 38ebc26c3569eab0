"""The person, lifted out of their photo and rounded off where it cuts them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from unvisor_models.enrolment.reference import DENSITY, SCENE_BOX, Reference
from unvisor_models.face import head, portrait
from unvisor_models.face.pixels import blend
from unvisor_models.face.portrait import Box
from unvisor_models.render.filling import above, grown, spread
from unvisor_models.render.layout import around, corners, inside, overlap, union

Point = tuple[float, float]

# In portrait pixels.
_SKULL = (128, 100)  # hair that is cut off is continued in a circle about this point, and shoulders about the next
_CHEST = (128, 500)
_HIGHEST_SHOULDER, _CHIN_LEVEL = 180, 200
_CUT_HAIR = 16  # about what such a circle adds to the top
_RAGGED_ROWS = 6  # a matte may stop this short of an edge that cuts the hair
_NECK = Box(108, 0, 40, portrait.SIZE)
_MIRRORED = 20  # the photo's texture is mirrored for this far beyond its edge


@dataclass(frozen=True, eq=False)
class Sitter:
    """A box of the portrait's plane that the photo fills, at the reference's resolution."""

    box: Box
    image: np.ndarray = field(repr=False)
    matte: np.ndarray = field(repr=False)

    @classmethod
    def of(cls, reference: Reference, whole_square: bool) -> "Sitter":
        """With `whole_square` it has the square portrait as it is shown, even where that runs off the photo."""
        if scene := reference.scene:
            box = union(scene.photo_box, head.WHOLE) if whole_square else scene.photo_box
            return cls(SCENE_BOX, scene.image, scene.matte).within(box)
        square = cls(head.WHOLE, reference.image, reference.matte)
        if whole_square:
            return square
        # The matte fades where the photo ends, which the neck shows.
        solid = np.flatnonzero(np.median(_NECK.of(square.matte, DENSITY), axis=1) == 255)
        bottom = max((solid.max(initial=0) + 1) // DENSITY, _CHIN_LEVEL)
        return square.within(Box(0, 0, portrait.SIZE, int(bottom)))

    def within(self, box: Box) -> "Sitter":
        box = overlap(box, self.box)
        part = inside(box, self.box)
        return Sitter(box, part.of(self.image, DENSITY), part.of(self.matte, DENSITY))

    @property
    def hair_top(self) -> float:
        top = self._person.top
        return top if top > self.box.top else top - _CUT_HAIR

    @cached_property
    def _person(self) -> Box:
        seen = corners(Box(*cv2.boundingRect(self.matte))) / DENSITY + self.box[:2]
        return union(around(seen), overlap(portrait.FACE_BOX, self.box))

    def outline(self, box: Box, scale: int) -> np.ndarray:
        """The matte of any box, at `scale` times the 256 px portrait."""
        part = self.within(box)
        known = inside(part.box, box)
        top, bottom, left, right = borders(known, box, scale)
        matte = cv2.copyMakeBorder(part.matte_at(scale), 0, bottom, 0, 0, cv2.BORDER_REPLICATE)
        matte = cv2.copyMakeBorder(matte, top, 0, left, right, cv2.BORDER_CONSTANT)
        beyond = {"top": Box(0, 0, box.width, known.top), "left": Box(0, 0, known.left, box.height)}
        beyond["right"] = Box(known.left + known.width, 0, right // scale, box.height)
        for edge, centre, rim in part._circles():
            if (strip := beyond[edge].of(matte, scale)).size:
                x, y = np.round((np.subtract(centre, box[:2]) - beyond[edge][:2]) * scale).astype(int).tolist()
                disc = cv2.circle(np.zeros_like(strip), (x, y), round(math.dist(centre, rim) * scale), 255, cv2.FILLED)
                strip[:] = cv2.max(strip, cv2.blur(disc, (2 * scale + 1,) * 2))
        return matte

    def colours(self, box: Box, scale: int, with_room: bool = False) -> np.ndarray:
        """The person's colours, spread over a box. The room's are gone, even from the outline, unless asked for."""
        part = self.within(box if with_room else overlap(self._person, box))
        if with_room and part.box == box:
            return part.image_at(scale)
        near = overlap(around(corners(part.box), _MIRRORED + 1), box)
        known = inside(part.box, near)
        margins, image = borders(known, near, scale), part.image_at(scale)
        own = cv2.blur(grown(above(part.matte_at(scale), 250), -scale), (3, 3))
        filled = cv2.copyMakeBorder(spread(image, own, 3 * scale), *margins, cv2.BORDER_REPLICATE)
        image, own = (cv2.copyMakeBorder(one, *margins, cv2.BORDER_REFLECT) for one in (image, own))
        own = cv2.min(own, _fading(known, near, scale))
        if with_room:
            known.of(own, scale)[:] = 255
        colours = blend(filled, image, own * np.float32(1 / 255))
        return cv2.copyMakeBorder(colours, *borders(inside(near, box), box, scale), cv2.BORDER_REPLICATE)

    def image_at(self, scale: int) -> np.ndarray:
        return _shrunk(self.image, scale)

    def matte_at(self, scale: int) -> np.ndarray:
        return _shrunk(self.matte, scale)

    def _circles(self) -> Iterator[tuple[str, Point, Point]]:
        """Where the outline meets an edge: that edge, and the centre and a point of a circle that carries it on."""
        (left, top), (right, bottom) = corners(self.box).tolist()
        if (xs := left + np.flatnonzero(self.matte[:_RAGGED_ROWS].max(0) > 127) / DENSITY).size:
            yield "top", (xs[[0, -1]].mean(), _SKULL[1]), (xs[0], top)
        for edge, x, column in (("left", left, self.matte[:, 0]), ("right", right, self.matte[:, -1])):
            ends = np.flatnonzero(np.diff(column > 127, prepend=False, append=False))
            for first, last in (top + ends.reshape(-1, 2) / DENSITY).tolist():
                if last == bottom:
                    last = max(first, _HIGHEST_SHOULDER)
                    yield edge, _CHEST, (x, last)
                yield edge, ((x + _SKULL[0]) / 2, (first + last) / 2), (x, first)


def _shrunk(image: np.ndarray, scale: int) -> np.ndarray:
    return cv2.resize(image, None, fx=scale / DENSITY, fy=scale / DENSITY, interpolation=cv2.INTER_AREA)


def borders(known: Box, box: Box, scale: int) -> tuple[int, int, int, int]:
    """The pixels above, below, left and right of the `known` part of a box."""
    below, right = box.height - known.top - known.height, box.width - known.left - known.width
    return known.top * scale, below * scale, known.left * scale, right * scale


def _fading(known: Box, box: Box, scale: int) -> np.ndarray:
    """255 in the `known` part of a box, and 0 from a little way beyond."""
    (left, top), (right, bottom) = corners(known)
    x, y = (np.arange(length * scale) / scale for length in box[2:])
    across, down = (
        np.interp(places, [low - _MIRRORED, low, high, high + _MIRRORED], [0, 255, 255, 0]).astype(np.uint8)
        for places, low, high in ((x, left, right), (y, top, bottom))
    )
    return np.minimum(across, down[:, None])
