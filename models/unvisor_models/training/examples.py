"""What the finders, the aligners and the fusion networks are shown of a scene, and the right answer."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from unvisor_models.backends.steps import batch_of
from unvisor_models.face import geometry
from unvisor_models.face.features import EYE, IRIS, UPPER_LID, lid_gap
from unvisor_models.face.mouth_shape import natural_mouth, pose_mouth
from unvisor_models.face.pixels import resize
from unvisor_models.inputs.cameras import views
from unvisor_models.inputs.cameras.calibration import ALIGNER_UNIT, CELL, FINDER_UNIT
from unvisor_models.render.fusing import Surface, planes_of
from unvisor_models.training.recipe import Example
from unvisor_models.training.scenes import OFF_THE_FACE, Scene

_CLOSING, _UNSEEN_CLOSING = 0.9, 0.35  # of the photo's gap between the lids; and the share of those with no camera


def finder_examples(scene: Scene, rng: np.random.Generator) -> Iterator[Example]:
    """From the raw patch, the portrait point behind each cell."""
    feature = scene.photo.feature
    seen = cv2.resize(scene.seen, (views.FINDER_SIZE // CELL,) * 2).reshape(-1, 3)
    offsets = seen[:, :2] - feature.centre
    near = (np.abs(offsets).max(1) < 0.65 * feature.window.width) & (seen[:, 2] < OFF_THE_FACE)
    yield scene.photo.for_finder(scene.patch), offsets.T.clip(-200, 200) / FINDER_UNIT, near


def aligner_examples(scene: Scene, rng: np.random.Generator) -> Iterator[Example]:
    """From a frontal view that calibration has not got quite right, the error and the feature's shape."""
    feature = scene.photo.feature
    cells = views.ALIGNER_SIZE // CELL
    if rng.random() < 0.12:
        yield _faceless_example(scene, rng)
    for error in (rng.uniform(0.1, 0.7), rng.uniform(0.4, 1.4), np.exp(rng.uniform(0, 1.4))):
        slip = _Slip(scene, error * (1 if feature is EYE else 1.5), rng)
        guide = _frontal(scene, slip)
        shape = scene.shape - slip.offsets(scene.shape - slip.offsets(scene.shape))
        trust = 1 / (1 + (error / 2) ** 2) * (1 if scene.same_moment else 0.7)
        yield (
            scene.photo.for_aligner(guide),
            slip.offsets(geometry.grid(feature.window, cells).reshape(-1, 2)).T / ALIGNER_UNIT,
            resize(guide.coverage.visible, cells).ravel() > 0.3,
            (shape - scene.photo.shape) / ALIGNER_UNIT,
            np.array(trust),
        )


