"""The head-locked portrait: where a face sits in it, and how a photo or a clip is brought there."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from unvisor_models.face import mesh
from unvisor_models.face.landmarks import Landmarker, resample, transform

SIZE = 256
RIGHT_EYE = (100.0, 112.0)  # midway between the eye's corners
LEFT_EYE = (156.0, 112.0)


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    def of(self, image: np.ndarray, scale: int = 1) -> np.ndarray:
        """The box's part of a portrait that is `scale` times 256 px, as a view."""
        left, top, width, height = self
        return image[scale * top : scale * (top + height), scale * left : scale * (left + width)]

    def at(self, scale: int) -> tuple[slice, slice, slice]:
        """The index of that part in a batch of such pictures."""
        left, top, width, height = self
        return slice(None), slice(scale * top, scale * (top + height)), slice(scale * left, scale * (left + width))


RIGHT_EYE_BOX = Box(64, 72, 64, 64)
LEFT_EYE_BOX = Box(128, 72, 64, 64)
MOUTH_BOX = Box(64, 136, 128, 112)
FACE_BOX = Box(64, 72, 128, 176)

_RIGID = [point for pair in mesh.RIGID_PAIRS for point in pair] + mesh.RIGID_MIDLINE
_SMOOTHING_FRAMES = 2.0


def alignment(landmarks: np.ndarray) -> np.ndarray:
    """The 2x3 similarity from image pixels to the portrait's. It puts the eyes in their places."""
    eyes = np.array([landmarks[[33, 133]].mean(0), landmarks[[263, 362]].mean(0)])
    # A turned head keeps its size, so its eyes sit closer together.
    foreshortening = np.linalg.norm(eyes[1, :2] - eyes[0, :2]) / np.linalg.norm(eyes[1] - eyes[0])
    places = np.array([RIGHT_EYE, LEFT_EYE])
    return _similarity(eyes[:, :2], places.mean(0) + (places - places.mean(0)) * foreshortening)


def rigid_alignment(landmarks: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The 2x3 similarity that lays one face on another, by points that no expression moves."""
    return _similarity(landmarks[_RIGID, :2], wanted[_RIGID, :2])


def crop(rgb: np.ndarray, matrix: np.ndarray, size: int = SIZE) -> np.ndarray:
    """The portrait that `matrix`, an alignment, picks out of an image."""
    return resample(rgb, cv2.invertAffineTransform(matrix * size / SIZE), size, cv2.INTER_CUBIC)


def face_mask(landmarks: np.ndarray) -> np.ndarray:
    """1 well inside the face, falling to 0 just short of its outline."""
    inside = np.zeros((SIZE, SIZE), np.uint8)
    cv2.fillConvexPoly(inside, cv2.convexHull(landmarks[:468, :2].astype(np.int32)), 1)
    return ((cv2.distanceTransform(inside, cv2.DIST_L2, 3) - 2) / 7).clip(0, 1)


def track_clip(frames: Iterable[np.ndarray], landmarker: Landmarker) -> list[np.ndarray | None]:
    tracks: list[np.ndarray | None] = []
    for frame in frames:
        tracks.append(landmarker.track(frame, tracks[-1] if tracks else None))
    return tracks


def lock_clip(landmarks: np.ndarray) -> np.ndarray:
    """Alignments (N, 2, 3) for a clip's landmarks (N, 478, 3) that follow the head and not the landmarks' noise.

    Eye corners alone jitter, and shift in a blink. So each frame is fitted to the clip's own mean shape over many
    rigid points, and the result is smoothed in time.
    """
    shape = np.median([transform(frame, alignment(frame)) for frame in landmarks], axis=0)
    matrices = np.array([rigid_alignment(frame, shape) for frame in landmarks])
    # A local parabola removes noise but, unlike a mean, does not lag behind a nod.
    times = np.arange(len(matrices))
    for_frame = []
    for time in times:
        near = times[max(time - 6, 0) : time + 7]
        weights = np.exp(-0.25 * ((near - time) / _SMOOTHING_FRAMES) ** 2)
        fit = np.polynomial.polynomial.polyfit(
            near - time, matrices[near].reshape(-1, 6), min(2, len(near) - 1), w=weights
        )
        for_frame.append(fit[0].reshape(2, 3))
    return np.array(for_frame)


def _similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    a, b = source @ [1, 1j], target @ [1, 1j]
    turn = np.vdot(a - a.mean(), b - b.mean()) / np.vdot(a - a.mean(), a - a.mean())
    shift = b.mean() - turn * a.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
