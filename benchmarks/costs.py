"""A frame's CPU time, for each kind of input and output, once its stream has settled."""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np

from benchmarks.setting import FPS, NO_ADMISSION, USER, Setting
from unvisor.bench.load import OpenLink, offer, open_links
from unvisor.bench.usage import process_usage
from unvisor.bench.workload import WEIGHT_SET, Patches, jpeg_frames, weight_frames, with_moving_head
from unvisor_client import AsyncClient, StreamOptions
from unvisor_models.face.state import Camera
from unvisor_models.media.codecs import encode_jpeg
from unvisor_models.simulation.recordings import Recording, film

CORES = 2  # on any host, so that one generator can fill them
LIGHT_STREAMS = 4
_BUSY_SHARE = 0.8  # of the cores, if frames stayed as costly as under the light load
_SETTLING_SECONDS = 1.5
_LOOP_SECONDS = 3  # of the workload's frames

Case = tuple[StreamOptions, Sequence[Patches]]


def main_cases(setting: Setting) -> dict[str, Case]:
    cameras, talking = setting.workload.frames, weight_frames()
    weights = StreamOptions(weight_set=WEIGHT_SET)
    return {
        "cameras": ({}, cameras),
        "weights": (weights, talking),
        "worst_case": ({}, jpeg_frames(_restless(setting.workload.recording))),
        "cameras_pose": ({}, with_moving_head(cameras)),
        "cameras_512": ({"size": 512}, cameras),
        "cameras_512_h264": ({"size": 512, "encoding": "h264"}, cameras),
        "weights_pose_720p_h264": (
            weights | {"framing": "wide", "size": 720, "encoding": "h264"},
            with_moving_head(talking),
        ),
    }


async def formats(setting: Setting) -> dict:
    """Those that the table leaves out, under the light load."""
    cameras, patches = setting.workload.frames, setting.workload.recording.patches
    pairs = [{"eyes": encode_jpeg(_both_eyes(frame)), "mouth": encode_jpeg(frame[Camera.MOUTH])} for frame in patches]
    weights, turning = StreamOptions(weight_set=WEIGHT_SET), with_moving_head(weight_frames())
    cases: dict[str, Case] = {
        **{f"cameras_{encoding}": ({"encoding": encoding}, cameras) for encoding in ("jpeg", "rgb", "i420", "png")},
        "raw_patches": ({}, [{camera.value: patch for camera, patch in frame.items()} for frame in patches]),
        "eyes_800x400": ({"rig": "bigscreen-beyond-2e"}, pairs),
        "weights_pose": (weights, turning),
        "weights_pose_512_rgba": (weights | {"size": 512, "encoding": "rgba"}, turning),
        "weights_pose_360p_h264": (weights | {"framing": "wide", "encoding": "h264"}, turning),
    }
    async with setting.unvisor(cores=CORES, capacity_fps=NO_ADMISSION) as (server, client):
        results = await measure_cases(setting, client, server.pid, cases, busy=False)
        if setting.clip:
            filmed = film(setting.clip).patches
            frames = jpeg_frames(Recording([], filmed + filmed[::-1], FPS))
            await client.enroll(USER, setting.clip)
            results |= await measure_cases(setting, client, server.pid, {"clip": ({}, frames)})
    return results


async def measure_cases(
    setting: Setting, client: AsyncClient, pid: int, cases: dict[str, Case], busy: bool = True
) -> dict:
    """Frames share batches and wake-ups on a busy server, so they cost less there than under a light load."""
    results = {}
    for name, (options, frames) in cases.items():
        link = partial(client.stream, USER, **options)
        measure = partial(steady_cost, setting, link, lambda: process_usage(pid).cpu_seconds, frames)
        results[name] = loads = {"light": await measure(LIGHT_STREAMS)}
        if busy:
            streams = int(1000 * _BUSY_SHARE * CORES / FPS / loads["light"]["cpu_ms"])
            loads["busy"] = await measure(streams) if streams > LIGHT_STREAMS else loads["light"]
        figures = (f"{each['cpu_ms']:.2f} ms with {each['streams']} streams" for each in loads.values())
        print(f"{name}: {', '.join(figures)}", flush=True)
    return results


async def steady_cost(
    setting: Setting,
    open_link: OpenLink,
    cpu_seconds: Callable[[], float],
    frames: Sequence[Patches],
    streams: int,
    fps: float = FPS,
) -> dict:
    """Over one loop of the frames. A stream's first frames, which look for its cameras, are left out."""
    links = await open_links(open_link, streams)
    began, seconds, marks = time.monotonic(), _LOOP_SECONDS * setting.scale, []
    try:
        offered = asyncio.create_task(offer(links, frames, fps, began, _SETTLING_SECONDS + seconds))
        for at in (_SETTLING_SECONDS, _SETTLING_SECONDS + seconds):
            await asyncio.sleep(began + at - time.monotonic())
            marks.append((time.monotonic(), cpu_seconds()))
        arrivals = await offered
    finally:
        await asyncio.gather(*(link.close() for link in links))
    (start, cpu_before), (end, cpu_after) = marks
    ages = [1000 * (face.received - face.captured) for face in arrivals if start <= face.received < end]
    return {
        "streams": len(links),
        "cpu_ms": 1000 * (cpu_after - cpu_before) / len(ages),
        "p99_ms": np.percentile(ages, 99),
        "faces_per_second": len(ages) / (end - start),
    }


def _restless(recording: Recording) -> Recording:
    """The worst case: each patch is followed by the one least like it, so eyes and mouth jump in every frame."""

    def opposite(camera: Camera, patch: np.ndarray) -> np.ndarray:
        return max((frame[camera] for frame in recording.patches), key=lambda other: cv2.norm(patch, other))

    pairs = ((frame, {camera: opposite(camera, frame[camera]) for camera in frame}) for frame in recording.patches)
    return Recording([], [frame for pair in pairs for frame in pair], recording.fps)


def _both_eyes(frame: dict[Camera, np.ndarray]) -> np.ndarray:
    return cv2.resize(np.hstack([frame[Camera.LEFT], frame[Camera.RIGHT]]), (800, 400))
