"""The server's settings. A flag overrides its `UNVISOR_*` variable, which overrides the TOML file."""

import difflib
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, ConfigDict, Field, ValidationError

from unvisor.auth import AccessSettings, is_loopback
from unvisor.store import StoreSettings
from unvisor_models.backends.manifest import SHIPPED_MODEL
from unvisor_models.errors import InputError
from unvisor_models.unmask import SHIPPED_UNMASK

MIB = 2**20


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise ValueError("give HOST:PORT, such as 127.0.0.1:50051 or [::1]:50051")
    return host.strip("[]"), int(port)


def _check_address(address: str) -> str:
    split_address(address)
    return address


def _check_console_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or re.search(r"[\s?#@]", url):
        raise ValueError("give an address such as https://faces.example.com/")
    if parts.scheme == "http" and not is_loopback(parts.hostname):
        raise ValueError("beyond loopback it must begin with https://, or links and faces would travel unencrypted")
    return url.rstrip("/") + "/"


Address = Annotated[str, AfterValidator(_check_address)]


class Settings(StoreSettings, AccessSettings):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    listen: Address = Field(default="127.0.0.1:50051", description="HOST:PORT of the gRPC API.")
    metrics_listen: Address = Field(
        default="127.0.0.1:9464", description="HOST:PORT of /metrics and the probes, in plain HTTP."
    )
    console_listen: Address | None = Field(
        default=None, description="HOST:PORT of the pages on which people enrol themselves. By default there are none."
    )
    console_url: Annotated[str, AfterValidator(_check_console_url)] | None = Field(
        default=None, description="Where browsers reach the console, which links begin with. By default console_listen."
    )
    model: Path = Field(
        default_factory=lambda: SHIPPED_MODEL,
        description="A folder from `unvisor train`. By default the shipped model.",
    )
    unmask_model: Path = Field(
        default_factory=lambda: SHIPPED_UNMASK,
        description="A folder from `unvisor train unmask`. By default the shipped headset remover.",
    )
    device: Literal["auto", "cpu", "cuda", "torch-cpu"] = Field(
        default="auto",
        description="auto takes every GPU there is, cpu none, and cuda fails without one. "
        "torch-cpu rehearses the GPU path on the CPU.",
    )
    replicas: int = Field(
        default=1, ge=1, le=64, description="Whole servers to run here, each on the next port. They split the cores."
    )
    cores: float | None = Field(
        default=None, gt=0, le=256, description="Cores to plan for. By default all that this process may use."
    )
    workers: int | None = Field(
        default=None, ge=1, le=256, description="Processes that restore frames. By default about one for each core."
    )
    target_load: float = Field(
        default=0.9, ge=0.1, le=1, description="The most of each worker's measured time that new streams may fill."
    )
    batch_seconds: float = Field(
        default=0.012,
        ge=0,
        le=0.1,
        description="A live frame waits to share a batch, if it is still done in this time.",
    )
    capacity_fps: float | None = Field(
        default=None, ge=1, description="Frames a second to grant in all, split between workers. By default measured."
    )
    min_frame_rate: float = Field(default=10, ge=1, description="Refuse a stream rather than grant it less than this.")
    max_frame_rate: float = Field(default=120, ge=1, description="The most frames a second that a stream is granted.")
    max_streams_per_worker: int = Field(
        default=128, ge=1, description="Open streams of any rate, to bound memory. A tenant gets half of what is free."
    )
    max_personal_models_per_worker: int = Field(
        default=16, ge=1, description="Personal headset removers loaded at once, to bound memory. Shared likewise."
    )
    max_streams_per_tenant: int | None = Field(
        default=None, ge=1, description="Open streams of one tenant on this replica. By default no limit."
    )
    max_message_bytes: int = Field(default=32 * MIB, ge=1024, le=1024 * MIB, description="Bytes in one gRPC message.")
    max_upload_bytes: int = Field(default=128 * MIB, ge=1024, le=1024 * MIB, description="Bytes in one photo or video.")
    max_photo_pixels: int = Field(default=120_000_000, ge=1, lt=2**32, description="Pixels in one photo.")
    max_image_pixels: int = Field(default=1920 * 1080, ge=1, lt=2**32, description="Pixels in one camera image.")
    idle_seconds: float = Field(default=60, gt=0, description="End a call that has been silent for this long.")
    max_connection_seconds: float | None = Field(
        default=None,
        ge=1,
        le=1e6,
        description="Ask clients to connect anew this often, so that they find new replicas. Open streams stay.",
    )
    drain_seconds: float = Field(default=10, ge=0, description="How long streams have to move after SIGTERM.")
    worker_timeout_seconds: float = Field(default=10, ge=1, description="Replace a worker that hangs for this long.")
    canary_seconds: float = Field(default=60, gt=0, description="Time between each worker's canary runs.")
    canary_min_psnr: float | None = Field(
        default=None,
        description="The canary's PSNR, in dB, below which readiness fails. "
        "By default 22, or less for a model that scored less when it was trained.",
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="debug, info, warning or error."
    )


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Flags that are None count as not given, and so do empty variables."""
    if config is None and os.environ.get("UNVISOR_CONFIG"):
        config = Path(os.environ["UNVISOR_CONFIG"])
    given: dict[str, tuple[Any, str]] = {}  # each value, and where it came from
    if config:
        given |= {name: (value, f"{name} in {config}") for name, value in _read(config).items()}
    for name in Settings.model_fields:
        if value := os.environ.get(variable := f"UNVISOR_{name.upper()}"):
            given[name] = value, variable
    given |= {name: (value, f"--{name.replace('_', '-')}") for name, value in flags.items() if value is not None}
    try:
        return Settings.model_validate({name: value for name, (value, _) in given.items()})
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        if fault["type"] == "extra_forbidden":
            near = difflib.get_close_matches(name.lower(), Settings.model_fields, n=1)
            cure = f"Did you mean {near[0]}?" if near else "See `unvisor serve --help`."
            raise InputError(f"{given[name][1]} is not a setting. {cure}") from error
        raise InputError(f"{given[name][1]}: {fault['msg'].removeprefix('Value error, ')}.") from error


def _read(config: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(config.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"The settings file {config} cannot be read: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"The settings file {config} is not TOML in UTF-8: {error}.") from error
    for name, field in Settings.model_fields.items():
        value = values.get(name)
        if field.annotation in (Path, Path | None) and isinstance(value, str):
            values[name] = config.parent / Path(value).expanduser()
    return values
