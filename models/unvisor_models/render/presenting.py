"""Puts faces into the pictures that streams asked for."""

from typing import NamedTuple

import numpy as np

from unvisor_models.backends.arrays import Array, copy, extent, namespace, rescale
from unvisor_models.backends.pictures import blur, lay_over, premultiplied, sample, sharpen, without_alpha
from unvisor_models.backends.steps import Networks, Slot
from unvisor_models.face.portrait import Box
from unvisor_models.render import turning
from unvisor_models.render.layout import Layout, inside

_LINEAR_LOSS = 1 / 7  # what a turn's sampling takes on average, given back for a tenth of the cost of cubic sampling
_ROUNDING = 0.5  # nodes; a blur of the flow, without which a squeezed outline is scalloped
_UNSEEN_MOVE = 0.04  # portrait pixels


class Portraits(NamedTuple):
    """The plan of a head-locked square portrait."""

    face: Slot
    still: Slot  # RGB


class Format(NamedTuple):
    """What the staged pictures of one batch share."""

    width: int
    height: int
    alpha: bool
    cell: int  # pixels between the nodes of the grid that moves. It has a node to spare beyond each edge
    cutout: Box
    face: Box
    scale: int  # of the cut-out and the face


class Turns(NamedTuple):
    """The plan of a turn. Planes are at the nodes."""

    depth: Slot
    flank: Slot
    follows_head: Slot
    near_person: Slot  # (H, W, 1): 1 on them and around them
    follows_jaw: Array
    pivot: Array
    rotation: Array
    jaw: Array


class Stagings(NamedTuple):
    """The plan of a picture that the person is laid into."""

    face: Slot
    least_face: Slot  # black, with the alpha that the face has at least
    cutout: Slot  # RGBA, premultiplied unless the picture has alpha
    backdrop: Slot  # RGBA
    still: Slot  # the picture when nothing moves
    x: Array  # (1, W) and (H, 1): the nodes, in the portrait
    y: Array
    on_face: Slot  # 1 on those near the face
    turn: Turns | tuple[()]


def present_portraits(face: Box, scale: int, _: Networks, plans: Portraits) -> Array:
    pictures = copy(plans.still.read())
    pictures[face.at(scale)] = without_alpha(plans.face.read())
    return pictures


def present_staged(form: Format, _: Networks, plans: Stagings) -> Array:
    """Only the box that changes is drawn. The rest is the still's."""
    xp, face, changed = namespace(plans.x), plans.face.read(), plans.on_face.read()
    x, y = plans.x + 0 * changed, plans.y + 0 * changed
    if plans.turn:
        face, (x, y, moving) = sharpen(face, _LINEAR_LOSS), _turned(plans.x, plans.y, plans.turn)
        changed = changed + moving
    face, cutouts = xp.maximum(face, plans.least_face.read()), plans.cutout.read()
    cutouts[inside(form.face, form.cutout).at(form.scale)] = face if form.alpha else premultiplied(face)

    rows, columns = extent(changed > 0, margin=2)
    size = form.cell * (rows.stop - rows.start), form.cell * (columns.stop - columns.start)
    box = _within(rows, form.cell, form.height), _within(columns, form.cell, form.width)
    # Enlarging is exact only between nodes, so the outermost cells are left out.
    kept = [slice(form.cell, form.cell + part.stop - part.start) for part in box]
    places = Layout.of_box(form.cutout, form.scale).indices(x[:, rows, columns], y[:, rows, columns])
    person = sample(cutouts, *(rescale(plane, *size)[:, kept[0], kept[1]] for plane in places))
    pictures, there = copy(plans.still.read()), np.s_[:, box[0], box[1]]
    pictures[there] = person if form.alpha else lay_over(person, plans.backdrop.read()[there])
    return pictures


def _turned(x: Array, y: Array, turn: Turns) -> tuple[Array, Array, Array]:
    """The point that each node shows, and whether the person moves there."""
    planes = turn.depth.read(), turn.flank.read(), turn.follows_head.read()
    flow = blur(
        turning.flow(turning.Bust(x, y, *planes, turn.follows_jaw, turn.pivot), turn.rotation, turn.jaw), _ROUNDING
    )
    flow = flow - flow.clip(-_UNSEEN_MOVE, _UNSEEN_MOVE)
    across, down, near = flow[..., 0], flow[..., 1], turn.near_person.read()
    xs, ys, left, top = x - across, y - down, x[..., :1], y[:, :1]
    nodes = 1 / (x[..., 1:2] - left)  # in a portrait pixel
    is_or_was = sample(near, (xs - left) * nodes, (ys - top) * nodes) + near
    return xs, ys, is_or_was[..., 0] * (abs(across) + abs(down))


def _within(nodes: slice, cell: int, length: int) -> slice:
    """The picture's pixels in the cells of all but the first and the last of some nodes."""
    return slice(nodes.start * cell, min((nodes.stop - 2) * cell, length))
