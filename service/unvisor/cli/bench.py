"""`unvisor bench`: how many streams a server holds, and what each frame costs it."""

import secrets
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer
import uvloop

from unvisor.bench import report
from unvisor.bench.generators import run_trial_in_processes
from unvisor.bench.load import HELD_DROPPED, HELD_P99_MS, Load, Trial, best_trial, find_limit
from unvisor.bench.local_server import local_server
from unvisor.bench.usage import Meter, process_usage, reported_usage
from unvisor.bench.workload import WEIGHT_SET, outside_frames, sample_workload, weight_frames, with_moving_head
from unvisor.cli.connect import Connection, calls_server
from unvisor_client import AsyncClient, StreamOptions
from unvisor_models.errors import InputError
from unvisor_models.media.outputs import check_outputs, write_json


@calls_server
def bench(
    connection: Connection,
    streams: Annotated[
        list[int] | None, typer.Option(min=1, help="Try this many; may be repeated. By default, search for the limit.")
    ] = None,
    fps: Annotated[float, typer.Option(min=1, max=1000, help="Frames a second of each stream.")] = 30,
    seconds: Annotated[float, typer.Option(min=0.1, max=86400, help="The length of each trial.")] = 8,
    size: Annotated[
        int | None,
        typer.Option(min=1, max=4096, help="The faces' height: 256 or 512; with --wide, 360, 540 or 720."),
    ] = None,
    wide: Annotated[bool, typer.Option("--wide", help="Ask for head and shoulders, 16:9.")] = False,
    encoding: Annotated[
        Literal["jpeg", "png", "rgb", "i420", "rgba", "png_alpha", "h264"], typer.Option(help="Of the faces.")
    ] = "jpeg",
    weights: Annotated[bool, typer.Option("--weights", help="Send expression weights in place of patches.")] = False,
    head: Annotated[bool, typer.Option("--head", help="Send the pose of a head that keeps moving, too.")] = False,
    unmask: Annotated[bool, typer.Option("--unmask", help="Send 640x480 webcam frames in place of patches.")] = False,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="For bench.json and bench.png.")] = Path("out/bench"),
    metrics: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="With --server: its metrics, for CPU time and memory.")
    ] = None,
    model: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Without --server: as for serve.")] = None,
    device: Annotated[str | None, typer.Option(help="Without --server: as for serve.")] = None,
    workers: Annotated[int | None, typer.Option(help="Without --server: as for serve.")] = None,
    replicas: Annotated[int | None, typer.Option(help="Without --server: as for serve.")] = None,
) -> None:
    """Offer live streams on a fixed schedule to a server of its own, or to --server, and report what it holds."""
    if connection.server and (model or device or workers or replicas):
        raise InputError(
            "--model, --device, --workers and --replicas set up the command's own server. Leave out --server."
        )
    if unmask and (weights or head or wide):
        raise InputError("--unmask sends webcam frames, and gets them back. Leave out --weights, --head and --wide.")
    check_outputs([out / "bench.json", out / "bench.png"])
    out.mkdir(parents=True, exist_ok=True)
    options = StreamOptions(frame_rate=fps, encoding=encoding, label="unvisor bench")
    options["framing"], options["size"] = ("wide", size or 360) if wide else ("square", size or 256)
    options["weight_set"] = WEIGHT_SET if weights else ""
    options["model"] = "unmask" if unmask else "live"
    with ExitStack() as stack:
        meter: Meter | None = partial(reported_usage, metrics) if metrics else None
        if not connection.server:
            server = stack.enter_context(local_server(model=model, device=device, workers=workers, replicas=replicas))
            connection, meter = Connection(server.address), partial(process_usage, server.pid)
        served_by, trials = uvloop.run(_measure(connection, options, head, streams, seconds, meter))

    results = {"generator": report.this_machine(), "server": served_by, "options": options, "moving_head": head}
    write_json(out / "bench.json", results | report.as_json(trials))
    report.plot({"unvisor": trials}, out / "bench.png")
    best = best_trial(trials)
    print(
        f"Streams held at {fps:g} frames a second: {best.streams if best else 0} "
        f"(p99 under {HELD_P99_MS} ms, under {HELD_DROPPED:.0%} dropped). Wrote bench.json and bench.png in {out}."
    )


async def _measure(
    connection: Connection,
    options: StreamOptions,
    head: bool,
    counts: list[int] | None,
    seconds: float,
    meter: Meter | None,
) -> tuple[dict[str, object], list[Trial]]:
    user = f"unvisor-bench-{secrets.token_hex(4)}"
    async with connection.open(AsyncClient) as client:
        info = await client.info()
        print(f"{info.model_version} on {', '.join(info.devices)}, with {info.workers} workers.")
        workload = sample_workload()
        frames = outside_frames(workload.recording) if options["model"] == "unmask" else workload.frames
        frames = weight_frames() if options["weight_set"] else frames
        frames = with_moving_head(frames) if head else frames
        await client.enroll(user, workload.photo)

        async def trial(streams: int) -> Trial:
            load = Load(streams, frames, options["frame_rate"], seconds)
            result = await run_trial_in_processes(partial(connection.open, AsyncClient), user, options, load, meter)
            print(report.table_row(result), flush=True)
            return result

        try:
            print(report.HEADER, flush=True)
            trials = [await trial(count) for count in sorted(counts)] if counts else await find_limit(trial)
        finally:
            await client.delete_enrollment(user)
    return {"model": info.model_version, "devices": list(info.devices), "workers": info.workers}, trials
