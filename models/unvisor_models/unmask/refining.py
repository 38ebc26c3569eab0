"""From a projection and the refiner's repairs to pixels in the frame."""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from unvisor_models.face import head, portrait
from unvisor_models.face.pixels import smoothstep
from unvisor_models.unmask import window
from unvisor_models.unmask.projection import Projection
from unvisor_models.unmask.window import Window, thrice

SOFTENING = 5  # window pixels over which detail that the refiner does not trust is averaged
_FAINTEST_SHADE, _DEEPEST_SHADE = 0.05, 0.6
_SHADE_REACH = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
# An oval of the portrait, from the brows to the nose.
_FEATURES, _FEATURES_REACH = np.array([[128, 120], [66, 58]], np.float32)[..., None, None]
_LEAST_KEPT = 0.85  # of their detail
_TURNING = np.radians([10, 25])  # the yaws between which that comes to hold


class Hole(NamedTuple):
    """What is to be replaced, as planes of the window."""

    hidden: np.ndarray  # the headset, and a margin for its blurred edge
    alpha: np.ndarray  # that, feathered outwards
    brighten: np.ndarray  # the factor that lifts the headset's shadow; exactly 1 away from it

    @classmethod
    def of(cls, cover: np.ndarray, shade: np.ndarray, exact: bool) -> "Hole":
        """A cover that is not `exact` gets a wider margin."""
        hidden = np.clip((cv2.blur(cover, (3, 3)) - (0.12 if exact else 0.06)) / 0.1, 0, 1)
        alpha = np.clip(cv2.blur(hidden, (3, 3)) * 1.8 - 0.2, hidden, 1)
        near = cv2.blur(cv2.dilate(hidden, _SHADE_REACH), (3, 3))
        shade = np.minimum(shade, 2 * (shade - _FAINTEST_SHADE)).clip(0, _DEEPEST_SHADE)
        return cls(hidden, alpha, 1 / (1 - shade * near))


def refiner_input(projection: Projection, seen: np.ndarray, hidden: np.ndarray, eyes_known: bool) -> np.ndarray:
    marks = [255 * hidden, 255 * projection.person, np.full_like(hidden, 255 * eyes_known)]
    return np.array([*cv2.split(projection.image), *cv2.split(seen), *marks]).clip(0, 255)


def with_features_kept(repair: np.ndarray, projection: Projection, pose: np.ndarray) -> np.ndarray:
    """On a turned head the refiner is unsure where the features lie, and blurs them.

    That makes for a smaller error, but a face looks better with sharp eyes a pixel out of place.
    """
    turned = smoothstep((abs(pose[head.YAW]) - _TURNING[0]) / np.ptp(_TURNING))
    if not turned:
        return repair
    inside = cv2.GaussianBlur(cv2.erode(projection.person, np.ones((5, 5), np.uint8)), (0, 0), 1.5)
    off_middle = cv2.magnitude(*(projection.source[:2] - _FEATURES) / _FEATURES_REACH)
    least = np.float32(_LEAST_KEPT * turned) * inside * np.clip((1 - off_middle) / 0.3, 0, 1)
    return np.array([*repair[:2], np.maximum(repair[2], least), *repair[3:]])


def repaint(
    projection: Projection, repair: np.ndarray, photo: np.ndarray, around: Window, box: portrait.Box
) -> np.ndarray:
    """The refined projection in a box of the frame. Fine detail comes straight from `photo`, a portrait of any size."""
    moved = partial(window.sample, places=window.PLANES + repair[:2])
    keep, person = thrice(repair[2]), thrice(projection.person)
    soft = cv2.blur(moved(projection.image), (SOFTENING, SOFTENING))
    gain = keep * moved(projection.light * person)
    paint = soft + keep * (moved(projection.room * (1 - person)) - soft) + cv2.merge(list(repair[3:]))
    source = [around.spread(moved(plane * (len(photo) / portrait.SIZE) - 0.5), box) for plane in projection.source[:2]]
    if (shrinking := len(photo) / portrait.SIZE / around.scale) > 1.5:
        photo = cv2.GaussianBlur(photo, (0, 0), shrinking / 3)
    lit = cv2.multiply(window.sample(photo, source, cv2.INTER_CUBIC), around.spread(gain, box), dtype=cv2.CV_32F)
    return cv2.add(lit, around.spread(paint, box), dtype=cv2.CV_8U)


def composite(
    part: np.ndarray, face: np.ndarray, hole: Hole, mask: np.ndarray | None, around: Window, box: portrait.Box
) -> np.ndarray:
    """`part`, the frame's box, with the shadow lifted and `face` in the hole. Other pixels keep their exact values."""
    alpha, lift = (around.spread(plane, box, cv2.BORDER_CONSTANT) for plane in (hole.alpha, hole.brighten - 1))
    if mask is not None:
        alpha[box.of(mask) > 0] = 1
    kept = cv2.multiply(part, thrice((lift + 1) * (1 - alpha)), dtype=cv2.CV_32F)
    return cv2.add(kept, cv2.multiply(face, thrice(alpha), dtype=cv2.CV_32F), dtype=cv2.CV_8U)


def box_of(hole: Hole, mask: np.ndarray | None, around: Window, frame: np.ndarray) -> portrait.Box:
    """The part of the frame that will change. It is empty if that lies outside the frame."""
    changed = (hole.alpha + hole.brighten != 1).view(np.uint8)
    outlines, _ = cv2.findContours(changed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return portrait.Box(*cv2.boundingRect(mask)) if mask is not None else portrait.Box(0, 0, 0, 0)
    places = head.apply(around.to_frame, (np.concatenate(outlines)[:, 0] + 0.5) * window.STEP)
    margin = 1.5 * window.STEP * around.scale
    low, high = places.min(0) - margin, places.max(0) + margin + 1
    if mask is not None:
        left, top, width, height = cv2.boundingRect(mask)
        low, high = np.minimum(low, [left, top]), np.maximum(high, [left + width, top + height])
    low, high = (corner.clip(0, frame.shape[1::-1]).astype(int) for corner in (low, high))
    return portrait.Box(*low.tolist(), *(high - low).tolist())
