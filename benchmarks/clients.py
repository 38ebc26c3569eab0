"""The cost of the two clients, and of `unvisor stream`."""

import resource
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from benchmarks.setting import FPS, USER, Setting
from unvisor_client import Client, Frame
from unvisor_models.face.state import Camera
from unvisor_models.media.writer import write_frames


async def clients(setting: Setting) -> dict:
    """One COMPLETE stream, as fast as it will go."""
    count = setting.count(600)

    def frames():
        return (Frame(**patches) for patches in islice(cycle(setting.workload.frames), count))

    def since(wall: float, cpu: float) -> dict:
        return {"fps": count / (time.monotonic() - wall), "cpu_ms": 1000 * (_cpu_seconds() - cpu) / count}

    results = {}
    async with setting.unvisor() as (server, client):
        async with client.stream(USER, delivery="complete") as stream:
            began = time.monotonic(), _cpu_seconds()
            assert sum([bool(answer.image) async for answer in stream.restore(frames())]) == count
            results["asyncio"] = since(*began)
        with Client(server.address) as blocking, blocking.stream(USER, delivery="complete") as stream:
            began = time.monotonic(), _cpu_seconds()
            assert sum(bool(answer.image) for answer in stream.restore(frames())) == count
            results["sync"] = since(*began)
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "unvisor", "stream", USER, "--server", server.address]
            command += [_video(setting, camera, count, Path(folder)) for camera in Camera]
            for name, out in ("command_to_mp4", "face.mp4"), ("command_to_png", "faces"):
                began = time.monotonic(), _cpu_seconds()
                subprocess.run([*command, f"--out={folder}/{out}"], check=True, stdout=subprocess.DEVNULL)
                results[name] = since(*began)
    return results


def _video(setting: Setting, camera: Camera, count: int, folder: Path) -> str:
    with write_frames(folder / f"{camera}.mp4", FPS) as write:
        for frame in islice(cycle(setting.workload.recording.patches), count):
            write(frame[camera])
    return f"--{camera}={folder / f'{camera}.mp4'}"


def _cpu_seconds() -> float:
    """Of this process and the commands that it has run to their end."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
