"""unvisor beside the paper's network and Triton: streams held, CPU time for a frame, and overload."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial

from benchmarks.paper import paper_cpu_ms
from benchmarks.setting import FPS, USER, WORKERS, Setting
from benchmarks.triton_peer import running_triton
from unvisor.bench import report
from unvisor.bench.load import OpenLink, best_trial, find_limit
from unvisor.bench.usage import scrape

_BATCH = 8  # as unvisor's workers have on a CPU
_BOUNDED_QUEUE_MS = 33


async def paper(setting: Setting) -> dict:
    """The most that Triton gets out of the paper's network, with its queue kept full."""
    layout = paper_cpu_ms(2)["layout"]
    served = {}
    for processes, threads in {(WORKERS, 1), (1, WORKERS)}:
        model = {"threads": threads, "layout": layout}
        async with running_triton(setting.workload.reference, processes, 1, paper=model) as triton:
            trial = await setting.trial(triton.open_link, triton.pid, processes, seconds=6)
        served[f"{processes} processes of {threads} threads"] = asdict(trial)
    return served


async def unvisor_capacity(setting: Setting) -> dict:
    async with setting.unvisor() as (server, client):

        def render_seconds() -> float:
            return scrape(server.metrics_address)["unvisor_render_cpu_seconds_total"]

        result = await _capacity(setting, "unvisor", partial(client.stream, USER), server.pid, render_seconds)
        result["one_stream_at_60"] = asdict(
            await setting.trial(partial(client.stream, USER, frame_rate=60), server.pid, 1, seconds=4, fps=60)
        )
        return result | {"capacity_fps": (await client.info()).capacity_fps}


async def triton_capacity(setting: Setting) -> dict:
    async with running_triton(setting.workload.reference, WORKERS, _BATCH) as triton:
        name = "Triton with our model"
        return await _capacity(setting, name, triton.open_link, triton.pid, lambda: triton.render_seconds)


async def _capacity(setting: Setting, name: str, link: OpenLink, pid: int, render_seconds: Callable[[], float]) -> dict:
    trials = await find_limit(partial(setting.trial, link, pid, seconds=4), first=4 * WORKERS, within=0.05)
    setting.curves[name] = trials
    # Both servers' costs are split at one load: the most that unvisor, which is measured first, held.
    best = best_trial(next(iter(setting.curves.values())))
    before = render_seconds()
    split = await setting.trial(link, pid, best.streams if best else 1, seconds=10)
    render_ms = 1000 * (render_seconds() - before) / split.faces
    outside_ms = (split.server_cpu_ms or 0) - render_ms
    return report.as_json(trials) | {"long": asdict(split), "model_and_codecs_ms": render_ms, "outside_ms": outside_ms}


async def overload(setting: Setting) -> dict:
    """As many streams as unvisor admits at 30 frames a second send 60, to each server in turn."""
    async with setting.unvisor() as (server, client):
        streams = max(int((await client.info()).capacity_fps / FPS / WORKERS), 1) * WORKERS
        trials = {"unvisor": await setting.trial(partial(client.stream, USER), server.pid, streams, 12, 2 * FPS)}
    for name, queue in ("triton_default_queue", 0), ("triton_bounded_queue", _BOUNDED_QUEUE_MS):
        async with running_triton(setting.workload.reference, WORKERS, _BATCH, queue) as triton:
            trials[name] = await setting.trial(triton.open_link, triton.pid, streams, 12, 2 * FPS)
    return {name: asdict(trial) for name, trial in trials.items()}
