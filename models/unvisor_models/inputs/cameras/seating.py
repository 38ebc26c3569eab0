"""Tells a headset that has moved, or changed wearer, from an eye that has only looked elsewhere."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from unvisor_models.face.state import Eye
from unvisor_models.inputs.cameras.reader import Reading
from unvisor_models.inputs.cameras.views import correlation

_SIZE = 56  # across the picture's longer side
_IRIS_AND_LIDS = 6.0  # portrait pixels around the pupil, which move with any look
_CHECK_SECONDS, _SURE_SECONDS = 0.2, 1.8
_IN_PLACE, _ALIKE, _UNLIKE, _CUT = 0.8, 0.6, 0.5, 0.3  # correlations of the skin
_BETTER = 0.15  # than in place that a slip must fit; it may fit no worse either above the pupil or below it
_LEAST_SKIN = 0.05  # of the picture
_TURNED = 0.35  # of the pupil's move; the network sees more of a real look than this
_GAZE_NOISE = 1.0  # portrait pixels
_POINTS = 8  # across it, that are followed


class Change(NamedTuple):
    new_wearer: bool = False
    slip: complex = 0j  # of the resting pupil, in the picture


@dataclass
class _Frame:
    picture: np.ndarray
    pupil: complex

    @cached_property
    def detail(self) -> np.ndarray:
        return _detail(self.picture)


class _Glimpse(NamedTuple):
    detail: np.ndarray
    pupil: complex
    gaze: complex  # as the network has it, in the picture's units


class Seating:
    """When the headset moves, the skin moves as far as the pupil. When the eye turns, the skin stays."""

    def __init__(self) -> None:
        self._resting: _Glimpse | None = None
        self._last: _Frame | None = None
        self._unchecked = self._changed = 0.0
        self._after_cut = False

    def check(self, picture: np.ndarray, reading: Reading, pixel: float, seconds: float, at_rest: bool) -> Change:
        """`pixel` is a portrait pixel's length in the picture. A change is told of once, when it has lasted."""
        frame = _Frame(picture, reading.points[0])
        last, self._last = self._last or frame, frame
        if last.picture.shape != picture.shape and _detail_shape(last.picture) != _detail_shape(picture):
            return Change(new_wearer=True)
        # Another wearer comes all at once, where a look comes by degrees.
        if not self._after_cut and abs(frame.pupil - last.pupil) > pixel / 2:
            self._after_cut = correlation(frame.detail, last.detail) < _CUT
        self._unchecked += seconds
        if self._resting and self._unchecked < _CHECK_SECONDS:
            return Change()
        read = Eye(*reading.values)
        now = _Glimpse(frame.detail, frame.pupil, complex(read.inward, read.down) * reading.turn * pixel)
        change = _compare(self._resting, now, pixel, self._after_cut) if self._resting else Change()
        seconds, self._unchecked, self._after_cut = self._unchecked, 0.0, change.new_wearer
        self._changed = self._changed + seconds if any(change) else 0.0
        if self._changed > _SURE_SECONDS:
            self._resting, self._changed = None, 0.0
            return change
        if not self._resting or (at_rest and not self._changed):
            self._resting = now
        return Change()


def _compare(then: _Glimpse, now: _Glimpse, pixel: float, after_cut: bool) -> Change:
    shift, (height, width) = now.pupil - then.pupil, now.detail.shape
    turned = ((now.gaze - then.gaze) * shift.conjugate()).real / (abs(shift) + 1e-9)
    if not after_cut and turned > max(_TURNED * abs(shift), _GAZE_NOISE * pixel):
        return Change()
    middle = complex(width - 1, height - 1) / 2
    places = (np.arange(width) + 1j * np.arange(height)[:, None] - middle) / _SIZE
    away = np.minimum(np.abs(places - now.pupil), np.abs(places - then.pupil))
    skin = away > min(_IRIS_AND_LIDS * pixel, 0.35)
    # The upper lid follows a look up or down, so the cheek must have moved too.
    above = places.imag < now.pupil.imag
    halves = [half for half in (skin & above, skin & ~above) if half.mean() > _LEAST_SKIN]
    in_place = np.array([correlation(now.detail * half, then.detail * half) for half in halves])
    if not halves or in_place.min() > _IN_PLACE:
        return Change()
    if (matrix := _motion(then.detail, now.detail, skin)) is not None:
        moved = cv2.warpAffine(then.detail, matrix, (width, height))
        fits = np.array([correlation(now.detail * half * (moved != 0), moved * half) for half in halves])
        if fits.min() > _ALIKE and (fits - in_place).min() > -0.05 and (fits - in_place).mean() > _BETTER:
            was = then.pupil * _SIZE + middle
            return Change(slip=(complex(*matrix @ [was.real, was.imag, 1]) - was) / _SIZE)
    return Change(new_wearer=after_cut and bool(in_place.max() < _UNLIKE))


def _motion(then: np.ndarray, now: np.ndarray, skin: np.ndarray) -> np.ndarray | None:
    """The similarity that most of the skin's optical flow agrees on."""
    step = _SIZE // _POINTS
    points = (np.argwhere(skin[step // 2 :: step, step // 2 :: step])[:, ::-1] * step + step // 2).astype(np.float32)
    if len(points) < 2 * _POINTS:
        return None
    one, other = (cv2.convertScaleAbs(detail * (40 / (detail.std() + 1e-6)) + 128) for detail in (then, now))
    found, *_ = cv2.calcOpticalFlowPyrLK(one, other, points, points.copy(), winSize=(11, 11), maxLevel=2)
    return cv2.estimateAffinePartial2D(points, found, ransacReprojThreshold=0.8, maxIters=50)[0]


def _detail_shape(picture: np.ndarray) -> list[int]:
    return [max(round(side * _SIZE / max(picture.shape)), 2) for side in picture.shape]


def _detail(picture: np.ndarray) -> np.ndarray:
    height, width = _detail_shape(picture)
    large = cv2.resize(picture, (2 * width, 2 * height)).astype(np.float32)
    small = np.log(cv2.resize(large, (width, height), interpolation=cv2.INTER_AREA) + 16)
    return cv2.GaussianBlur(small, (0, 0), 0.9) - cv2.GaussianBlur(small, (0, 0), 4)
