"""unvisor beside the paper's network and Triton: streams held, CPU time for a frame, and overload."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from itertools import cycle, islice

from benchmarks.paper import LAYOUTS, network_cpu_ms
from benchmarks.setting import FPS, USER, WORKERS, Setting
from benchmarks.triton_peer import running_triton
from unvisor.bench import report
from unvisor.bench.load import OpenLink, best_trial, find_limit, open_links
from unvisor.bench.usage import scrape
from unvisor_client import AsyncClient, Frame

_BATCH = 3  # as unvisor's workers have on a CPU
_BOUNDED_QUEUE_MS = 33


async def paper(setting: Setting) -> dict:
    """The network alone, and then the most that Triton gets out of it, with its queue kept full."""
    alone = {layout: network_cpu_ms(layout, 1 + setting.count(7)) for layout in LAYOUTS}
    layout = min(alone, key=alone.__getitem__)
    served = {}
    for processes, threads in {(WORKERS, 1), (1, WORKERS)}:
        model = {"threads": threads, "layout": layout}
        async with running_triton(setting.workload.reference, processes, 1, paper=model) as triton:
            trial = await setting.trial(triton.open_link, triton.pid, processes, seconds=12)
        served[f"{processes} processes of {threads} threads"] = asdict(trial)
    return {"network_cpu_ms": alone, "triton": served}


async def unvisor_capacity(setting: Setting) -> dict:
    async with setting.unvisor() as (server, client):

        def render_seconds() -> float:
            return scrape(server.metrics_address)["unvisor_render_cpu_seconds_total"]

        result = await _capacity(setting, "unvisor", partial(client.stream, USER), server.pid, render_seconds)
        result["one_stream_at_60"] = asdict(
            await setting.trial(partial(client.stream, USER, frame_rate=60), server.pid, 1, seconds=6, fps=60)
        )
        return result | {"capacity_fps": (await client.info()).capacity_fps}


async def triton_capacity(setting: Setting) -> dict:
    async with running_triton(setting.workload.reference, WORKERS, _BATCH) as triton:
        name = "Triton with our model"
        return await _capacity(setting, name, triton.open_link, triton.pid, lambda: triton.render_seconds)


async def _capacity(setting: Setting, name: str, link: OpenLink, pid: int, render_seconds: Callable[[], float]) -> dict:
    trials = await find_limit(partial(setting.trial, link, pid, seconds=7), first=2 * WORKERS)
    setting.curves[name] = trials
    # Both servers' costs are split at one load: the most that unvisor, which is measured first, held.
    best = best_trial(next(iter(setting.curves.values())))
    before = render_seconds()
    split = await setting.trial(link, pid, best.streams if best else 1, seconds=20)
    render_ms = 1000 * (render_seconds() - before) / split.faces
    outside_ms = (split.server_cpu_ms or 0) - render_ms
    return report.as_json(trials) | {"long": asdict(split), "model_and_codecs_ms": render_ms, "outside_ms": outside_ms}


async def overload(setting: Setting) -> dict:
    """As many streams as unvisor admits at 30 frames a second send 60, to each server in turn."""
    async with setting.unvisor() as (server, client):
        peak = await _flat_out(setting, client)
        streams = await _admitted_in_full(client)
        trials = {"unvisor": await setting.trial(partial(client.stream, USER), server.pid, streams, 60, 2 * FPS)}
    for name, queue in ("triton_default_queue", 0), ("triton_bounded_queue", _BOUNDED_QUEUE_MS):
        async with running_triton(setting.workload.reference, WORKERS, _BATCH, queue) as triton:
            trials[name] = await setting.trial(triton.open_link, triton.pid, streams, 60, 2 * FPS)
    return {"flat_out_fps": peak} | {name: asdict(trial) for name, trial in trials.items()}


async def _flat_out(setting: Setting, client: AsyncClient) -> float:
    """The peak throughput: COMPLETE streams, which keep every worker busy with full batches."""

    async def restore() -> int:
        async with client.stream(USER, delivery="complete", window=4) as stream:
            frames = (Frame(**patches) for patches in islice(cycle(setting.workload.frames), setting.count(400)))
            return sum([bool(answer.image) async for answer in stream.restore(frames)])

    began = time.monotonic()
    return sum(await asyncio.gather(*(restore() for _ in range(2 * WORKERS)))) / (time.monotonic() - began)


async def _admitted_in_full(client: AsyncClient) -> int:
    links = await open_links(partial(client.stream, USER), 1000)
    count = sum(link.frame_rate == FPS for link in links)
    await asyncio.gather(*(link.close() for link in links))
    return max(count, 1)
