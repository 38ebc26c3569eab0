"""The front's view of the workers: places streams on them, and passes frames and answers through untouched."""

import asyncio
import itertools
import logging
import math
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from unvisor import metrics
from unvisor.engine import hardware
from unvisor.engine.budget import FULL_RATE, Budget, Grant
from unvisor.engine.child import Supervisor
from unvisor.engine.costs import Costs, FrontCost
from unvisor.engine.messages import (
    UNMASK,
    Answered,
    Close,
    Frame,
    Glimpse,
    GpuSetup,
    Load,
    Loaded,
    Open,
    Pace,
    Peek,
    Refused,
    Report,
    WorkerSetup,
)
from unvisor.engine.prices import format_weight, model_weight
from unvisor.engine.shares import may_take
from unvisor.errors import Failure
from unvisor.settings import Settings
from unvisor_client.v1 import face_restoration_pb2 as pb
from unvisor_models.backends.manifest import Manifest

log = logging.getLogger(__name__)

# Canary scores. The still photo, which is what a model shows when it can read no camera, scores 19.9 dB.
_BEATS_STILL_PHOTO, _NOT_A_FACE = 22, 14


class Listener(Protocol):
    """Hears about one stream, in order, on the event loop."""

    def on_loaded(self, portrait: bytes) -> None: ...
    def on_answer(self, answer: Answered) -> None: ...
    def on_rate(self, rate: float) -> None: ...
    def on_failure(self, failure: Failure) -> None: ...


@dataclass(eq=False)
class Stream:
    """A stream's place on a worker."""

    number: int
    worker: "Worker"
    listener: Listener
    tenant: str
    grant: Grant | None  # None for COMPLETE delivery
    personal: str = ""  # the version of the personal model that it holds on its worker
    announced_rate: float | None = None
    glimpses: asyncio.Queue[Glimpse] | None = field(default=None, repr=False)  # while its wearer waits for one

    def switch_personal(self, version: str) -> bool:
        """Charges for this personal model from now on, or for the default one if the worker has no room for it."""
        had, self.personal = bool(self.personal), ""
        self.personal = version if self.worker.can_hold(self.tenant, version) else ""
        if self.grant and had != bool(self.personal):
            self.grant.frame_seconds *= model_weight(UNMASK, not had) / self.grant.weight
            self.grant.weight = model_weight(UNMASK, not had)
            self.worker.rebalance()
        return bool(self.personal)

    def rest(self) -> None:
        """Lets other streams have the time that was granted to this one."""
        if self.grant and self.grant in self.worker.budget.grants:
            self.worker.budget.release(self.grant)

    def wake(self) -> None:
        """After `rest` it comes back as a resumed stream does, or raises the Failure that sends it elsewhere."""
        grant, budget = self.grant, self.worker.budget
        if grant and grant not in budget.grants and self.number in self.worker.streams:
            if not budget.take_in(grant, resumed=True):
                raise Failure("AT_CAPACITY", "The server filled up while this stream was silent. Resume the stream.")
            self.worker.rebalance()

    async def glimpse(self) -> Glimpse:
        """For one caller at a time."""
        self.glimpses = asyncio.Queue()
        self.send(Peek(self.number))
        try:
            return await self.glimpses.get()
        finally:
            self.glimpses = None

    def send(self, message: Open | Load | Frame | Pace | Peek | Close) -> None:
        if self.worker.child and self.number in self.worker.streams:
            self.worker.child.send(message)

    def close(self) -> None:
        self.send(Close(self.number))
        self.worker.streams.pop(self.number, None)
        self.rest()


class Gpu(Supervisor):
    def __init__(self, device: str, socket: Path, workers: int, settings: Settings) -> None:
        # A worker also holds the canary, and for a moment a stream's old photo beside its new one.
        setup = GpuSetup(settings.model, device, socket, workers * (settings.max_streams_per_worker + 4))
        super().__init__(f"torch-{device}", "unvisor.engine.gpu", setup, settings.worker_timeout_seconds)
        self.device = device
        self.socket = socket
        self.workers: list[Worker] = []

    def on_report(self, report: Report) -> None:
        metrics.gpu_memory.labels(self.device).set(report.gpu_bytes)

    def on_lost(self) -> None:
        for worker in self.workers:
            if worker.child:
                worker.child.kill()


