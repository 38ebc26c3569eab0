"""Two rows of teeth, gums and a tongue; where they sit behind the lips, and the light on them.

A plain mean of many people's teeth would be a blur. So each training picture may shift, stretch and tint the rows a
little, and the rows learn what is left: the look of single teeth.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from unvisor_models.backends.arrays import like
from unvisor_models.face.features import MOUTH, UPPER_LIP_MIDDLE
from unvisor_models.face.pixels import smoothstep
from unvisor_models.face.portrait import Box
from unvisor_models.render.appearance import ROW_HEIGHT, ROW_REACH, TERMS, Appearance
from unvisor_models.render.inside import (
    SHADOW_DEPTH,
    Bite,
    Lighting,
    Opening,
    coloured_rows,
    learned_inside,
    middle_and_width,
)
from unvisor_models.render.lips import terms_of, true_lips
from unvisor_models.render.mouth import lip_heights
from unvisor_models.render.warp import SOURCE_SCALE, grid_of
from unvisor_models.training.appearance.pairs import MOST_PAIRS, Pair
from unvisor_models.training.appearance.tables import Pyramid
from unvisor_models.training.losses import brightest_colour
from unvisor_models.training.perceptual import Perceptual
from unvisor_models.training.recipe import Example

LEAST_OPENING = 2.5
_WINDOW = Box(0, 0, 72, 36)
_UPPER_LIP = (36, 8)  # its place in the window
_GRID = grid_of(_WINDOW, SOURCE_SCALE)
_ROWS = 2 * ROW_HEIGHT * SOURCE_SCALE, 2 * ROW_REACH * SOURCE_SCALE
_SHAPE, _SHADOW = (len(MOUTH.points), 2), (16, 17)
_JUDGED, _JUDGED_BY_VGG = np.s_[:, 4:52, 8:136], 2
# A picture's own change to each of `Bite`, and then to the logarithms of enamel and flesh, in units of its usual size.
_OWN_UNITS = torch.tensor([1.2, 2.0, 2.0, 1.0, 1.0, 0.07, 0.12, *[0.06] * 6])
# The rows that training starts from. In portrait pixels: where each tooth ends, from the middle outwards.
_UPPER_TEETH, _LOWER_TEETH = [0, 7.8, 13.6, 18.4, 22, 25, 27.5, 30, 64], [0, 4.6, 9.4, 14, 17.6, 20.6, 23, 26, 64]
_CROWN = 10.5
_FIRST_COLOURS = [[0.24, 0.19, 0.14], [0.9, 0.0, -1.2], [-0.2, -0.3, -0.35], [0.0, -0.5, -0.42]]
_COLOUR_PACES = torch.tensor([0.05, 0.05, 0.05, 0.005])[:, None]  # the tongue is seen only in the cast of those clips
_ROW_PACES = torch.tensor([1, 1, 1, 0.4, 0.6])[:, None, None]  # only blurred clips show much of the lower row


def examples(pair: Pair, _: np.random.Generator) -> Iterator[Example]:
    rest, shape = pair.shapes
    corner = (shape[UPPER_LIP_MIDDLE] - _UPPER_LIP).round().astype(int).clip(0, np.subtract(MOUTH.box[2:], _WINDOW[2:]))
    shape = true_lips(shape, rest) - corner.astype(np.float32)
    _, upper, lower, _ = lip_heights(shape[None], _GRID.xs)[0]
    own = [pair.number, pair.is_sharp, *middle_and_width(rest[None] - corner)[0]]
    yield (
        np.concatenate([own, terms_of(pair.mouth, rest), *pair.light, shape], axis=None, dtype=np.float32),
        _GRID.between(upper + 0.6, lower - 0.6),
        _WINDOW._replace(left=corner[0], top=corner[1]).of(pair.pictures[1], SOURCE_SCALE),
    )


class TeethNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first_rows: Tensor
        self.register_buffer("first_rows", torch.from_numpy(_first_rows()), persistent=False)
        self.rows = Pyramid(len(self.first_rows), *_ROWS, {8: 0.08, 4: 0.08, 2: 0.1, 1: 0.1})
        self.shadow = Pyramid(1, *_SHADOW, {4: 0.5, 1: 0.3})
        self.first_shadow: Tensor
        self.register_buffer("first_shadow", torch.from_numpy(_first_shadow()).float(), persistent=False)
        self.bite = nn.Parameter(torch.zeros(TERMS + 1, 5))
        self.colours = nn.Parameter(torch.zeros(4, 3))
        self.own = nn.Embedding(MOST_PAIRS, len(_OWN_UNITS), _weight=torch.zeros(MOST_PAIRS, len(_OWN_UNITS)))

    def tables(self) -> dict[str, Tensor]:
        rows = (self.first_rows + self.rows() * _ROW_PACES.to(self.first_rows)).permute(1, 2, 0).clamp(min=0)
        # An opening shows the upper teeth first, and the lower ones near the lip.
        bite = self.bite.new_zeros(self.bite.shape)
        bite[0, :3], bite[2, 0], bite[-1, 0] = bite.new_tensor([2.0, -2.0, 1.0]), 1.5, 5.5
        bite = bite + self.bite * bite.new_tensor([2, 2, 1, 0.03, 0.1])
        colours = self.colours.new_tensor(_FIRST_COLOURS) + self.colours * _COLOUR_PACES.to(self.colours)
        return {
            "bite": bite,
            "upper_teeth": torch.cat([rows[..., :2], (1.4 * rows[..., 2:3] - 0.2).clamp(0, 1)], -1),
            "lower_teeth": rows[..., 3:],
            "shadow": (self.first_shadow * self.shadow().exp()).permute(1, 2, 0),
            "enamel": colours[:3],
            "flesh": colours[3],
        }

    def forward(self, rows_BN: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The pictures; which are sharp; a penalty on what each changed for itself; and them as a stream draws them."""
        number, sharp, resting, terms, *light, shapes = rows_BN.split([1, 1, 2, TERMS, 3, 3, 1, 1, 2 * _SHAPE[0]], 1)
        shapes, appearance = shapes.unflatten(1, _SHAPE), Appearance(None, None, **self.tables())
        own_BN = self.own(number[:, 0].long())
        *changes, enamel, flesh = (own_BN * _OWN_UNITS.to(own_BN)).split([1] * len(Bite._fields) + [3, 3], 1)
        usual_bite, usual = Bite.of(appearance, shapes, terms, resting), Lighting.of(appearance, *light)
        bite = Bite(*map(torch.add, usual_bite, changes))
        lighting = usual._replace(enamel=usual.enamel * enamel.exp(), flesh=usual.flesh * flesh.exp())
        opening = Opening.of(_GRID, shapes, lip_heights(shapes, like(_GRID.xs, shapes)), slice(None), slice(None))
        made_BHWC = _inside(appearance, opening, bite, lighting)
        fixed = Appearance(None, None, *(table.detach() for table in appearance[2:]))
        usual_BHWC = _inside(
            fixed, opening, Bite(*map(Tensor.detach, usual_bite))._replace(light=usual_bite.light), usual
        )
        penalty = own_BN.square().mean() + 8 * self.rows.penalty() + 25 * self.shadow.penalty()
        return made_BHWC, sharp[:, 0] > 0, penalty, usual_BHWC


