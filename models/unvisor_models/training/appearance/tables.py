"""The form in which both appearance networks hold their tables."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Pyramid(nn.Module):
    """Planes (C, H, W) as a sum of levels, so that what little data supports stays smooth."""

    def __init__(self, channels: int, height: int, width: int, weights: dict[int, float]) -> None:
        """`weights` has the scale of each level, by the size of its cells."""
        super().__init__()
        self._size, self._weights = (height, width), list(weights.values())
        self.levels = nn.ParameterList(torch.zeros(1, channels, height // cell, width // cell) for cell in weights)

    def forward(self) -> Tensor:
        levels = (functional.interpolate(level, self._size, mode="bilinear")[0] for level in self.levels)
        return torch.stack([weight * level for weight, level in zip(self._weights, levels, strict=True)]).sum(0)

    def penalty(self) -> Tensor:
        return torch.stack([level.square().mean() for level in self.levels]).sum()