class Worker(Supervisor):
    def __init__(
        self,
        index: int,
        count: int,
        cores: float,
        gpu: Gpu | None,
        least_psnr: float,
        front: FrontCost,
        settings: Settings,
    ) -> None:
        socket = gpu.socket if gpu else None
        setup = WorkerSetup(
            settings.model,
            settings.unmask_model,
            socket,
            settings.max_image_pixels,
            settings.canary_seconds,
            settings.batch_seconds,
        )
        super().__init__(f"worker-{index}", "unvisor.engine.worker", setup, settings.worker_timeout_seconds)
        self.streams: dict[int, Stream] = {}
        self.canary_psnr, self._broken_network = 0.0, ""
        self.queue_depth = 0
        self._gpu = gpu
        self._least_psnr = least_psnr
        self._settings = settings
        seconds = min(cores / count, 1)
        target = seconds * settings.target_load
        fixed_cost = target * count / settings.capacity_fps if settings.capacity_fps else None
        self.budget = Budget(target, seconds, settings.min_frame_rate, fixed_cost or 1)
        self._costs = Costs(self.budget, front, min(count, cores))
        if gpu:
            gpu.workers.append(self)

    @property
    def problem(self) -> str | None:
        least = self._least_psnr
        if self.up.is_set() and self._broken_network:
            return f"The model fails its canary on {self.name}: the network {self._broken_network} is broken."
        if self.up.is_set() and not self.canary_psnr >= least:
            return f"The model fails its canary on {self.name}: {self.canary_psnr:.1f} dB, under {least:.1f}."
        return super().problem

    def has_place(self, tenant: str, live: bool) -> bool:
        """A tenant's recordings are counted apart from its live streams, so that they cannot lock those out either."""
        own = sum(stream.tenant == tenant and bool(stream.grant) == live for stream in self.streams.values())
        return may_take(own, free=self._settings.max_streams_per_worker - len(self.streams))

    def can_hold(self, tenant: str, personal: str) -> bool:
        """A worker keeps a personal model for just as long as a stream uses it, so this bounds its cache."""
        held = {stream.personal: stream.tenant for stream in self.streams.values() if stream.personal}
        free = self._settings.max_personal_models_per_worker - len(held)
        return not personal or personal in held or may_take(list(held.values()).count(tenant), free)

    def rebalance(self) -> None:
        self.budget.rebalance()
        for stream in self.streams.values():
            if stream.grant and stream.grant.rate != stream.announced_rate:
                stream.announced_rate = stream.grant.rate
                stream.send(Pace(stream.number, stream.grant.rate))
                stream.listener.on_rate(stream.grant.rate)

    async def before_start(self) -> None:
        if self._gpu:
            await self._gpu.up.wait()

    def on_report(self, report: Report) -> None:
        self.queue_depth = report.queue_depth
        metrics.render_cpu.inc(report.render_seconds)
        if report.canary:
            self.canary_psnr, self._broken_network = report.canary.psnr, report.canary.broken
        if not self._settings.capacity_fps:
            if report.canary:
                self._costs.start_from(report.canary.frame_seconds)
            if report.spent:
                grants = {number: stream.grant for number, stream in self.streams.items() if stream.grant}
                self._costs.learn(report.spent, grants)
        self.rebalance()

    def on_message(self, message: Answered | Loaded | Glimpse | Refused) -> None:
        if stream := self.streams.get(message.stream):
            if isinstance(message, Answered):
                stream.listener.on_answer(message)
            elif isinstance(message, Loaded):
                stream.listener.on_loaded(message.portrait)
            elif isinstance(message, Glimpse):
                if stream.glimpses:
                    stream.glimpses.put_nowait(message)
            else:
                stream.listener.on_failure(Failure(message.reason, message.message))

    def on_lost(self) -> None:
        self.queue_depth = 0
        for stream in list(self.streams.values()):
            stream.close()
            stream.listener.on_failure(Failure("WORKER_LOST", "The stream's worker was lost. Resume the stream."))


