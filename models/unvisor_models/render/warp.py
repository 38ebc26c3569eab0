"""Moves a feature's pixels so that curves in the photo land on other curves.

Lids and lips part along a line, which a smooth flow field cannot do. Stretching each column of pixels between the
curves that cross it can, and costs one interpolation. Positions are in portrait pixels from the corner of the box.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from unvisor_models.backends.arrays import Array, interpolate, like, namespace, running_max, span
from unvisor_models.face.pixels import smoothstep
from unvisor_models.face.portrait import Box

SOURCE_SCALE = 2  # pixels are always taken from the 512 px photo, which keeps a 256 px result sharp
_IN_FULL = np.array([0, 1, 1, 0], np.float32)


class Shown(NamedTuple):
    """A feature in one view: its box at 512 px, and its shape in the portrait."""

    pixels: np.ndarray
    shape: np.ndarray


class Drawn(NamedTuple):
    image: np.ndarray
    aperture: np.ndarray  # how much of each pixel is eyeball, or the inside of the mouth


class Grid:
    """A box's pixels, at `scale` times the 256 px portrait's resolution."""

    def __init__(self, box: Box, scale: float) -> None:
        self.box, self.scale = box, scale
        self.origin = np.array([box.left, box.top], np.float32)
        self.xs = (np.arange(box.width * scale, dtype=np.float32) + 0.5) / scale
        self.ys = (np.arange(box.height * scale, dtype=np.float32) + 0.5) / scale
        self.source_xs, self.source_ys = np.meshgrid(in_source(self.xs), in_source(self.ys))

    def sideways(self, source_xs: Array, target_xs: Array) -> Array:
        """(B, W): how far to the side each column's pixels come from, if those at `source_xs` go to `target_xs`."""
        xp, edge = namespace(source_xs), 0 * source_xs[:, :1]
        knots = running_max(xp.concatenate([edge, target_xs, edge + self.box.width], axis=1))
        return interpolate(like(self.xs, edge), knots, xp.concatenate([edge, source_xs - target_xs, edge], axis=1))

    def stretch(
        self, sideways: Array, rows: Array, source: Array, target: Array, margins: tuple[int, int]
    ) -> tuple[Array, Array]:
        """From how far across and down (B, H, W) each pixel comes. `source` and `target` are curves (B, K, W).

        Of the `rows` (B, 4), `sideways` applies in full between the middle two, and not at all beyond the others.
        Movement dies away over the `margins` at either side, so that the box's edge never shows.
        """
        xp, height, ys = namespace(sideways), self.box.height, like(self.ys, sideways)
        both = running_max(xp.concatenate([source, target]).clip(2, height - 2), axis=1)
        was, now, edge = both[: len(source)], both[len(source) :], 0 * sideways[:, None]
        moves = xp.concatenate([edge, (was - now) * like(_fade(self, margins), edge), edge], axis=1)
        knots = xp.concatenate([edge, now, edge + height], axis=1)
        down = interpolate(ys, knots.swapaxes(1, 2), moves.swapaxes(1, 2))
        share = interpolate(ys, running_max(rows), 0 * rows + like(_IN_FULL, rows))
        return share[..., None] * sideways[:, None], down.swapaxes(1, 2)

    def rows_between(self, top: Array, bottom: Array) -> slice:
        """At least those that come near any place between the curves."""
        start, stop = span(top, bottom, self.box.height, margin=2)
        return slice(int(start * self.scale), int(stop * self.scale))

    def columns_between(self, left: Array, right: Array) -> slice:
        start, stop = span(left, right, self.box.width, margin=2)
        return slice(int(start * self.scale), int(stop * self.scale))

    def between(self, top: Array, bottom: Array, softness: float = 1, rows: slice = slice(None)) -> Array:
        """(..., H, W): how much of each pixel lies between two curves (..., W)."""
        xp, ys, half = namespace(top), like(self.ys, top)[rows, None], softness / 2
        overlap = xp.minimum(bottom[..., None, :], ys + half) - xp.maximum(top[..., None, :], ys - half)
        return (overlap / softness).clip(0, 1)


grid_of = cache(Grid)


def in_source(places: Array) -> Array:
    """Places in a box, as `sample` wants them for that box of the 512 px photo."""
    return places * SOURCE_SCALE - 0.5


def curve(points: Array, xs: Array) -> Array:
    """The heights at `xs` of the lines through `points` (..., K, 2)."""
    return interpolate(xs, running_max(points[..., 0]), points[..., 1])


@cache
def _fade(grid: Grid, margins: tuple[int, int]) -> np.ndarray:
    return smoothstep(grid.xs / margins[0]) * smoothstep((grid.box.width - grid.xs) / margins[1])
