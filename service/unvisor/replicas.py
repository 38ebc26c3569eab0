"""Runs a host's replicas, and passes signals on to them. Each is a whole server, with ports and cores of its own."""

import asyncio
import multiprocessing
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import cast

import uvloop

from unvisor.console.listener import console_url
from unvisor.engine.hardware import usable_cores
from unvisor.logs import configure_logs
from unvisor.server import Server, listen_on
from unvisor.settings import Settings, split_address
from unvisor.store import open_store
from unvisor_models.errors import InputError


def serve(settings: Settings) -> None:
    """Until SIGTERM or SIGINT, and then until the streams have left."""
    configure_logs(settings.log_level)
    if settings.replicas > 1:
        return _supervise(settings)

    def hear_signals(server: Server) -> None:
        for number, grace in _graces(settings).items():
            asyncio.get_running_loop().add_signal_handler(number, server.stop, grace)

    _run(settings, hear_signals)


def settings_of_replicas(settings: Settings) -> list[Settings]:
    """Ports count up from those given. The first replica alone serves the console, and all link to it."""
    shared = {"replicas": 1, "cores": (settings.cores or usable_cores()) / settings.replicas}
    console, url = settings.console_listen, settings.console_url
    if console:
        with listen_on(console) as listener:
            console, url = _with_port(console, listener.getsockname()[1]), console_url(settings, listener)
    return [
        settings.model_copy(
            update=shared
            | {name: _counted_up(getattr(settings, name), index) for name in ("listen", "metrics_listen")}
            | {"console_listen": None if index else console, "console_url": url}
        )
        for index in range(settings.replicas)
    ]


def _counted_up(address: str, steps: int) -> str:
    port = split_address(address)[1]
    if port + steps >= 2**16:
        raise InputError(f"Each replica takes the next port, and there are too few after {address}.")
    return _with_port(address, port and port + steps)


def _with_port(address: str, port: int) -> str:
    return f"{address.rpartition(':')[0]}:{port}"


def _graces(settings: Settings) -> dict[int, float]:
    return {signal.SIGTERM: settings.drain_seconds, signal.SIGINT: 0}


def _run(settings: Settings, on_ready: Callable[[Server], None]) -> None:
    try:
        uvloop.run(Server(settings).run(on_ready))
    except ExceptionGroup as group:  # such as every worker refusing the same model folder
        raise group.exceptions[0] from None


def _supervise(settings: Settings) -> None:
    """The replicas end together, so whatever restarts a lone server that has failed restarts these too."""
    open_store(settings).close()  # a new store is made once, and a bad one is reported once
    context, graces = multiprocessing.get_context("spawn"), _graces(settings)
    pipes: list[Connection] = []
    stopping = False

    def stop(number: int, _: object = None) -> None:
        nonlocal stopping
        stopping = True
        for pipe in pipes:
            with suppress(OSError):
                pipe.send(graces[number])

    processes = []
    for each in settings_of_replicas(settings):
        ours, theirs = context.Pipe()
        with theirs:
            (process := context.Process(target=_replica, args=(each, theirs))).start()
        processes.append(process)
        pipes.append(ours)
    for number in graces:
        signal.signal(number, stop)
    first, *_ = wait(pipes)
    failure = None
    if not stopping:
        failure = "A replica has crashed, so the others were stopped."
        with suppress(EOFError, OSError):
            failure = cast(Connection, first).recv()
        stop(signal.SIGTERM)
    for process in processes:
        process.join()
    if failure:
        raise InputError(failure)


def _replica(settings: Settings, pipe: Connection) -> None:
    """It stops on its parent's word or end. A signal to the whole service would reach it twice, and cut its drain."""
    for number in _graces(settings):
        signal.signal(number, signal.SIG_IGN)
    configure_logs(settings.log_level)

    def obey(server: Server) -> None:
        try:
            server.stop(pipe.recv())
        except (EOFError, OSError):
            asyncio.get_running_loop().remove_reader(pipe)
            server.stop(0)

    try:
        _run(settings, lambda server: asyncio.get_running_loop().add_reader(pipe, obey, server))
    except InputError as error:
        pipe.send(str(error))
