"""A throwaway `unvisor serve` on loopback, for the demo and the benchmarks."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from unvisor_models.errors import InputError

_START_SECONDS = 600  # a GPU's first warm-up is slow
_STOP_SECONDS = 20
_INHERITED = ("UNVISOR_LANDMARK_DIR", "UNVISOR_TRACEBACK")


@dataclass(frozen=True)
class LocalServer:
    address: str  # those of several replicas are joined by commas
    metrics_address: str  # likewise
    pid: int
    ready_seconds: float
    operator_link: str  # empty without a console


@contextmanager
def local_server(**settings: object) -> Iterator[LocalServer]:
    """Its store is temporary, and it ignores UNVISOR_* settings, so it cannot touch a real deployment's users."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("UNVISOR_") or k in _INHERITED}
    with tempfile.TemporaryDirectory(prefix="unvisor-") as folder, Path(folder, "log").open("wb") as log:
        settings = {"listen": "127.0.0.1:0", "metrics_listen": "127.0.0.1:0", "data_dir": f"{folder}/data"} | settings
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items() if value is not None]
        command = [sys.executable, "-P", "-m", "unvisor", "serve", *flags]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment)
        try:
            yield _once_ready(process, Path(log.name), int(str(settings.get("replicas") or 1)))
        finally:
            stop(process)


def stop(process: subprocess.Popen[bytes]) -> None:
    process.send_signal(signal.SIGINT)
    try:
        process.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _once_ready(process: subprocess.Popen[bytes], log: Path, replicas: int) -> LocalServer:
    began = time.monotonic()
    while (waited := time.monotonic() - began) < _START_SECONDS:
        exited = process.poll() is not None
        lines = log.read_text(errors="replace").split("\n")[:-1]
        entries = (json.loads(line) for line in lines if line.startswith("{"))
        if len(ready := [entry for entry in entries if entry["message"] == "Listening."]) == replicas:
            addresses = (",".join(f"127.0.0.1:{each[name]}" for each in ready) for name in ("port", "metrics_port"))
            link = next((line.split()[-1] for line in lines if "operator#" in line), "")
            return LocalServer(next(addresses), next(addresses), process.pid, waited, link)
        if exited:
            cause = lines[-1].removeprefix("unvisor: ") if lines else f"exit status {process.returncode}"
            raise InputError(f"The server did not start: {cause}")
        time.sleep(0.02)
    raise InputError(f"The server was not ready after {_START_SECONDS} s.")
