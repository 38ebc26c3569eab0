"""`unvisor serve`. Its flags are made from the settings, so the two cannot disagree."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic.fields import FieldInfo

from unvisor import replicas
from unvisor.settings import Settings, load_settings


def serve(config: Path | None = None, **flags: Any) -> None:
    """Run the gRPC service.

    Each option can also be a variable (--data-dir is UNVISOR_DATA_DIR) or a key of the TOML file (data_dir).
    """
    replicas.serve(load_settings(config, **flags))


def _option(name: str, kind: Any, meaning: str, metavar: str | None) -> inspect.Parameter:
    annotation = Annotated[kind, typer.Option(help=meaning, metavar=metavar, show_default=False)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _setting(name: str, field: FieldInfo) -> inspect.Parameter:
    """Values stay text, for the settings to parse as they parse variables."""
    meaning = field.description or ""
    if field.annotation is bool:
        return _option(name, bool | None, meaning, None)
    if isinstance(field.default, str | int | float):
        meaning += f" [default: {field.default}]"
    return _option(name, str | None, meaning, "PATH" if field.annotation in (Path, Path | None) else "VALUE")


def _signature() -> inspect.Signature:
    own = Settings.__annotations__
    fields = sorted(Settings.model_fields.items(), key=lambda item: item[0] not in own)
    config = _option("config", Path | None, "A TOML file of settings.", "PATH")
    return inspect.Signature([config, *(_setting(name, field) for name, field in fields)])


serve.__signature__ = _signature()  # type: ignore[attr-defined]
serve.__annotations__ = {name: each.annotation for name, each in inspect.signature(serve).parameters.items()}
