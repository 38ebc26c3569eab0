"""One step on a device: its fixed buffers, and on a GPU a CUDA graph for each size of batch."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unvisor_models.backends.device_runner import Batch, Form, Stored
from unvisor_models.backends.memory import DeviceSlots, Memory
from unvisor_models.backends.steps import Networks, Plan

_WARM_UP_RUNS = 2  # cuDNN picks its kernels, and constants go to the device, before a graph can be captured
_LARGEST_READ = 96 << 20  # bytes of stored arrays in one batch; its working memory is several times that


class Graphs:
    def __init__(self, form: Form, networks: Networks, memory: Memory, batch_sizes: Sequence[int], pool: Any) -> None:
        """Graphs share the `pool` of working memory, since they run one after another."""
        self.form, self._networks, self._memory = form, networks, memory
        self._pool, leaves = pool, list(_leaves(form.example))
        stored = [leaf for leaf in leaves if isinstance(leaf, Stored)]
        read = sum(one.size for one in stored)
        self._sizes = [size for size in batch_sizes if size == batch_sizes[0] or size * read <= _LARGEST_READ]
        self._lengths = [leaf.size for leaf in leaves if not isinstance(leaf, Stored)]
        self._numbers = memory.pages.new_zeros((self._sizes[-1], sum(self._lengths)), dtype=torch.float32)
        self._pages = memory.pages.new_zeros((self._sizes[-1], len(stored)), dtype=torch.int64)
        self._results: Tensor | None = None
        self._graphs: dict[int, torch.cuda.CUDAGraph] = {}

    def launch(self, batches: Sequence[Batch]) -> Tensor | None:
        """The batches have pages for keys. Gives the tensor on the host that their results are on their way to."""
        count, largest, pinned = sum(len(batch.keys) for batch in batches), self._sizes[-1], self._numbers.is_cuda
        whole = (count - 1) // largest * largest
        padded = whole + next(size for size in self._sizes if whole + size >= count)
        buffers = self._numbers, self._pages
        staged = [torch.empty((padded, one.shape[1]), dtype=one.dtype, pin_memory=pinned) for one in buffers]
        for rows, parts in zip(map(Tensor.numpy, staged), zip(*batches, strict=True), strict=True):
            np.concatenate(parts, out=rows[:count])
            rows[count:] = rows[count - 1]  # a repeated plan writes what it wrote before, so padding harms no stream
        results = None
        for start in range(0, count, largest):
            size, end = min(padded - start, largest), min(start + largest, count)
            for buffer, tensor in zip(buffers, staged, strict=True):
                buffer[:size].copy_(tensor[start : start + size], non_blocking=True)
            self._run(size)
            if self._results is not None:
                if results is None:
                    results = torch.empty(
                        (count, *self._results.shape[1:]), dtype=self._results.dtype, pin_memory=pinned
                    )
                results[start:end].copy_(self._results[: end - start], non_blocking=True)
        return results

    def _run(self, size: int) -> None:
        if not self._numbers.is_cuda:
            return self._compute(size)
        if not self._graphs:
            for buffer in (self._numbers, self._pages):
                buffer[size:] = buffer[0]
            self._graphs = {each: self._capture(each) for each in reversed(self._sizes)}
        self._graphs[size].replay()

    def _capture(self, size: int) -> torch.cuda.CUDAGraph:
        for _ in range(_WARM_UP_RUNS):
            self._compute(size, writes=False)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self._pool, torch.cuda.current_stream(), capture_error_mode="thread_local"):
            self._compute(size)
        return graph

    @torch.no_grad()
    def _compute(self, size: int, writes: bool = True) -> None:
        numbers = iter(self._numbers[:size].split(self._lengths, 1) if self._lengths else ())
        pages = iter(self._pages[:size].unbind(1))

        def batch_like(example: Plan) -> Any:
            if isinstance(example, tuple):
                return tuple.__new__(type(example), map(batch_like, example))
            if isinstance(example, Stored):
                return DeviceSlots(self._memory, example, next(pages), writes)
            return next(numbers).reshape(size, *example.shape)

        results = self.form.step.function(self._networks, batch_like(self.form.example))
        if results is not None:
            if self._results is None:
                self._results = results.new_empty((self._sizes[-1], *results.shape[1:]))
            self._results[:size].copy_(results)


def _leaves(plan: Plan) -> Iterator[Any]:
    for part in plan:
        yield from _leaves(part) if isinstance(part, tuple) else [part]
