"""Finding and judging the face in a photo, or in each frame of a clip."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

import numpy as np

from unvisor_models.enrolment.advice import Advice, Verdict, judge
from unvisor_models.enrolment.finder import find_faces
from unvisor_models.face import head, portrait
from unvisor_models.face.landmarks import Landmarker, transform
from unvisor_models.media.photos import to_srgb

_SEARCH_EVERY = 12  # frames; those between are tracked, which is far quicker but would miss a second person
_CLIP_SEARCH_LEVELS = 2


@dataclass(frozen=True, eq=False)
class Found:
    verdict: Verdict
    landmarks: np.ndarray = field(default_factory=lambda: np.empty((0, 3)), repr=False)  # in the photo's pixels


def in_photo(rgb: np.ndarray, landmarker: Landmarker, profile: bytes | None = None) -> Found:
    return _judged(rgb, find_faces(rgb, landmarker), profile)


def in_clip(frames: Iterable[np.ndarray], landmarker: Landmarker) -> list[Found]:
    """Each frame is judged, on another core if there is one, while the face is found in the next."""
    faces: list[np.ndarray] = []
    judged: list[Future[Found]] = []
    with ThreadPoolExecutor(1) as judging:
        for index, rgb in enumerate(frames):
            if index % _SEARCH_EVERY == 0:
                faces = find_faces(rgb, landmarker, _CLIP_SEARCH_LEVELS)
            elif len(faces) < 2:
                face = landmarker.track(rgb, *faces)
                faces = [] if face is None else [face]
            wait(judged[-1:])  # so that frames do not pile up
            judged.append(judging.submit(_judged, rgb, faces))
    return [future.result() for future in judged]


def _judged(rgb: np.ndarray, faces: list[np.ndarray], profile: bytes | None = None) -> Found:
    if len(faces) != 1:
        return Found(Verdict.refusal(Advice.SEVERAL_FACES if faces else Advice.NO_FACE))
    (face,) = faces
    matrix = portrait.alignment(face)
    scale = float(np.hypot(*matrix[0, :2]))
    margins = np.minimum(face[:, :2], rgb.shape[1::-1] - face[:, :2]).min(1) * scale
    image = to_srgb(portrait.crop(rgb, matrix), profile)
    return Found(judge(image, transform(face, matrix), head.EYE_DISTANCE / scale, margins), face)
