"""Runs the measurements on a machine that is doing nothing else. `python -m benchmarks table` gives the main ones."""

import argparse
import json
import time
from pathlib import Path

import uvloop

from benchmarks import clients, compression, costs, front, peers, strain, table
from benchmarks.setting import Setting
from unvisor.bench import report
from unvisor.bench.workload import sample_workload
from unvisor.engine.hardware import torch_devices
from unvisor_models.backends.manifest import SHIPPED_MODEL, Manifest

MEASUREMENTS = {
    measure.__name__: measure
    for measure in (
        *(table.table, costs.formats, clients.clients, compression.compression, front.front, front.grpc_alone),
        *(peers.unvisor_capacity, peers.triton_capacity, peers.paper, peers.overload),
        *(strain.stall, strain.enrolment, strain.memory),
    )
}
_SLOW = {"memory"}  # runs only when it is named


async def measure_all(names: list[str], setting: Setting, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    results = {"machine": report.this_machine(), "model": Manifest.read(SHIPPED_MODEL).version, "scale": setting.scale}
    for name in names:
        print(f"\n{time.strftime('%X')} {name}\n{report.HEADER}", flush=True)
        results[name] = await MEASUREMENTS[name](setting)
        rounded = json.loads(json.dumps(results), parse_float=lambda text: round(float(text), 4))
        (out / "results.json").write_text(json.dumps(rounded, indent=1) + "\n")
        if name.endswith("capacity"):
            report.plot(setting.curves, out / "capacity.png")
    print(f"\nWrote {out / 'results.json'}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MEASUREMENTS))
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the length of every measurement")
    parser.add_argument("--clip", type=Path, help="a short video of a real face, as one more wearer")
    parser.add_argument("--rehearse-gpu", action="store_true", help="runs the GPU's rows with torch-cpu, to check them")
    parser.add_argument("--out", type=Path, default=Path("out/benchmarks"))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - MEASUREMENTS.keys():
        parser.error(f"there is no measurement {unknown.pop()}")
    gpu = "torch-cpu" if arguments.rehearse_gpu else "cuda" if torch_devices("auto") else None
    setting = Setting(sample_workload(), arguments.scale, arguments.clip, gpu)
    names = arguments.names or [name for name in MEASUREMENTS if name not in _SLOW]
    uvloop.run(measure_all(names, setting, arguments.out))


if __name__ == "__main__":
    main()
