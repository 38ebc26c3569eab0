"""One feature of the enrolment photo, as the networks see it. Training and serving both go through here."""

from typing import Self

import numpy as np

from unvisor_models.enrolment.reference import Reference
from unvisor_models.face import geometry, portrait
from unvisor_models.face.eye_shape import looking_ahead
from unvisor_models.face.features import EYE, MOUTH, Feature
from unvisor_models.face.pixels import resize
from unvisor_models.face.state import Camera
from unvisor_models.inputs.cameras import views

_WHOLE_PATCH = views.Coverage(np.ones((views.FINDER_SIZE,) * 2, np.float32))


class PhotoFeature:
    """A left eye is a right eye in the mirrored portrait."""

    def __init__(
        self, feature: Feature, pixels: np.ndarray, shape: np.ndarray, landmarks: np.ndarray, mirrored: bool = False
    ) -> None:
        """`pixels` is the feature's box in the 512 px photo, and `shape` its shape there."""
        self.feature, self.pixels, self.shape, self.mirrored = feature, pixels, shape, mirrored
        self.landmarks = landmarks
        self.rest = looking_ahead(shape) if feature is EYE else shape  # with the photo's expression undone
        self.depth = geometry.depth_map(landmarks)
        self.face = feature.window.of(portrait.face_mask(landmarks)).copy()
        self.coverage = views.Coverage(self.face)
        window = resize(feature.window_of(pixels, 2), feature.window.width)
        # Fusion works relative to this, and so alike for every skin tone.
        self.level = 8 + float(np.average(window.mean(-1), weights=self.face + 1e-3))
        self.contrast = resize(self.coverage.contrast(views.levels(window)), views.ALIGNER_SIZE)
        self._aligner_ending = np.concatenate([self.contrast, shape - feature.centre], axis=None, dtype=np.float32)

    @classmethod
    def of(cls, reference: Reference, photo: np.ndarray, camera: Camera) -> Self:
        """`photo` is the reference's image on the stream's background."""
        feature, mirrored = MOUTH if camera is Camera.MOUTH else EYE, camera is Camera.LEFT
        landmarks = reference.landmarks * [-1, 1, 1] + [portrait.SIZE, 0, 0] if mirrored else reference.landmarks
        pixels = feature.box.of(photo[:, ::-1] if mirrored else photo, 2).copy()
        return cls(feature, pixels, feature.shape(reference.landmarks, mirrored), landmarks, mirrored)

    def for_finder(self, patch: np.ndarray) -> np.ndarray:
        small = views.levels(resize(patch, views.FINDER_SIZE))
        planes = _WHOLE_PATCH.contrast(small), (small / small.mean() - 1) * 3
        return np.concatenate([*planes, self.shape - self.feature.centre], axis=None, dtype=np.float32)

    def for_aligner(self, guide: views.Guide) -> np.ndarray:
        seen = resize(guide.contrast, views.ALIGNER_SIZE)
        return np.concatenate([seen, guide.coverage.for_aligner, self._aligner_ending], axis=None)
