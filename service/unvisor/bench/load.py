"""One trial: streams send on a schedule that is fixed beforehand, so a slow server cannot slow the test.

Latency runs from the moment at which a frame was due to be captured until its face is read, so any lateness of the
generator counts against the server too.
"""

import asyncio
import math
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from unvisor.bench.usage import Meter, Usage
from unvisor.bench.workload import Patches
from unvisor_client import Frame, ResourceExhausted

HELD_P99_MS = 33
HELD_DROPPED = 0.01
WARM_UP_SECONDS = 1.0  # calibration's first frames cost more; they count towards CPU time but not latency
_LAST_ANSWER_SECONDS = 2.0


class Link(Protocol):
    """An open stream, as `AsyncStream` is. Its answers need only `capture_time_us` and `image`."""

    async def send(self, frame: Frame) -> object: ...
    def finish(self) -> None: ...
    def __aiter__(self) -> AsyncIterator[Any]: ...
    async def close(self) -> None: ...


OpenLink = Callable[[], Awaitable[Link]]


class Arrival(NamedTuple):
    captured: float  # seconds, on time.monotonic
    received: float


@dataclass(frozen=True)
class Trial:
    streams: int
    refused: int
    fps: float  # offered by each stream
    seconds: float
    faces_per_second: float
    dropped: float  # the share of frames that got no face, those of refused streams included
    p50_ms: float | None
    p95_ms: float | None
    p99_ms: float | None
    max_ms: float | None
    faces: int  # the warm-up's too, as for CPU time
    server_cpu_ms: float | None  # for each face
    generator_cpu_ms: float  # for each frame sent
    memory_mb: float | None

    @property
    def held(self) -> bool:
        on_time = self.p99_ms is not None and self.p99_ms < HELD_P99_MS
        return on_time and not self.refused and self.dropped < HELD_DROPPED


@dataclass(frozen=True)
class Load:
    streams: int
    frames: Sequence[Patches]
    fps: float
    seconds: float  # after the warm-up
    seed: int = 0


@dataclass(frozen=True)
class Played:
    """What one generator saw."""

    opened: int
    offered: int  # after the warm-up, refused streams' frames included
    arrivals: np.ndarray  # (faces, 2): captured and received, in seconds from the start
    own_cpu_seconds: float
    usage: tuple[Usage, Usage] | None  # the server's, before and after


async def run_trial(open_link: OpenLink, load: Load, meter: Meter | None) -> Trial:
    return summarise(load, [await play(open_link, load, meter)])


async def play(
    open_link: OpenLink, load: Load, meter: Meter | None, together: Callable[[], object] = lambda: None
) -> Played:
    """`together` waits for the other generators, if there are any."""
    links = await open_links(open_link, load.streams)
    seconds = WARM_UP_SECONDS + load.seconds
    try:
        together()
        before = meter() if meter else None
        together()
        own_cpu, began = time.process_time(), time.monotonic()
        arrivals = await offer(links, load.frames, load.fps, began, seconds, load.seed)
        own_cpu = time.process_time() - own_cpu
        together()
        usage = (before, meter()) if before and meter else None
    finally:
        await asyncio.gather(*(link.close() for link in links))
    offered = sum(at >= WARM_UP_SECONDS for at, _, _ in _schedule(len(links), load.fps, seconds, load.seed))
    offered += round((load.streams - len(links)) * load.fps * load.seconds)
    return Played(len(links), offered, np.array(arrivals).reshape(-1, 2) - began, own_cpu, usage)


def summarise(load: Load, shares: Sequence[Played]) -> Trial:
    captured, received = np.concatenate([share.arrivals for share in shares]).T - WARM_UP_SECONDS
    latency_ms = 1000 * (received - captured)[captured >= 0]
    p50, p95, p99, worst = np.percentile(latency_ms, [50, 95, 99, 100]).tolist() if latency_ms.size else [None] * 4
    opened, faces, usage = sum(share.opened for share in shares), len(received), shares[0].usage
    frames_sent = opened * load.fps * (WARM_UP_SECONDS + load.seconds)
    return Trial(
        streams=load.streams,
        refused=load.streams - opened,
        fps=load.fps,
        seconds=load.seconds,
        faces_per_second=int(np.sum((received >= 0) & (received < load.seconds))) / load.seconds,
        dropped=1 - latency_ms.size / max(sum(share.offered for share in shares), 1),
        p50_ms=p50,
        p95_ms=p95,
        p99_ms=p99,
        max_ms=worst,
        faces=faces,
        server_cpu_ms=1000 * (usage[1].cpu_seconds - usage[0].cpu_seconds) / faces if usage and faces else None,
        generator_cpu_ms=1000 * sum(share.own_cpu_seconds for share in shares) / max(frames_sent, 1),
        memory_mb=usage[1].memory_bytes / 1e6 if usage else None,
    )


async def open_links(open_link: OpenLink, streams: int) -> list[Link]:
    """As many as the server accepts."""
    links: list[Link] = []
    try:
        while len(links) < streams:
            links.append(await open_link())
    except ResourceExhausted:
        pass
    return links


async def offer(
    links: Sequence[Link], frames: Sequence[Patches], fps: float, began: float, seconds: float, seed: int = 0
) -> list[Arrival]:
    """Returns the times of each face. One that is over two seconds later than the last frame is not waited for."""
    arrivals: list[Arrival] = []

    async def read(link: Link) -> None:
        async for answer in link:
            if answer.image:
                arrivals.append(Arrival(answer.capture_time_us / 1e6, time.monotonic()))

    readers = asyncio.gather(*map(read, links))
    try:
        for at, stream, number in _schedule(len(links), fps, seconds, seed):
            await asyncio.sleep(began + at - time.monotonic())
            images = frames[(number + 7 * stream) % len(frames)]  # so that streams do not blink together
            await links[stream].send(Frame(capture_time_us=round((began + at) * 1e6), **images))
        for link in links:
            link.finish()
        with suppress(TimeoutError):
            await asyncio.wait_for(readers, _LAST_ANSWER_SECONDS)
    finally:
        readers.cancel()
        await asyncio.gather(readers, return_exceptions=True)
    return arrivals


def _schedule(streams: int, fps: float, seconds: float, seed: int) -> Iterator[tuple[float, int, int]]:
    """Time, stream and frame number. Headsets are not in step or evenly spaced, so phases are random (and seeded)."""
    chance = random.Random(seed)
    phases = sorted(chance.random() for _ in range(streams))
    for number in range(math.ceil(seconds * fps)):
        times = ((number + phase) / fps for phase in phases)
        yield from ((at, stream, number) for stream, at in enumerate(times) if at < seconds)


async def find_limit(
    trial: Callable[[int], Awaitable[Trial]],
    first: int = 1,
    holds: Callable[[Trial], bool] = lambda trial: trial.held,
    growth: float = 2,
    within: float = 0,
) -> list[Trial]:
    """Adds streams until a trial fails, and then bisects to `within` a share. Returns the trials, fewest first."""
    trials: list[Trial] = []
    held, failed, streams = 0, None, first
    while streams > held and not (failed and failed - held <= within * failed):
        trials.append(await trial(streams))
        held, failed = (streams, failed) if holds(trials[-1]) else (held, streams)
        if failed is None:
            streams = math.ceil(growth * held)
        else:
            streams = (held + failed) // 2 if held else math.floor(failed / growth)
    return sorted(trials, key=lambda each: each.streams)


def best_trial(trials: Sequence[Trial]) -> Trial | None:
    """The one that held the most streams."""
    return max((trial for trial in trials if trial.held), key=lambda trial: trial.streams, default=None)
