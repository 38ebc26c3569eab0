"""A device for PyTorch: half precision and CUDA graphs on a GPU, and the same slots and buffers on a CPU."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from unvisor_models.backends.device_runner import Batch, Form
from unvisor_models.backends.graphs import Graphs
from unvisor_models.backends.memory import NOWHERE, Memory
from unvisor_models.errors import InputError

BATCH_SIZES = (1, 4, 16, 64)
_STREAM_BYTES = 24 << 20  # enough for a 720p stream with every view; one of 256 px keeps a sixth of that
_MOST_MEMORY = 0.5  # the share of a GPU's free memory that streams may keep


class TorchDevice:
    """Runs the steps of any number of clients in shared batches. It is for one thread."""

    def __init__(
        self,
        networks: Mapping[str, torch.nn.Module],
        device: str = "cuda",
        streams: int = 64,
        batch_sizes: Sequence[int] = BATCH_SIZES,
        half: bool | None = None,
    ) -> None:
        """`streams` is the most that will be open at once."""
        self._device, size = torch.device(device), streams * _STREAM_BYTES
        self._stream = self._pool = None
        if self._device.type == "cuda":
            if (self._device.index or 0) >= torch.cuda.device_count():
                raise InputError(
                    f"PyTorch {torch.__version__} finds no device {device}. Check the driver with nvidia-smi."
                )
            self._stream, self._pool = torch.cuda.Stream(self._device), torch.cuda.graph_pool_handle()
            size = min(size, int(_MOST_MEMORY * torch.cuda.mem_get_info(self._stream.device)[0]))
        self._half, self._batch_sizes = self._stream is not None if half is None else half, sorted(batch_sizes)
        self._graphs: dict[str, Graphs] = {}
        with self.in_order():
            self._networks = {name: network.eval().to(self._device) for name, network in networks.items()}
            self.memory = Memory(size, self._device)

    @contextmanager
    def in_order(self) -> Iterator[None]:
        """All work goes on one CUDA stream, so each step finds what the last one wrote."""
        if self._stream is None:
            yield
        else:
            with torch.cuda.device(self._stream.device), torch.cuda.stream(self._stream):
                yield

    def client(self) -> "Client":
        return Client(self)

    def define(self, form: Form) -> None:
        if form.step.name not in self._graphs:
            with self.in_order():
                self._graphs[form.step.name] = Graphs(form, self._network, self.memory, self._batch_sizes, self._pool)

    def run(self, trips: Sequence[Mapping[str, Batch]]) -> list[dict[str, np.ndarray]]:
        """The results of each client's batches, which have pages for keys. It waits for the device once."""
        joined = defaultdict(list)
        for batches in trips:
            for name, batch in batches.items():
                joined[name].append(batch)
        with self.in_order():
            names = sorted(joined, key=lambda name: self._graphs[name].form.step)
            launched = {name: self._graphs[name].launch(joined[name]) for name in names}
        self.wait()
        results = {
            name: iter(np.split(rows.numpy(), np.cumsum([len(batch.keys) for batch in joined[name]])))
            for name, rows in launched.items()
            if rows is not None
        }
        return [{name: next(results[name]) for name in batches if name in results} for batches in trips]

    def wait(self) -> None:
        """Raises if the GPU has been lost."""
        if self._stream is not None:
            self._stream.synchronize()

    def memory_bytes(self) -> int:
        """What PyTorch holds on the GPU."""
        return 0 if self._stream is None else torch.cuda.memory_reserved(self._stream.device)

    def _network(self, name: str, batch: Tensor) -> Tensor:
        if not self._half:
            return self._networks[name](batch)
        # Autocast keeps sums and softmax in full precision. Its cache of cast weights must not outlive a capture.
        with torch.autocast(self._device.type, torch.float16, cache_enabled=False):
            return self._networks[name](batch).float()


class Client:
    """A `Device` for one runner. Its keys reach only what it has stored itself."""

    def __init__(self, device: TorchDevice) -> None:
        self._device = device
        self._pages = np.zeros(0, np.int64)  # the first of each key's

    def define(self, form: Form) -> None:
        self._device.define(form)

    def store(self, key: int, array: np.ndarray) -> None:
        if key >= len(self._pages):
            self._pages = np.pad(self._pages, (0, key + 1), constant_values=NOWHERE)
        with self._device.in_order():
            self._pages[key] = self._device.memory.store(array)

    def erase(self, key: int) -> None:
        with self._device.in_order():
            self._device.memory.erase(int(self._pages[key]))
        self._pages[key] = NOWHERE

    def close(self) -> None:
        for key in np.flatnonzero(self._pages != NOWHERE).tolist():
            self.erase(key)

    def run(self, batches: Mapping[str, Batch]) -> dict[str, np.ndarray]:
        return self._device.run([self.with_pages(batches)])[0]

    def with_pages(self, batches: Mapping[str, Batch]) -> dict[str, Batch]:
        found = {name: Batch(batch.numbers, self._pages.take(batch.keys)) for name, batch in batches.items()}
        if any(batch.keys.min(initial=0) == NOWHERE for batch in found.values()):
            raise MemoryError("The GPU has no room for a stream's pictures. Lower max_streams_per_worker.")
        return found
