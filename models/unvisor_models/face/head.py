"""A head as an outside camera sees it: seven numbers for its pose, and a surface that turns with it.

Head points are in portrait pixels from midway between the eyes: x to the wearer's left, y down, z backwards.
"""

import math

import cv2
import numpy as np

from unvisor_models.face import geometry, portrait

# A pose's parts. SIZE and STRETCH (height over width) are logarithms, and angles are in radians.
X, Y, SIZE, ROLL, YAW, PITCH, STRETCH = range(7)
CENTRE = np.mean([portrait.RIGHT_EYE, portrait.LEFT_EYE], axis=0)
EYE_DISTANCE = portrait.LEFT_EYE[0] - portrait.RIGHT_EYE[0]
WHOLE = portrait.Box(0, 0, portrait.SIZE, portrait.SIZE)


def view(pose: np.ndarray) -> np.ndarray:
    """The 4x4 matrix from head points to the picture's pixels and depth: stretch, pitch, yaw, roll, then the shift."""
    x, y, size, roll, yaw, pitch, stretch = pose.tolist()
    wide, tall = math.exp(size), math.exp(size + stretch)
    cos_yaw, sin_yaw, cos_pitch, sin_pitch = math.cos(yaw), math.sin(yaw), math.cos(pitch), math.sin(pitch)
    turned: list[list[float]] = [
        [wide * cos_yaw, -tall * sin_yaw * sin_pitch, -wide * sin_yaw * cos_pitch, 0],
        [0, tall * cos_pitch, -wide * sin_pitch, 0],
        [wide * sin_yaw, tall * cos_yaw * sin_pitch, wide * cos_yaw * cos_pitch, 0],
        [0, 0, 0, 1],
    ]
    cos, sin = math.cos(roll), math.sin(roll)
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]]) @ turned


def slopes(pose: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The derivatives (7, 3, 4) of `matrix`, the pose's view, by each part of the pose."""
    linear, cos, sin = matrix[:3, :3], math.cos(pose[ROLL]), math.sin(pose[ROLL])
    x, y, z = (linear[:, 0] / math.exp(pose[SIZE])).tolist()  # the axis of a nod
    generators = [
        [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
        [[0, -1, 0], [1, 0, 0], [0, 0, 0]],
        [[0, 0, -cos], [0, 0, -sin], [cos, sin, 0]],
        [[0, -z, y], [z, 0, -x], [-y, x, 0]],
    ]
    result = np.zeros((7, 3, 4))
    result[X, 0, 3] = result[Y, 1, 3] = 1
    result[SIZE:STRETCH, :, :3], result[STRETCH, :, 1] = np.array(generators) @ linear, linear[:, 1]
    return result


def apply(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """An affine matrix, whose last column is the shift, on points (..., 2 or 3)."""
    dimensions = points.shape[-1]
    return points @ matrix[:dimensions, :dimensions].T + matrix[:dimensions, -1]


def pose_of(landmarks: np.ndarray) -> np.ndarray:
    """The pose of a face mesh (478, 3)."""
    right, left = landmarks[[33, 133]].mean(0), landmarks[[263, 362]].mean(0)
    across = left - right
    pose = np.zeros(7)
    pose[:SIZE] = (left + right)[:2] / 2
    pose[SIZE] = np.log(np.linalg.norm(across) / EYE_DISTANCE)
    pose[ROLL], pose[YAW] = np.arctan2(across[1], across[0]), np.arctan2(across[2], np.hypot(*across[:2]))
    down = (landmarks[[98, 327]].mean(0) - landmarks[10]) @ view(pose)[:3, :3]
    pose[PITCH] = np.arctan2(down[2], down[1])
    return pose


def from_eye_level(landmarks: np.ndarray) -> np.ndarray:
    """The mesh with its depths counted from the eyes, as `view` counts them."""
    return landmarks - np.array([0, 0, landmarks[[33, 133, 263, 362], 2].mean()], np.float32)


def portrait_to_picture(pose: np.ndarray) -> np.ndarray:
    """The 2x3 similarity that lays an upright portrait over the head."""
    linear = view(pose * [0, 0, 1, 1, 0, 0, 0])[:2, :2]
    return np.column_stack([linear, pose[:SIZE] - linear @ CENTRE])


def moved(pose: np.ndarray, similarity: np.ndarray) -> np.ndarray:
    """The same pose in the picture that a 2x3 similarity leads to."""
    change = np.zeros(7)
    change[:SIZE] = apply(similarity, pose[:SIZE]) - pose[:SIZE]
    change[SIZE], change[ROLL] = np.log(np.hypot(*similarity[:, 0])), np.arctan2(similarity[1, 0], similarity[0, 0])
    return pose + change


class Surface:
    """The head in one portrait, ready to be seen from another side."""

    def __init__(self, landmarks: np.ndarray, depth: np.ndarray | None = None) -> None:
        """`depth` is laid out as `geometry.depth_map`. By default it is guessed from the landmarks alone."""
        self.pose = pose_of(landmarks)
        self.to_head = np.linalg.inv(view(self.pose))
        self.points = apply(self.to_head, from_eye_level(landmarks))
        self._depth = self._domed(geometry.depth_map(landmarks)) if depth is None else depth

    def _domed(self, face: np.ndarray) -> np.ndarray:
        # The mesh ends at the hairline. A dome carries it on, back to the depth of the ears.
        skull = apply(view(self.pose), np.array([0.0, -10, 70]))
        reach = np.square((geometry.grid(WHOLE, len(face)) - skull[:2]) / [78, 100]).sum(-1)
        dome = face.max() - 68 * np.sqrt(np.clip(1 - reach, 0, 1))
        return cv2.GaussianBlur(np.minimum(face, dome).astype(np.float32), (0, 0), 0.8)

    def seen_at(self, pose: np.ndarray, cells: int) -> np.ndarray:
        """For each cell of a 256 px picture of the head in `pose`, the portrait's point (x, y, depth) that it shows."""
        camera = (view(pose) @ self.to_head)[[0, 1, 3]]
        return geometry.cast_rays(camera, self._depth, geometry.grid(WHOLE, cells)).astype(np.float32)
