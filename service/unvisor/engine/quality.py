"""Signs of quality that need no ground truth, taken from a sample of one stream's frames."""

from collections import deque

import numpy as np

from unvisor.engine.messages import Samples
from unvisor_models.enrolment.reference import Reference
from unvisor_models.face import portrait
from unvisor_models.face.state import Camera, Head, Tracking
from unvisor_models.inputs.cameras.health import Health, HealthMonitor
from unvisor_models.inputs.observation import Observation
from unvisor_models.render.face import Face
from unvisor_models.render.layout import Layout

SAMPLE_EVERY = 15  # frames
# Radians. A head that is turned further has other things in its face box, and one that moves more seems to flicker.
_FRONTAL, _STILL = 0.1, 0.005
_GRID = portrait.FACE_BOX.of(np.indices((portrait.SIZE, portrait.SIZE)).T)[::4, ::4].reshape(-1, 2)  # of (x, y)


class QualityWatch:
    def __init__(
        self, reference: Reference, samples: Samples, layout: Layout | None = None, has_weights: bool = False
    ) -> None:
        """Without a `layout` the pictures are whole portraits, of any size, or there are none."""
        self._samples, self._layout = samples, layout
        self._needs_no_cameras = has_weights
        self._heard: set[Camera] = set()
        cover = _pixels_at(_GRID, reference.matte[..., None])[:, 0]
        self._points = _GRID[cover == cover.max()]  # no background's colour counts
        self._photo_colour = _pixels_at(self._points, reference.image).mean(axis=0)
        self._monitors = {camera: HealthMonitor() for camera in Camera}
        self._patches_seen = dict.fromkeys(Camera, 0)
        self._patch_health: dict[Camera, str] = {}
        self._recent: deque[tuple[np.ndarray, Head]] = deque(maxlen=3)
        self._frames = 0

    def is_unused(self, camera: Camera) -> bool:
        """A stream of weights or poses does not miss a camera that it never had."""
        return self._needs_no_cameras and camera not in self._heard

    def check(self, observation: Observation, face: Face, unreadable: dict[Camera, str]) -> dict[Camera, str]:
        """Each camera's health in this frame. Its patches are counted apart, since cameras run at their own rates."""
        self._needs_no_cameras |= observation.head is not None
        self._heard.update(observation.patches, observation.eyes, unreadable)
        health = {}
        for camera in self._monitors:
            if camera in observation.patches:
                if self._patches_seen[camera] % SAMPLE_EVERY == 0:
                    patch = observation.patches[camera]
                    self._patch_health[camera] = self._monitors[camera].check(patch, observation.time_us).value
                self._patches_seen[camera] += 1
                health[camera] = self._patch_health[camera]
                # A black, white or smeared picture shows no face either, and its fault is the more useful news.
                if not face.cameras[camera].sees_face and health[camera] in (Health.OK, Health.FROZEN):
                    health[camera] = "no_face"
            elif camera in unreadable:
                health[camera] = "unreadable"
            else:
                health[camera] = "ok" if camera in observation.eyes or self.is_unused(camera) else "missing"
        frames_to_sample = -(self._frames + 1) % SAMPLE_EVERY
        self._frames += 1
        if frames_to_sample < 3 and face.image.size:
            self._recent.append((_pixels_at(self._points, face.image, self._layout), face.state.head or Head()))
        if frames_to_sample == 0:
            self._sample_cameras(face, {camera: health[camera] for camera in Camera if not self.is_unused(camera)})
            if self._recent:
                self._sample_pictures()
        return health

    def _sample_cameras(self, face: Face, health: dict[Camera, str]) -> None:
        for camera, state in health.items():
            if state == "missing" and face.state[camera].tracking is Tracking.HELD:  # merely slower than the others
                state = self._patch_health.get(camera, "ok")
            self._samples["health", camera.value, state].append(1)
            if state not in ("missing", "unreadable"):
                self._samples["confidence", camera.value].append(face.state[camera].confidence)

    def _sample_pictures(self) -> None:
        (before, middle, after), heads = zip(*self._recent, strict=True)
        if np.abs(heads).max() > _FRONTAL or np.ptp(heads, axis=0).max() > _STILL:
            return
        # Motion carries a pixel from one neighbour's value towards the other's; flicker takes it outside both.
        steady = np.clip(middle, np.minimum(before, after), np.maximum(before, after))
        self._samples["flicker",].append(float(np.abs(middle - steady).mean()))
        self._samples["drift",].append(float(np.abs(after.mean(axis=0) - self._photo_colour).max()))


def _pixels_at(points: np.ndarray, image: np.ndarray, layout: Layout | None = None) -> np.ndarray:
    """Of a picture's first three channels, at points (N, 2) of the portrait."""
    points = layout.place(points) if layout else points * len(image) / portrait.SIZE
    across, down = points.astype(int).clip(0, np.array(image.shape[1::-1]) - 1).T
    return image[down, across, :3].astype(np.float32)