def _inside(appearance: Appearance, opening: Opening, bite: Bite, lighting: Lighting) -> Tensor:
    return learned_inside(appearance, opening, bite, coloured_rows(appearance, lighting), lighting.slope)[0][..., :3]


def judged(output: tuple[Tensor, ...], *batch: Tensor) -> tuple[Tensor, Tensor]:
    """The made insides within the true lips, and the truth: sharp pictures first."""
    (made_BHWC, sharp_B, *_), (_, inside_BHW, truth_BHWC) = output, batch
    chosen = sharp_B.int().argsort(descending=True, stable=True)[: max(len(sharp_B) // 3, 1)]
    return torch.lerp(truth_BHWC, made_BHWC, inside_BHW[..., None])[chosen][_JUDGED], truth_BHWC[chosen][_JUDGED]


class TeethLoss:
    def __init__(self, perceptual: Perceptual | None) -> None:
        self._perceptual = perceptual

    def __call__(self, output: tuple[Tensor, ...], *batch: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        (made_BHWC, _, penalty, usual_BHWC), (_, inside_BHW, truth_BHWC) = output, batch
        wrong_BHWC = (made_BHWC - truth_BHWC) * inside_BHW[..., None] / 255
        area_B = inside_BHW.sum((1, 2)) + 200
        figures = {"inside": (wrong_BHWC.abs().mean(-1).sum((1, 2)) / area_B).mean()}
        # Teeth that are a little out of place cost least when they are dull, so their colour is asked for apart.
        colours = (brightest_colour(pictures, inside_BHW) for pictures in (usual_BHWC, truth_BHWC))
        figures["enamel"] = ((next(colours) - next(colours)).abs().mean(1) * area_B).sum() / area_B.sum() / 255
        loss = 20 * figures["enamel"] + 20 * figures["inside"] + 0.12 * penalty
        if self._perceptual:
            figures["perceptual"] = self._perceptual(*(one[:_JUDGED_BY_VGG] for one in judged(output, *batch)))
            loss = loss + 2 * figures["perceptual"]
        return loss, figures


def _first_rows() -> np.ndarray:
    """Planes: the upper row's enamel, flesh and cover, and the lower row's enamel and flesh."""
    across, down = (
        np.arange(-reach, reach, 1 / SOURCE_SCALE) + 0.5 / SOURCE_SCALE for reach in (ROW_REACH, ROW_HEIGHT)
    )
    upper, lower = _row(_UPPER_TEETH, across, -down[:, None]), _row(_LOWER_TEETH, across, down[:, None])
    tongue = smoothstep(1.3 + down[:, None] / 9 - np.square(across / 19)) * smoothstep(-down[:, None] / 3)
    tongue = 0.25 + 0.45 * tongue
    return np.array([*upper, 0.7 * lower[0] * lower[2], tongue + (lower[1] - tongue) * lower[2]], np.float32)


def _first_shadow() -> np.ndarray:
    depth, across = np.linspace(0, SHADOW_DEPTH, _SHADOW[0])[:, None], np.linspace(-1, 1, _SHADOW[1])
    return (0.65 + 0.35 * smoothstep(depth / 2.5)) * (1 - 0.8 * smoothstep((np.abs(across) - 0.55) / 0.4))


def _row(ends: list[float], across: np.ndarray, rootward: np.ndarray) -> tuple[Any, ...]:
    from_middle = np.abs(2 * (np.interp(np.abs(across), ends, np.arange(len(ends))) % 1) - 1)  # of each tooth
    gums = smoothstep((rootward - _CROWN + np.abs(across) / 10 + 3.5 * from_middle**2.5) / 1.5)
    shade, rounding = np.exp(-((across / 29) ** 4)), 1 - 0.1 * from_middle**2 - 0.25 * from_middle**8
    cover = smoothstep((rootward - 1.3 * from_middle**4) / 1.0 + 0.5)
    return (1 - gums) * shade * rounding, gums * shade + 0.15 * (1 - shade * rounding), cover
