"""How much a server takes: streams held, its peak, and what it does when it is asked for twice that."""

import asyncio
import math
import statistics
import time
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from itertools import cycle

from benchmarks.setting import FPS, NO_ADMISSION, USER, WORKERS, Setting
from unvisor.bench import report
from unvisor.bench.generators import run_trial_in_processes
from unvisor.bench.load import HELD_P99_MS, Load, Trial, find_limit
from unvisor.bench.local_server import LocalServer
from unvisor.bench.usage import process_usage
from unvisor.bench.workload import WEIGHT_SET, Patches, weight_frames
from unvisor.engine.hardware import usable_cores
from unvisor_client import AsyncClient, Frame, StreamOptions

GPU_P99_MS = 20
_CORES_PER_GPU_REPLICA = 5
_PEAK_STREAMS = 8  # for each worker, which fills its batches


async def streams_held(
    setting: Setting,
    server: LocalServer,
    options: StreamOptions,
    frames: Sequence[Patches],
    first: int,
    p99_ms: float = HELD_P99_MS,
    growth: float = 1.2,
) -> dict:
    def holds(trial: Trial) -> bool:
        return trial.held and trial.p99_ms < p99_ms

    trials = await find_limit(partial(_trial, setting, server, options, frames), first, holds, growth, within=0.05)
    best = max(filter(holds, trials), key=lambda trial: trial.streams, default=None)
    return {"streams": best.streams if best else 0, "trials": [asdict(trial) for trial in trials]}


async def on_a_gpu(setting: Setting) -> dict:
    """The load generators take their cores from the same host."""
    replicas = math.ceil(usable_cores() / _CORES_PER_GPU_REPLICA)
    async with setting.unvisor(device=setting.gpu, replicas=replicas, capacity_fps=NO_ADMISSION) as (server, _):
        held = partial(streams_held, setting, server, first=4 * WORKERS, p99_ms=GPU_P99_MS, growth=2)
        return {
            "replicas": replicas,
            "cameras": await held({}, setting.workload.frames),
            "weights": await held({"weight_set": WEIGHT_SET}, weight_frames()),
        }


async def overloaded(setting: Setting, server: LocalServer, client: AsyncClient) -> dict:
    """Twice as many streams as the peak could serve ask for a place. Then those that fit send twice as fast.

    They do that once having asked for the higher rate, and once without, when they get no more than they asked for.
    """
    peak = await peak_fps(setting, client)
    trial = partial(_trial, setting, server, frames=setting.workload.frames, seconds=5)
    trials = {"twice_the_streams": await trial({}, streams=math.ceil(2 * peak / FPS))}
    admitted = trials["twice_the_streams"].streams - trials["twice_the_streams"].refused
    for name, asked in ("twice_the_rate", 2 * FPS), ("twice_the_rate_unasked", FPS):
        trials[name] = await trial({"frame_rate": asked}, streams=admitted, fps=2 * FPS)
    return {"peak_fps": peak, "trials": {name: asdict(each) for name, each in trials.items()}}


async def peak_fps(setting: Setting, client: AsyncClient) -> float:
    """COMPLETE streams, which leave no worker idle. Their first frames are left out."""
    times: list[float] = []
    count = _PEAK_STREAMS * (await client.info()).workers
    streams = [await client.stream(USER, delivery="complete", window=4) for _ in range(count)]
    start, seconds = time.monotonic() + 2, 3 * setting.scale

    async def restore(stream, first: int) -> None:
        frames = setting.workload.frames
        async for _ in stream.restore(Frame(**each) for each in cycle(frames[first:] + frames[:first])):
            times.append(time.monotonic())
            if times[-1] > start + seconds:
                break

    await asyncio.gather(*(restore(stream, 7 * n % len(setting.workload.frames)) for n, stream in enumerate(streams)))
    await asyncio.gather(*(stream.close() for stream in streams))
    return sum(start <= at < start + seconds for at in times) / seconds


async def opening(setting: Setting, client: AsyncClient) -> dict:
    """Medians on an idle server: from the call until the stream has started, and from then until its first face."""
    opened, answered = [], []
    for _ in range(setting.count(9)):
        began = time.monotonic()
        async with client.stream(USER) as stream:
            opened.append(time.monotonic() - began)
            await stream.send(Frame(**setting.workload.frames[0]))
            await stream.receive()
            answered.append(time.monotonic() - began - opened[-1])
    return {"open_ms": 1000 * statistics.median(opened), "first_face_ms": 1000 * statistics.median(answered)}


async def _trial(
    setting: Setting,
    server: LocalServer,
    options: StreamOptions,
    frames: Sequence[Patches],
    streams: int,
    seconds: float = 4,
    fps: float = FPS,
) -> Trial:
    connect, load = partial(AsyncClient, server.address.split(",")), Load(streams, frames, fps, seconds * setting.scale)
    trial = await run_trial_in_processes(connect, USER, options, load, partial(process_usage, server.pid))
    print(report.table_row(trial), flush=True)
    return trial
