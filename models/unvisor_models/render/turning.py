"""Turns heads on still shoulders: for each node of a coarse grid, how far away is the point that it comes to show.

Lengths are in portrait pixels.
"""

import math
from typing import NamedTuple

import numpy as np

from unvisor_models.backends.arrays import Array, interpolate, namespace, running_max
from unvisor_models.face import head
from unvisor_models.face.state import Head

LIMITS = Head(*map(math.radians, (25, 15, 15)))  # a pose is followed exactly up to these
OVERRUN = math.radians(5)  # and comes to a stop this far beyond
CAMERA_DISTANCE = 420.0  # 47 cm, as in a call. Without perspective a turn looks a quarter smaller than it is
_AXIS_X, _AXIS_Y = head.CENTRE.tolist()  # the camera's
_TIGHTEST = 0.22  # the least share of its width that anything keeps. Less would show the grid in an outline


class Bust(NamedTuple):
    """A batch of `Relief`s at the nodes of a grid. Its planes are (B, H, W)."""

    x: Array  # (B, 1, W)
    y: Array  # (B, H, 1)
    depth: Array
    flank: Array
    follows_head: Array
    follows_jaw: Array  # (B, H, 1)
    pivot: Array  # (B, 3)


def limited(pose: Head) -> Head:
    within = [min(max(angle, -limit), limit) for angle, limit in zip(pose, LIMITS, strict=True)]
    return Head(
        *(near + OVERRUN * math.tanh((angle - near) / OVERRUN) for angle, near in zip(pose, within, strict=True))
    )


def rotation(pose: Head) -> np.ndarray:
    """The matrix on head points: roll first, then pitch, then yaw."""
    (cy, cp, cr), (sy, sp, sr) = map(math.cos, pose), map(math.sin, pose)
    rows = [
        (cy * cr + sy * sp * sr, sy * sp * cr - cy * sr, -sy * cp),
        (cp * sr, cp * cr, sp),
        (sy * cr - cy * sp * sr, -sy * sr - cy * sp * cr, cy * cp),
    ]
    return np.array(rows, np.float32)


def flow(bust: Bust, rotation_B33: Array, jaw_B: Array) -> Array:
    """(B, H, W, 2): how far across and down the point that each node shows has come, as heads rotate and chins drop."""
    rows = bust.y + jaw_B[:, None, None] * bust.follows_jaw
    across, down = _moves(bust, rows, rotation_B33)
    # A warp is inverted exactly in two passes, along the rows and then down the columns (Catmull and Smith).
    landed = _unfolded(bust.x, across, _AXIS_X)
    moves = interpolate(bust.x, landed, _pairs(landed - bust.x, down)).swapaxes(1, 2)
    rows = rows.swapaxes(1, 2)
    landed = _unfolded(rows, moves[..., 1], _AXIS_Y)
    return interpolate(bust.y.swapaxes(1, 2), landed, _pairs(moves[..., 0], landed - rows)).swapaxes(1, 2)


def _pairs(first: Array, second: Array) -> Array:
    return namespace(first).stack([first, second], axis=-1)


def _moves(bust: Bust, rows: Array, rotation_B33: Array) -> tuple[Array, Array]:
    """How far each node goes across and down, in perspective."""
    xp, count = namespace(rows), len(rows)
    x, y, away = bust.x - _AXIS_X, rows - _AXIS_Y, 1 + bust.depth / CAMERA_DISTANCE
    points = xp.concatenate([x * away + _AXIS_X, y * away + _AXIS_Y, bust.depth], axis=1)
    from_pivot = points.reshape(count, 3, -1) - bust.pivot[:, :, None]
    moves = bust.follows_head[:, None] * (rotation_B33 @ from_pivot - from_pivot).reshape(count, 3, *away.shape[1:])
    receded = moves[:, 2] / CAMERA_DISTANCE
    sideways, nearness = rotation_B33[:, :1, 2:], 1 / (away + receded)
    widening = (sideways * bust.flank).clip(0, CAMERA_DISTANCE) * xp.sign(sideways) * bust.follows_head
    return (moves[:, 0] - x * receded) * nearness + widening, (moves[:, 1] - y * receded) * nearness


def _unfolded(started: Array, moves: Array, middle: float) -> Array:
    """Where rows land, in order. A cheek that would pass in front of an ear squeezes the ear and pushes it along."""
    xp = namespace(moves)
    slack = (1 - _TIGHTEST) * started + moves
    backwards = -xp.flip(running_max(-xp.flip(slack, axis=-1)), axis=-1)
    return xp.where(started > middle, running_max(slack), backwards) + _TIGHTEST * started
