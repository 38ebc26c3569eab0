"""Trials on how a smile looks: the colour of its teeth, its detail at both sizes, and a sheet of everyone."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from unvisor_models.enrolment.reference import REFERENCE_SIZE
from unvisor_models.evaluation import measures
from unvisor_models.evaluation.figures import Case, Figure, Section, Target
from unvisor_models.evaluation.halves import enrol_clip
from unvisor_models.evaluation.photographs import Pair, enrolled
from unvisor_models.evaluation.restorer import Photo, Sent
from unvisor_models.evaluation.steadiness import noisy
from unvisor_models.evaluation.studio import SETTLE, Studio, film, jpegs, weights_sent
from unvisor_models.face import mesh, portrait
from unvisor_models.face.features import MOUTH, lip_gap
from unvisor_models.face.landmarks import Landmarker
from unvisor_models.face.pixels import mean_between_ranks, resize
from unvisor_models.face.state import Head
from unvisor_models.media.codecs import encode_png
from unvisor_models.media.sheets import grid, labelled
from unvisor_models.training.tracking import ARKIT, tracked_weights

_HOLD = 8
_SIZES = portrait.SIZE, REFERENCE_SIZE
_SHOWS_TEETH = 5.0  # portrait pixels between the lips
_TEETH_RANKS = 0.6, 0.9  # among the pixels between the lips, by brightness
_SMILING = {"mouthSmileLeft": 0.85, "mouthSmileRight": 0.85, "mouthUpperUpLeft": 0.5, "mouthUpperUpRight": 0.5}
_SMILING |= {"mouthLowerDownLeft": 0.3, "mouthLowerDownRight": 0.3, "eyeSquintLeft": 0.3, "eyeSquintRight": 0.3}
_SPEAKING = {"jawOpen": 0.3, "mouthLowerDownLeft": 0.2, "mouthLowerDownRight": 0.2}
_ACTS: dict[str, tuple[dict[str, float], Head | None]] = {
    "smiling": (_SMILING, None),
    "speaking": (_SPEAKING, None),
    "turning": (_SMILING, Head(0.35, 0.1, 0.05)),
}


class _Smile(NamedTuple):
    person: str
    tone: str
    source: str
    detail: list[float]  # at each size
    teeth: tuple[float, float, float] | None  # as a share of the true brightness; and ΔE, with and without lightness


def teeth(studio: Studio, tracking: Path | None = None) -> Section | None:
    smiles = [one for pair, photo in enrolled(studio, "neutral") for one in _smiles(studio, pair, photo, tracking)]
    if not smiles:
        return None
    figures = []
    for source in dict.fromkeys(one.source for one in smiles):
        some = [one for one in smiles if one.source == source]
        for size, detail in zip(_SIZES, np.mean([one.detail for one in some], axis=0), strict=True):
            figures.append(Figure(f"Fine detail at {size} px, from {source}", detail, target=Target(0.9, 1.2)))
        for tone in sorted({one.tone for one in some if one.teeth}):
            group = [one.teeth for one in some if one.teeth and one.tone == tone]
            brightness, difference, _ = np.mean(group, axis=0)
            name = f"Teeth from {source}, {tone} skin ({len(group)})"
            figures.append(Figure(f"{name}, share of their own brightness", brightness, target=Target(0.8, 1.2)))
            figures.append(Figure(f"{name}, ΔE", difference, target=Target(high=10)))
    cases: list[Case] = [
        {"person": one.person, "skin tone": one.tone, "from": one.source}
        | dict(zip(("brightness", "ΔE", "ΔE of hue alone"), one.teeth or (), strict=False))
        for one in smiles
    ]
    people = len({one.person for one in smiles})
    about = f"{people} people, enrolled from one neutral photograph, and driven by their smiling one."
    return Section("Teeth and detail", about, figures, cases)


def portraits(studio: Studio) -> Section | None:
    """For the eye, since no figure says whether someone would be glad to be seen so."""
    rows = []
    for person, shots in list(studio.people.items())[: 2 if studio.quick else None]:
        if not shots[0].is_photo:
            whole = enrol_clip(studio, shots[0].frames, shots[0].fps, person)
        else:
            whole = studio.enrol_files([encode_png(np.asarray(shot.frames[0])) for shot in shots], person)
        if whole and (single := studio.enrol(whole.reference.image, person)):
            rows.append([*_acts(studio, single, f"{person}, one photo"), *_acts(studio, whole, "all views")])
    about = f"{len(rows)} people at 512 px, driven by weights and pose: from one photo, and from all of their views."
    return Section("Portraits", about, [], sheets={"portraits": grid(rows)}) if rows else None


def _acts(studio: Studio, photo: Photo, label: str) -> list[np.ndarray]:
    tiles = []
    for name, (weights, head) in _ACTS.items():
        row = np.array([weights.get(name, 0) for name in ARKIT.names], np.float32)
        sent = [Sent(weights=0 * row, head=head)] + [Sent(weights=row, head=head)] * 3
        (face,) = studio.send(photo, sent, keep=[-1], size=REFERENCE_SIZE, weight_set="arkit").faces
        tiles.append(labelled(face, f"{label}, {name}"))
    return tiles


def _smiles(studio: Studio, pair: Pair, photo: Photo, tracking: Path | None) -> list[_Smile]:
    first, then = pair.neutral, pair.smiling
    before, after = film([first.frames[0], then.frames[0]], np.concatenate([first.landmarks, then.landmarks]), first)
    inputs = {"cameras": [Sent(jpegs(patches)) for patches in noisy(before, SETTLE) + noisy(after, _HOLD)]}
    tracked = [tracked_weights(tracking, shot) for shot in (first, then)] if tracking else [None]
    if all(one is not None for one in tracked):
        inputs["weights"] = weights_sent(np.repeat(np.concatenate(tracked), (SETTLE, _HOLD), axis=0))  # type: ignore[arg-type]
    truth, smiles, landmarker = np.asarray(then.frames[0]), [], Landmarker()
    for source, sent in inputs.items():
        weight_set = "arkit" if source == "weights" else ""
        faces = [studio.send(photo, sent, keep=[-1], size=size, weight_set=weight_set).faces for size in _SIZES]
        detail = [measures.detail(face, resize(truth, size)[None]) for face, size in zip(faces, _SIZES, strict=True)]
        compared = None
        if lip_gap(MOUTH.shape(then.landmarks[0])) > _SHOWS_TEETH:
            found = landmarker.track(resize(faces[-1][0], portrait.SIZE), photo.reference.landmarks)
            shown = _teeth_colour(faces[-1][0], then.landmarks[0] if found is None else found)
            compared = _compared(shown, _teeth_colour(truth, then.landmarks[0]))
        smiles.append(_Smile(first.person, measures.skin_tone(photo.still), source, detail, compared))
    return smiles


def _teeth_colour(face: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    outline = landmarks[mesh.UPPER_LIP_INNER + mesh.LOWER_LIP_INNER[::-1], :2] * len(face) / portrait.SIZE
    between = face[cv2.fillPoly(np.zeros(face.shape[:2], np.uint8), [outline.astype(np.int32)], 1) > 0]
    return mean_between_ranks(between, between[:, 1], _TEETH_RANKS)


def _compared(shown: np.ndarray, true: np.ndarray) -> tuple[float, float, float]:
    colours = np.array([[shown, true]], np.float32) / 255
    grey, lab = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)[0], cv2.cvtColor(colours, cv2.COLOR_RGB2Lab)[0]
    return grey[0] / grey[1], float(np.linalg.norm(lab[0] - lab[1])), float(np.linalg.norm((lab[0] - lab[1])[1:]))
