"""Creases, the movement of cheeks and nose, and the finer outline of the lips.

Everyone's creases lie a little differently, so each training picture may move them. What is learned then stays sharp.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from unvisor_models.backends.arrays import rescale
from unvisor_models.backends.pictures import blur, sample
from unvisor_models.face.features import MOUTH
from unvisor_models.face.mouth_shape import pose_mouth
from unvisor_models.render.appearance import TERMS
from unvisor_models.render.lips import terms_of, true_lips
from unvisor_models.render.mouth import CELLS, flow, lip_heights
from unvisor_models.render.warp import grid_of
from unvisor_models.training.appearance.pairs import MOST_PAIRS, Pair
from unvisor_models.training.appearance.tables import Pyramid
from unvisor_models.training.perceptual import Perceptual
from unvisor_models.training.recipe import Example

_GRID = grid_of(MOUTH.box, 1)
_PICTURE, _SHAPE = (2 * MOUTH.box.height, 2 * MOUTH.box.width, 3), (len(MOUTH.points), 2)
_OWN_CELLS, _OWN_UNIT = 6, 3.0
_JUDGED = np.s_[:, 8:104, 16:112]  # cheeks and lips
_JUDGED_BY_VGG = 2  # of a batch


def examples(pair: Pair, _: np.random.Generator) -> Iterator[Example]:
    (rest, shape), (photo, truth, face) = pair.shapes, pair.pictures
    drawn = true_lips(shape, rest)
    _, upper, lower, _ = lip_heights(drawn[None], _GRID.xs)[0]
    skin = face * (1 - _GRID.between(upper - 0.5, lower + 0.5) * (lower - upper > 1.5))
    row = np.concatenate(
        [pair.number, terms_of(pair.mouth, rest), true_lips(rest, rest), drawn, pair.resting_face, photo],
        axis=None,
        dtype=np.float32,
    )
    small = truth.reshape(MOUTH.box.height, 2, -1, 2, 3).mean((1, 3)).round().astype(np.uint8)
    yield row, shape - pose_mouth(rest, pair.mouth), skin, small


class SkinNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.movement = Pyramid(2 * TERMS, *CELLS, {8: 2.0, 4: 0.8, 2: 0.2})
        self.shading = Pyramid(TERMS, *CELLS, {4: 0.04, 2: 0.07, 1: 0.07})
        self.outline = nn.Parameter(torch.zeros(TERMS, *_SHAPE))
        self.own = nn.Parameter(torch.zeros(MOST_PAIRS, 2, _OWN_CELLS, _OWN_CELLS))

    def tables(self) -> dict[str, Tensor]:
        skin = torch.cat([self.movement().unflatten(0, (TERMS, 2)), self.shading()[:, None]], 1)
        return {"skin": skin.permute(0, 2, 3, 1), "outline": self.outline}

    def forward(self, rows_BN: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The pictures, the change to their outlines, and a penalty on the tables' size."""
        sizes = [1, TERMS, *(int(np.prod(part)) for part in (_SHAPE, _SHAPE, CELLS, _PICTURE))]
        number, terms_BT, rest, shapes, faces, photos = rows_BN.split(sizes, 1)
        rest, shapes = rest.unflatten(1, _SHAPE), shapes.unflatten(1, _SHAPE)
        skin, outline = (torch.tensordot(terms_BT, table, 1) for table in self.tables().values())
        own = self.own[number[:, 0].long()]
        across, down = (rescale(own[:, axis] * _OWN_UNIT, *CELLS) for axis in (0, 1))
        rows, columns = (torch.arange(count, device=own.device) for count in CELLS)
        shading = sample(skin[..., 2:], columns + across, rows[:, None] + down)
        bending = sum(skin[..., :2].diff(2, dim=axis).square().mean() for axis in (1, 2))
        skin = torch.cat([skin[..., :2], shading], -1)
        moved = flow(_GRID, rest, shapes, skin, faces.unflatten(1, CELLS))
        penalty = self.movement.penalty() + self.shading.penalty() + self.outline.square().mean()
        penalty = penalty + own.square().mean() + 200 * bending
        return moved.draw(photos.unflatten(1, _PICTURE)), outline, penalty


def judged(output: tuple[Tensor, ...], *batch: Tensor) -> tuple[Tensor, Tensor]:
    """The made pictures, with the truth's teeth and surroundings, and the true ones."""
    *_, skin_BHW, truth_BHWC = batch
    return torch.lerp(truth_BHWC, output[0], skin_BHW[..., None])[_JUDGED], truth_BHWC[_JUDGED]


class SkinLoss:
    def __init__(self, perceptual: Perceptual | None) -> None:
        self._perceptual = perceptual

    def __call__(self, output: tuple[Tensor, ...], *batch: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        (made_BHWC, outline_BK2, penalty), (_, wanted_BK2, skin_BHW, truth_BHWC) = output, batch
        level_B = (truth_BHWC.mean(-1) * skin_BHW).sum((1, 2)) / skin_BHW.sum((1, 2)) + 30  # dark skin counts alike
        wrong_BHWC = (made_BHWC - truth_BHWC) * (skin_BHW / level_B[:, None, None])[..., None]
        broad_BHW1 = blur(wrong_BHWC.mean(-1, keepdim=True), 1.5)
        figures = {"skin": wrong_BHWC.abs().mean(), "outline_px": (outline_BK2 - wanted_BK2).abs().mean()}
        loss = 20 * (figures["skin"] + broad_BHW1.abs().mean()) + 0.5 * figures["outline_px"] + 0.1 * penalty
        if self._perceptual:
            figures["perceptual"] = self._perceptual(*(one[:_JUDGED_BY_VGG] for one in judged(output, *batch)))
            loss = loss + 0.5 * figures["perceptual"]
        return loss, figures
