"""Pinhole cameras that look at the face's surface.

A camera is a 3x4 matrix from portrait points (x, y, depth) to a patch whose sides run from 0 to 1.
"""

from functools import cache

import cv2
import numpy as np

from unvisor_models.face import portrait
from unvisor_models.face.portrait import Box

_DEPTH_CELLS = 64
_FAR = 70.0  # the depth of everything that is not face


def depth_map(landmarks: np.ndarray, beyond: float = _FAR) -> np.ndarray:
    """The face's surface on a coarse grid, in portrait pixels behind the eyes. `beyond` is the depth around it."""
    cells = np.clip(landmarks[:468, :2] * _DEPTH_CELLS / portrait.SIZE, 0, _DEPTH_CELLS - 1).astype(int)
    depths = landmarks[:468, 2] - landmarks[[33, 133, 263, 362], 2].mean()
    sums = np.zeros((_DEPTH_CELLS, _DEPTH_CELLS, 2), np.float32)
    np.add.at(sums, (cells[:, 1], cells[:, 0]), np.column_stack([depths, np.ones_like(depths)]))
    # A narrow kernel keeps the nose, and a faint wide one fills the gaps between points.
    spread = cv2.GaussianBlur(sums, (0, 0), 1.2) + 0.05 * cv2.GaussianBlur(sums, (0, 0), 3.0)
    return (spread[..., 0] + 2e-4 * beyond) / (spread[..., 1] + 2e-4)


def on_surface(depth: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Portrait points (..., 2) with their depth added."""
    cells = (points * (_DEPTH_CELLS / portrait.SIZE) - 0.5).astype(np.float32).reshape(-1, points.shape[-2], 2)
    depths = cv2.remap(depth, cells, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.concatenate([points, depths.reshape(*points.shape[:-1], 1)], axis=-1, dtype=np.float32)


@cache
def grid(box: Box, cells: int) -> np.ndarray:
    """The centres (cells, cells, 2) of a box's cells."""
    steps = (np.arange(cells, dtype=np.float32) + 0.5) / cells
    centres = np.dstack(np.meshgrid(box.left + steps * box.width, box.top + steps * box.height))
    centres.flags.writeable = False
    return centres


UNIT_SQUARE = Box(0, 0, 1, 1)


def project(camera: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Patch positions (..., 2) of points (..., 3). Points behind the camera land far outside the patch."""
    flat = points.reshape(-1, 3) @ camera[:, :3].T.astype(np.float32) + camera[:, 3].astype(np.float32)
    return (flat[:, :2] / np.maximum(flat[:, 2:], 1e-3)).reshape(*points.shape[:-1], 2)


def look_at(target: np.ndarray, angles: np.ndarray, distance: float, field: tuple[float, float]) -> np.ndarray:
    """A camera turned by (pitch, yaw, roll) about `target`, whose picture spans `field` pixels there."""
    rotation = cv2.Rodrigues(np.array([0, 0, angles[2]]))[0] @ cv2.Rodrigues(np.array([*angles[:2], 0.0]))[0]
    lens = np.array([[distance / field[0], 0, 0.5], [0, distance / field[1], 0.5], [0, 0, 1]])
    return lens @ np.column_stack([rotation, [0, 0, distance] - rotation @ target]) / distance


def cast_rays(camera: np.ndarray, depth: np.ndarray, patch_points: np.ndarray) -> np.ndarray:
    """The first surface point (H, W, 3) that the camera sees through each of `patch_points` (H, W, 2)."""
    inverse = np.linalg.inv(camera[:, [0, 1, 3]]).astype(np.float32)
    # Coordinates come first, since NumPy is slow to broadcast along a short last axis.
    on_plane = inverse[:, :2] @ patch_points.reshape(-1, 2).T + inverse[:, 2:]
    starts = on_plane[:2] / np.maximum(on_plane[2], 1e-3)
    tilt = inverse @ camera[:, 2].astype(np.float32)
    slopes = tilt[2] * starts - tilt[:2, None]
    nearest = max(float(depth.min()) - 1, -0.85 / max(float(tilt[2]), 1e-4))  # never behind the lens
    steps = nearest + (_FAR + 1 - nearest) * np.linspace(0, 1, 20, dtype=np.float32) ** 1.5
    scale = _DEPTH_CELLS / portrait.SIZE
    cells = (scale * slopes[:, None] * steps[:, None] + (scale * starts[:, None] - 0.5)).astype(np.float32, copy=False)
    behind = steps[:, None] - cv2.remap(depth, cells[0], cells[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    hit = np.maximum((behind > 0).argmax(0), 1)
    rays = np.arange(len(hit))
    before, after = behind[hit - 1, rays], behind[hit, rays]
    share = np.clip(-before / np.maximum(after - before, 1e-3), 0, 1)
    depths = steps[hit - 1] + share * (steps[hit] - steps[hit - 1])
    return np.column_stack([*(starts + depths * slopes), depths]).reshape(*patch_points.shape[:2], 3)


def fit_camera(points: np.ndarray, seen_at: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The camera that best takes `points` (N, 3) to `seen_at` (N, 2), by a regularised DLT.

    What the points leave open, as when they are nearly flat, is settled in favour of a distant, frontal camera.
    """
    weights = weights / weights.sum()
    centre, middle = weights @ points, weights @ seen_at
    size = np.sqrt(weights @ ((points - centre) ** 2).sum(1)) + 1e-3
    local, seen = np.column_stack([(points - centre) / size, np.ones(len(points))]), seen_at - middle
    rows = np.zeros((2, len(points), 11))
    rows[0, :, :4] = rows[1, :, 4:8] = local
    rows[:, :, 8:] = -seen.T[:, :, None] * local[:, :3]
    design = rows.reshape(-1, 11)
    weighted = design.T * np.tile(weights, 2)
    ridge = np.diag([1e-9, 1e-9, 1e-4, 1e-9] * 2 + [1e-5, 1e-5, 1e-4])
    fitted = np.append(np.linalg.solve(weighted @ design + ridge, weighted @ seen.T.ravel()), 1).reshape(3, 4)
    fitted[:2] += middle[:, None] * fitted[2]
    return np.column_stack([fitted[:, :3] / size, fitted[:, 3] - fitted[:, :3] @ centre / size])
