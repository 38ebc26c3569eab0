"""The one process of a GPU, and the device through which a worker reaches it.

A worker writes its batches into memory that it shares with this process, and only their shapes cross the socket.
Whatever the workers have asked of one step by the time the device is free runs as one batch.
"""

import mmap
import os
import selectors
import socket
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from unvisor.engine.link import Link, Reporter, run_child
from unvisor.engine.messages import Erase, GpuSetup, Samples, Store
from unvisor_models.backends.device_runner import Batch, DeviceRunner, Form

if TYPE_CHECKING:
    from unvisor_models.backends.cuda import Client, TorchDevice

_SHARED_BYTES = 256 << 20  # only the pages that a batch touches take memory
_ALIGNMENT = 64

Places = dict[str, list[tuple[tuple[int, ...], str, int]]]  # the shape, type and offset of each step's arrays


class Peer(NamedTuple):
    """Either end of one worker's connection."""

    link: Link
    memory: mmap.mmap

    def send(self, arrays: Mapping[str, Iterable[np.ndarray]]) -> None:
        places: Places = {name: [] for name in arrays}
        offset = 0
        for name, each in arrays.items():
            for array in each:
                places[name].append((array.shape, array.dtype.char, offset))
                np.ndarray(array.shape, array.dtype, self.memory, offset)[:] = array
                offset += array.nbytes + -array.nbytes % _ALIGNMENT
        self.link.send(places)

    def arrays(self, places: Places) -> dict[str, list[np.ndarray]]:
        """They last until either end sends again."""
        return {
            name: [np.ndarray(shape, kind, self.memory, offset) for shape, kind, offset in each]
            for name, each in places.items()
        }


class RemoteDevice:
    """A `Device` in a worker."""

    def __init__(self, address: Path) -> None:
        self.waited_seconds = 0.0
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(address))
        descriptor = os.memfd_create("unvisor-batches")
        os.ftruncate(descriptor, _SHARED_BYTES)
        socket.send_fds(connection, [b"\0"], [descriptor])
        self._peer = Peer(Link(connection), _map(descriptor))

    def define(self, form: Form) -> None:
        self._peer.link.send(form)

    def store(self, key: int, array: np.ndarray) -> None:
        self._peer.link.send(Store(key, array))

    def erase(self, key: int) -> None:
        with suppress(ConnectionError):  # the array went with the process
            self._peer.link.send(Erase(key))

    def run(self, batches: Mapping[str, Batch]) -> dict[str, np.ndarray]:
        self._peer.send(batches)
        began, cpu_began = time.monotonic(), time.thread_time()
        answer = self._peer.link.receive_one()
        self.waited_seconds += time.monotonic() - began - (time.thread_time() - cpu_began)
        if isinstance(answer, MemoryError):
            raise answer
        return {name: results.copy() for name, (results,) in self._peer.arrays(answer).items()}


class Batcher:
    """Serves any number of `RemoteDevice`s with one device."""

    def __init__(self, device: "TorchDevice", address: Path, samples: Samples) -> None:
        self._device, self._samples = device, samples
        self._clients: dict[Peer, Client] = {}
        address.unlink(missing_ok=True)  # a predecessor's
        self._listener = socket.create_server(str(address), family=socket.AF_UNIX)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)

    def step(self, timeout: float) -> None:
        trips: dict[Peer, dict[str, Batch]] = {}
        for key, _ in self._selector.select(timeout):
            if (peer := key.data) is None:
                self._accept()
                continue
            try:
                for message in peer.link.receive(0):
                    self._handle(peer, message, trips)
            except ConnectionError:
                self._selector.unregister(peer.link.socket)
                peer.link.socket.close()
                self._clients.pop(peer).close()
                trips.pop(peer, None)
        if trips:
            self._answer(trips)

    def _accept(self) -> None:
        connection, _ = self._listener.accept()
        _, descriptors, _, _ = socket.recv_fds(connection, 1, 1)
        for descriptor in descriptors:  # none if the worker has died already
            self._clients[peer := Peer(Link(connection), _map(descriptor))] = self._device.client()
            self._selector.register(connection, selectors.EVENT_READ, peer)

    def _handle(self, peer: Peer, message: Form | Store | Erase | Places, trips: dict[Peer, dict[str, Batch]]) -> None:
        client = self._clients[peer]
        if isinstance(message, Form):
            client.define(message)
        elif isinstance(message, Store):
            client.store(*message)
        elif isinstance(message, Erase):
            client.erase(message.key)
        else:
            try:
                trips[peer] = client.with_pages({name: Batch(*each) for name, each in peer.arrays(message).items()})
            except MemoryError as error:
                peer.link.send(error)

    def _answer(self, trips: dict[Peer, dict[str, Batch]]) -> None:
        sizes: Counter[str] = Counter()
        for batches in trips.values():
            sizes.update({name: len(batch.keys) for name, batch in batches.items()})
        self._samples["gpu_batch",].extend(sizes.values())
        for peer, results in zip(trips, self._device.run(list(trips.values())), strict=True):
            with suppress(ConnectionError):  # the next step forgets that worker
                peer.send({name: [rows] for name, rows in results.items()})


def _map(descriptor: int) -> mmap.mmap:
    try:
        return mmap.mmap(descriptor, _SHARED_BYTES)
    finally:
        os.close(descriptor)


def main(link: Link, setup: GpuSetup) -> None:
    # Here, because workers import this module and must stay light.
    from unvisor.engine.rehearsal import rehearse
    from unvisor_models.backends.cuda import TorchDevice
    from unvisor_models.catalogue.models import load_model
    from unvisor_models.catalogue.networks import load_networks

    device = TorchDevice(load_networks(setup.model), setup.device, setup.streams)
    if setup.device != "cpu":
        rehearse(load_model(setup.model, DeviceRunner(device.client())))
    reporter = Reporter()
    batcher = Batcher(device, setup.socket, reporter.samples)
    while True:
        if time.monotonic() >= reporter.due:
            device.wait()  # a lost GPU is noticed even while it is idle
            link.send(reporter.report(gpu_bytes=device.memory_bytes()))
        batcher.step(reporter.due - time.monotonic())


if __name__ == "__main__":
    run_child(main)
