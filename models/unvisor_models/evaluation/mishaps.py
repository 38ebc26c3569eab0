"""Trials of things going wrong: no face in view, a camera on its side, a camera that fails, and a long look."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from unvisor_models.evaluation import infrared_clips
from unvisor_models.evaluation.expression import LEFT, RIGHT
from unvisor_models.evaluation.figures import Case, Figure, Section, Target
from unvisor_models.evaluation.restorer import Photo
from unvisor_models.evaluation.steadiness import SHUT, noisy
from unvisor_models.evaluation.studio import FPS, Studio
from unvisor_models.face.eye_shape import EYEBALL_RADIUS, IRIS_RADIUS
from unvisor_models.face.pixels import resize
from unvisor_models.face.state import Camera
from unvisor_models.inputs.cameras.framing import wrapped
from unvisor_models.inputs.cameras.rig import View
from unvisor_models.simulation import faceless
from unvisor_models.simulation.drawn_eye import CloseUpEye
from unvisor_models.simulation.recordings import Patches, record
from unvisor_models.simulation.rooms import photograph

# Grey photographs that training does not use.
_UNSEEN_SCENES = ("motorcycle_left", "page", "moon", "clock_motion", "ihc", "hubble_deep_field")
_ROTATIONS = (0, 60, 90, 135, 180, 225, 270, 300)
_LOOK = 0.3  # radians
_SLOW_FPS = 10  # for the trials that last a minute
_DIFFERS = 12  # grey levels, in any pixel

_Pose = tuple[float, float, float]  # seconds, openness and gaze


def mishaps(studio: Studio, folder: Path | None, held_out: bool) -> Section | None:
    if not (photos := studio.photos(1)):
        return None
    (photo,), count = photos.values(), 1 if studio.quick else 6
    cases = [_no_face(studio, photo, kind, scenes) for kind, scenes in _faceless_scenes(3 * count).items()]
    figures = [
        Figure(
            f"{case['scene']} in every camera: frames that differ from rest",
            float(case["differ"]),
            0,
            None,
            Target(high=0.05),
        )
        for case in cases
    ]
    unseen = float(np.mean([float(case["no face"]) for case in cases]))
    figures.append(Figure("Those cameras' frames that are reported to show no face", unseen, target=Target(0.95)))

    turned = list(_turned(studio, photo, folder, held_out)) if folder else []
    for part in ("eye", "mouth") if turned else ():
        found = [float(case["found"]) for case in turned if case["part"] == part]
        name = f"Real {part} cameras whose rotation is found within 2 s, share of {len(found)}"
        figures.append(Figure(name, float(np.mean(found)), target=Target(1)))

    eyes = [_with_drawn_eye(studio, photo, seed) for seed in range(count)]
    targets = {
        f"Drift in a look of {_LOOK} rad held for 60 s, rad": Target(high=0.05),
        "Error on looking ahead again, rad": Target(high=0.05),
        "Error 3 s after a glance in the first half second, rad": Target(high=0.05),
        "Error 3 s after the headset is re-seated, rad": Target(high=0.05),
        "Error 3 s after another wearer puts it on, rad": Target(high=0.05),
        "Drift in a squint held for 60 s, share of resting": Target(high=0.1),
        "Opening in the other's blink of an eye whose camera went black, froze or stopped": SHUT,
    }
    # A look that is not shown at all cannot drift, and must not pass for that. Landmarks read about half of one.
    looks, *others = np.transpose(eyes)
    figures.append(
        Figure(
            f"A look of {_LOOK} rad, as landmarks read it: least of {count}",
            float(looks.min()),
            target=Target(_LOOK / 3),
        )
    )
    for (name, target), results in zip(targets.items(), others, strict=True):
        figures.append(Figure(f"{name}: worst of {count}", float(results.max()), target=target))
    about = f"One photo; {3 * count} scenes of each kind. The looks and squints are of {count} drawn close-up eyes."
    return Section("When things go wrong", about, figures, cases + turned)


def _faceless_scenes(count: int) -> dict[str, list[np.ndarray]]:
    rng, real = np.random.default_rng(2**40), []
    for index in range(count):
        picture = photograph(_UNSEEN_SCENES[index % len(_UNSEEN_SCENES)])[..., 0]
        side = int(min(picture.shape) * rng.uniform(0.3, 1))
        top, left = (rng.integers(length - side + 1) for length in picture.shape)
        real.append(resize(picture[top : top + side, left : left + side], 200))
    drawn = {"A drawn room": faceless.room, "A drawn hand": faceless.hand, "Noise": faceless.noise}
    return {"A real scene": real} | {name: [draw(200, rng) for _ in range(count)] for name, draw in drawn.items()}


def _no_face(studio: Studio, photo: Photo, kind: str, scenes: list[np.ndarray]) -> Case:
    """Each scene drifts past all three cameras. Every second one follows a face, and is scored a second later."""
    resting, differ, unseen = studio.restore(photo, [{}])[0].astype(int), [], []
    face = record([photo.still] * 10, photo.reference.landmarks[None])
    for index, scene in enumerate(scenes):
        views = [scene[step : step + 160, 30 - step : 190 - step] for step in range(FPS)]
        script = [noisy(dict.fromkeys(Camera, view), 1, seed)[0] for seed, view in enumerate(views)]
        script = (face + script[:0:-1]) * (index % 2) + script
        played = studio.stream(photo, script, keep=range(len(script))[-FPS:])
        differ.append(np.mean(np.abs(played.faces - resting).max((1, 2, 3)) > _DIFFERS))
        unseen += [not report.sees_face for reports in played.reports[-FPS:] for report in reports.values()]
    return {"scene": kind, "differ": float(np.mean(differ)), "no face": float(np.mean(unseen))}


def _turned(studio: Studio, photo: Photo, folder: Path, held_out: bool) -> Iterator[Case]:
    clips = {
        gaze.name: (gaze.camera, gaze.frames[gaze.first_scored :][: round(2 * gaze.fps)], gaze.fps)
        for gaze in infrared_clips.gazes(folder, held_out)
    }
    if lips := infrared_clips.lips(folder, held_out):
        clips["Futura"] = Camera.MOUTH, [frame for frame in lips.frames[:20] for _ in range(3)], FPS
    clips |= {
        name: (Camera.MOUTH, [still] * 2 * FPS, FPS) for name, still in infrared_clips.mouth_stills(folder).items()
    }
    for (name, (camera, frames, fps)), degrees in product(clips.items(), _ROTATIONS[:: 2 if studio.quick else 1]):
        script = [noisy({camera: View(rotation=degrees).apply(frame)}, 1, i)[0] for i, frame in enumerate(frames)]
        report = studio.stream(photo, script, fps, keep=[0]).reports[-1][camera]
        off = abs(wrapped(report.rotation + degrees))
        part = "mouth" if camera is Camera.MOUTH else "eye"
        yield {
            "clip": name,
            "part": part,
            "turned": degrees,
            "off by": off,
            "found": float(off < 45 and report.sees_face),
        }


def _with_drawn_eye(studio: Studio, photo: Photo, seed: int) -> list[float]:
    rng = np.random.default_rng([2**40, seed])
    eye, stranger = CloseUpEye(rng), CloseUpEye(rng)

    def film(*poses: _Pose, wearer: CloseUpEye = eye) -> list[np.ndarray]:
        frames = []
        for seconds, openness, yaw in poses:
            gaze = np.array([EYEBALL_RADIUS * np.sin(yaw) / IRIS_RADIUS, 0])
            takes = [wearer.film(openness, gaze, rng).patch for _ in range(5)]
            frames += [takes[index % 5] for index in range(round(seconds * _SLOW_FPS))]
        return frames

    def shown(frames: list[np.ndarray], *moments: float) -> tuple[np.ndarray, np.ndarray]:
        """Gaze in radians and openness, at so many seconds."""
        script, keep = [{Camera.RIGHT: frame} for frame in frames], [round(at * _SLOW_FPS) - 1 for at in moments]
        read = studio.read(studio.stream(photo, script, _SLOW_FPS, keep).faces, photo)
        return read.iris[:, RIGHT, 0] / EYEBALL_RADIUS, read.lids[:, RIGHT] / read.lids[0, RIGHT]

    (ahead, aside, still_aside, back), _ = shown(film((2, 1, 0), (60, 1, _LOOK), (1, 1, 0)), 2, 2.5, 62, 63)
    (after_glance,), _ = shown(film((0.5, 1, _LOOK), (3, 1, 0)), 3.5)
    rest = film((3, 1, 0))
    reseated = [View(crop=(0.1, 0, 1, 0.9)).apply(frame) for frame in rest]
    (after_slip, after_swap), _ = shown(rest + reseated + film((3, 1, 0), wearer=stranger), 6, 9)
    _, (_, squint, still_squint) = shown(film((2, 1, 0), (60, 0.6, 0)), 2, 2.5, 62)
    gazes = np.abs([still_aside - aside, *(np.array([back, after_glance, after_slip, after_swap]) - ahead)])
    return [aside - ahead, *gazes, abs(still_squint - squint), _failing_camera(studio, photo, rest, film((0.2, 0, 0)))]


def _failing_camera(studio: Studio, photo: Photo, rest: list[np.ndarray], shut: list[np.ndarray]) -> float:
    openings = []
    for instead in ({Camera.LEFT: 0 * rest[0]}, {Camera.LEFT: rest[0]}, {}):
        script: list[Patches] = [{Camera.RIGHT: frame, Camera.LEFT: frame[:, ::-1].copy()} for frame in rest]
        script += [{Camera.RIGHT: frame, **instead} for frame in rest + shut]
        faces = studio.stream(photo, script, _SLOW_FPS, keep=[len(rest) - 1, len(script) - 1]).faces
        before, after = studio.read(faces, photo).lids[:, LEFT]
        openings.append(after / before)
    return float(max(openings))
