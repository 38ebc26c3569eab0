"""Face detection and the 478 landmarks, with lids and irises from the model that follows blinks."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from unvisor_models.face import mesh
from unvisor_models.face.landmark_models import load_net

_DETECTOR_SIZE, _MESH_SIZE, _IRIS_SIZE = 128, 192, 64
_MESH_MARGIN, _IRIS_MARGIN = 1.5, 2.3  # the crops that the models were trained on
_JITTERS = ((0.96, 0.04), (1.0, -0.06), (1.04, 0.02))  # a crop's size, and its turn in radians
_EYES = (
    (mesh.RIGHT_LOWER_LID + mesh.RIGHT_UPPER_LID[1:-1], mesh.RIGHT_IRIS, False),
    (mesh.LEFT_LOWER_LID + mesh.LEFT_UPPER_LID[1:-1], mesh.LEFT_IRIS, True),
)


@dataclass(frozen=True)
class Detection:
    """A square around a face, in image pixels. `angle` is the eye line's, in radians, clockwise on screen."""

    centre: tuple[float, float]
    size: float
    angle: float
    score: float = 1.0

    @classmethod
    def around(cls, landmarks: np.ndarray) -> "Detection":
        angle = _direction(landmarks[33], landmarks[263])
        axes = _rotation(angle)
        upright = landmarks[:, :2] @ axes
        low, high = upright.min(0), upright.max(0)
        x, y = axes @ (low + high) / 2
        return cls((float(x), float(y)), float((high - low).max()), angle)


