"""Redraws mouths in any shape: lips, jaw and cheeks by a warp, and then the inside over them."""

from typing import NamedTuple

import numpy as np

from unvisor_models.backends.arrays import Array, like, may_show, namespace, rescale, running_max, take
from unvisor_models.backends.pictures import mean, mix, sample, shade
from unvisor_models.backends.steps import Slot
from unvisor_models.face.features import CHIN, LEFT_CORNER, LIPS, LIPS_TOP, MOUTH, NOSE, RIGHT_CORNER
from unvisor_models.face.pixels import smoothstep
from unvisor_models.render import nuances
from unvisor_models.render.appearance import CELL, TYPICAL_MIDDLE, TYPICAL_SIZE, Appearance
from unvisor_models.render.inside import (
    Bite,
    Opening,
    OwnInside,
    bite_of,
    learned_inside,
    middle_and_width,
    outgrown,
    own_inside,
)
from unvisor_models.render.warp import SOURCE_SCALE, Grid, curve, grid_of

_LEAST_OPENING = 1.0  # portrait pixels: any less is the seam of shut lips
_SEAM_DEPTH = 0.55
_MARGINS = (28, 28)
_CHEEK_TOP = 16  # of the box: above it the column warp moves nothing sideways
_PURSED_REACH = 11  # beyond the corners
CELLS = MOUTH.box.height // CELL, MOUTH.box.width // CELL
_ROWS, _COLUMNS = (smoothstep(np.minimum(np.arange(n), np.arange(n)[::-1]).astype(np.float32) / 5) for n in CELLS)
_WITHIN_BOX = _ROWS[:, None] * _COLUMNS
_TYPICAL_CELL = TYPICAL_MIDDLE / CELL - 0.5
# The four curves of the lips, made to meet in the corners.
_CURVES = np.arange(LIPS.stop).reshape(4, -1)
_CURVES[:, [0, -1]] = RIGHT_CORNER, LEFT_CORNER
_ACROSS = np.array([RIGHT_CORNER, LIPS_TOP, LEFT_CORNER])


class Flow(NamedTuple):
    """For each pixel (B, H, W), where in the source it comes from and what its brightness is multiplied by."""

    xs: Array
    ys: Array
    gain: Array

    def draw(self, pictures: Array, cubic: bool = False) -> Array:
        return shade(sample(pictures, self.xs, self.ys, cubic), self.gain)


class Mouths(NamedTuple):
    """The plan of a mouth. Shapes are in the box."""

    skins: tuple[Slot, ...]  # the box at 512 px in several views, each in the resting shape `source`
    weights: Array  # of those
    source: Array
    target: Array
    terms: Array
    nuance: Array
    face: Slot  # CELLS: 1 on the face
    seamless: Array  # the share of the skin that is from parted lips, and has no line where they meet
    teeth: tuple[Slot, ...]  # `coloured_rows`
    slope: Array  # as in `Lighting`
    flesh: Array
    insides: tuple[OwnInside, ...]  # over the learned one, the lowest first


def draw_mouths(grid: Grid, appearance: Appearance, mouths: Mouths) -> tuple[Array, Array]:
    """The boxes' pixels, and how much of each is inside the mouth."""
    xp, target, table = namespace(mouths.target), mouths.target, like(appearance.skin, mouths.target)
    skin = (mouths.terms[:, None] @ table.reshape(len(table), -1)).reshape(-1, *table.shape[1:])
    moved = flow(grid, mouths.source, target, nuances.on_skin(skin, mouths.nuance), mouths.face.read())
    lips = lip_heights(target, like(grid.xs, target))
    rows = grid.rows_between(lips[:, 1], lips[:, 2])
    columns = grid.columns_between(target[:, RIGHT_CORNER, 0], target[:, LEFT_CORNER, 0])
    opening = Opening.of(grid, target, lips, rows, columns)
    parted = smoothstep((opening.lower - opening.upper - _LEAST_OPENING) / 1.5)
    if may_show(mouths.seamless):
        depth = _SEAM_DEPTH * mouths.seamless[:, None] * (1 - parted) * smoothstep(10.5 - 10 * abs(opening.across))
        moved.gain[:, rows, columns] *= (
            1 - grid.between(opening.upper - 0.3, opening.lower + 0.3, 1.5, rows) * depth[:, None]
        )
    image = moved.draw(mean([skin.each() for skin in mouths.skins], mouths.weights))
    aperture = xp.zeros_like(moved.gain)
    if may_show(parted):
        showing = grid.between(opening.upper + 0.2, opening.lower - 0.1, 1.3, rows) * parted[:, None]
        aperture[:, rows, columns] = showing
        image[:, rows, columns] = mix(image[:, rows, columns], _inside(appearance, mouths, opening), showing)
    return nuances.with_tongue(image, grid, target, mouths.flesh, mouths.nuance), aperture


