"""One camera of one stream: from each of its pictures to a part of the face state."""

from dataclasses import dataclass

import cv2
import numpy as np

from unvisor_models.backends.batching import Steps
from unvisor_models.face.features import EYE
from unvisor_models.face.pixels import resize
from unvisor_models.face.shapes import measure
from unvisor_models.face.state import Eye, Mouth, Part, Tracking
from unvisor_models.inputs.cameras.alignment import Alignment, MatchedView
from unvisor_models.inputs.cameras.framing import Framing
from unvisor_models.inputs.cameras.movement import SAVED_VALUES, EyeMovement, MouthMovement
from unvisor_models.inputs.cameras.photo import PhotoFeature
from unvisor_models.inputs.cameras.reader import Reader
from unvisor_models.inputs.cameras.reading import clamp
from unvisor_models.inputs.cameras.views import reduced

SAVED = np.dtype([("camera", "<f4", (3, 4)), ("framing", "<f4", 4), ("rest", "<f4", SAVED_VALUES)])
_STILL = 0.12  # the largest change in a picture, as a share of its contrast, that is taken for noise
_MOST_REPEATS = 3
_CUT = 0.45  # correlation with the last picture, under which the camera may be looking at something else
_JOLT_SECONDS = 0.3
_BLANK = 0.7  # grey levels of contrast, under which a camera is covered or dead
_CHECK_SECONDS = 0.3  # between the reader's checks on a view whose match is in doubt
_OFF_SECONDS = 2.0  # without a face, after which the headset has been off
_LONGEST_STEP = 0.35  # seconds that one picture can stand for
_NARROWEST_VIEW = 0.5  # of the feature's window; a closer one shows too little to lay over the photo
_OTHER_EYE = 2.0  # logit


@dataclass(frozen=True)
class CameraReport:
    """What has been found out about a camera."""

    sees_face: bool = True  # in its last picture
    rotation: float = 0.0  # degrees clockwise that would turn its pictures upright
    other_eye: bool = False  # it seems to show the other eye, or this one in a mirror
    lends_pixels: bool = False

    @classmethod
    def of(cls, reader: Reader, mirrored: bool, sees_face: bool, lends_pixels: bool = False) -> "CameraReport":
        rotation = reader.tilt if mirrored or reader.tilt in (0, 180) else -reader.tilt
        return cls(sees_face, rotation, reader.mirrored > _OTHER_EYE, lends_pixels)