def _faceless_example(scene: Scene, rng: np.random.Generator) -> Example:
    """A view of blotches or of the wrong thing, in which the aligner is to place nothing."""
    size, cells = scene.photo.feature.patch_size, (views.ALIGNER_SIZE // CELL) ** 2
    blotches = rng.integers(0, 255, (int(np.exp(rng.uniform(1, 5))),) * 2, np.uint8)
    corner = np.rot90(scene.patch, int(rng.integers(4)))[: size // 3, : size // 3].copy()
    patch = cv2.resize(blotches if rng.random() < 0.6 else corner, (size, size), interpolation=cv2.INTER_CUBIC)
    guide = _frontal(replace(scene, patch=patch), _Slip(scene, 0, rng))
    return scene.photo.for_aligner(guide), np.zeros((2, cells)), np.zeros(cells), 0 * scene.shape, np.zeros(())


def fusion_examples(scene: Scene, rng: np.random.Generator) -> Iterator[Example]:
    """From a warped in nearly the right shape, and mostly the frontal view, what is left to change."""
    feature = scene.photo.feature
    if not scene.same_moment and rng.random() < 0.3:
        return
    guide, shape = None, scene.shape
    # Without a camera only an eye that closes is fused. A mouth would be drawn towards a mean, with grey teeth.
    closing = feature is EYE and lid_gap(shape) < _CLOSING * lid_gap(scene.photo.shape)
    if not closing or rng.random() > _UNSEEN_CLOSING:
        guide = _frontal(scene, _Slip(scene, rng.uniform(0, 0.25), rng))
        shape = _misaligned(scene, rng)
    warped, aperture = map(feature.window_of, scene.views.draw(shape))
    seen = (guide.contrast, guide.coverage.visible) if guide else (0, 0)
    (planes,) = planes_of(batch_of([Surface.of(scene.photo)]), warped[None], aperture[None], *seen)
    # The face is to keep the photo's light, which a patch lit by a lamp cannot improve on.
    face = scene.photo.face[..., None]
    skin = face * (1 - cv2.dilate(aperture, np.ones((5, 5))))[..., None]
    reach = (feature.window.width // 2 | 1,) * 2
    relight = (cv2.blur(warped * skin, reach) + 1) / (cv2.blur(scene.truth * skin, reach) + 1)
    yield (
        planes,
        (warped + face * ((scene.truth * relight).clip(0, 255) - warped)).transpose(2, 0, 1) / scene.photo.level,
    )


def _misaligned(scene: Scene, rng: np.random.Generator) -> np.ndarray:
    """The shape as the aligner would have it: a little out, and a little timid."""
    shape = scene.shape + (scene.photo.shape - scene.shape) * rng.normal(0.07, 0.1)
    shape += cv2.blur(rng.normal(0, 0.45, shape.shape), (1, 7)) + rng.normal(0, 0.2, 2)
    if scene.photo.feature is EYE:
        shape[UPPER_LID, 1] += rng.laplace(0, 0.35) * np.sin(np.linspace(0, np.pi, 9))
        shape[IRIS] += rng.normal(0, 0.35, 2)
    else:
        shape = pose_mouth(shape, natural_mouth(rng.laplace(-0.1, 0.8), rng.normal(0, 0.6)))
    return shape.astype(np.float32)


class _Slip:
    """An imperfect calibration: takes a view's pixel to the portrait point that it really shows.

    Part of the error is random. The rest is the parallax of a face that is not quite the shape its photo suggests.
    """

    def __init__(self, scene: Scene, error: float, rng: np.random.Generator) -> None:
        feature = scene.photo.feature
        self._grid = views.map_points(feature)
        x, y = np.moveaxis((self._grid - feature.centre) / (feature.window.width / 2), -1, 0)
        assumed, true = (geometry.on_surface(depth, self._grid)[..., 2] for depth in (scene.depth, scene.true_depth))
        terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y, assumed.clip(-30, 30) / 15], -1).reshape(-1, 7)
        random = terms @ (rng.normal(0, error, (7, 2)) * [[0.8], [0.8], [0.8], [0.35], [0.35], [0.35], [0.3]])
        # Calibration absorbs whatever a tilted plane can, near the middle.
        mismatch, near = (true - assumed).ravel(), (x * x + y * y).ravel() < 0.5
        mismatch -= terms[:, :3] @ np.linalg.lstsq(terms[near, :3], mismatch[near])[0]
        axis = scene.camera.matrix[:2, :3] - 0.5 * scene.camera.matrix[2, :3]
        ray = np.cross(*axis)
        parallax = mismatch.clip(-25, 25)[:, None] * np.clip(ray[:2] / ray[2], -1.5, 1.5)
        self._offsets = (random + parallax).reshape(self._grid.shape).astype(np.float32)
        self.map_points = self._grid + self._offsets

    def offsets(self, points: np.ndarray) -> np.ndarray:
        cells = ((points - self._grid[0, 0]) / (self._grid[1, 1] - self._grid[0, 0])).astype(np.float32)
        return cv2.remap(self._offsets, cells[None], None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]


def _frontal(scene: Scene, slip: _Slip) -> views.Guide:
    patch_points = scene.camera.project(geometry.on_surface(scene.true_depth, slip.map_points))
    return views.Frontaliser(scene.photo.feature, patch_points, scene.photo.face)(scene.patch)
