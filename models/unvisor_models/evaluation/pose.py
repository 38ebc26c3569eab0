"""Whether the head that is shown turns as far as the pose that is sent."""

import numpy as np

from unvisor_models.enrolment.reference import REFERENCE_SIZE
from unvisor_models.evaluation import measures
from unvisor_models.evaluation.figures import Case, Figure, Section, Target
from unvisor_models.evaluation.restorer import Photo, Sent
from unvisor_models.evaluation.studio import Studio
from unvisor_models.face.landmarks import Landmarker
from unvisor_models.face.state import Head
from unvisor_models.media.sheets import grid, labelled
from unvisor_models.render.turning import LIMITS

_CORRELATION, _SLOPE = Target(0.95), Target(0.8, 1.2)
_SHOWN = [(0, 0, 0), (25, 0, 0), (-25, 0, 0), (0, 15, 0), (0, -15, 0), (-15, 8, 15)]  # degrees, on the sheet


def pose(studio: Studio) -> Section | None:
    people, count = (2, 8) if studio.quick else (12, 24)
    if not (photos := studio.photos(people)):
        return None
    landmarker, sent = Landmarker(), poses(count)
    read = {}
    for person, photo in photos.items():
        front, *turned = _faces(studio, photo, np.vstack([np.zeros(3), sent]))
        start = landmarker.track(front)
        read[person] = np.array([turn(start, landmarker.track(face)) for face in turned])

    figures, cases = [], list[Case]({"person": person} for person in read)
    for axis, name in enumerate(Head._fields):
        angles = np.array([one[:, axis] for one in read.values()])
        slopes = np.polyfit(sent[:, axis], angles.T, 1)[0]
        correlation = measures.correlation(angles.ravel(), np.tile(sent[:, axis], len(read)))
        figures += [
            Figure(f"{name.capitalize()} read against {name} sent, correlation", correlation, target=_CORRELATION),
            Figure(f"{name.capitalize()} read against {name} sent, slope", slopes.mean(), target=_SLOPE),
        ]
        for case, slope in zip(cases, slopes, strict=True):
            case[f"{name}, slope"] = slope
    rows = [
        [
            labelled(face, f"{person}: yaw, pitch and roll {degrees}")
            for face, degrees in zip(_faces(studio, photo, np.radians(_SHOWN), REFERENCE_SIZE), _SHOWN, strict=True)
        ]
        for person, photo in photos.items()
    ]
    about = (
        f"{len(photos)} people, each in {count} poses up to the limits on all three axes at once. The turn is read "
        "from each face's landmarks, and a face that is not found counts as unturned."
    )
    return Section("Head pose", about, figures, cases, {"pose": grid(rows)})


def poses(count: int) -> np.ndarray:
    """Yaw, pitch and roll (count, 3). They swing at different rates, so that no axis tells of another."""
    return LIMITS * np.sin(2 * np.pi * np.outer((np.arange(count) + 0.5) / count, [1, 2, 3]))


def turn(before: np.ndarray | None, after: np.ndarray | None) -> np.ndarray:
    """Yaw, pitch and roll of the rotation that best takes one face's landmarks to another's."""
    if before is None or after is None:
        return np.zeros(3)
    u, _, vt = np.linalg.svd((after - after.mean(0)).T.astype(float) @ (before - before.mean(0)))
    rotation = (u * [1, 1, np.linalg.det(u @ vt)]) @ vt  # Kabsch's solution
    # Euler angles about y, x and z in turn. The picture's y points down, and its z away.
    yaw, roll = np.arctan2(-rotation[0, 2], rotation[2, 2]), np.arctan2(rotation[1, 0], rotation[1, 1])
    return np.array([yaw, np.arcsin(rotation[1, 2]), roll])


def _faces(studio: Studio, photo: Photo, angles: np.ndarray, size: int = 256) -> np.ndarray:
    return studio.send(photo, [Sent(head=Head(*row)) for row in angles.tolist()], size=size).faces
