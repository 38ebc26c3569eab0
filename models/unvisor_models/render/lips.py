"""The shape in which a mouth is drawn."""

import math

import numpy as np

from unvisor_models.face.features import lip_curves, lip_gap
from unvisor_models.face.mouth_shape import MouthPoses
from unvisor_models.face.state import Mouth, Nuance
from unvisor_models.render.appearance import TERMS, Appearance

SEAM = 0.8  # portrait pixels of shadow between shut lips
_FULLY_PARTED = 7.0  # the opening at which the landmark model no longer mistakes any of the lip for the gap
_MOST_TERM = 1.6  # so that no expression is drawn far beyond those that were learned
_UPPER, _LOWER = slice(11, 22), slice(22, 33)  # the lips' inner edges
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
    return np.array([_MOST_TERM * math.tanh(term / _MOST_TERM) for term in terms], np.float32)


def posed(appearance: Appearance, poses: MouthPoses, mouth: Mouth, residual: np.ndarray | float = 0) -> np.ndarray:
    """`residual` is what is known of this person's own way of making that shape."""
    shape = poses.shape(mouth)
    learned = terms_of(mouth, poses.rest).dot(appearance.outline.reshape(TERMS, -1)).reshape(-1, 2) + residual
    # What was learned may reshape an opening, but must not part lips that are shut.
    leeway = max(mouth.opening, 0) / 3
    learned[_LOWER, 1] = learned[_UPPER, 1] + _gaps(learned).clip(-leeway, leeway)
    return shape + learned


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
    if opening >= _FULLY_PARTED:
        return shape
    mistaken = np.maximum(_gaps(rest) - SEAM, 0) * (1 - opening / _FULLY_PARTED)
    shape = shape.copy()
    shape[_LOWER, 1] -= np.minimum(mistaken, np.maximum(_gaps(shape), 0))
    return shape


def _gaps(shape: np.ndarray) -> np.ndarray:
    return shape[_LOWER, 1] - shape[_UPPER, 1]
