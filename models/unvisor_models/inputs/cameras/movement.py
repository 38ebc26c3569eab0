"""From a reader's numbers to movements, measured against how this wearer rests in this camera.

It is all in plain numbers, which for a handful of values are many times quicker than arrays.
"""

import math
from collections.abc import Iterable

import numpy as np

from unvisor_models.face.eye_shape import natural_eye
from unvisor_models.face.features import LANDMARK_LIP_GAP, lip_gap
from unvisor_models.face.state import Eye, Mouth
from unvisor_models.inputs.cameras.reader import Reading
from unvisor_models.inputs.cameras.reading import clamp
from unvisor_models.inputs.cameras.resting import Resting
from unvisor_models.inputs.cameras.seating import Seating

SAVED_VALUES = 9
_SHUT, _OPEN = 0.14, 0.5  # openness that the network gives a shut eye, and above which an eye may be at rest
_GAP_SHARE = 0.6  # of the openness that is taken from the measured gap between the lids
_FURTHEST_ACROSS, _FURTHEST_DOWN = 6.2, 4.3  # portrait pixels; further, the drawn eye would roll
_DOWN_GAIN = 1.25  # cameras sit low and lids hide the pupil's edge: in renders, 0.8 of a move up or down is read
_PUPIL_SHOWS, _PUPIL_IS_PLAIN = 1.0, 3.0  # logits
_LEAST_WITH_PUPIL = 0.55  # openness
_USUAL_GAZE, _USUAL_OPENNESS = 2.2, 0.3  # how far the network's own idea of rest is out
_SCALE_SECONDS = 1.5  # over which the eye's size in the picture is measured
_MOST_UNUSUAL = 1, 4, 4  # for the lower lid and the ends of the brow
_EYE_NOISE = Eye(0.12, 0.5, 0.5, 1.5, 3, 3)
_SHUT_LIPS, _NEARLY_SHUT = 0.5, 3.0
_OPENING_GAIN, _JAW_GAIN = 1.1, 1.2  # the network hedges, most of all on a chin that is often out of view
_HEDGE = 0.45  # and by so much more on a camera that it is unsure of
_WIDTH_SHARE = 0.4  # of the spread that is taken from the measured width
_PURSED_OPENING, _OPENING_A_PIXEL = 10.5, 2.5  # of lips that are fully pursed, and more for each pixel that they spread
_RING_CORNERS = 0.55  # of the opening, below the upper lip
_MOUTH_NOISE = Mouth(0.7, 1, 0.8, 1.3, 1.3, 1, 2, 1)
_MOUTH_BIAS = Mouth(2.2, 3, 2.5, 3, 3, 2, 4, 2)  # the most that is put down to the camera
_LEAST_MOUTH, _MOST_MOUTH = Mouth(0, -4, -8.5, -12, -12, -3, -7, -3), Mouth(22, 20, 9, 8, 8, 6, 7, 1.5)


class EyeMovement:
    def __init__(self) -> None:
        self._start()

    def _start(self) -> None:
        self._gaze, self._lids, self._seating = Resting(2, tolerance=0.8), Resting(1, tolerance=0.08), Seating()
        self._unit = 0.0  # of `_gaze`: a portrait pixel's length in the picture, as first found
        self._pixel, self._measured = 0.0, 0.0  # the same, averaged over so many seconds
        self._last: Eye | None = None

    def save(self) -> list[float]:
        if self._gaze.value is None or self._lids.value is None:
            return [0.0] * SAVED_VALUES
        return [self._unit, self._pixel, *self._gaze.value, *self._lids.value]

    def resume(self, saved: list[float]) -> None:
        unit, pixel, x, y, *lids = saved
        if min(unit, pixel, lids[0]) > 1e-4:
            self._unit, self._pixel, self._measured = unit, pixel, _SCALE_SECONDS
            self._gaze.resume([x, y])
            self._lids.resume(lids)

    def measure(self, reading: Reading, picture: np.ndarray, seconds: float) -> Eye:
        read, shows = Eye(*reading.values), reading.pupil > _PUPIL_SHOWS
        if shows:
            self._learn_gaze(reading, picture, seconds)
        inward, down = (self._last.inward, self._last.down) if self._last else (0.0, 0.0)  # behind the lids it stays
        if (shows or read.openness > _OPEN) and self._gaze.value is not None:
            gaze = self._from_rest(reading) / reading.turn
            inward, down = _eased(gaze.real, _FURTHEST_ACROSS), _eased(gaze.imag * _DOWN_GAIN, _FURTHEST_DOWN)
        gap = ((reading.points[-1] - reading.points[-2]) / reading.turn).imag
        around = [read.squint, read.outer_brow, read.inner_brow]
        if shows and read.openness > _OPEN and abs(down) < 1.5:
            self._lids.add([read.openness, *around, gap], seconds, _bell(read.openness - 1, _USUAL_OPENNESS))
        rest_openness, *rest_around, rest_gap = self._lids.value or [1.0, 0, 0, 0, 0]
        openness = (read.openness - _SHUT) / (clamp(rest_openness, 0.65, 1.3) - _SHUT)
        if rest_gap > 0:  # the network cannot tell a squint from narrow eyes, and the gap that it measures can
            openness += (max(gap, 0) / rest_gap - openness) * _GAP_SHARE * clamp(2 * openness - 0.4, 0, 1)
        openness = clamp(openness, _LEAST_WITH_PUPIL * clamp(reading.pupil / _PUPIL_IS_PLAIN, 0, 1), 1.3)
        # What the camera does not show well, such as a brow beyond a close-up's edge, moves as it usually would.
        usual = natural_eye(openness, inward, down)[3:]
        around = [
            natural + clamp(value - rest - natural, -most, most) * _bell(error, 0.6) * min(openness, 1)
            for natural, value, rest, error, most in zip(
                usual, around, rest_around, reading.errors[3:], _MOST_UNUSUAL, strict=True
            )
        ]
        openness = min(openness * (1 - 0.04 * min(down, 0)), 1.3 - 0.13 * max(down, 0))  # the lid rides on the eye
        self._last = Eye(*_steadied(self._last, [openness, inward, down, *around], _EYE_NOISE))
        return self._last

    def _learn_gaze(self, reading: Reading, picture: np.ndarray, seconds: float) -> None:
        """The pupil's place is far more exact than the network's own gaze, which says only what rest looks like."""
        read = Eye(*reading.values)
        at_rest = self._gaze.value is None or abs(self._from_rest(reading)) < 0.5
        change = self._seating.check(picture, reading, self._pixel or reading.pixel, seconds, at_rest)
        if change.new_wearer:
            self._start()
        elif change.slip:
            self._gaze.shift([change.slip.real / self._unit, change.slip.imag / self._unit])
        self._unit = self._unit or reading.pixel
        if self._measured < _SCALE_SECONDS:
            self._measured += seconds
            self._pixel += (reading.pixel - self._pixel) * seconds / self._measured
        pupil = reading.points[0] / self._unit
        self._gaze.add([pupil.real, pupil.imag], seconds, _bell(math.hypot(read.inward, read.down), _USUAL_GAZE))

    def _from_rest(self, reading: Reading) -> complex:
        assert self._gaze.value is not None
        return (reading.points[0] - complex(*self._gaze.value) * self._unit) / self._pixel


