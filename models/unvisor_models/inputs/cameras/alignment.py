"""Lays a wide camera's picture over the enrolment photo, and decides whether it shows the same face.

Only a view that does may lend its pixels. A close-up, a stranger or infrared skin that is unlike the photo never does.
"""

from dataclasses import dataclass, field

import cv2
import numpy as np

from unvisor_models.backends.batching import Steps
from unvisor_models.face.features import EYE, MOUTH
from unvisor_models.face.pixels import resize
from unvisor_models.inputs.cameras import views
from unvisor_models.inputs.cameras.calibration import Calibration, search
from unvisor_models.inputs.cameras.photo import PhotoFeature

# Likenesses of a frontal view to the photo. Real infrared reaches 0.27, and a stranger's mouth 0.64.
# An eye's counts less the aligner's error, which parts wearers from strangers better. They reach 0.21.
_PROVES = {EYE: 0.23, MOUTH: 0.66}
_ALIKE, _UNLIKE = 0.27, -0.15  # which a proved view returns to between expressions; and which none takes it to
# Errors that the aligner expects of itself, in portrait pixels. A stranger's eye gives 0.26 or more.
_SURE_ERROR = 0.245
_GOOD_ERROR = {EYE: 0.45, MOUTH: 1.1}  # enough when another camera has proved that this is the wearer
_LARGEST_ERROR = {EYE: 0.8, MOUTH: 1.6}
_LAPSE_SECONDS = 1.5
_COMPARE_SECONDS = 0.3  # for which a likeness stands, while the view goes on fitting well
_PROBATION_FRAMES = 20
_FIRST_RETRY, _SLOWEST_RETRY, _SEARCH_SECONDS = 0.3, 30.0, 3.0  # seconds between searches: failed ones, and checks


@dataclass(frozen=True, eq=False)
class MatchedView:
    guide: views.Guide = field(repr=False)
    shape: np.ndarray = field(repr=False)  # every point of it, where the face state keeps a few measures


class Alignment:
    def __init__(self, photo: PhotoFeature) -> None:
        self._photo, self._feature = photo, photo.feature
        self.calibration: Calibration | None = None
        self.matched = self._proved = False
        self._fitting: MatchedView | None = None  # the last view, if the aligner could place it well
        self._alike_at = self._compared_at = -np.inf
        self._likeness = -1.0
        self._unmatched_frames = 0
        self._retry_at, self._retry_seconds = -np.inf, _FIRST_RETRY

    @property
    def proves_wearer(self) -> bool:
        return self.matched and self._proved

    @property
    def alike(self) -> bool:
        return self._likeness > _ALIKE

    def save(self) -> np.ndarray:
        known = self.calibration
        return known.camera if known and (self.matched or known.settled) else np.zeros((3, 4))

    def resume(self, camera: np.ndarray) -> None:
        """The photo may be another by now, so the view has to be shown to match again."""
        if camera.any():
            self.calibration = Calibration(self._photo, camera.astype(np.float64), settled=True)

    def forget(self) -> None:
        self.calibration, self.matched = None, False
        self._retry_at, self._retry_seconds = -np.inf, _FIRST_RETRY

    def look(self, picture: np.ndarray, rotation: float, now: float, may_search: bool) -> Steps[MatchedView | None]:
        """`rotation` is the reader's. A camera that is unknown, or has moved, is looked for if it `may_search`."""
        known, self._fitting = self.calibration, None
        due = now >= self._retry_at or (known is not None and known.slipping)
        if not (known or (may_search and due)):
            return None
        upright = views.rotate(picture, -rotation)
        patch = resize(views.nearly_square(upright), self._feature.patch_size, alias_below=1.6)
        if known is None or (may_search and due):
            known = self.calibration = yield from search(self._photo, patch, known)
            self._retry_at = now + _SEARCH_SECONDS
        guide, moves = yield from known.look(patch)
        error = known.expected_error
        steady = self.matched and self.alike and error < _GOOD_ERROR[self._feature]
        if not (steady and now - self._compared_at < _COMPARE_SECONDS):
            self._likeness = _likeness(guide, self._photo) if error < _LARGEST_ERROR[self._feature] else -1.0
            self._compared_at = now
        likeness = self._likeness
        # An oblique view is never very like the photo, but the aligner knows the same eye in it, and is then sure.
        evidence = likeness - error if self._feature is EYE else likeness
        self._proved = self.proves_wearer or evidence > _PROVES[self._feature] or error < _SURE_ERROR
        if (self._proved and self.alike) or error < _SURE_ERROR:
            self._alike_at = now
        was_matched, view = self.matched, MatchedView(guide, self._photo.shape + moves)
        self._fitting = view if error < _GOOD_ERROR[self._feature] and likeness > _UNLIKE else None
        self.matched = likeness > _UNLIKE and now - self._alike_at <= _LAPSE_SECONDS * was_matched
        if self.matched:
            self._unmatched_frames, self._retry_seconds = 0, _FIRST_RETRY
            return view
        if was_matched:  # the headset may have slipped
            self._retry_at = now
        self._unmatched_frames += 1 if self._fitting else _PROBATION_FRAMES // 3
        if self._unmatched_frames >= _PROBATION_FRAMES and not was_matched:
            self._give_up(now)
        return None

    def vouch(self, now: float) -> MatchedView | None:
        """The wearer is known from another camera, so the last view need only fit."""
        view, self._fitting = self._fitting, None
        if view and self.calibration:
            self.matched, self._alike_at, self._unmatched_frames = True, now, 0
            return view
        return None

    def _give_up(self, now: float) -> None:
        self.calibration, self._unmatched_frames = None, 0
        self._retry_at, self._retry_seconds = now + self._retry_seconds, min(2 * self._retry_seconds, _SLOWEST_RETRY)


def _likeness(guide: views.Guide, photo: PhotoFeature) -> float:
    """A correlation of fine detail, with faint parts counting as much as strong ones: all faces share the rest."""
    planes = resize(guide.contrast, views.ALIGNER_SIZE), photo.contrast * guide.coverage.for_aligner
    smooth = cv2.GaussianBlur(cv2.merge(planes), (3, 3), 0.6)
    detail = smooth - cv2.GaussianBlur(smooth, (7, 7), 1.5)
    power = detail * detail
    seen, expected = cv2.split(
        detail / np.sqrt(cv2.blur(power, (9, 9)) + np.array(cv2.mean(power)[:2], "f") * 0.15 + 1e-9)
    )
    return views.correlation(seen, expected)
