"""unvisor through a network stall, a burst of enrolments, and ten thousand cancelled streams."""

import asyncio
import statistics
import time
from dataclasses import asdict
from functools import partial

import cv2
import numpy as np
import psutil

from benchmarks.setting import FPS, NO_ADMISSION, USER, WORKERS, Setting
from benchmarks.stall_proxy import DIRECTIONS, stall_proxy
from unvisor.bench.load import offer, open_links
from unvisor.bench.local_server import local_server
from unvisor.bench.usage import process_usage
from unvisor_client import AsyncClient, Frame
from unvisor_models.media.codecs import encode_jpeg
from unvisor_models.media.photos import decode_photo

_STALL_SECONDS = 3


async def stall(setting: Setting) -> dict:
    """The time from the end of a stall until the last stream has a face that was captured after it."""
    results: dict = {direction: [] for direction in DIRECTIONS}
    async with (
        setting.unvisor() as (server, _),
        stall_proxy(int(server.address.rpartition(":")[2])) as proxy,
        AsyncClient(proxy.address) as client,
    ):
        for direction in DIRECTIONS * setting.count(1):
            links = await open_links(partial(client.stream, USER), 2 * WORKERS)
            began, frames = time.monotonic(), setting.workload.frames
            offers = [offer([link], frames, FPS, began + n / 100, _STALL_SECONDS + 2) for n, link in enumerate(links)]
            arrivals = asyncio.gather(*offers)
            await asyncio.sleep(1)
            await proxy.stall(direction, _STALL_SECONDS)
            ended = time.monotonic()
            fresh = [min(face.received for face in faces if face.captured >= ended) for faces in await arrivals]
            results[direction].append(1000 * (max(fresh) - ended))
    return results


async def enrolment(setting: Setting) -> dict:
    """Start-up, a 12-megapixel photo, and live streams with and without four clients enrolling flat out."""
    photo = phone_photo(setting.workload.photo)
    ready = []
    for _ in range(setting.count(3)):
        with local_server() as fresh:
            ready.append(fresh.ready_seconds)
    async with setting.unvisor() as (server, client):
        seconds: list[float] = []

        async def enrol(times: int) -> None:
            for _ in range(times):
                began = time.monotonic()
                await client.enroll("newcomer", photo)
                seconds.append(time.monotonic() - began)

        await enrol(setting.count(7))
        result = {"ready_seconds": ready, "photo_bytes": len(photo), "enrol_seconds": statistics.median(seconds)}
        streams = max(int(0.9 * (await client.info()).capacity_fps / FPS), 1)
        live = partial(setting.trial, partial(client.stream, USER), server.pid, streams, seconds=6)
        result["quiet"] = asdict(await live())
        seconds.clear()
        burst = asyncio.gather(*(enrol(1_000_000) for _ in range(4)))
        result["burst"] = asdict(await live()) | {"enrolments": len(seconds)}
        burst.cancel()
        await asyncio.gather(burst, return_exceptions=True)
    return result


def phone_photo(portrait: bytes) -> bytes:
    """3000 by 4000, with a sensor's grain, so that the file is as large and as slow to decode as a real one."""
    pixels = cv2.resize(decode_photo(portrait)[:, 32:416], (3000, 4000), interpolation=cv2.INTER_CUBIC)
    grain = np.random.default_rng(0).integers(0, 12, (4000, 3000, 1), np.uint8)
    return encode_jpeg(np.minimum(pixels, 244) + grain, 92)


async def memory(setting: Setting) -> dict:
    frame = setting.workload.frames[0]
    async with setting.unvisor(capacity_fps=NO_ADMISSION) as (server, client):

        def megabytes() -> float:
            return process_usage(server.pid).memory_bytes / 1e6

        async def opened():
            stream = await client.stream(USER)
            await stream.send(Frame(**frame))
            await stream.receive()
            return stream

        async def churn(times: int) -> None:
            for _ in range(times):
                stream = await client.stream(USER)
                await stream.send(Frame(**frame))  # cancelled with this frame in flight
                await asyncio.sleep(0.001)
                await stream.close()

        parent = psutil.Process(server.pid)
        idle = [(each.cmdline(), each.memory_info().rss / 1e6) for each in (parent, *parent.children())]
        result: dict = {"idle_mb": [{"process": _role(command), "mb": size} for command, size in idle]}
        before, streams = megabytes(), [await opened() for _ in range(setting.count(40 * WORKERS))]
        result["mb_per_stream"] = (megabytes() - before) / len(streams)
        for stream in streams:
            await stream.close()
        result["mb_after_streams"], began = {}, time.monotonic()
        for step in range(1, 11):
            await asyncio.gather(*(churn(setting.count(250)) for _ in range(4)))
            result["mb_after_streams"][4 * step * setting.count(250)] = megabytes()
        return result | {"seconds": time.monotonic() - began}


def _role(command: list[str]) -> str:
    return next((word.rpartition(".")[2] for word in command if word.startswith("unvisor.engine.")), "front")
