"""A known face that every worker restores before it serves, and then now and again, to prove and to time its model."""

import time
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from unvisor.engine.batch import BatchRunner
from unvisor.engine.messages import CanaryResult, Samples
from unvisor.engine.pipeline import Pipeline
from unvisor_client.v1 import face_restoration_pb2 as pb
from unvisor_models.backends import probe
from unvisor_models.backends.manifest import Manifest
from unvisor_models.catalogue.models import Networks, load_model
from unvisor_models.enrolment.reference import Reference
from unvisor_models.face import portrait
from unvisor_models.face.state import Camera

# Made from NASA's public-domain portrait of Eileen Collins. It never changes: model folders record their scores on it.
RECORDING = Path(__file__).with_name("canary.zip")

_START = pb.Start(encoding=pb.ENCODING_JPEG, size=portrait.SIZE, jpeg_quality=90, background="keep", frame_rate=30)
# The pose of the eyes and of the mouth in each frame. Calibration settles on the resting face. The timed frames keep
# changing, as a talker's do, since a patch that repeats costs far less.
_BUSY = [("rest", "expression"), ("rest", "rest"), ("expression", "rest"), ("expression", "expression")]
_SCRIPT = [("rest", "rest")] * 20 + _BUSY * 4
_TIMED_FRAMES = 4 * len(_BUSY)  # the last ones


class _Recording(NamedTuple):
    reference: Reference
    frames: list[pb.Frame]
    truth: np.ndarray  # of the last frame


def run_canary(batches: BatchRunner, others: Iterable[Networks] = ()) -> Iterator[CanaryResult | None]:
    """Yields None after each step, so that live frames can pass, and then the result.

    A face can look right with one network broken, so each network of every model is also probed alone.
    """
    broken = ""
    for model in dict.fromkeys([batches.model, *others]):
        for name, spec in model.manifest.networks.items():
            yield None
            if not probe.is_sound(model.runner, name, spec):
                broken = broken or f"{name} of {model.manifest.version}"
    reference, frames, truth = read_recording()
    unreported: Samples = defaultdict(list)
    pipeline = Pipeline(-1, _START, batches.model, max_image_pixels=1 << 20)
    pipeline.load(reference, unreported)
    costs = []
    for frame in frames:
        yield None
        began = batches.busy_seconds()
        (answer,) = batches.run([pipeline.accept(frame, time.monotonic())], unreported)
        costs.append(batches.busy_seconds() - began)
    face = _decode(pb.RestoreResponse.FromString(answer.response).answer.image)
    undisturbed = np.reshape(costs[-_TIMED_FRAMES:], (-1, len(_BUSY))).min(axis=0).mean()
    yield CanaryResult(score(face, truth), float(undisturbed), broken)


def record_score(folder: Path) -> float:
    """Notes a newly trained model's score in its manifest, for servers to hold it to."""
    *_, result = run_canary(BatchRunner(load_model(folder), time.thread_time))
    assert result
    manifest = Manifest.as_written(folder)
    manifest.training["canary_psnr"] = round(result.psnr, 2)
    manifest.write(folder)
    return result.psnr


def score(face: np.ndarray, truth: np.ndarray) -> float:
    return cv2.PSNR(portrait.FACE_BOX.of(face), portrait.FACE_BOX.of(truth))


@cache
def read_recording() -> _Recording:
    with zipfile.ZipFile(RECORDING) as archive:
        read = archive.read
        landmarks = np.frombuffer(read("landmarks.f32"), "<f4").reshape(-1, 3).copy()
        reference = Reference(_decode(read("photo.jpg")), landmarks, _decode(read("matte.png"))[..., 0].copy())
        frames = []
        for eyes, mouth in _SCRIPT:
            poses = {Camera.LEFT: eyes, Camera.RIGHT: eyes, Camera.MOUTH: mouth}
            images = [pb.Image(name=camera.value, data=read(f"{pose}-{camera}.jpg")) for camera, pose in poses.items()]
            frames.append(pb.Frame(images=images))
        return _Recording(reference, frames, _decode(read("truth.jpg")))


def _decode(file: bytes) -> np.ndarray:
    return np.asarray(cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR_RGB))
