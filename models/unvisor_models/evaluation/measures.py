"""Measures on pixels. Each takes stacks of RGB portraits, (N, 256, 256, 3) uint8, of equal length."""

import cv2
import numpy as np

from unvisor_models.evaluation.similarity import mean_ssim, ssim_map
from unvisor_models.face.portrait import FACE_BOX, SIZE, Box

# Fixed in the portrait: each eye from its brow to below its lower lid, and the lips with room to open and smile.
EYES = (Box(80, 90, 40, 36), Box(136, 90, 40, 36))
MOUTH = (Box(92, 154, 72, 52),)
EYES_AND_MOUTH = EYES + MOUTH

# The eyes' corners, the nose, the top of the upper lip and the sides of the face.
_POSE_POINTS = [33, 133, 263, 362, 168, 6, 2, 97, 326, 98, 327, 0, 234, 454, 132, 361]
_CHEEKS = (Box(88, 134, 16, 12), Box(152, 134, 16, 12))


def pixels(frames: np.ndarray, boxes: tuple[Box, ...] = EYES_AND_MOUTH) -> np.ndarray:
    """Each frame's values within the boxes, as one float row. The frames may be of 512 px."""
    scale = frames.shape[1] // SIZE
    return np.array([np.concatenate([box.of(frame, scale).ravel() for box in boxes]) for frame in frames], np.float32)


def squared_errors(frames: np.ndarray, truth: np.ndarray, boxes: tuple[Box, ...] = EYES_AND_MOUTH) -> np.ndarray:
    return np.square(pixels(frames, boxes) - pixels(truth, boxes)).mean(axis=1)


def psnr(frames: np.ndarray, truth: np.ndarray, boxes: tuple[Box, ...] = EYES_AND_MOUTH) -> float:
    """Errors are pooled over the frames first, so that a few perfect ones cannot lift the rest."""
    return float(10 * np.log10(255**2 / max(squared_errors(frames, truth, boxes).mean(), 1e-6)))


def ssim(frames: np.ndarray, truth: np.ndarray, box: Box = FACE_BOX) -> float:
    """Of the box's luma, with the Gaussian window of Wang and others."""
    pairs = zip(map(box.of, frames), map(box.of, truth), strict=True)
    return float(np.mean([mean_ssim(ssim_map(_luma(a), _luma(b))) for a, b in pairs]))


def detail(frames: np.ndarray, truth: np.ndarray) -> float:
    """Mean absolute Laplacian in eyes and mouth, as a share of the truth's."""
    return float(np.abs(_laplacian(frames)).mean() / np.abs(_laplacian(truth)).mean())


def detail_match(frames: np.ndarray, truth: np.ndarray) -> float:
    """How well that detail correlates with the truth's. Added grain raises `detail` and lowers this."""
    return correlation(_laplacian(frames).ravel(), _laplacian(truth).ravel())


def flicker(frames: np.ndarray) -> float:
    """Mean absolute change from frame to frame in eyes and mouth, in grey levels."""
    return float(np.abs(np.diff(pixels(frames), axis=0)).mean())


def with_colours_of(frames: np.ndarray, still: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Scales each channel by the one factor that gives the still photo's face the clip's mean colour."""
    wanted, had = (pixels(stack, (FACE_BOX,)).reshape(-1, 3).mean(0, np.float64) for stack in (truth, still[None]))
    return np.array([cv2.transform(frame, np.diag(wanted / had)) for frame in frames])


def as_in_photo(truth: np.ndarray, landmarks: np.ndarray, still: np.ndarray, still_landmarks: np.ndarray) -> np.ndarray:
    """The true expressions in the photo's pose and light, which a headset's cameras cannot improve on."""
    filmed = np.column_stack([np.median(landmarks, axis=0)[_POSE_POINTS, :2], np.ones(len(_POSE_POINTS))])
    matrix = np.linalg.lstsq(filmed, still_landmarks[_POSE_POINTS, :2])[0].T
    posed = np.array([cv2.warpAffine(frame, matrix, still.shape[:2], flags=cv2.INTER_CUBIC) for frame in truth])
    wanted, had = (cv2.GaussianBlur(image.astype(np.float32), (0, 0), 8) + 1 for image in (still, posed.mean(axis=0)))
    return (posed * (wanted / had)).clip(0, 255).astype(np.uint8)


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Pearson's, and 0 if either never changes."""
    a, b = a - a.mean(), b - b.mean()
    spread = float(np.linalg.norm(a) * np.linalg.norm(b))
    return float(a @ b) / spread if spread > 1e-6 else 0.0


def skin_tone(photo: np.ndarray) -> str:
    """A group by the cheeks' individual typology angle. It describes the photo, lighting included, not the person."""
    colour = np.median(pixels(photo[None], _CHEEKS).reshape(-1, 3), axis=0) / 255
    lightness, _, yellowness = cv2.cvtColor(colour[None, None].astype(np.float32), cv2.COLOR_RGB2Lab).ravel()
    angle = np.degrees(np.arctan2(lightness - 50, yellowness))
    return "light" if angle > 41 else "medium" if angle > 10 else "dark"


def _luma(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)


def _laplacian(frames: np.ndarray) -> np.ndarray:
    return pixels(np.array([cv2.Laplacian(_luma(frame), cv2.CV_32F) for frame in frames]))