class MouthMovement:
    def __init__(self, rest: np.ndarray) -> None:
        """The pale inside of full lips looks like a gap, to the reader as to the landmarks of the `rest`ing shape."""
        self._seam = max(float(lip_gap(rest)) - LANDMARK_LIP_GAP, 0)
        self._most_bias = _MOUTH_BIAS._replace(opening=_MOUTH_BIAS.opening + self._seam)
        self._shut = Resting(1 + len(Mouth._fields), tolerance=1.6)  # half the width between the corners comes first
        self._last: Mouth | None = None

    def save(self) -> list[float]:
        return self._shut.value or [0.0] * SAVED_VALUES

    def resume(self, saved: list[float]) -> None:
        if saved[0] > 1:  # an earlier release saved 1 in place of the width, and its rest is learned again
            self._shut.resume(saved)

    def measure(self, reading: Reading, picture: np.ndarray, seconds: float) -> Mouth:
        read, reach = Mouth(*reading.values), abs(reading.points[1] - reading.points[0]) / (2 * reading.pixel + 1e-9)
        if read.opening < _NEARLY_SHUT + self._seam:
            calm = _bell(math.hypot(read.spread, read.left_corner, 1.5 * max(read.opening - self._seam, 0)), 2.5)
            self._shut.add([reach, *reading.values], seconds, calm)
        rest_reach, *rest = self._shut.value or [reach - read.spread, *Mouth()]
        moved = Mouth(*(v - clamp(at, -most, most) for v, at, most in zip(read, rest, self._most_bias, strict=True)))
        # The network cannot tell a slight smile from a wide mouth, and the places of the corners can.
        missed = clamp(reach - rest_reach - moved.spread, -3, 3)
        moved = moved._replace(
            opening=(min(moved.opening, read.opening) - _SHUT_LIPS) * _OPENING_GAIN,
            jaw=moved.jaw * _JAW_GAIN,
            spread=moved.spread + missed * _WIDTH_SHARE * (1 - reading.doubt),
        )
        moved = _rounded(Mouth(*(value * (1 + _HEDGE * reading.doubt) for value in moved)))
        self._last = Mouth(*_steadied(self._last, list(map(clamp, moved, _LEAST_MOUTH, _MOST_MOUTH)), _MOUTH_NOISE))
        return self._last


def _rounded(mouth: Mouth) -> Mouth:
    """Lips that are pursed cannot also gape. They make a ring, whose corners are halfway down."""
    widest = _PURSED_OPENING + _OPENING_A_PIXEL * max(mouth.spread - _LEAST_MOUTH.spread, 0)
    share, pursed = widest / max(mouth.opening, widest), clamp(2 * mouth.spread / _LEAST_MOUTH.spread - 1, 0, 1)
    opening = mouth.opening * share
    sag = pursed * max((mouth.right_corner + mouth.left_corner) / 2 + _RING_CORNERS * opening, 0)
    right, left = mouth.right_corner - sag, mouth.left_corner - sag
    return Mouth(opening, mouth.jaw * share, mouth.spread, right, left, mouth.upper_lip * share, *mouth[-2:])


def _eased(gaze: float, furthest: float) -> float:
    """Far looks ease to a stop, so that they still differ from one another."""
    return gaze / (1 + abs(gaze / furthest) ** 3) ** (1 / 3)


def _steadied(last: Eye | Mouth | None, values: list[float], noises: Iterable[float]) -> list[float]:
    """Calms a change that is within the noise, and lets a larger one through at once."""
    return [
        was + (value - was) * clamp(abs(value - was) / noise, 0.2, 1)
        for was, value, noise in zip(last or values, values, noises, strict=True)
    ]


def _bell(distance: float, spread: float) -> float:
    return math.exp(-0.5 * (distance / spread) ** 2)
