"""Finds the pose in which the photo's head best explains a window: by landmarks, and then by the pixels themselves."""

from typing import NamedTuple

import cv2
import numpy as np

from unvisor_models.face import head
from unvisor_models.face.eye_points import EYE_POINTS, gaps_of, middles_of
from unvisor_models.unmask import window
from unvisor_models.unmask.projection import Projection

# The mesh points that the tracker places. Speech moves none of them much.
ANCHORS = [33, 133, 362, 263, 168, 4, 2, 98, 327, 164, 0, 10, 162, 389, 234, 454, 93, 323, 132, 361]
MIRRORED_ANCHORS = [3, 2, 1, 0, 4, 5, 6, 8, 7, 9, 10, 11, 13, 12, 15, 14, 17, 16, 19, 18]  # places in that list

_CORNER_SPREAD = 0.35  # portrait pixels
_LEAST_SPREAD = np.array([1.5, 1.5, 5.0])  # a mesh differs by this much from one photo of a person to the next
_PRIOR = np.diag(np.array([np.inf, np.inf, np.inf, np.inf, 0.6, 0.25, 0.015]) ** -2)
_DAMPED_PRIOR = _PRIOR + 1e-6 * np.eye(len(_PRIOR))
_AXES = np.arange(3)
_PIXEL_WEIGHT = 0.3  # neighbouring pixels err together, so each counts for less than a measurement
_UPPER_LIP = 0  # a mesh point; below it the face moves with speech


class Evidence(NamedTuple):
    """A weighted least-squares problem in the 12 numbers of a view: the cost of v is v'Av - 2b'v."""

    a: np.ndarray
    b: np.ndarray

    def plus(self, other: "Evidence") -> "Evidence":
        return Evidence(self.a + other.a, self.b + other.b)

    def best(self, pose: np.ndarray, steps: int = 2) -> np.ndarray:
        """Gauss-Newton, from a pose near the answer."""
        for _ in range(steps):
            here = head.view(pose)
            slopes = head.slopes(pose, here).reshape(len(pose), -1)
            curvature = slopes @ self.a @ slopes.T + _DAMPED_PRIOR
            downhill = slopes @ (self.b - self.a @ here[:3].ravel()) - _PRIOR @ pose
            pose = pose + cv2.solve(curvature, downhill[:, None])[1][:, 0]
        return pose


def of_anchors(surface: head.Surface, places: np.ndarray, spreads: np.ndarray) -> Evidence:
    """From where the anchors (K, 3) are thought to be, and how far off each may be."""
    return _of_points(surface.points[ANCHORS], places, np.hypot(spreads, _LEAST_SPREAD) ** -2)


def of_eyes(surface: head.Surface, eye_points: np.ndarray) -> Evidence:
    """From the middle of each eye. Landmarks sink as an eye shuts, so their height then counts for little."""
    rest = surface.points[EYE_POINTS]
    openness = np.minimum(gaps_of(eye_points) / (gaps_of(rest) + 1e-3), 1)
    weights = np.column_stack([np.ones(2), openness**4, np.zeros(2)]) / _CORNER_SPREAD**2
    return _of_points(middles_of(rest), np.column_stack([middles_of(eye_points), np.zeros(2)]), weights)


def of_pixels(
    surface: head.Surface, pose: np.ndarray, projection: Projection, seen: np.ndarray, visible: np.ndarray
) -> Evidence:
    """From how the visible hair, ears, nose and cheeks would have to shift for the projection to match the frame.

    Whatever no shift explains, such as a new haircut, loses its say.
    """
    drawn, real = (cv2.blur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (3, 3)) for image in (projection.image, seen))
    clear = cv2.erode(visible, np.ones((5, 5), np.uint8))
    wrong = real - drawn
    wrong -= cv2.blur(wrong * clear, (13, 13)) / (cv2.blur(clear, (13, 13)) + 1e-3)
    across, down = (cv2.Sobel(drawn + real, -1, *axis, scale=1 / (16 * window.STEP)) for axis in ((1, 0), (0, 1)))
    misfit = cv2.blur(wrong * wrong * clear, (5, 5)) + (0.015 * float(drawn.mean())) ** 2 + 1
    weights = clear * cv2.dilate(projection.person, np.ones((3, 3), np.uint8)) / misfit

    chosen = np.flatnonzero((weights > 1e-4) & (projection.source[1] < head.CENTRE[1] + surface.points[_UPPER_LIP, 1]))[
        ::2
    ]
    points = surface.to_head @ np.array([*projection.source.reshape(3, -1)[:, chosen], np.ones(len(chosen))])
    rows = np.zeros((12, len(chosen)))
    rows[:4], rows[4:8] = across.take(chosen) * points, down.take(chosen) * points
    weighted = rows * (weights.take(chosen) * _PIXEL_WEIGHT)
    a = weighted @ rows.T
    return Evidence(a, a @ head.view(pose)[:3].ravel() - weighted @ wrong.take(chosen))


def _of_points(points: np.ndarray, places: np.ndarray, weights: np.ndarray) -> Evidence:
    points, a = np.concatenate([points, np.ones((len(points), 1))], 1), np.zeros((3, 4, 3, 4))
    a[_AXES, :, _AXES] = weights.T[:, None] * points.T @ points
    return Evidence(a.reshape(12, 12), ((weights * places).T @ points).ravel())
