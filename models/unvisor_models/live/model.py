"""The live model: an enrolment photo and what a headset sends in, the wearer's face out."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from unvisor_models.backends.batching import draw_together, run_together
from unvisor_models.backends.manifest import SHIPPED_MODEL, Manifest
from unvisor_models.backends.onnx_runner import OnnxRunner
from unvisor_models.backends.runner import Runner
from unvisor_models.enrolment.reference import Reference
from unvisor_models.face.state import Camera
from unvisor_models.inputs.cameras.photo import PhotoFeature
from unvisor_models.inputs.cameras.photo_expression import resting_mouth
from unvisor_models.inputs.headset import Headset
from unvisor_models.inputs.observation import Observation, Sources
from unvisor_models.render.appearance import Appearance
from unvisor_models.render.face import Face
from unvisor_models.render.portrait import PortraitRenderer
from unvisor_models.render.stage import Stage
from unvisor_models.render.staging import Staging

_NO_PICTURE = np.zeros((0, 0, 3), np.uint8)


class LiveStream:
    """All that one stream remembers."""

    def __init__(self, headset: Headset, renderer: PortraitRenderer | None) -> None:
        self.headset, self.renderer = headset, renderer
        self.stage = renderer.stage if renderer else None

    def calibration(self) -> bytes:
        """What `LiveModel.open` needs to carry on elsewhere without settling again."""
        return self.headset.calibration()

    def eye_shapes(self) -> dict[Camera, np.ndarray]:
        """Each eye's shape as last drawn; the left one's is in the mirrored portrait."""
        assert self.renderer
        return {camera: self.renderer.regions[camera].shape for camera in (Camera.RIGHT, Camera.LEFT)}


class LiveModel:
    def __init__(self, folder: Path = SHIPPED_MODEL, runner: Runner | None = None) -> None:
        self.manifest = Manifest.read(folder)
        self.version = self.manifest.version
        self.runner = runner or OnnxRunner(folder)
        self._appearance = Appearance.of(self.manifest)

    def open(
        self,
        reference: Reference,
        staging: Staging | None = Staging(),
        calibration: bytes = b"",
        sources: Sources = Sources(),
    ) -> LiveStream:
        """Without a `staging` no pictures are drawn, and the stream gives only the face state."""
        stage = Stage(reference, staging, self.runner.keep) if staging else None
        features = self.features_of(reference, stage.photo if stage else reference.image)
        headset = Headset(features, sources)
        if calibration:
            headset.resume(calibration)
        if stage is None:
            return LiveStream(headset, None)
        return LiveStream(headset, PortraitRenderer(self._appearance, reference, features, stage, self.runner.keep))

    def features_of(self, reference: Reference, photo: np.ndarray) -> dict[Camera, PhotoFeature]:
        features = {camera: PhotoFeature.of(reference, photo, camera) for camera in Camera}
        features[Camera.MOUTH].rest = resting_mouth(features[Camera.MOUTH], self.runner)
        return features

    def restore(self, frames: Sequence[tuple[LiveStream, Observation]]) -> list[Face]:
        """One frame each of several streams. A stream's faces do not depend on which others share the batch."""
        run_together(self.runner, (job for stream, seen in frames for job in stream.headset.read(seen)))
        for stream, seen in frames:
            stream.headset.settle(seen)
        headsets = [(stream.renderer, stream.headset) for stream, _ in frames]
        plans = [renderer.plan(headset.state, headset.views) for renderer, headset in headsets if renderer]
        pictures = iter(draw_together(self.runner, plans))
        return [
            Face(next(pictures) if renderer else _NO_PICTURE, headset.state, headset.reports())
            for renderer, headset in headsets
        ]
