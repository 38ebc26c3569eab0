"""The headline figures, side by side in one run. All but those of a GPU are for two cores, on any host."""

from collections.abc import Iterator

from benchmarks import capacity, costs, front
from benchmarks.paper import paper_cpu_ms
from benchmarks.setting import FPS, NO_ADMISSION, Setting
from unvisor.bench.load import HELD_P99_MS
from unvisor.bench.workload import outside_frames

_FIRST_GUESS = 0.7  # of the peak, where the search for the streams held begins


async def table(setting: Setting) -> dict:
    results: dict = {"paper_ms": paper_cpu_ms(1 + setting.count(4))}
    async with setting.unvisor(cores=costs.CORES, capacity_fps=NO_ADMISSION) as (server, client):
        results["opening"] = await capacity.opening(setting, client)
        results["costs"] = await costs.measure_cases(setting, client, server.pid, costs.main_cases(setting))
    async with setting.unvisor(cores=costs.CORES) as (server, client):
        results["overload"] = await capacity.overloaded(setting, server, client)
        first = max(int(_FIRST_GUESS * results["overload"]["peak_fps"] / FPS), 1)
        results["held"] = await capacity.streams_held(setting, server, {}, setting.workload.frames, first)
        frames = outside_frames(setting.workload.recording)
        results["unmask"] = await capacity.streams_held(setting, server, {"model": "unmask"}, frames, first=4)
    results["gpu_host"] = await front.gpu_host(setting)
    if setting.gpu:
        results["gpu"] = await capacity.on_a_gpu(setting)
    print("\n| Measure | Result |\n|---|---|")
    for measure, result in _rows(results):
        print(f"| {measure} | {result} |")
    return results


def _rows(results: dict) -> Iterator[tuple[str, str]]:
    eager, onnx, measured = results["paper_ms"]["eager"], results["paper_ms"]["onnx"], results["costs"]
    yield "The paper's network", f"{eager:.0f} ms in eager PyTorch, and {onnx:.0f} ms in ONNX Runtime"
    for name, loads in measured.items():
        for load, cost in loads.items():
            ms = cost["cpu_ms"]
            result = f"{ms:.2f} ms, at a p99 of {cost['p99_ms']:.0f} ms"
            if name.startswith("cameras_"):
                result += f": {ms / measured['cameras'][load]['cpu_ms'] - 1:+.0%}"
            elif name in ("cameras", "weights", "worst_case"):
                result += f": {eager / ms:.0f} times less than eager PyTorch, and {onnx / ms:.0f} than ONNX Runtime"
            yield f"CPU for a frame: {name}, {load} ({cost['streams']} streams)", result
    for source, both in results["gpu_host"].items():
        host, least = both["host"]["cpu_ms"], both["grpc_and_codecs"]["cpu_ms"]
        extra = f"{host / least - 1:+.0%} on the {least:.2f} ms of gRPC and the codecs"
        source += f", {both['host']['faces_per_second']:.0f} frames a second"
        yield f"Host CPU on the GPU path: {source}", f"{host:.2f} ms: {extra}"
    yield f"Streams held, p99 under {HELD_P99_MS} ms", str(results["held"]["streams"])
    yield "unmask streams held at 640x480", str(results["unmask"]["streams"])
    peak = results["overload"]["peak_fps"]
    for name, trial in results["overload"]["trials"].items():
        faces, p99 = trial["faces_per_second"], trial["p99_ms"]
        yield f"Overload: {name}", f"{faces / peak:.0%} of the peak of {peak:.0f} a second, at a p99 of {p99:.0f} ms"
    yield (
        "Opening a stream",
        "{open_ms:.0f} ms, and {first_face_ms:.0f} ms more for its first face".format(**results["opening"]),
    )
    for source in ("cameras", "weights"):
        held = results["gpu"][source]["streams"] if "gpu" in results else "not measured: there is no GPU"
        yield f"Streams from {source} with a GPU, p99 under {capacity.GPU_P99_MS} ms", str(held)
