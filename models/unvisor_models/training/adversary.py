"""A discriminator, with the non-saturating loss and the R1 penalty (Mescheder et al., 2018)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, softplus

from unvisor_models.training.optimiser import Adam, Optimiser


def _output_and_last(output: Tensor, *batch: Tensor) -> tuple[Tensor, Tensor]:
    return output, batch[-1]


@dataclass(frozen=True)
class Adversary:
    network: Callable[[], nn.Module]  # gives logits, high for a real picture
    optimiser: Callable[[nn.Module], Optimiser]
    weight: float  # of its verdict in the task's loss
    r1: float = 0.0
    r1_every: int = 8  # the penalty costs more than the loss, so it is applied that much stronger and that much less
    pictures: Callable[..., tuple[Tensor, Tensor]] = _output_and_last  # the made and the real, of output and batch

    def generator_loss(self, judge: nn.Module, made: Tensor) -> Tensor:
        judge.requires_grad_(False)
        loss = softplus(-judge(made).float()).mean()
        judge.requires_grad_(True)
        return loss

    def judge_loss(self, judge: nn.Module, made: Tensor, real: Tensor, step: int) -> Tensor:
        penalised = self.r1 > 0 and step % self.r1_every == 0
        real = real.detach().requires_grad_(penalised)
        real_logits = judge(real).float()
        loss = softplus(judge(made.detach()).float()).mean() + softplus(-real_logits).mean()
        if penalised:
            (slope,) = torch.autograd.grad(real_logits.sum() / real_logits[0].numel(), real, create_graph=True)
            loss = loss + self.r1 * self.r1_every / 2 * slope.square().sum() / len(real)
        return loss


def detail_critic(weight: float, pictures: Callable[..., tuple[Tensor, Tensor]]) -> Adversary:
    return Adversary(Critic, partial(Adam, rate=1e-3, betas=(0.0, 0.99)), weight, r1=30.0, pictures=pictures)


class Critic(nn.Sequential):
    """Judges patches of a picture by their fine detail, whatever their colour."""

    def __init__(self) -> None:
        super().__init__()
        for inputs, outputs in pairwise((1, 16, 32, 48)):
            self.extend([nn.Conv2d(inputs, outputs, 4, 2, 1), nn.LeakyReLU(0.2)])
        self.append(nn.Conv2d(outputs, 1, 3))

    def forward(self, pictures_BHWC: Tensor) -> Tensor:
        grey_B1HW = (pictures_BHWC.mean(-1)[:, None] + 20).log()
        return super().forward(6 * (grey_B1HW - avg_pool2d(grey_B1HW, 7, 1, 3, count_include_pad=False)))