class CameraInput:
    """A left eye is read in the mirrored portrait, so its pictures are mirrored on their way in."""

    def __init__(self, photo: PhotoFeature) -> None:
        self._photo = photo
        self._reader, self.alignment = Reader(photo.feature), Alignment(photo)
        self._movement = self._new_movement()
        self.reading: Part | None = None  # of the last picture; None if that showed no face
        self.view: MatchedView | None = None  # likewise
        self.sees_other_things = False  # whether it showed something, and that was no face
        self.read_at = self._changed_at = self._checked_at = self._jolted_at = -np.inf
        self._seen_at = np.inf
        self._thumbnails: tuple[np.ndarray, np.ndarray] | None = None  # of the last picture, and of the last one read
        self._repeats = 0

    @property
    def frozen_seconds(self) -> float:
        return self.read_at - self._changed_at

    @property
    def rotation(self) -> float:
        """Degrees clockwise by which its pictures are turned before they are laid over the photo."""
        return self._reader.rotation if self._photo.mirrored else -self._reader.rotation

    @property
    def proves_wearer(self) -> bool:
        return bool(self.view) and self.alignment.proves_wearer

    def vouch(self) -> None:
        """After `read`, when the wearer is known to be the one enrolled."""
        if self.reading and (view := self.alignment.vouch(self.read_at)) and view is not self.view:
            self._show(view)

    def report(self) -> CameraReport:
        sees_face = self._thumbnails is None or self.reading is not None
        return CameraReport.of(self._reader, self._photo.mirrored, sees_face, lends_pixels=self.view is not None)

    def save(self) -> tuple[np.ndarray, list[float], list[float]]:
        framing = self._reader.framing or Framing(0j, 0, 0)
        return self.alignment.save(), [framing.centre.real, framing.centre.imag, *framing[1:]], self._movement.save()

    def resume(self, saved: np.ndarray) -> None:
        x, y, side, rotation = saved["framing"].tolist()
        if 0.1 < side <= 1 and abs(rotation) <= 180 and abs(complex(x, y)) < 1:
            self._reader.resume(Framing(complex(x, y), side, rotation))
            self._movement.resume(saved["rest"].tolist())

    def read(self, picture: np.ndarray, now: float, wary: bool = False) -> Steps[None]:
        """If `wary`, only a very plain face is taken for a new one."""
        if wary and not self._reader.wary and 0 <= now - self._jolted_at < _JOLT_SECONDS:
            self._reader.distrust()  # its picture changed just as another camera lost the face
        self._reader.wary = wary
        picture, self.read_at = reduced(picture), now
        side = self._photo.feature.patch_size // 4
        thumbnail = resize(reduced(picture, 2 * side), side, alias_below=np.inf)
        contrast = float(cv2.meanStdDev(thumbnail)[1][0, 0])
        last, last_read = self._thumbnails or (cv2.bitwise_not(thumbnail),) * 2
        if change := cv2.norm(thumbnail, last, cv2.NORM_L2) / len(thumbnail):
            self._changed_at = now
        # Eyes hold still between glances, and a listener's mouth for longer. Then the last reading stands.
        calibration = self.alignment.calibration
        steady = self._repeats < _MOST_REPEATS and (calibration is None or calibration.settled)
        if steady and cv2.norm(thumbnail, last_read, cv2.NORM_INF) < _STILL * contrast:
            self._thumbnails, self._repeats = (thumbnail, last_read), self._repeats + 1
            return
        self._thumbnails, self._repeats = (thumbnail, thumbnail), 0
        self.reading = self.view = None
        may_be_cut = self._checked_at > -np.inf and change > contrast / 2
        self._jolted_at = now if may_be_cut else self._jolted_at
        cut = may_be_cut and cv2.matchTemplate(thumbnail, last, cv2.TM_CCOEFF_NORMED)[0, 0] < _CUT
        if cut:
            self._reader.distrust()
        if contrast > _BLANK:
            yield from self._read(cv2.flip(picture, 1) if self._photo.mirrored else picture, now, bool(cut))
        else:
            self._reader.miss(self._seconds_to(now))
        self.sees_other_things = contrast > _BLANK and self.reading is None

    def _read(self, picture: np.ndarray, now: float, cut: bool) -> Steps[None]:
        reader, alignment = self._reader, self.alignment
        view = None
        # A view that is like the photo plainly shows a face, and then the reader has nothing to add.
        checked = now - self._checked_at < _CHECK_SECONDS or (alignment.alike and reader.established)
        if alignment.matched and checked and not cut:
            view = yield from alignment.look(picture, reader.rotation, now, may_search=True)
        if view is None:
            rotation, framed, seconds = reader.rotation, reader.framing is not None, self._seconds_to(now)
            reading = yield from reader.read(picture, seconds)
            if reading is None:
                alignment.matched = False
                return
            turned, was_off = reader.rotation != rotation, now - self._seen_at > _OFF_SECONDS and not framed
            if turned or was_off:  # and so may be on another wearer
                self._movement = self._new_movement()
                alignment.forget()
            self._seen_at = now
            self._take(self._movement.measure(reading, picture, seconds))
            wide = reading.pixel * _NARROWEST_VIEW * self._photo.feature.window.width < 1
            view = yield from alignment.look(picture, reader.rotation, now, may_search=wide)
        if view:
            self._show(view)

    def _show(self, view: MatchedView) -> None:
        self._take(measure(self._photo.feature, view.shape, self._photo.rest))
        self.view = view

    def _take(self, movement: Eye | Mouth) -> None:
        self.reading = Part(movement, Tracking.LIVE, self._reader.confidence, strength=1.0, age=0.0)

    def _seconds_to(self, now: float) -> float:
        """Since the reader last had a picture."""
        seconds, self._checked_at = now - self._checked_at, now
        return clamp(seconds, 1e-3, _LONGEST_STEP) if seconds < np.inf else 1 / 30

    def _new_movement(self) -> EyeMovement | MouthMovement:
        return EyeMovement() if self._photo.feature is EYE else MouthMovement(self._photo.rest)
