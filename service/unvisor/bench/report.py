"""Trials as a table, as JSON and as a plot."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from unvisor.bench.load import HELD_DROPPED, HELD_P99_MS, Trial, best_trial
from unvisor.engine.hardware import usable_cores
from unvisor_models.media.chart import Chart, Line, write_charts

HEADER = "streams  faces/s  p50 ms  p95 ms  p99 ms  dropped  refused  CPU ms/face  memory MB  held"


def table_row(trial: Trial) -> str:
    def figure(value: float | None, digits: int) -> str:
        return "-" if value is None else f"{value:.{digits}f}"

    cells = [
        *(str(trial.streams), figure(trial.faces_per_second, 1)),
        *(figure(value, 1) for value in (trial.p50_ms, trial.p95_ms, trial.p99_ms)),
        *(f"{trial.dropped:.1%}", str(trial.refused), figure(trial.server_cpu_ms, 2), figure(trial.memory_mb, 0)),
        "yes" if trial.held else "no",
    ]
    return "  ".join(cell.rjust(len(title)) for cell, title in zip(cells, HEADER.split("  "), strict=True))


def as_json(trials: Sequence[Trial]) -> dict[str, Any]:
    best = best_trial(trials)
    return {
        "streams_held": best.streams if best else 0,
        "trials": [asdict(trial) | {"held": trial.held} for trial in trials],
    }


def this_machine() -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    name = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), None)
    return {"cpu": name or platform.machine(), "cores": usable_cores(), "python": platform.python_version()}


def plot(series: Mapping[str, Sequence[Trial]], path: Path) -> None:
    latencies, drops = [], []
    for colour, (name, trials) in enumerate(series.items()):
        latencies += [
            Line(f"{name}, p99", [(each.streams, each.p99_ms) for each in trials if each.p99_ms], colour),
            Line(f"{name}, median", [(each.streams, each.p50_ms) for each in trials if each.p50_ms], colour, True),
        ]
        drops.append(Line(name, [(each.streams, 100 * each.dropped) for each in trials], colour))
    limit = "limit for a held stream"
    charts = [
        Chart("Capture to receipt, ms", "streams", latencies, (limit, HELD_P99_MS), logarithmic=True),
        Chart("Frames without a face, refused streams included, %", "streams", drops, (limit, 100 * HELD_DROPPED)),
    ]
    write_charts(charts, path)
