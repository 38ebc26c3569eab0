"""What only expression weights tell of: cheeks, nose and a sideways jaw, as movements of the skin, and the tongue."""

import numpy as np

from unvisor_models.backends.arrays import Array, like, may_show, namespace, take
from unvisor_models.backends.pictures import mix, shade
from unvisor_models.face.features import (
    LEFT_CORNER,
    LIPS_BOTTOM,
    LOWER_LIP_MIDDLE,
    MOUTH,
    RIGHT_CORNER,
    UPPER_LIP_MIDDLE,
)
from unvisor_models.face.pixels import smoothstep
from unvisor_models.face.state import Nuance
from unvisor_models.render.appearance import CELL, TYPICAL_MIDDLE
from unvisor_models.render.warp import Grid

# Places on a typical face, from the middle of its mouth.
_XS = (np.arange(MOUTH.box.width // CELL) + 0.5) * CELL - TYPICAL_MIDDLE[0]
_YS = (np.arange(MOUTH.box.height // CELL)[:, None] + 0.5) * CELL - TYPICAL_MIDDLE[1]


def _spot(x: float, y: float, width: float, height: float) -> np.ndarray:
    return np.exp(-(((_XS - x) / width) ** 2) - ((_YS - y) / height) ** 2)


def _tables() -> dict[str, np.ndarray]:
    """For one portrait pixel of each movement, as in `Appearance.skin`."""
    still = 0 * _XS * _YS
    tables = {"jaw_sideways": (-0.65 * smoothstep(_YS / 14) * _spot(0, 25, 50, 45), still, still)}
    for side, way in (("right", -1), ("left", 1)):
        cheek, fold = _spot(32 * way, -34, 18, 16), _spot(25 * way, -14, 6, 10)
        tables[f"{side}_cheek"] = still, cheek, 0.02 * cheek - 0.025 * fold
        jowl = _spot(46 * way, 0, 18, 22)
        tables[f"{side}_puff"] = (
            -way * jowl,
            still,
            0.03 * _spot(38 * way, -4, 12, 13) - 0.02 * _spot(34 * way, 22, 14, 8),
        )
        tables[f"{side}_sneer"] = still, _spot(14 * way, -25, 12, 13), -0.05 * _spot(19 * way, -27, 4, 8)
    return {name: np.dstack(planes).astype(np.float32) for name, planes in tables.items()}


_MOVEMENTS = np.array([Nuance._fields.index(name) for name in _tables()])
_TABLES = np.array([table.ravel() for table in _tables().values()])
_TONGUE = Nuance._fields.index("tongue")


def on_skin(skin: Array, nuances: Array) -> Array:
    """`nuances` (B, N) are in the order of `Nuance`."""
    amounts = take(nuances, _MOVEMENTS)
    return skin + (amounts[:, None] @ like(_TABLES, skin)).reshape(skin.shape) if may_show(amounts) else skin


def with_tongue(images: Array, grid: Grid, shapes: Array, flesh: Array, nuances: Array) -> Array:
    """A rounded tip that comes forward from between the teeth, and over the lower lip when it is fully out."""
    xp, out = namespace(shapes), nuances[:, _TONGUE, None, None]
    if not may_show(out):
        return images
    xs, ys = shapes[..., 0, None, None], shapes[..., 1, None, None]
    root = 0.7 * ys[:, UPPER_LIP_MIDDLE] + 0.3 * ys[:, LOWER_LIP_MIDDLE]
    length = (out * (ys[:, LIPS_BOTTOM] + 4 - root)).clip(1, 256)
    across = (like(grid.xs, xs) - xs[:, UPPER_LIP_MIDDLE]) / (0.27 * (xs[:, LEFT_CORNER] - xs[:, RIGHT_CORNER])).clip(
        1, 256
    )
    down = (like(grid.ys, ys)[:, None] - root) / length
    edge = 1 - across**2 - down.clip(0, 256) ** 3
    cover = smoothstep(edge * 8) * smoothstep(down * length / 1.5 + 0.5) * (out * 5).clip(0, 1)
    groove = 0.1 * xp.exp(-((across * 7) ** 2))
    light = (0.55 + 0.45 * smoothstep(edge * 2)) * (0.6 + 0.55 * smoothstep(down * 2)) - groove
    tongue = xp.full_like(images, 255)
    tongue[..., :3] = flesh.clip(0, 255)[:, None, None]
    return mix(images, shade(tongue, light), cover)
