"""Runs inside Triton's Python backend: the same messages, codecs and model as unvisor's workers, and nothing else."""

import json
import time
from pathlib import Path

import cv2
import numpy as np
import triton_python_backend_utils as triton

from unvisor_client.v1 import face_restoration_pb2 as pb
from unvisor_models.enrolment.reference import Reference
from unvisor_models.face.state import Camera
from unvisor_models.inputs.observation import Observation
from unvisor_models.media.codecs import decode_patch, encode_jpeg

_MAX_PIXELS = 1920 * 1080


class TritonPythonModel:
    """A frame's id names its stream, and a frame without images opens the stream."""

    def initialize(self, arguments):
        cv2.setNumThreads(1)
        folder = Path(arguments["model_repository"])
        self.reference = Reference(**np.load(folder / "reference.npz"))
        self.streams = {}
        if paper := json.loads((folder / "paper.json").read_text()):
            from benchmarks.paper import PaperModel

            self.model = PaperModel(**paper)
            self.model.warm()
        else:
            from unvisor_models.live.model import LiveModel

            self.model = LiveModel()

    def execute(self, requests):
        """Tensors cross by DLPack, since this release's own conversions know only NumPy 1."""
        frames = [pb.Frame.FromString(np.from_dlpack(request.inputs()[0]).tobytes()) for request in requests]
        answers = [pb.Answer(capture_time_us=frame.capture_time_us) for frame in frames]
        batch = {}
        for frame, answer in zip(frames, answers, strict=True):
            if not frame.images:
                self.streams[frame.id] = self.model.open(self.reference)
                continue
            if frame.id in batch:  # a stream's frames depend on one another
                self._render(batch)
            batch[frame.id] = frame, answer
        self._render(batch)
        outputs = (np.frombuffer(bytearray(answer.SerializeToString()), np.uint8)[None] for answer in answers)
        return [triton.InferenceResponse([triton.Tensor.from_dlpack("ANSWER", output)]) for output in outputs]

    def _render(self, batch):
        began = time.thread_time()
        seen = [
            (self.streams[stream], Observation(frame.capture_time_us, _patches(frame)))
            for stream, (frame, _) in batch.items()
        ]
        images = [encode_jpeg(face.image) for face in self.model.restore(seen)]
        cpu_us = 1e6 * (time.thread_time() - began)
        for (_, answer), image in zip(batch.values(), images, strict=True):
            answer.image, answer.timings.total_us = image, round(cpu_us / len(batch))
        batch.clear()


def _patches(frame):
    return {Camera(image.name): decode_patch(image.data, _MAX_PIXELS) for image in frame.images}
