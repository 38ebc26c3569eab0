"""The small upright picture of a head on which the networks work. It covers what a portrait covers."""

from collections.abc import Sequence

import cv2
import numpy as np

from unvisor_models.face import geometry, head, portrait
from unvisor_models.face.landmarks import resample
from unvisor_models.face.pixels import resize

SIZE = 128
STEP = portrait.SIZE / SIZE  # portrait pixels in one of the window's
WIDER = 0.35  # the log of the size of a second window, which holds the straps of a turned head
PIXELS = geometry.grid(portrait.Box(0, 0, SIZE, SIZE), SIZE) - np.float32(0.5)  # as `cv2.remap` counts them
PLANES = np.array(cv2.split(PIXELS))  # the same, as x and y
_SHRINKING = (0.8, 2.0)  # the scales at which a portrait's pixels sample the frame without blur or aliasing
_SOFTNESS = 0.45  # pixels: the blur that `resample` leaves on average, so that all scales look alike
_CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * portrait.SIZE
_ALL = np.ones((SIZE, SIZE), np.float32)
_ALL.flags.writeable = False


class Window:
    """Poses inside a window are in portrait pixels, whatever the size of the frame."""

    def __init__(self, pose: np.ndarray) -> None:
        self._pose = pose
        self.to_frame = head.portrait_to_picture(pose)
        self.from_frame = cv2.invertAffineTransform(self.to_frame)
        self.scale = float(np.exp(pose[head.SIZE]))

    def wider(self) -> "Window":
        return Window(self._pose + WIDER * np.eye(len(self._pose))[head.SIZE])

    def cut(self, frame: np.ndarray) -> np.ndarray:
        # Averaging over areas is ten times quicker where they are two pixels wide.
        if _SHRINKING[0] < self.scale < _SHRINKING[1]:
            return cv2.GaussianBlur(resize(onto(frame, self.to_frame, head.WHOLE), SIZE), (3, 3), _SOFTNESS)
        return resample(frame, self.to_frame * [STEP, STEP, 1], SIZE)

    def in_frame(self, frame: np.ndarray) -> np.ndarray:
        """1 where the window shows the frame, and 0 where it hangs over the edge."""
        corners, size = head.apply(self.to_frame, _CORNERS), frame.shape[1::-1]
        if corners.min() >= 0 and (corners <= size).all():
            return _ALL
        places = cv2.transform((PIXELS + 0.5) * np.float32(STEP), self.to_frame)
        return cv2.inRange(places, (0, 0), size) / np.float32(255)

    def spread(self, planes: np.ndarray, box: portrait.Box, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
        """The window's planes, resampled onto a box of the frame."""
        return onto(planes, self.from_frame / STEP, box, border=border)


def onto(
    image: np.ndarray,
    to_image: np.ndarray,
    box: portrait.Box,
    interpolation: int = cv2.INTER_LINEAR,
    border: int = cv2.BORDER_REPLICATE,
) -> np.ndarray:
    """An image as it lies in a box of a frame, given the 2x3 matrix from the frame's pixels to its own."""
    matrix = to_image.copy()
    matrix[:, 2] += matrix[:, :2] @ [box.left + 0.5, box.top + 0.5] - 0.5  # OpenCV counts from pixel centres
    return cv2.warpAffine(image, matrix, box[2:], flags=interpolation | cv2.WARP_INVERSE_MAP, borderMode=border)


def sample(
    image: np.ndarray, places: Sequence[np.ndarray] | np.ndarray, interpolation: int = cv2.INTER_LINEAR
) -> np.ndarray:
    """At two planes, of x and y. OpenCV is several times slower with two channels than with one, three or four."""
    return cv2.remap(image, places[0], places[1], interpolation, borderMode=cv2.BORDER_REPLICATE)


def transform(matrix: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """An affine matrix, whose last column is the shift, on planes (3, S, S) of coordinates."""
    matrix = matrix.astype(np.float32)
    return (matrix[:, :-1] @ planes.reshape(len(planes), -1) + matrix[:, -1:]).reshape(-1, SIZE, SIZE)


def thrice(plane: np.ndarray) -> np.ndarray:
    """One plane for each colour. NumPy is slow to broadcast along a short last axis."""
    return cv2.cvtColor(plane, cv2.COLOR_GRAY2RGB)


def fill(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Colours (S, S, 3) where they are known, and a smooth continuation of them everywhere else."""
    levels = [cv2.merge([*cv2.split(values * thrice(known)), known])]
    while len(levels[-1]) > 1:
        levels.append(cv2.pyrDown(levels[-1]))
    total = levels.pop()
    for level in reversed(levels):  # each coarser level counts for less, and so decides only where no finer one can
        total = cv2.scaleAdd(cv2.pyrUp(total), 0.12, level)
    *colours, weight = cv2.split(total)
    return cv2.merge(colours) / thrice(weight + 1e-12)
