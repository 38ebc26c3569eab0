"""Pickled messages over a socket between two processes of one server: the framing, and the child's end."""

import gc
import pickle
import select
import signal
import socket
import struct
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import psutil

from unvisor.engine.messages import REPORT_SECONDS, Failed, Report, Samples
from unvisor.logs import configure_logs
from unvisor_models.errors import InputError

_LENGTH = struct.Struct("<I")
_REFILL_MS = 2  # for the other process to write what did not fit in the socket's buffer


def pack(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(data)) + data


class Unpacker:
    def __init__(self) -> None:
        self._buffer = bytearray()

    @property
    def is_midway(self) -> bool:
        return bool(self._buffer)

    def feed(self, data: bytes | memoryview) -> list[Any]:
        """The messages that `data` completes."""
        self._buffer += data
        messages, start = [], 0
        with memoryview(self._buffer) as view:
            while (body := start + _LENGTH.size) <= len(view):
                end = body + _LENGTH.unpack_from(view, start)[0]
                if end > len(view):
                    break
                messages.append(pickle.loads(view[body:end]))
                start = end
        del self._buffer[:start]
        return messages


class Link:
    """A blocking end. It raises ConnectionError once the other process has gone."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._unpacker = Unpacker()
        self._unclaimed: list[Any] = []
        self._chunk = memoryview(bytearray(1 << 20))
        # Both ends have the same size of buffer, and the kernel's own records take up to half of it.
        self._full_bytes = min(connection.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF) // 2, len(self._chunk))
        self._readable = select.poll()
        self._readable.register(connection, select.POLLIN)

    def send(self, *messages: object) -> None:
        self.socket.sendall(b"".join(map(pack, messages)))

    def wait(self, seconds: float) -> None:
        """Until there may be a message."""
        if not self._unclaimed:
            self._readable.poll(1000 * seconds)

    def receive(self, timeout: float | None = None) -> list[Any]:
        """The messages that have come, which may be none."""
        messages, self._unclaimed = self._unclaimed, []
        milliseconds = 0 if messages else None if timeout is None else 1000 * max(timeout, 0)
        while self._readable.poll(milliseconds):
            count = self.socket.recv_into(self._chunk)
            if not count:
                raise ConnectionError("The other process has gone.")
            messages += self._unpacker.feed(self._chunk[:count])
            # The host caps the buffer (wmem_max), perhaps at a few frames. Those behind them must not wait for a batch.
            if not (self._unpacker.is_midway or (count >= self._full_bytes and len(messages) > 1)):
                break
            milliseconds = _REFILL_MS
        return messages

    def receive_one(self) -> Any:
        while not (messages := self.receive()):
            pass
        message, *self._unclaimed = messages
        return message


class Reporter:
    """Gathers a child's samples until its next report."""

    def __init__(self) -> None:
        self.samples: Samples = defaultdict(list)
        self.due = 0.0
        self._cpu_seconds = time.process_time()
        self._process = psutil.Process()

    def report(self, **fields: Any) -> Report:
        before, self._cpu_seconds = self._cpu_seconds, time.process_time()
        samples = dict(self.samples)
        self.samples.clear()
        self.due = time.monotonic() + REPORT_SECONDS
        return Report(self._cpu_seconds - before, self._process.memory_info().rss, samples, **fields)


def run_child(main: Callable[[Link, Any], None]) -> None:
    """A child's life. Its link is its standard input, so it ends with the front, however the front ends."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a signal to the whole service must leave it able to drain
    configure_logs("warning")
    link = Link(socket.socket(fileno=sys.stdin.fileno()))
    gc.freeze()
    try:
        try:
            main(link, link.receive_one())
        except InputError as error:
            link.send(Failed(str(error)))
    except ConnectionError:
        pass
