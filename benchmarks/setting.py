"""What the measurements share."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from unvisor.bench import report
from unvisor.bench.load import Load, OpenLink, Trial, run_trial
from unvisor.bench.local_server import LocalServer, local_server
from unvisor.bench.usage import process_usage
from unvisor.bench.workload import Patches, Workload
from unvisor.engine.hardware import default_workers, usable_cores
from unvisor_client import AsyncClient

USER = "benchmark"
FPS = 30
WORKERS = default_workers(usable_cores(), gpus=0)
NO_ADMISSION = 100_000  # as a capacity, for measurements that are not about refusing streams


@dataclass
class Setting:
    workload: Workload
    scale: float  # of every duration and count; below 1 only to check that the benchmarks run
    clip: Path | None
    gpu: str | None  # the device for the rows that need one
    curves: dict[str, list[Trial]] = field(default_factory=dict)

    def count(self, full: int) -> int:
        return max(round(full * self.scale), 1)

    @asynccontextmanager
    async def unvisor(self, **settings: object) -> AsyncIterator[tuple[LocalServer, AsyncClient]]:
        """A fresh server, with its default settings but for those given, and one user."""
        with local_server(**{"device": "cpu"} | settings) as server:
            async with AsyncClient(server.address.split(",")) as client:
                await client.enroll(USER, self.workload.photo)
                yield server, client

    async def trial(
        self,
        open_link: OpenLink,
        pid: int,
        streams: int,
        seconds: float,
        fps: float = FPS,
        frames: Sequence[Patches] | None = None,
    ) -> Trial:
        load = Load(streams, frames or self.workload.frames, fps, seconds * self.scale)
        trial = await run_trial(open_link, load, partial(process_usage, pid))
        print(report.table_row(trial), flush=True)
        return trial