def _inside(appearance: Appearance, mouths: Mouths, opening: Opening) -> Array:
    target, insides = mouths.target, [own for own in mouths.insides if may_show(own.opacity)]
    bite = Bite.of(appearance, target, mouths.terms, middle_and_width(mouths.source))
    for own in insides:  # the wearer's own upper teeth show where their skull holds them
        bite = bite._replace(
            upper=bite.upper + own.opacity[:, None] * (bite_of(own).upper - 1 - bite.upper).clip(0, 256)
        )
    layers = [(own, outgrown(target, bite, own)) for own in insides]
    if layers and not may_show(1 - layers[-1][0].opacity[:, None] + layers[-1][1]):  # the uppermost hides all else
        return own_inside(opening, target, bite, *layers[-1])[0]
    upper, lower = mouths.teeth
    inside, cover = learned_inside(appearance, opening, bite, (upper.each(), lower.each()), mouths.slope)
    for own, beyond in layers:
        pictures, reached = own_inside(opening, target, bite, own, beyond)
        inside = mix(inside, pictures, (1 + beyond[..., None] * (reached * cover - 1)) * own.opacity[:, None, None])
    return inside


def lip_heights(shapes: Array, xs: Array) -> Array:
    """(B, 4, W): the upper lip's outer and inner edges, then the lower lip's inner and outer, at `xs` (W) or (B, W)."""
    return running_max(curve(take(shapes, _CURVES), xs[..., None, :]), axis=1)


def flow(grid: Grid, source: Array, target: Array, skin: Array, faces: Array, to_rest: bool = False) -> Flow:
    """From shapes `source` to `target`. One of them is at rest.

    `skin` (B, *CELLS, 3) is what the expression does to a typical face beyond moving its lips and chin. Its shading
    stays on the `faces`.
    """
    xp, size, cells = namespace(source), (len(grid.ys), len(grid.xs)), grid_of(grid.box, 1 / CELL)
    xs, ys, within = like(cells.xs, source), like(cells.ys, source)[:, None], like(_WITHIN_BOX, source)
    # Lips that part move smoothly, and can be worked out cell by cell. An opening that is squeezed shut cannot.
    across, down = _stretch(grid if to_rest else cells, source, target, to_rest)
    if to_rest:
        found, within = _on_typical_face(skin, target, xs + 0 * faces, ys + 0 * faces), -within
    else:
        found = _on_typical_face(skin, source, xs + across, ys + down)
    across, down = (
        rescale(SOURCE_SCALE * (move + rescale(found[..., axis] * within, *move.shape[1:])), *size)
        for axis, move in enumerate((across, down))
    )
    gain = rescale(xp.exp(found[..., 2] * within * faces), *size)
    return Flow(across + like(grid.source_xs, source), down + like(grid.source_ys, source), gain)


def _on_typical_face(skin: Array, rest: Array, xs: Array, ys: Array) -> Array:
    """Creases lie partly where the lips put them, and partly where the skull does."""
    right, left = rest[:, RIGHT_CORNER], rest[:, LEFT_CORNER]
    size = namespace(rest).concatenate([(left - right)[:, :1], rest[:, CHIN, 1:] - rest[:, NOSE, 1:]], axis=1)
    zoom = (like(TYPICAL_SIZE, xs) / size.clip(24, 96)) ** 0.6 / CELL
    shift = like(_TYPICAL_CELL, xs) - (right + left) / 2 * zoom
    return sample(skin, xs * zoom[:, :1, None] + shift[:, :1, None], ys * zoom[:, 1:, None] + shift[:, 1:, None])


def _stretch(grid: Grid, source: Array, target: Array, to_rest: bool) -> tuple[Array, Array]:
    xp, box, count = namespace(source), grid.box, len(source)
    both = xp.concatenate([source, target])
    across = take(both[..., 0], _ACROSS)
    widths = across[:, 2:] - across[:, :1]
    # A smile widens the jaw line, but pursed lips must not pinch it, so their pull dies away sooner.
    pursed = ((widths[:count] - widths[count:]) * (-0.2 if to_rest else 0.2) - 0.6).clip(0, 1)
    first = pursed * (across[:count, :1] - _PURSED_REACH)
    last = box.width + pursed * (across[:count, 2:] + (_PURSED_REACH - box.width))
    sideways = grid.sideways(
        *(xp.concatenate([first, part, last], axis=1) for part in (across[:count], across[count:]))
    )
    level = 0 * sideways
    lips = lip_heights(both, like(grid.xs, source) + xp.concatenate([sideways, level]))
    nose, chin = (both[:, point, None, 1:] + level[:1] for point in (NOSE, CHIN))
    curves = xp.concatenate([nose - 3, lips, chin], axis=1)
    rows = [
        _CHEEK_TOP + pursed * (target[:, NOSE, 1:] - (2 + _CHEEK_TOP)),
        xp.min(lips[count:, 0], axis=1, keepdims=True) - 2,
        xp.max(lips[count:, 3], axis=1, keepdims=True) + 2,
        box.height + pursed * (target[:, CHIN, 1:] - (6 + box.height)),
    ]
    return grid.stretch(sideways, xp.concatenate(rows, axis=1), curves[:count], curves[count:], _MARGINS)