class Engine:
    def __init__(self, settings: Settings, devices: list[str], socket_folder: Path) -> None:
        manifest = Manifest.read(settings.model)
        self.model_version = manifest.version
        self.unmask_version = Manifest.read(settings.unmask_model).version
        least_psnr = _least_psnr(manifest) if settings.canary_min_psnr is None else settings.canary_min_psnr
        cores = settings.cores or hardware.usable_cores()
        count = settings.workers or hardware.default_workers(cores, len(devices))
        self.gpus = [
            Gpu(device, socket_folder / str(index), math.ceil(count / len(devices)), settings)
            for index, device in enumerate(devices[:count])
        ]
        turns = itertools.cycle(self.gpus or [None])
        front = FrontCost()
        self.workers = [Worker(index, count, cores, next(turns), least_psnr, front, settings) for index in range(count)]
        self.devices = [gpu.device for gpu in self.gpus] or ["cpu"]
        self._measures_capacity = not settings.capacity_fps
        self._numbers = itertools.count()

    @property
    def problem(self) -> str | None:
        """Why the server is not ready, if it is not."""
        return next(filter(None, (supervisor.problem for supervisor in (*self.gpus, *self.workers))), None)

    @property
    def fit_workers(self) -> list[Worker]:
        return [worker for worker in self.workers if not worker.problem]

    @property
    def capacity_fps(self) -> float:
        return sum(worker.budget.capacity_fps for worker in self.fit_workers)

    @property
    def granted_fps(self) -> float:
        return sum(worker.budget.granted_fps for worker in self.workers)

    def open(self, listener: Listener, tenant: str, start: pb.Start, rate: float | None, personal: str) -> Stream:
        """`rate` is None for COMPLETE delivery, which lives on spare time and so needs no grant."""
        workers = self.fit_workers
        if not workers:
            raise Failure("NOT_READY", f"{self.problem} Try again, or try another replica.")
        workers = [each for each in workers if each.has_place(tenant, bool(rate)) and each.can_hold(tenant, personal)]
        resumed, weight = start.HasField("resume"), model_weight(start.model, bool(personal))
        asked = 0.0
        if self._measures_capacity:  # an operator's own figure counts frames, whatever their size, and is never passed
            weight, asked = weight * format_weight(start), rate if rate and rate > FULL_RATE else 0
        workers.sort(key=_room_for_live if rate else _room_for_complete, reverse=True)
        for worker in workers:
            grant = worker.budget.admit(tenant, rate, resumed, weight) if rate else None
            if grant or not rate:
                granted = grant.rate if grant else None
                stream = Stream(next(self._numbers), worker, listener, tenant, grant, personal, granted)
                worker.streams[stream.number] = stream
                stream.send(Open(stream.number, tenant, start.SerializeToString(), granted, asked))
                worker.rebalance()
                return stream
        raise Failure("AT_CAPACITY", "The server is full. Try again in a moment, or try another replica.")


def _least_psnr(manifest: Manifest) -> float:
    """A model from a short trial run can be served too, as long as it does what it did when it was trained."""
    trained = manifest.training.get("canary_psnr", math.inf)
    if trained < _BEATS_STILL_PHOTO:
        log.warning("The model scored %.1f dB on the canary, no better than a still photo. Train it longer.", trained)
    floor = _NOT_A_FACE if manifest.kind == "live" else 0  # the paper's models redraw the whole face box: about 13
    return min(max(trained - 1, floor), _BEATS_STILL_PHOTO)


def _room_for_live(worker: Worker) -> tuple[float, float, int]:
    budget = worker.budget
    room, free = budget.room_seconds / budget.frame_seconds, budget.free_seconds / budget.frame_seconds
    return min(room, FULL_RATE), free, -len(worker.streams)


def _room_for_complete(worker: Worker) -> tuple[int, float]:
    return -sum(not stream.grant for stream in worker.streams.values()), worker.budget.free_seconds


@asynccontextmanager
async def running_engine(settings: Settings) -> AsyncIterator[Engine]:
    """Yields once every worker has warmed up and run its canary."""
    devices = hardware.torch_devices(settings.device)
    with tempfile.TemporaryDirectory(prefix="unvisor-") if devices else nullcontext("") as folder:
        engine = Engine(settings, devices, Path(folder))
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(supervisor.run()) for supervisor in (*engine.gpus, *engine.workers)]
            for worker in engine.workers:
                await worker.up.wait()
            yield engine
            for task in tasks:
                task.cancel()