class Landmarker:
    """Use one for each thread."""

    def __init__(self) -> None:
        self._detector = load_net("face_detection_short_range")
        self._mesh = load_net("face_landmark")
        self._iris = load_net("iris_landmark")
        self._anchors = np.concatenate([_anchor_grid(16, 2), _anchor_grid(8, 6)])

    def detect(self, rgb: np.ndarray, min_score: float = 0.5) -> list[Detection]:
        """Faces that span at least about an eighth of the image, likeliest first."""
        height, width = rgb.shape[:2]
        pixels, to_image = _square(rgb, (width / 2, height / 2), max(height, width), 0.0, _DETECTOR_SIZE)
        boxes, logits = _forward(self._detector, pixels / 127.5 - 1, "regressors", "classificators")
        boxes, scores = boxes.reshape(-1, 8, 2), 1 / (1 + np.exp(-logits.clip(-30, 30)))
        centres, sizes = boxes[:, 0] + self._anchors, boxes[:, 1].max(1)
        corners = np.column_stack([centres - sizes[:, None] / 2, sizes, sizes])
        return [
            Detection(
                tuple(transform(centres[i], to_image).tolist()),
                float(sizes[i] * to_image[0, 0]),
                _direction(boxes[i, 2], boxes[i, 3]),
                float(scores[i]),
            )
            for i in cv2.dnn.NMSBoxes(corners.tolist(), scores.tolist(), min_score, 0.3)
        ]

    def locate(self, rgb: np.ndarray, detection: Detection, passes: int = 2) -> np.ndarray | None:
        """Landmarks (478, 3) in image pixels, z growing away from the camera; None if no face is there.

        Each further pass looks again through the crop that the last one implies.
        """
        for _ in range(passes):
            side = detection.size * _MESH_MARGIN
            pixels, to_image = _square(rgb, detection.centre, side, detection.angle, _MESH_SIZE)
            points, presence = _forward(self._mesh, pixels / 255, "conv2d_21", "conv2d_31")
            if presence[0] < 0:
                return None
            face = transform(points.reshape(-1, 3), to_image)
            detection = Detection.around(face)
        landmarks = np.concatenate([face, np.zeros((10, 3), np.float32)])
        for contour, iris, mirrored in _EYES:
            self._refine_eye(rgb, landmarks, contour, iris, mirrored, detection.angle)
        return landmarks

    def track(self, rgb: np.ndarray, previous: np.ndarray | None = None) -> np.ndarray | None:
        """Landmarks of the face that was at `previous`, or else of the largest face."""
        if previous is not None and (found := self.locate(rgb, Detection.around(previous), passes=1)) is not None:
            return found
        faces = self.detect(rgb)
        return self.locate(rgb, max(faces, key=lambda face: face.size)) if faces else None

    def steadied(self, rgb: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
        """The mean of these landmarks and those seen through a few other crops, which has less of the model's noise."""
        box = Detection.around(landmarks)
        looks = (replace(box, size=box.size * size, angle=box.angle + turn) for size, turn in _JITTERS)
        found = [self.locate(rgb, look, passes=1) for look in looks]
        return np.mean([landmarks, *(each for each in found if each is not None)], axis=0)

    def _refine_eye(
        self, rgb: np.ndarray, landmarks: np.ndarray, contour: list[int], iris: list[int], mirrored: bool, angle: float
    ) -> None:
        outer, inner = landmarks[contour[0], :2], landmarks[contour[8], :2]
        side = float(np.linalg.norm(outer - inner)) * _IRIS_MARGIN
        pixels, to_image = _square(rgb, tuple((outer + inner) / 2), side, angle, _IRIS_SIZE)
        pixels = pixels[:, ::-1] if mirrored else pixels
        lids, disc = _forward(self._iris, pixels / 255, "output_eyes_contours_and_brows", "output_iris")
        points = np.concatenate([lids.reshape(-1, 3)[:16], disc.reshape(-1, 3)])[:, :2]
        if mirrored:
            points[:, 0] = _IRIS_SIZE - points[:, 0]
        landmarks[contour + iris, :2] = transform(points, to_image)
        landmarks[iris, 2] = landmarks[contour, 2].mean()


def transform(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Applies a 2x3 similarity to points; depth, if they have it, is scaled alike."""
    moved = points.astype(np.float32)
    moved[..., :2] = points[..., :2] @ matrix[:, :2].T + matrix[:, 2]
    moved[..., 2:] *= np.hypot(matrix[0, 0], matrix[0, 1])
    return moved


def resample(
    image: np.ndarray, to_image: np.ndarray, size: int | tuple[int, int], interpolation: int = cv2.INTER_LINEAR
) -> np.ndarray:
    """The rectangle that `to_image` maps into `image`, without aliasing. Coordinates count from pixel edges."""
    width, height = size if isinstance(size, tuple) else (size, size)
    corners = transform(np.array([[0, 0], [width, 0], [0, height], [width, height]]), to_image)
    step = float(np.hypot(to_image[0, 0], to_image[0, 1]))
    extent = np.array(image.shape[1::-1])
    low = np.clip(corners.min(0) - 4 * step, 0, extent - 1).astype(int)
    high = np.clip(corners.max(0) + 4 * step + 1, low + 1, extent).astype(int)
    part = image[low[1] : high[1], low[0] : high[0]]
    matrix = to_image.astype(np.float64)
    matrix[:, 2] -= low
    # Halving is ten times quicker than other shrinking, and a little softer: it suits only a network's input.
    while interpolation == cv2.INTER_LINEAR and step >= 2 and min(part.shape[:2]) >= 2:
        rows, columns = (length // 2 for length in part.shape[:2])
        part = cv2.resize(part[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
        matrix, step = matrix / 2, step / 2
    if step > 1.3:
        sides = np.array(part.shape[1::-1])
        shrunk = np.maximum(np.round(sides / step), 1).astype(int)
        part = cv2.resize(part, tuple(shrunk), interpolation=cv2.INTER_AREA)
        matrix *= (shrunk / sides)[:, None]
    matrix[:, 2] += matrix[:, :2].sum(1) / 2 - 0.5  # OpenCV counts from pixel centres
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(part, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _square(
    rgb: np.ndarray, centre: tuple[float, ...], side: float, angle: float, size: int
) -> tuple[np.ndarray, np.ndarray]:
    linear = _rotation(angle) * side / size
    to_image = np.column_stack([linear, np.array(centre) - linear.sum(1) * size / 2])
    return resample(rgb, to_image, size).astype(np.float32), to_image


def _forward(net: cv2.dnn.Net, pixels: np.ndarray, *outputs: str) -> list[np.ndarray]:
    net.setInput(np.ascontiguousarray(pixels.transpose(2, 0, 1)[None]))
    return [output.ravel() for output in net.forward(outputs)]


def _anchor_grid(cells: int, per_cell: int) -> np.ndarray:
    centres = (np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) * _DETECTOR_SIZE / cells
    return centres.repeat(per_cell, axis=0)


def _direction(start: np.ndarray, end: np.ndarray) -> float:
    return float(np.arctan2(end[1] - start[1], end[0] - start[0]))


def _rotation(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
