"""The front process on its own: how many frames one interpreter can pass, and what gRPC alone costs."""

import asyncio
import subprocess
import sys
import time
from dataclasses import asdict
from functools import partial
from itertools import repeat

import psutil

from benchmarks.setting import USER, WORKERS, Setting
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
            return sum([bool(answer.image) async for answer in stream.restore(repeat(frame, setting.count(300)))])

        before, began = cpu_seconds(), time.monotonic()
        count = sum(await asyncio.gather(*map(faces, streams)))
        seconds = time.monotonic() - began
        loop_ms, process_ms = (1000 * (now - then) / count for now, then in zip(cpu_seconds(), before, strict=True))
    return {"faces_per_second": count / seconds, "event_loop_ms": loop_ms, "process_ms": process_ms}


async def grpc_alone(setting: Setting) -> dict:
    face_bytes = len(encode_jpeg(setting.workload.recording.truth[0]))
    command = [sys.executable, "-m", "benchmarks.echo_server", str(face_bytes)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            async with AsyncClient(f"127.0.0.1:{int(server.stdout.readline())}") as client:
                return asdict(await setting.trial(partial(client.stream, USER), server.pid, 5 * WORKERS, seconds=10))
        finally:
            server.kill()
