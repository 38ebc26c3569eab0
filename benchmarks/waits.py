"""What a user waits for, apart from a live stream: python -m benchmarks.waits [NAME ...]"""

import argparse
import os
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.strain import phone_photo
from unvisor.bench.local_server import local_server
from unvisor.bench.usage import process_usage
from unvisor.bench.workload import sample_workload
from unvisor.store import Store, StoreSettings, open_store
from unvisor.store.backend import Backend, Row
from unvisor.store.sqlite import SqliteBackend
from unvisor_client import Client
from unvisor_models.enrolment import sample_portrait
from unvisor_models.face.state import Camera
from unvisor_models.media.writer import write_frames

FPS = 30
ROSTER, ROSTER_SAMPLE = 3000, 40
EXPIRED = 20_000
STREAM_FRAMES = 600
DAY = 86_400_000_000  # in a store's revisions

workload = cache(sample_workload)


class Spent(NamedTuple):
    seconds: float
    cpu: float
    kernel: float  # its part of `cpu`
    output: str


def unvisor(*arguments: object) -> Spent:
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("UNVISOR_")}
    environment |= {name: os.environ[name] for name in ("UNVISOR_LANDMARK_DIR",) if name in os.environ}
    command = [sys.executable, "-m", "unvisor", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    if done.returncode:
        sys.exit(done.stderr)
    user, kernel = np.subtract(resource.getrusage(resource.RUSAGE_CHILDREN)[:2], before[:2])
    return Spent(time.monotonic() - began, user + kernel, kernel, done.stdout)


def median_seconds(action: Callable[[], object], times: int) -> float:
    def once() -> float:
        began = time.monotonic()
        action()
        return time.monotonic() - began

    return statistics.median(once() for _ in range(times))


def unmask(folder: Path) -> None:
    print(unvisor("bench", "--unmask", "--streams=2", "--streams=4", "--seconds=5", f"--out={folder}").output, end="")


def enrolment(folder: Path) -> None:
    uploads = {
        "A 512 px photo": sample_portrait(),
        "A 12-megapixel photo": phone_photo(sample_portrait()),
        "A ten-second 720p clip": _clip(folder / "clip.mp4", 10 * FPS).read_bytes(),
    }
    with local_server(device="cpu") as server, Client(server.address) as client:
        for name, upload in uploads.items():
            seconds = median_seconds(lambda upload=upload: client.enroll("ada", upload), 3)
            print(f"{name}, {len(upload) / 1e6:.1f} MB: {seconds:.2f} s")


def roster(folder: Path) -> None:
    (folder / "face.jpg").write_bytes(cv2.imencode(".jpg", workload().reference.image[..., ::-1])[1].tobytes())
    for count in (ROSTER, ROSTER_SAMPLE):
        for number in range(count):
            shutil.copy(folder / "face.jpg", folder / f"{number}.jpg")
        (folder / f"{count}.csv").write_text("user,photo\n" + "".join(f"u{n},{n}.jpg\n" for n in range(count)))
    with local_server(device="cpu") as server:
        read = unvisor("enroll", "--from", folder / f"{ROSTER}.csv", "--dry-run", "--server", server.address)
        some = unvisor("enroll", "--from", folder / f"{ROSTER_SAMPLE}.csv", "--server", server.address)
    print(f"Reading {ROSTER} rows: {read.seconds:.1f} s")
    minutes = some.seconds * ROSTER / ROSTER_SAMPLE / 60
    print(f"Enrolling {ROSTER_SAMPLE}: {some.seconds:.1f} s, at which pace {ROSTER} take {minutes:.1f} minutes")


def start_up(folder: Path) -> None:
    with local_server(device="cpu") as server:
        print(f"Empty: ready in {server.ready_seconds:.1f} s")
    _start_with_expired("SQLite", data_dir=folder / "sqlite")
    if not shutil.which("redis-server"):
        return print("Redis: not measured, since redis-server is not on the path")
    with _redis(folder) as url:
        _start_with_expired("Redis", data_dir=folder / "beside-redis", redis_url=url)


def stream(folder: Path) -> None:
    for camera in Camera:
        with write_frames(folder / f"{camera}.mp4", FPS) as write:
            for patches in islice(cycle(workload().recording.patches), STREAM_FRAMES):
                write(patches[camera])
    runs = {
        "256 px MP4": ["--out", folder / "face.mp4"],
        "256 px PNG files": ["--out", folder / "faces"],
        "720p MP4": ["--out", folder / "wide.mp4", "--framing=wide", "--size=720"],
    }
    with local_server(device="cpu") as server, Client(server.address) as client:
        client.enroll("ada", sample_portrait())
        command = ["stream", "ada", "--server", server.address, *(f"--{one}={folder}/{one}.mp4" for one in Camera)]
        start = unvisor(*command, "--seconds=0.01", "--out", folder / "one.mp4")
        print(f"One frame: {start.seconds:.2f} s")
        for name, options in runs.items():
            before = process_usage(server.pid).cpu_seconds
            spent = unvisor(*command, *options)
            served = process_usage(server.pid).cpu_seconds - before
            ms = 1000 * np.array([spent.cpu, spent.cpu - start.cpu, served]) / STREAM_FRAMES
            print(
                f"Three MP4 files to {name}: {STREAM_FRAMES / spent.seconds:.0f} frames a second. CPU for a frame: "
                "{:.1f} ms ({:.1f} without start-up), and {:.1f} in the server".format(*ms)
            )


def kernel(folder: Path) -> None:
    for split in ("train", "val"):
        for name in ("one", "two"):
            _clip(folder / "people" / split / split / f"{name}.mp4", 2 * FPS)
    data = folder / "data"
    small_fic = ["--rounds=1", "--stages=global", "--width=32", "--batch-size=8", "--lpips-share=0", "--device=cpu"]
    commands = {
        "prepare": [folder / "people", "--out", data],
        "train fic": ["--data", data, "--out", folder / "fic", *small_fic, "--adversarial-weight=0"],
        "evaluate": ["--data", data, "--out", folder / "report", "--quick", "--only=speech"],
    }
    for name, arguments in commands.items():
        spent = unvisor(*name.split(), *arguments)
        print(f"{name}: {spent.seconds:.1f} s; {spent.cpu:.1f} s of CPU, {spent.kernel / spent.cpu:.0%} in the kernel")


def _clip(path: Path, frames: int) -> Path:
    """The animated portrait at 1280x720, with a sensor's grain, so that it is as slow to decode as a real one."""
    grain = np.random.default_rng(0).normal(0, 2, (800, 1280, 1)).repeat(3, 2).astype(np.float32)
    with write_frames(path, FPS) as write:
        for number, face in enumerate(islice(cycle(workload().recording.truth), frames)):
            large = cv2.resize(face, (560, 560), interpolation=cv2.INTER_CUBIC)
            wide = cv2.copyMakeBorder(large, 80, 80, 360, 360, cv2.BORDER_REPLICATE)
            write(cv2.add(wide, grain[7 * number % 80 :][:720], dtype=cv2.CV_8U))
    return path


def _start_with_expired(name: str, **place: object) -> None:
    """The records hold no pictures, so real ones take longer to erase."""
    with closing(open_store(StoreSettings(enrolment_lifetime_days=1, **place))) as store:
        Store(store.backend, store.keyring, store.audit, lifetime=store.lifetime, clock=lambda: DAY).expire()
        with _unsynced(store.backend):
            for number in range(EXPIRED):
                store.backend.write(Row("default", f"u{number}", 2 * DAY, "", b"{}", bytes(1000)))
        with local_server(device="cpu", enrolment_lifetime_days=1, **place) as server:
            before = store.count()
            time.sleep(2)
            rate = (before - store.count()) / 2
    print(f"{name}, {EXPIRED} expired users: ready in {server.ready_seconds:.1f} s, and erasing {rate:.0f} a second")


@contextmanager
def _unsynced(backend: Backend) -> Iterator[None]:
    """Only to fill a store sooner. The server that is measured waits for the disk as usual."""
    if isinstance(backend, SqliteBackend):
        backend._db.execute("PRAGMA synchronous = OFF")
        yield
    else:
        backend._redis.config_set("appendfsync", "no")
        yield
        backend._redis.config_set("appendfsync", "always")


@contextmanager
def _redis(folder: Path) -> Iterator[str]:
    """Configured as the deployments configure theirs."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = Path(__file__).parents[1] / "deploy" / "redis.conf"
    command = ["redis-server", settings, "--dir", folder, "--bind", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            if not any(b"Ready to accept" in line for line in process.stdout):
                sys.exit("redis-server did not start")
            yield f"redis://127.0.0.1:{port}"
        finally:
            process.kill()


MEASUREMENTS = {measure.__name__: measure for measure in (unmask, enrolment, roster, start_up, stream, kernel)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.waits", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MEASUREMENTS))
    names = parser.parse_args().names or list(MEASUREMENTS)
    if unknown := set(names) - MEASUREMENTS.keys():
        parser.error(f"there is no measurement {unknown.pop()}")
    for name in names:
        print(f"\n{time.strftime('%X')} {name}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            MEASUREMENTS[name](Path(scratch))
