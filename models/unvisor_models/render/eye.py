"""Redraws eyes in any shape: skin that slides over an eyeball that turns."""

from typing import NamedTuple

import numpy as np

from unvisor_models.backends.arrays import Array, copy, like, may_show, namespace, take
from unvisor_models.backends.pictures import blur, mean, mix, sample, shade
from unvisor_models.backends.steps import Slot
from unvisor_models.face.eye_shape import IRIS_RADIUS
from unvisor_models.face.features import (
    BROW,
    EYE_CORNERS,
    IRIS,
    LOWER_LID,
    LOWER_LID_MIDDLE,
    UPPER_LID,
    UPPER_LID_MIDDLE,
    lid_gap,
)
from unvisor_models.face.pixels import smoothstep
from unvisor_models.render.warp import SOURCE_SCALE, Grid, curve

_MARGINS = (12, 7)
_LASH_BAND = 1.6  # moves with the lid, unstretched
_FOLD_HEIGHT, _LID_BLUR = 7.0, 1.3
_CORNERS, _MIDDLES = np.array(EYE_CORNERS), np.array([UPPER_LID_MIDDLE] * 2 + [LOWER_LID_MIDDLE] * 2)
_AROUND_LIDS = np.array([-256, -4, 4, 256], np.float32)
_POINTS = np.arange(BROW.stop)
_CURVES = np.array([np.pad(_POINTS[BROW], 2, "edge"), _POINTS[UPPER_LID], _POINTS[LOWER_LID]])
# The curves that skin is stretched between, top first: each is one of brow, fold and the two lids, and a step down.
_STRETCHED = np.array([0, 0, 1, 2, 2, 3, 3])
_STEPS_DOWN = np.array([-4, 0, 0, -_LASH_BAND, 0, 0, 2], np.float32)[:, None]


class Eyes(NamedTuple):
    """The plan of an eye. Shapes are in the box."""

    skins: tuple[Slot, ...]  # the box at 512 px in several views, each in the shape `source`
    weights: Array  # of those
    eyeball: Slot  # likewise, with the eyeball continued behind the lids
    source: Array
    target: Array
    unseen: Array  # 1 if the skin has no shut eye in it, so that its lashes must be drawn
    lashes: Array  # how dark those are, from 0 to 1


class Lids(NamedTuple):
    """Where each pixel comes from in the source (B, H, W), and the curves (B, W) that it was stretched between."""

    xs: Array
    ys: Array
    fold: Array
    upper: Array
    lower: Array
    inset: Array


def move_lids(grid: Grid, source: Array, target: Array, unseen: Array) -> Lids:
    xp, xs = namespace(source), like(grid.xs, source)
    sideways = grid.sideways(take(source[..., 0], _CORNERS), take(target[..., 0], _CORNERS))
    brow, upper, lower = curve(take(target, _CURVES), xs).swapaxes(0, 1)
    brow_was, upper_was, lower_was = curve(take(source, _CURVES), (xs + sideways)[:, None]).swapaxes(0, 1)
    upper = xp.minimum(upper, lower)

    # Landmarks can be a pixel out. A closing eye takes its skin from further away, so that no white stays behind.
    closure = unseen * (1 - lid_gap(target) / lid_gap(source).clip(1, 256)).clip(0, 1)
    inset = closure[:, None] * ((lower_was - upper_was) / 2).clip(0, 1)
    upper_was, lower_was = upper_was - 0.6 * inset, lower_was + 1.1 * inset
    fold_was = xp.maximum(upper_was - _FOLD_HEIGHT, (brow_was + upper_was) / 2)
    fold = xp.minimum(fold_was + 0.3 * (upper - upper_was) + 0.4 * (brow - brow_was), upper - (_LASH_BAND + 1))
    were, are = (
        take(xp.concatenate(curves, axis=1).reshape(len(source), 4, -1), _STRETCHED) + like(_STEPS_DOWN, xs)
        for curves in ([brow_was, fold_was, upper_was, lower_was], [brow, fold, upper, lower])
    )
    rows = (take(target[..., 1], _MIDDLES) + like(_AROUND_LIDS, xs)).clip(0, grid.box.height)
    across, down = grid.stretch(sideways, rows, were, are, _MARGINS)
    places = like(grid.source_xs, xs) + SOURCE_SCALE * across, like(grid.source_ys, xs) + SOURCE_SCALE * down
    return Lids(*places, fold, upper, lower, inset)


def draw_eyes(grid: Grid, eyes: Eyes) -> tuple[Array, Array]:
    """The boxes' pixels, and how much of each is eyeball."""
    xp, source, target = namespace(eyes.source), eyes.source, eyes.target
    lids = move_lids(grid, source, target, eyes.unseen)
    image = sample(mean([skin.each() for skin in eyes.skins], eyes.weights), lids.xs, lids.ys)

    # The iris moves whole, and the white stretches between it and the corners.
    rows, aperture = grid.rows_between(lids.upper, lids.lower), xp.zeros_like(lids.xs)
    across, down = grid.sideways(_across(source), _across(target)), source[:, IRIS, 1:] - target[:, IRIS, 1:]
    xs = like(grid.source_xs, source)[rows] + SOURCE_SCALE * across[:, None]
    ys = like(grid.source_ys, source)[rows] + SOURCE_SCALE * down[:, None]
    aperture[:, rows] = showing = grid.between(lids.upper + 0.3, lids.lower - 0.2, rows=rows)
    image[:, rows] = mix(image[:, rows], sample(eyes.eyeball.each(), xs, ys), showing)

    shutting = smoothstep(2 * lids.inset - 0.8)[:, None]
    if may_show(shutting):  # lashes leave the stretched lid, and gather into a dark line
        rows = grid.rows_between(lids.fold - _LID_BLUR, lids.upper + _LID_BLUR)
        lid = grid.between(lids.fold + 1, lids.upper - _LASH_BAND - 0.5, 2, rows) * shutting
        lashes = grid.between(lids.upper - 1, lids.upper + 1, 1.5, rows) * (shutting * eyes.lashes[:, None, None])
        skin = copy(image[:, rows])
        image[:, rows] = shade(mix(skin, blur(skin, _LID_BLUR * grid.scale), lid), 1 - lashes)
    return image, aperture


def _across(shapes: Array) -> Array:
    xp, outer, inner = namespace(shapes), shapes[:, IRIS, :1] - IRIS_RADIUS, shapes[:, IRIS, :1] + IRIS_RADIUS
    first, last = (shapes[:, corner, :1] for corner in EYE_CORNERS)
    return xp.concatenate([xp.minimum(first, outer - 1), outer, inner, xp.maximum(last, inner + 1)], axis=1)
