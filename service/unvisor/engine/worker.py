"""A worker process: schedules, decodes, restores and encodes the frames of its streams, on one thread.

Between batches it reads all that the front has sent, so it always works on the newest frames and never waits for a
round trip. The front only passes bytes along.
"""

import logging
import time
from collections.abc import Iterator

from unvisor.engine.answers import faceless
from unvisor.engine.batch import BatchRunner, rejection
from unvisor.engine.canary import run_canary
from unvisor.engine.costs import Timesheet
from unvisor.engine.glimpses import Glimpser
from unvisor.engine.gpu import RemoteDevice
from unvisor.engine.link import Link, Reporter, run_child
from unvisor.engine.messages import (
    UNMASK,
    Answered,
    CanaryResult,
    Close,
    Frame,
    Load,
    Loaded,
    Open,
    Pace,
    Peek,
    Refused,
    WorkerSetup,
)
from unvisor.engine.outside import OutsidePipeline
from unvisor.engine.pipeline import BadStart, Job, Pipeline
from unvisor.engine.prices import model_weight
from unvisor.engine.scheduler import Scheduler
from unvisor_client.v1 import face_restoration_pb2 as pb
from unvisor_models.backends.device_runner import DeviceRunner
from unvisor_models.catalogue.models import load_model
from unvisor_models.enrolment.reference import Reference
from unvisor_models.errors import InputError
from unvisor_models.live.model import LiveModel
from unvisor_models.unmask.model import UnmaskModel

log = logging.getLogger(__name__)

# The most frames, live and COMPLETE. The scheduler also bounds a batch's time.
_CPU_BATCHES = (8, 4)
_GPU_BATCHES = (16, 8)
_CANARY_PAUSE_SECONDS = 0.1  # between its frames, or it would take all the slack that a full worker's streams need
_LOAD_PATIENCE_SECONDS = 0.1  # a photo waits no longer for a moment with no live frame


