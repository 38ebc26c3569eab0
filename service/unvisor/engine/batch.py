"""Restores one batch of frames, and accounts for its time."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from unvisor.engine.answers import faceless
from unvisor.engine.messages import Answered, Samples
from unvisor.engine.outside import BadPicture
from unvisor.engine.pipeline import Job
from unvisor_client.v1 import face_restoration_pb2 as pb
from unvisor_models.catalogue.models import Model

log = logging.getLogger(__name__)

_STAGE_SERIES = [("stage", name) for name in ("queue", "decode", "model", "encode")]


def rejection(job: Job, error: Exception) -> Answered:
    why = str(error)
    if not isinstance(error, BadPicture):
        log.error("A frame could not be restored.", exc_info=error)
        why = "The model failed on this frame. The server's log says why."
    return faceless(job.pipeline.stream, job.frame, pb.REASON_BAD_FRAME, why)


@dataclass(slots=True)
class _Work:
    """What has become of one job so far. A failure in its own stages costs no other frame anything."""

    job: Job
    observation: Any = None
    response: Any = None
    rejected: Answered | None = None
    decode: float = 0.0  # seconds
    model: float = 0.0
    encode: float = 0.0

    def observe(self) -> None:
        began = time.monotonic()
        try:
            self.observation = self.job.pipeline.observe(self.job)
        except Exception as error:
            self.rejected = rejection(self.job, error)
        self.decode = time.monotonic() - began

    def answer(self, face: Any) -> None:
        began = time.monotonic()
        try:
            self.response = self.job.pipeline.answer(self.job, self.observation, face)
        except Exception as error:
            self.rejected = rejection(self.job, error)
        self.encode = time.monotonic() - began


class BatchRunner:
    """`busy_seconds` counts the worker's own time, which a busy neighbour does not stretch as it does the clock."""

    def __init__(self, model: Model, busy_seconds: Callable[[], float]) -> None:
        self.model = model
        self.busy_seconds = busy_seconds
        self.render_seconds = 0.0

    def run(self, jobs: list[Job], samples: Samples) -> list[Answered]:
        """The jobs' streams must all use one model. If that raises, so does this, with every stream in mid-frame."""
        busy_before, began = self.busy_seconds(), time.monotonic()
        batch = [_Work(job) for job in jobs]
        for work in batch:
            work.observe()
        decoded = [work for work in batch if not work.rejected]
        model_began = time.monotonic()
        frames = [(work.job.pipeline.live, work.observation) for work in decoded]
        faces = jobs[0].pipeline.model.restore(frames) if frames else []
        model = time.monotonic() - model_began
        weights = sum(work.job.pipeline.weight for work in decoded)
        for work, face in zip(decoded, faces, strict=True):
            work.answer(face)
            work.model = model * work.job.pipeline.weight / weights
        busy, ended = self.busy_seconds() - busy_before, time.monotonic()
        self.render_seconds += busy
        samples["batch",].append(len(jobs))

        answers = []
        for work in batch:
            cost = busy * (work.decode + work.model + work.encode) / (ended - began)
            if work.rejected:
                answers.append(work.rejected._replace(cost=cost))
                continue
            answer, arrived = work.response.answer, work.job.arrived
            stages = began - arrived, work.decode, model, work.encode, ended - arrived
            spent = answer.timings
            spent.queue_us, spent.decode_us, spent.model_us, spent.encode_us, spent.total_us = [
                int(1e6 * seconds) for seconds in stages
            ]
            for series, seconds in zip(_STAGE_SERIES, stages, strict=False):
                samples[series].append(seconds)
            response = work.response.SerializeToString()
            answers.append(Answered(work.job.pipeline.stream, response, answer.reason, answer.calibration, cost))
        return answers
