"""Naming what a face is doing, and choosing a small, varied set of one person's pictures by their landmarks."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from unvisor_models.enrolment.reference import Expression
from unvisor_models.face import features, head
from unvisor_models.face.features import EYE, MOUTH

MOST_SPEECH_VIEWS = 5
TURNED = (Expression.TURNED_LEFT, Expression.TURNED_RIGHT)

# Angles are in radians, and lengths in portrait pixels.
_LEAST_TURN, _BEST_TURN, _MOST_TURN = 0.2, 0.4, 0.9
_MOST_NOD = 0.25
_SHUT = 0.5  # of the neutral view's gap between the lids; the landmarks of shut lids stay apart
_TEETH_GAP, _OPEN_GAP, _PURSED_GAP = 3.0, 10.0, 7.0
_SMILE_WIDENING, _PURSE_NARROWING, _BROW_RISE = 4.0, 3.5, 2.0
_USUAL_LID_GAP, _USUAL_MOUTH_WIDTH = 8.0, 46.0
_NEW_LIP_SHAPE = 1.0  # root mean square, from every shape that is already kept


@dataclass(frozen=True, eq=False)
class Traits:
    """A face's measurements, as if it faced the camera."""

    yaw: float
    pitch: float
    lip_gap: float
    mouth_width: float
    lid_gaps: np.ndarray = field(repr=False)  # right, left
    brow_height: float
    gaze: float  # both irises, sideways from the middle of the eyes
    lips: np.ndarray = field(repr=False)

    @classmethod
    def of(cls, landmarks: np.ndarray) -> "Traits":
        pose = head.pose_of(landmarks)
        points = head.apply(np.linalg.inv(head.view(pose)), head.from_eye_level(landmarks))
        mouth, eyes = MOUTH.shape(points), np.array([EYE.shape(points), EYE.shape(points, mirrored=True)])
        inward = eyes[:, features.IRIS, 0] - eyes[:, features.EYE_CORNERS, 0].mean(1)
        return cls(
            yaw=float(pose[head.YAW]),
            pitch=float(pose[head.PITCH]),
            lip_gap=float(features.lip_gap(mouth)),
            mouth_width=float(mouth[features.LEFT_CORNER, 0] - mouth[features.RIGHT_CORNER, 0]),
            lid_gaps=features.lid_gap(eyes),
            brow_height=-float(eyes[:, features.BROW, 1].mean()),
            gaze=float(inward[0] - inward[1]) / 2,
            lips=mouth[features.LIPS] - mouth[features.NOSE],
        )


def shown(neutral: Traits, face: Traits) -> dict[Expression, float]:
    """The named expressions that a face shows, each with a mark that is higher for a better example."""
    if abs(face.pitch - neutral.pitch) > _MOST_NOD or abs(face.yaw) > _MOST_TURN:
        return {}
    widening = face.mouth_width - neutral.mouth_width
    openness = 1 + float(((face.lid_gaps - neutral.lid_gaps) / np.maximum(neutral.lid_gaps, 1)).max())
    blink = 10 * max(0.8 - openness, 0)  # spoils every other view
    if not _same_pose(neutral, face):
        side = Expression.TURNED_LEFT if face.yaw > 0 else Expression.TURNED_RIGHT
        mark = -10 * abs(abs(face.yaw) - _BEST_TURN) - _lip_distance(neutral, face) - blink
        return {side: mark} if abs(face.yaw) > _LEAST_TURN else {}
    rise = face.brow_height - neutral.brow_height
    smiles = widening > _SMILE_WIDENING and _TEETH_GAP < face.lip_gap < 2.5 * widening
    gapes = face.lip_gap > max(_OPEN_GAP, neutral.lip_gap + _TEETH_GAP)
    marks = {
        Expression.SMILE: (smiles, widening + face.lip_gap / 2 - blink),
        Expression.OPEN_MOUTH: (not smiles and gapes, face.lip_gap - blink),
        Expression.PURSED_LIPS: (widening < -_PURSE_NARROWING and face.lip_gap < _PURSED_GAP, -widening - blink),
        Expression.SHUT_EYES: (openness < _SHUT, -openness),
        Expression.RAISED_BROWS: (rise > _BROW_RISE and not blink, rise),
    }
    return {expression: mark for expression, (is_shown, mark) in marks.items() if is_shown}


def choose(neutral: Traits, faces: Sequence[Traits]) -> list[tuple[Expression, int]]:
    """The best face for each named expression, and then the lips least like those kept: farthest-point sampling."""
    marks = {index: shown(neutral, face) for index, face in enumerate(faces)}
    chosen = []
    for expression in sorted(Expression, key=lambda each: each is not Expression.SHUT_EYES):  # the rarest picks first
        if examples := {index: mark[expression] for index, mark in marks.items() if expression in mark}:
            chosen.append((expression, best := max(examples, key=examples.__getitem__)))
            del marks[best]
    kept = [neutral, *(faces[index] for expression, index in chosen if expression not in TURNED)]
    novelty = {
        index: min(_lip_distance(faces[index], face) for face in kept)
        for index in marks
        if _same_pose(neutral, faces[index])
    }
    for _ in range(MOST_SPEECH_VIEWS):
        if max(novelty.values(), default=0) < _NEW_LIP_SHAPE:
            break
        chosen.append((Expression.SPEECH, best := max(novelty, key=novelty.__getitem__)))
        novelty = {index: min(far, _lip_distance(faces[index], faces[best])) for index, far in novelty.items()}
    return chosen


def guess_at_rest(face: Traits) -> Traits:
    """A stand-in for a neutral view, against which only the plainest expressions show."""
    width = min(face.mouth_width, _USUAL_MOUTH_WIDTH)
    return replace(face, yaw=0.0, lip_gap=0.0, mouth_width=width, lid_gaps=np.full(2, _USUAL_LID_GAP))


def relaxation(faces: Sequence[Traits]) -> np.ndarray:
    """For each face of a clip, 1 if its lips and brows are as they usually are while the mouth is shut, or less."""
    gaps = np.array([face.lip_gap for face in faces])
    shut = [face for face, gap in zip(faces, gaps, strict=True) if gap <= np.quantile(gaps, 0.25) + 1]
    width, brows = np.median([(face.mouth_width, face.brow_height) for face in shut], axis=0)
    return np.array([1 / (1 + (abs(f.mouth_width - width) + 2 * abs(f.brow_height - brows)) / 30) for f in faces])


def wanted(has: Collection[Expression]) -> list[Expression]:
    """What another upload could add."""
    return [expression for expression in Expression if expression not in has]


def _same_pose(neutral: Traits, face: Traits) -> bool:
    return abs(face.yaw - neutral.yaw) < _LEAST_TURN and abs(face.pitch - neutral.pitch) <= _MOST_NOD


def _lip_distance(a: Traits, b: Traits) -> float:
    return float(np.linalg.norm(a.lips - b.lips) / np.sqrt(len(a.lips)))