class WorkerLoop:
    def __init__(self, link: Link, setup: WorkerSetup, batches: BatchRunner, unmasker: UnmaskModel) -> None:
        self._link = link
        self._setup = setup
        self._batches = batches
        self._unmasker = unmasker
        self._pipelines: dict[int, Pipeline] = {}
        self._references: dict[int, Reference] = {}
        self._loads: dict[int, Iterator[Loaded | None]] = {}
        self._load_due = 0.0
        self._out: list[object] = []
        *_, result = run_canary(batches, unmasker.parts)
        assert result
        batches.render_seconds = 0.0
        self._canary_result: CanaryResult | None = result  # until it is reported
        self._frame_seconds = result.frame_seconds
        sizes = _GPU_BATCHES if setup.gpu_socket else _CPU_BATCHES
        self._scheduler = Scheduler[Job](time.monotonic, *sizes, result.frame_seconds)
        self._canary: Iterator[CanaryResult | None] | None = None
        self._canary_due = time.monotonic() + setup.canary_seconds
        self._reporter, self._timesheet = Reporter(), Timesheet()

    def step(self) -> None:
        now = time.monotonic()
        if now >= self._reporter.due:
            self._report()
        chore_due = min(self._reporter.due, self._canary_due)
        idle = 0 if self._loads else min(self._scheduler.wait_seconds(), chore_due - now)
        if idle > 0:
            with self._timesheet.aside():
                self._link.wait(idle)
        self._receive()
        if not self._loads and (seconds := self._scheduler.gather_seconds(self._setup.batch_seconds)):
            with self._timesheet.aside():
                time.sleep(seconds)  # waking for each frame would cost much of what the batch saves
            self._receive()
        jobs = self._scheduler.take()
        # An outside picture takes long and gains nothing from a batch, so each goes alone, after the patches.
        outside = [job for job in jobs if isinstance(job.pipeline, OutsidePipeline)]
        for batch in filter(None, [[job for job in jobs if job not in outside], *([job] for job in outside)]):
            self._restore(batch)
            self._flush()
        # Slow chores go one at a time, so that a burst of them leaves room for frames.
        if self._loads or (not jobs and time.monotonic() >= self._canary_due):
            with self._timesheet.aside():
                (self._step_loads if self._loads else self._step_canary)()

    def _receive(self) -> None:
        for message in self._link.receive(0):
            try:
                self._handle(message)
            except Exception as error:
                self._fail(message.stream, error)
        self._flush()

    def _fail(self, stream: int, error: Exception) -> None:
        """Whatever fails in one stream's affairs ends that stream, and no other."""
        if isinstance(error, ConnectionError):  # the GPU's process has gone, and this one must follow
            raise error
        self._forget(stream)
        if isinstance(error, BadStart):
            return self._out.append(Refused(stream, "BAD_REQUEST", str(error)))
        log.error("A stream failed in its worker.", exc_info=error)
        self._out.append(Refused(stream, "INTERNAL", "The model failed on this stream. The server's log says why."))

    def _step_loads(self) -> None:
        if self._scheduler.live_frame_is_ready and time.monotonic() < self._load_due:
            return
        stream = next(iter(self._loads))
        try:
            if loaded := next(self._loads[stream]):
                del self._loads[stream]
                self._out.append(loaded)
        except Exception as error:
            self._fail(stream, error)
        self._flush()
        self._load_due = time.monotonic() + _LOAD_PATIENCE_SECONDS

    def _step_canary(self) -> None:
        self._canary = self._canary or run_canary(self._batches, self._unmasker.parts)
        pause = _CANARY_PAUSE_SECONDS if self._pipelines else 0
        if result := next(self._canary):
            self._frame_seconds = min(self._frame_seconds, result.frame_seconds)  # streams disturb a run's timing
            self._canary, self._canary_result = None, result._replace(frame_seconds=self._frame_seconds)
            pause = self._setup.canary_seconds
        self._canary_due = time.monotonic() + pause

    def _handle(self, message: Open | Load | Frame | Pace | Peek | Close) -> None:
        if isinstance(message, Open):
            self._open(message)
        elif not (pipeline := self._pipelines.get(message.stream)):
            pass  # it was refused, and the front has yet to hear
        elif isinstance(message, Frame):
            self._submit(pipeline, message)
        elif isinstance(message, Load):
            self._loads[message.stream] = self._load(message)
        elif isinstance(message, Pace):
            self._scheduler.pace(message.stream, message.rate)
        elif isinstance(message, Peek):
            pipeline.glimpser = Glimpser(message.stream)
        else:
            self._forget(message.stream)

    def _forget(self, stream: int) -> None:
        if pipeline := self._pipelines.pop(stream, None):
            pipeline.waiting = None
        self._references.pop(stream, None)
        self._loads.pop(stream, None)
        self._scheduler.remove(stream)
        self._timesheet.forget(stream)

    def _open(self, message: Open) -> None:
        start = pb.Start.FromString(message.start)
        kind, model = (OutsidePipeline, self._unmasker) if start.model == UNMASK else (Pipeline, self._batches.model)
        self._pipelines[message.stream] = pipeline = kind(message.stream, start, model, self._setup.max_image_pixels)
        cost = self._frame_seconds * model_weight(start.model, False) * pipeline.weight
        self._scheduler.add(message.stream, message.tenant, message.rate, cost, message.asked)

    def _load(self, message: Load) -> Iterator[Loaded | None]:
        """In two steps, since together they would cost every live stream a frame."""
        pipeline, portrait = self._pipelines[message.stream], pb.Portrait()
        if message.reference:
            reference = message.reference.unpack()
            yield None
            portrait = pipeline.load(reference, self._reporter.samples)
            if isinstance(pipeline, OutsidePipeline):
                portrait.personal_model = pipeline.use_personal(message.personal_model)
            portrait.revision = message.revision
            self._references[message.stream] = reference
        else:
            pipeline.staging()  # a bad background is refused now, and not at the capture
        yield Loaded(message.stream, portrait.SerializeToString())

    def _submit(self, pipeline: Pipeline, message: Frame) -> None:
        frame = pb.RestoreRequest.FromString(message.request).frame
        if message.skip == pb.REASON_SLOW_READER:
            pipeline.pass_over(frame)
        if message.skip:
            return self._skip(pipeline, frame, message.skip, message.message)
        if not pipeline.live:
            return self._skip(pipeline, frame, pb.REASON_NOT_ENROLLED, "The user is not enrolled. Send a capture.")
        try:
            pipeline.waiting = job = pipeline.accept(frame, message.arrived)
        except InputError as error:
            return self._skip(pipeline, frame, pb.REASON_BAD_FRAME, str(error))
        if replaced := self._scheduler.submit(pipeline.stream, job, job.arrived):
            job.readings.inherit(replaced.frame.readings)
            reason = pb.REASON_OVER_RATE if replaced.over_rate else pb.REASON_SUPERSEDED
            self._finish(replaced.frame, faceless(pipeline.stream, replaced.frame.frame, reason))

    def _skip(self, pipeline: Pipeline, frame: pb.Frame, reason: pb.Reason, why: str) -> None:
        answer = faceless(pipeline.stream, frame, reason, why)
        (pipeline.waiting.followers if pipeline.waiting else self._out).append(answer)

    def _restore(self, jobs: list[Job]) -> None:
        began = self._batches.busy_seconds()
        try:
            answers = self._batches.run(jobs, self._reporter.samples)
        except ConnectionError:
            raise
        except Exception as error:
            if len(jobs) > 1:
                return self._restore_apart(jobs)
            answers = [rejection(jobs[0], error)._replace(cost=self._batches.busy_seconds() - began)]
        now = time.monotonic()
        for job, answer in zip(jobs, answers, strict=True):
            self._scheduler.charge(answer.stream, answer.cost)
            self._timesheet.charge(answer.stream, answer.cost, now - job.arrived if job.pipeline.is_paced else None)
            self._finish(job, answer)

    def _restore_apart(self, jobs: list[Job]) -> None:
        """Alone, only the frame at fault fails. The failed batch left each stream in mid-frame, so each resumes."""
        for job in jobs:
            try:
                job.pipeline.load(self._references[job.pipeline.stream], self._reporter.samples)
                self._restore([job])
            except Exception as error:
                self._fail(job.pipeline.stream, error)

    def _finish(self, job: Job, answer: Answered) -> None:
        self._out += [answer, *job.followers]
        if job.glimpse:
            self._out.append(job.glimpse)
        if job.pipeline.waiting is job:
            job.pipeline.waiting = None

    def _report(self) -> None:
        report = self._reporter.report(
            canary=self._canary_result,
            spent=self._timesheet.hand_in(),
            render_seconds=self._batches.render_seconds,
            queue_depth=self._scheduler.depth,
        )
        self._link.send(report)
        self._canary_result, self._batches.render_seconds = None, 0.0

    def _flush(self) -> None:
        if self._out:
            self._link.send(*self._out)
            self._out.clear()


def main(link: Link, setup: WorkerSetup) -> None:
    remote = RemoteDevice(setup.gpu_socket) if setup.gpu_socket else None
    model = load_model(setup.model, DeviceRunner(remote) if remote else None)
    unmasker = UnmaskModel(model if isinstance(model, LiveModel) else LiveModel(), setup.unmask_model)

    def busy_seconds() -> float:
        return time.thread_time() + (remote.waited_seconds if remote else 0)

    loop = WorkerLoop(link, setup, BatchRunner(model, busy_seconds), unmasker)
    while True:
        loop.step()


if __name__ == "__main__":
    run_child(main)
