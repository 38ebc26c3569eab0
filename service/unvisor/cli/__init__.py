"""The `unvisor` command. Only the module of the command that was asked for is imported, so start-up stays quick."""

import importlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from unvisor import __version__
from unvisor.cli.process import tune_process

# name: ("module:function" or "module:a typer.Typer of subcommands", its line in `unvisor --help`)
COMMANDS: dict[str, tuple[str, str]] = {
    "demo": ("demo:demo", "Start a server, restore a face through it and write videos of that."),
    "serve": ("serve:serve", "Run the gRPC service."),
    "enroll": ("enroll:enroll", "Enrol one user, or thousands, from photos or short videos."),
    "invite": ("invite:invite", "Make links with which people enrol themselves in a browser."),
    "users": ("users:app", "List, show and delete enrolled users, and attach their own models."),
    "stream": ("stream:stream", "Restore a face from a headset's cameras or weights, recorded or live."),
    "unmask": ("unmask:unmask", "Take the headset out of an outside camera's video."),
    "streams": ("streams:streams", "List a server's open streams and the health of their cameras."),
    "keys": ("keys:app", "Create, list and revoke bearer keys."),
    "store": ("store:app", "Back up, restore and encrypt the enrolment store."),
    "models": ("models:models", "Fetch the face landmark models, such as for a host with no network."),
    "bench": ("bench:bench", "Measure how many streams a server holds, and at what cost."),
    "simulate": ("simulate:simulate", "Film a video of a face with a simulated headset."),
    "rig": ("rig:rig", "Find which way up the cameras are, write a rig, and draw what the model would see."),
    "prepare": ("prepare:prepare", "Turn videos, photographs, headset takes or MEAD into training data."),
    "train": ("train:app", "Train a model on prepared data."),
    "evaluate": ("evaluate:evaluate", "Score a model beside the still photo, and write a report with pictures."),
}

_TRAINING_MODULES = ("torch", "torchvision", "lpips", "numba", "huggingface_hub", "onnx", "onnxscript")
_EXTRAS = dict.fromkeys(_TRAINING_MODULES, "train") | {"pyvirtualcam": "webcam"}


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status. A failure is one line on standard error."""
    if arguments is None:
        arguments = sys.argv[1:]
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that files are closed and children stopped
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # a user id is any text
        if arguments[:1] != ["serve"]:
            tune_process()
    arguments = list(arguments) or ["--help"]
    try:
        return _app(arguments[0])(arguments, prog_name="unvisor", standalone_mode=False) or 0
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except Exception as error:
        if os.environ.get("UNVISOR_TRACEBACK"):
            raise
        from unvisor.cli.output import warn

        warn(f"unvisor: {_explain(error)}")
        return error.exit_code if isinstance(error, typer.TyperException) else 1


def _app(wanted: str) -> typer.Typer:
    app = typer.Typer(
        help="Gives people in VR headsets their real faces back.",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_options)
    for name, (target, summary) in COMMANDS.items():
        module, attribute = target.split(":")
        if name != wanted:
            app.command(name, short_help=summary)(lambda: None)  # only ever listed or suggested
        elif isinstance(command := getattr(importlib.import_module(f"{__name__}.{module}"), attribute), typer.Typer):
            app.add_typer(command, name=name, help=summary)
        else:
            app.command(name)(command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"unvisor {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def _explain(error: Exception) -> str:
    from unvisor_client import UnvisorError
    from unvisor_models.errors import InputError

    if isinstance(error, typer.TyperException):
        return error.format_message().replace("\n\t", " ")  # a list of choices
    if isinstance(error, InputError | UnvisorError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, ModuleNotFoundError) and error.name in _EXTRAS:
        return f"this command needs {error.name}: pip install 'unvisor[{_EXTRAS[error.name]}]'"
    return f"{type(error).__name__}: {' '.join(str(error).split())} (set UNVISOR_TRACEBACK=1 for details)"
