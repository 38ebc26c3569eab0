"""A device's memory for what streams keep there. It is one fixed tensor of pages, as CUDA graphs need."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unvisor_models.backends.device_runner import Stored

_PAGE_BYTES = 4096
NOWHERE = -1


class Memory:
    def __init__(self, size: int, device: torch.device) -> None:
        """`size` is in bytes. A page holds nothing until it is written, and is wiped when it is given back."""
        self.pages = torch.empty((size // _PAGE_BYTES, _PAGE_BYTES), dtype=torch.uint8, device=device)
        self._taken = bytearray(len(self.pages))
        self._lengths: dict[int, int] = {}

    @property
    def bytes_taken(self) -> int:
        return sum(self._lengths.values()) * _PAGE_BYTES

    def store(self, array: np.ndarray) -> int:
        """Its first page, or NOWHERE if there is no room."""
        count = _pages_for(array.nbytes)
        first = self._taken.find(bytes(count))
        if first != NOWHERE:
            self._taken[first : first + count], self._lengths[first] = b"\1" * count, count
            self.pages[first:].view(-1)[: array.nbytes].copy_(torch.from_numpy(array.reshape(-1).view(np.uint8).copy()))
        return first

    def erase(self, first: int) -> None:
        if count := self._lengths.pop(first, 0):
            self.pages[first : first + count].zero_()
            self._taken[first : first + count] = bytes(count)


class DeviceSlots:
    """`Slots` of arrays that are like `stored`, and begin on the pages `first` (B,)."""

    def __init__(self, memory: Memory, stored: Stored, first: Tensor, writes: bool) -> None:
        self._pages, self._stored, self._first, self._writes = memory.pages, stored, first, writes

    def read(self) -> Tensor:
        rows = self._pages.index_select(0, self._indices()).view(len(self._first), -1)[:, : self._stored.size]
        return rows.view(getattr(torch, self._stored.dtype)).unflatten(1, self._stored.shape)

    each = read

    def write(self, batch: Tensor) -> None:
        rows = functional.pad(batch.contiguous().flatten(1).view(torch.uint8), (0, -self._stored.size % _PAGE_BYTES))
        if self._writes:
            self._pages.index_copy_(0, self._indices(), rows.view(-1, _PAGE_BYTES))

    def _indices(self) -> Tensor:
        return (self._first[:, None] + torch.arange(_pages_for(self._stored.size), device=self._first.device)).flatten()


def _pages_for(size: int) -> int:
    return -(-size // _PAGE_BYTES)
