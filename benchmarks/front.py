"""The server without its model: how many frames one interpreter can pass, and what gRPC and the codecs alone cost."""

import asyncio
import subprocess
import sys
import time
from collections.abc import Sequence
from functools import partial
from itertools import repeat

import psutil

from benchmarks.costs import CORES, LIGHT_STREAMS, steady_cost
from benchmarks.setting import FPS, NO_ADMISSION, USER, WORKERS, Setting
from unvisor.bench.workload import WEIGHT_SET, Patches, weight_frames
from unvisor_client import AsyncClient, Frame
from unvisor_models.media.codecs import encode_jpeg

_STREAMS = 64


async def front(setting: Setting) -> dict:
    """Patches of the usual size that cannot be decoded: each gets a resting face, and costs a worker little."""
    frame = Frame(**{name: bytes(len(patch)) for name, patch in setting.workload.frames[0].items()})
    async with setting.unvisor() as (server, client):
        streams = [await client.stream(USER, delivery="complete", window=1) for _ in range(_STREAMS)]
        process = psutil.Process(server.pid)

        def cpu_seconds() -> tuple[float, float]:
            loop = next(thread for thread in process.threads() if thread.id == server.pid)
            return loop.user_time + loop.system_time, sum(process.cpu_times()[:2])

        async def faces(stream) -> int:
            return sum([bool(answer.image) async for answer in stream.restore(repeat(frame, setting.count(150)))])

        before, began = cpu_seconds(), time.monotonic()
        count = sum(await asyncio.gather(*map(faces, streams)))
        seconds = time.monotonic() - began
        loop_ms, process_ms = (1000 * (now - then) / count for now, then in zip(cpu_seconds(), before, strict=True))
    return {"faces_per_second": count / seconds, "event_loop_ms": loop_ms, "process_ms": process_ms}


async def grpc_alone(setting: Setting) -> dict:
    return await _echo_cost(setting, setting.workload.frames, 5 * WORKERS, FPS)


async def gpu_host(setting: Setting) -> dict:
    """All of a server's processes but the device's own, beside a server that only decodes and encodes."""
    streams, fps = (4 * LIGHT_STREAMS, FPS) if setting.gpu == "cuda" else (2, FPS / 2)  # all that one core can draw
    cases, results = {"cameras": ("", setting.workload.frames), "weights": (WEIGHT_SET, weight_frames())}, {}
    device = setting.gpu or "torch-cpu"
    async with setting.unvisor(device=device, cores=CORES, capacity_fps=NO_ADMISSION) as (server, client):
        parent = psutil.Process(server.pid)
        host = [parent, *(each for each in parent.children() if "unvisor.engine.gpu" not in each.cmdline())]
        for name, (weight_set, frames) in cases.items():
            link = partial(client.stream, USER, weight_set=weight_set)
            results[name] = {
                "host": await steady_cost(setting, link, partial(_cpu_seconds, *host), frames, streams, fps),
                "grpc_and_codecs": await _echo_cost(setting, frames, streams, fps, "--codecs"),
            }
    return results


async def _echo_cost(setting: Setting, frames: Sequence[Patches], streams: int, fps: float, *flags: str) -> dict:
    command = [sys.executable, "-m", "benchmarks.echo_server", *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        try:
            with server.stdin:
                server.stdin.write(encode_jpeg(setting.workload.recording.truth[0]))
            async with AsyncClient(f"127.0.0.1:{int(server.stdout.readline())}") as client:
                link, meter = partial(client.stream, USER), partial(_cpu_seconds, psutil.Process(server.pid))
                return await steady_cost(setting, link, meter, frames, streams, fps)
        finally:
            server.kill()


def _cpu_seconds(*processes: psutil.Process) -> float:
    """From each process's own clock, since the ticks that psutil reads are too coarse for a light load."""
    return sum(time.clock_gettime((~process.pid << 3) | 2) for process in processes)  # as clock_getcpuclockid(3)
