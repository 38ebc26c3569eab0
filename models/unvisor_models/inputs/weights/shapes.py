"""The canonical shapes, and what each does to the face state.

They are ARKit's, with a side for each of `browInnerUp` and `cheekPuff`, and with `cheekSuck`. Left and right are the
wearer's own. `training/weights.py` writes their table.
"""

import tomllib
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unvisor_models.face.state import WIDEST_EYE, Eye, Mouth, Nuance


class Movements(NamedTuple):
    left: Eye = Eye()
    right: Eye = Eye()
    mouth: Mouth = Mouth()
    nuance: Nuance = Nuance()

    @classmethod
    def of(cls, flat: np.ndarray) -> "Movements":
        values = iter(flat.tolist())
        return cls._make([part._make(islice(values, len(part))) for part in cls._field_defaults.values()])

    def flat(self) -> np.ndarray:
        return np.array([value for part in self for value in part])


FIELDS = tuple(f"{name}_{field}" for name, part in Movements()._asdict().items() for field in part._fields)
AT_REST = Movements().flat()
_ROWS = tomllib.loads(Path(__file__).with_name("shapes.toml").read_text())
SHAPES = tuple(_ROWS)
JAW_OPEN, MOUTH_CLOSE = SHAPES.index("jawOpen"), SHAPES.index("mouthClose")
BLINKS = [SHAPES.index("eyeBlinkLeft"), SHAPES.index("eyeBlinkRight")]
LIDS = [FIELDS.index("left_openness"), FIELDS.index("right_openness")]
OPENING = FIELDS.index("mouth_opening")
PIXEL = np.where(np.isin(range(len(FIELDS)), LIDS), 0.14, 1)  # about one portrait pixel, in each field's unit
PIXEL[FIELDS.index("nuance_tongue")] = 0.1
# As far as a face goes, whatever weights are added up. An opening under 0 shuts lips that rest a little apart.
_EYE_RANGE = Eye(0, -6, -4.5, -2, -5, -5), Eye(WIDEST_EYE, 6, 4.5, 3.5, 7, 7)
_MOUTH_RANGE = Mouth(-1, -6, -10, -14, -14, -5, -13, -4), Mouth(32, 24, 10, 11, 11, 7, 13, 5)
_LEAST, _MOST = np.hstack([_EYE_RANGE, _EYE_RANGE, _MOUTH_RANGE, np.outer([-6, 6], np.ones(len(Nuance())))])


@dataclass(frozen=True)
class Blendshapes:
    """Weights and amounts are (..., shape), from 0 to 1, and count from the wearer's rest."""

    effects: np.ndarray  # (shape, field): of a weight of 1
    gains: np.ndarray  # how many times steeper than a straight line each response starts
    highest_rests: np.ndarray  # a weight above this is an expression, however long it lasts

    def amounts(self, weights: np.ndarray) -> np.ndarray:
        """How much of each effect shows. `mouthClose` takes a part of the jaw's drop, and hides it behind shut lips."""
        weights = weights.copy()
        weights[..., MOUTH_CLOSE] = np.minimum(weights[..., MOUTH_CLOSE], weights[..., JAW_OPEN])
        weights[..., JAW_OPEN] -= weights[..., MOUTH_CLOSE]
        return weights * self.gains / (1 + (self.gains - 1) * weights)

    def weights(self, amounts: np.ndarray) -> np.ndarray:
        weights = amounts / (self.gains - (self.gains - 1) * amounts)
        weights[..., JAW_OPEN] += weights[..., MOUTH_CLOSE]
        return weights.clip(0, 1)

    def fields(self, weights: np.ndarray) -> np.ndarray:
        """The values of `FIELDS`."""
        fields = (AT_REST + self.amounts(weights) @ self.effects).clip(_LEAST, _MOST)
        fields[..., LIDS] = np.minimum(fields[..., LIDS], WIDEST_EYE * (1 - weights[..., BLINKS]))  # a blink wins
        return fields


BLENDSHAPES = Blendshapes(
    np.array([[row.get(field, 0.0) for field in FIELDS] for row in _ROWS.values()]),
    np.array([row["gain"] for row in _ROWS.values()]),
    np.array([row["highest_rest"] for row in _ROWS.values()]),
)
