"""The paper's models behind the same interface as `live`: FIC-Net, and the single autoencoder that it is set against.

Their networks take each frame on its own. They cannot draw an eye from gaze and openness.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from unvisor_models.backends.batching import Steps, run_together
from unvisor_models.backends.manifest import Manifest
from unvisor_models.backends.onnx_runner import OnnxRunner
from unvisor_models.backends.runner import Runner
from unvisor_models.backends.steps import Kept, run_on_host
from unvisor_models.enrolment.reference import Reference
from unvisor_models.errors import InputError
from unvisor_models.face import head
from unvisor_models.face.pixels import resize
from unvisor_models.face.state import Camera, FaceState, Tracking, at_rest
from unvisor_models.fic import collage
from unvisor_models.fic.collage import GLOBAL, FicSettings
from unvisor_models.fic.cutter import Cutter
from unvisor_models.inputs.observation import Observation, Sources
from unvisor_models.inputs.settling import HOLD_SECONDS
from unvisor_models.render.face import Face
from unvisor_models.render.filling import with_alpha
from unvisor_models.render.stage import Stage
from unvisor_models.render.staging import Staging


class FicStream:
    def __init__(self, stage: Stage, size: int, cutter: Cutter | None) -> None:
        self.photo = collage.from_bytes(resize(stage.photo, size).transpose(2, 0, 1).astype(np.float32))
        self.stage, self._cutter = stage, cutter
        self.latest: dict[Camera, tuple[int, np.ndarray]] = {}  # each camera's last patch, ready to paste, and its time

    def calibration(self) -> bytes:
        return b""

    def face(self, planes: np.ndarray, state: FaceState) -> Face:
        image = cv2.resize(cv2.merge(list(planes)), self.stage.drawn_matte.shape, interpolation=cv2.INTER_CUBIC)
        image = (image * 127.5 + 128).clip(0, 255).astype(np.uint8)
        step, plan = self.stage.plan(Kept(with_alpha(image, self.stage.drawn_matte)), state)
        return Face(run_on_host({step: [plan]})[step][0], state)

    def patches(self, seen: Observation) -> Mapping[Camera, np.ndarray]:
        return self._cutter.cut(seen) if self._cutter else seen.patches

    def shown(self, camera: Camera, seen: Observation) -> tuple[Tracking, np.ndarray]:
        """A silent camera is held a moment, and then the photo stands in for it."""
        if camera in self.latest and abs(seen.time_us - self.latest[camera][0]) <= HOLD_SECONDS * 1e6:
            return Tracking.LIVE if camera in seen.patches else Tracking.HELD, self.latest[camera][1]
        return Tracking.RESTING, collage.grey(collage.window(self.photo, camera))


class FicModel:
    def __init__(self, folder: Path, runner: Runner | None = None) -> None:
        self.manifest = Manifest.read(folder)
        settings = FicSettings.model_validate(self.manifest.settings)
        self._size, self._cuts = settings.size, settings.cut
        self.version = self.manifest.version
        self.runner = runner or OnnxRunner(folder)

    def open(
        self,
        reference: Reference,
        staging: Staging | None = Staging(),
        calibration: bytes = b"",
        sources: Sources = Sources(),
    ) -> FicStream:
        if staging is None or sources.weight_set:
            raise InputError(f"A {self.manifest.kind} model turns camera images into pictures, and knows no weights.")
        return FicStream(
            Stage(reference, staging, face=head.WHOLE), self._size, Cutter(reference) if self._cuts else None
        )

    def restore(self, frames: Sequence[tuple[FicStream, Observation]]) -> list[Face]:
        reads = (
            self._read(stream, camera, patch, seen.time_us)
            for stream, seen in frames
            for camera, patch in stream.patches(seen).items()
        )
        run_together(self.runner, reads)
        faces = []
        shown = [{camera: stream.shown(camera, seen) for camera in collage.BOXES} for stream, seen in frames]
        collages = [
            collage.paste(stream.photo.copy(), (patch for _, patch in parts.values()))
            for (stream, _), parts in zip(frames, shown, strict=True)
        ]
        for (stream, _), parts, planes in zip(frames, shown, self.fuse(np.array(collages)), strict=True):
            state = at_rest()
            for camera, (tracking, _) in parts.items():
                state.parts[camera] = replace(
                    state[camera], tracking=tracking, confidence=float(tracking != Tracking.RESTING)
                )
            faces.append(stream.face(planes, state))
        return faces

    def fuse(self, collages: np.ndarray) -> np.ndarray:
        return self.runner.run_all({GLOBAL: collages})[GLOBAL]

    def _read(self, stream: FicStream, camera: Camera, patch: np.ndarray, time_us: int) -> Steps[None]:
        patch = collage.from_bytes(collage.fit_patch(patch, camera, self._size).astype(np.float32))
        if camera in self.manifest.networks:  # the single autoencoder gets the patch as it is
            patch = yield camera.value, patch
        stream.latest[camera] = time_us, patch
