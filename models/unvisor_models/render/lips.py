"""The shape in which a mouth is drawn."""

import numpy as np

from unvisor_models.face.features import lip_curves, lip_gap
from unvisor_models.face.mouth_shape import pose_mouth
from unvisor_models.face.state import Mouth, Nuance
from unvisor_models.render.appearance import Appearance

SEAM = 0.8  # portrait pixels of shadow between shut lips
_FULLY_PARTED = 7.0  # the opening at which the landmark model no longer mistakes any of the lip for the gap
_MOST_TERM = 1.6  # so that no expression is drawn far beyond those that were learned
_ACROSS = np.linspace(-1, 1, 11)
_SKEW = 2.6 * _ACROSS * (1 - _ACROSS**2)  # 1 halfway to the left corner


def terms_of(mouth: Mouth, rest: np.ndarray) -> np.ndarray:
    """The measures of a mouth that its appearance is linear in: 0 at rest, and about 1 in a strong expression."""
    opening = max(mouth.opening, 0)
    opening += max(float(lip_gap(rest)) - SEAM, 0) * min(opening / _FULLY_PARTED, 1)
    spread = max(mouth.spread, 0) / 6  # too few people purse their lips in the training data to learn from
    terms = [min(opening / 4, 1), opening / 12, mouth.jaw / 10, mouth.upper_lip / 5, mouth.fullness / 3, spread]
    terms += [max(way * corner, 0) / 6 for corner in (mouth.right_corner, mouth.left_corner) for way in (1, -1)]
    terms.append(min(spread, 1) * min(opening / 8, 1))
    return _MOST_TERM * np.tanh(np.array(terms, np.float32) / _MOST_TERM)


def posed(appearance: Appearance, rest: np.ndarray, mouth: Mouth, residual: np.ndarray | float = 0) -> np.ndarray:
    """`residual` is what is known of this person's own way of making that shape."""
    shape = pose_mouth(rest, mouth)
    gaps = _gaps(shape)
    shape += (appearance.outline.T @ terms_of(mouth, rest)).T + residual
    # What was learned may reshape an opening, but must not part lips that are shut.
    leeway = max(mouth.opening, 0) / 3
    lip_curves(shape)[2, :, 1] = lip_curves(shape)[1, :, 1] + gaps + (_gaps(shape) - gaps).clip(-leeway, leeway)
    return shape


def with_nuance(shape: np.ndarray, nuance: Nuance) -> np.ndarray:
    if not any(nuance):
        return shape
    shape = shape.copy()
    curves = lip_curves(shape)
    # A lip that is lowered on one side stops at the other lip.
    curves[:2, :, 1] -= np.maximum(nuance.upper_skew * _SKEW, -_gaps(shape).clip(0))
    curves[2:, :, 1] += np.maximum(nuance.lower_skew * _SKEW, -_gaps(shape).clip(0))
    curves[:, :, 0] += 0.35 * nuance.jaw_sideways  # the rest of it is a movement of the skin
    return shape


def true_lips(shape: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """The landmark model takes the pale inside of a full lower lip for a gap. This gives it back to the lip."""
    opening = max(float(lip_gap(shape) - lip_gap(rest)), 0)
    mistaken = np.maximum(_gaps(rest) - SEAM, 0) * max(1 - opening / _FULLY_PARTED, 0)
    shape = shape.copy()
    lip_curves(shape)[2, :, 1] -= np.minimum(mistaken, np.maximum(_gaps(shape), 0))
    return shape


def _gaps(shape: np.ndarray) -> np.ndarray:
    heights = lip_curves(shape)[..., 1]
    return heights[2] - heights[1]
