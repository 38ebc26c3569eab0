"""The shipped readers, on cameras that are turned, blind, failing or on someone else."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from unvisor_models.evaluation import infrared_clips, measures
from unvisor_models.evaluation.steadiness import noisy
from unvisor_models.face import features
from unvisor_models.face.eye_shape import EYEBALL_RADIUS, IRIS_RADIUS
from unvisor_models.face.pixels import resize
from unvisor_models.face.state import Camera, EyeValues, Mouth, Tracking
from unvisor_models.inputs.cameras.movement import MouthMovement
from unvisor_models.inputs.cameras.reader import Reading
from unvisor_models.inputs.cameras.resting import Resting
from unvisor_models.inputs.cameras.rig import View
from unvisor_models.inputs.observation import Observation
from unvisor_models.live.model import LiveModel
from unvisor_models.simulation import faceless
from unvisor_models.simulation.drawn_eye import CloseUpEye
from unvisor_models.simulation.fisheye_headset import through_fisheyes
from unvisor_models.simulation.rooms import photograph

INFRARED = Path(__file__).parents[3] / "shared" / "infrared"
real_cameras = pytest.mark.skipif(not INFRARED.is_dir(), reason="needs the real recordings in ../shared/infrared")
RIGHT, LEFT, MOUTH = Camera.RIGHT, Camera.LEFT, Camera.MOUTH


@pytest.fixture(scope="module")
def model():
    return LiveModel()


@pytest.fixture
def play(model, reference):
    def play(script, fps=30, eyes=None, stream=None):
        stream = stream or model.open(reference)
        seen = (Observation(round(i * 1e6 / fps), patches, eyes or {}) for i, patches in enumerate(script))
        return [model.restore([(stream, one)])[0] for one in seen]

    return play


def close_ups(*stays, fps=30, seed=3):
    """Each stay is seconds, openness and yaw."""
    rng = np.random.default_rng(seed)
    eye, frames = CloseUpEye(rng), []
    for seconds, openness, yaw in stays:
        takes = [eye.film(openness, np.array([yaw * EYEBALL_RADIUS / IRIS_RADIUS, 0]), rng).patch for _ in range(4)]
        frames += [takes[index % 4] for index in range(round(seconds * fps))]
    return frames


def yaw(face):
    return face.state[RIGHT].movement.inward / EYEBALL_RADIUS


@pytest.mark.parametrize("scene", [faceless.room, faceless.hand, faceless.noise])
def test_no_face_leaves_the_photo_at_rest(play, reference, scene):
    rng = np.random.default_rng(1)
    faces = [face for _ in range(20) for face in play(noisy({camera: scene(160, rng) for camera in Camera}, 3))]
    assert np.mean([np.array_equal(face.image, resize(reference.image, 256)) for face in faces]) >= 0.9
    assert np.mean([report.sees_face for face in faces for report in face.cameras.values()]) < 0.05


def test_a_thing_like_a_shut_eye_is_let_go_when_the_mouth_sees_no_face_either(play, recording):
    clock = resize(photograph("clock_motion")[20:260, 85:325, 0], 160)
    faces = play(recording.patches[:10] + noisy(dict.fromkeys(Camera, clock), 45))
    assert all(part.tracking is Tracking.RESTING for part in faces[-1].state.parts.values())


def test_plain_eyes_are_followed_whatever_the_mouths_camera_sees(play):
    room = faceless.room(160, np.random.default_rng(0))
    faces = play([{MOUTH: room}] * 3 + [{RIGHT: frame, MOUTH: room} for frame in close_ups((2, 1, 0), (0.2, 0, 0))])
    assert faces[-1].state[RIGHT].tracking is Tracking.LIVE and faces[-1].state[RIGHT].movement.openness < 0.2


@pytest.mark.parametrize("degrees", [90, 135, 180, 270])
def test_turned_cameras_give_the_same_face_and_say_how_to_turn_them_back(play, recording, degrees):
    turned = [
        {camera: View(rotation=degrees).apply(one) for camera, one in frame.items()} for frame in recording.patches
    ]
    upright, faces = play(recording.patches), play(turned)
    for camera, report in faces[-1].cameras.items():
        assert abs((report.rotation + degrees - upright[-1].cameras[camera].rotation + 180) % 360 - 180) <= 25
    openings = [np.array([face.state[MOUTH].movement.opening for face in some[15:]]) for some in (upright, faces)]
    assert measures.correlation(*openings) > 0.9


def test_swapped_eyes_are_noticed(play, recording):
    swapped = [{LEFT: frame[RIGHT], RIGHT: frame[LEFT]} for frame in recording.patches]
    for script, expected in ((recording.patches, False), (swapped, True)):
        reports = play(script)[-1].cameras
        assert (reports[LEFT].other_eye, reports[RIGHT].other_eye) == (expected, expected)


@pytest.mark.parametrize("fault", ["black", "frozen", "stopped"])
def test_a_failed_eye_follows_the_other_or_takes_its_values(play, fault):
    good, squinting = close_ups((3, 1, 0), (0.2, 0, 0)), close_ups((0.1, 0.5, 0))[0][:, ::-1].copy()
    instead = {"black": {LEFT: 0 * squinting}, "frozen": {LEFT: squinting}, "stopped": {}}[fault]
    script = [{RIGHT: frame, LEFT: frame[:, ::-1].copy()} for frame in good[:30]]
    script += [{RIGHT: frame, **instead} for frame in good[30:]]
    faces = play(script)
    assert faces[-1].state[LEFT].tracking is Tracking.FOLLOWING
    assert faces[-1].state[LEFT].movement.openness < 0.2 < 0.85 < faces[-8].state[LEFT].movement.openness
    told = play(script, eyes={LEFT: EyeValues(1.2)})[-1].state[LEFT]
    assert (told.tracking, told.movement.openness) == (Tracking.LIVE, 1.2)


def test_a_long_look_and_a_long_squint_are_not_unlearned(play):
    frames = close_ups((2, 1, 0), (60, 1, 0.3), (1, 1, 0), (60, 0.6, 0), fps=5)
    faces = play([{RIGHT: frame} for frame in frames], fps=5)
    assert yaw(faces[12]) == pytest.approx(0.3, abs=0.08)
    assert yaw(faces[309]) == pytest.approx(yaw(faces[12]), abs=0.03)
    assert yaw(faces[314]) == pytest.approx(0, abs=0.03)
    first, last = (faces[index].state[RIGHT].movement.openness for index in (318, -1))
    assert last == pytest.approx(first, abs=0.1) and last < 0.8


def test_a_first_glance_and_a_reseated_headset_are_settled_in_three_seconds(play):
    frames = close_ups((0.5, 1, 0.3), (3, 1, 0))
    frames += [View(crop=(0.1, 0, 1, 0.9)).apply(frame) for frame in frames[15:]]
    faces = play([{RIGHT: frame} for frame in frames])
    assert [yaw(faces[index]) for index in (104, -1)] == pytest.approx([0, 0], abs=0.05)


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_a_slip_after_a_look_moves_the_rest_and_a_new_wearer_gets_their_own(play, seed):
    frames = close_ups((2, 1, 0), (1, 1, 0.3), (3, 1, 0), seed=seed, fps=10)
    frames[30:] = [View(crop=(0, 0, 0.92, 0.92)).apply(frame) for frame in frames[30:]]
    faces = play([{RIGHT: frame} for frame in frames + close_ups((3, 1, 0), seed=seed + 1, fps=10)], fps=10)
    assert [yaw(faces[index]) for index in (59, -1)] == pytest.approx([0, 0], abs=0.05)


def test_the_rest_moves_to_the_middle_of_a_wandering_gaze():
    resting, rng = Resting(1, tolerance=0.8), np.random.default_rng(0)
    for fixation in [6, 6, 6, *rng.normal(0, 2, 20)]:
        for _ in range(15):
            resting.add([fixation], 1 / 30, plausibility=1)
    assert resting.value == pytest.approx([0], abs=1.5)


def test_the_rest_lies_between_two_sides_that_the_eyes_sweep_between():
    resting = Resting(1, tolerance=0.8)
    for side in [-5, 5] * 5:
        for _ in range(20):
            resting.add([side], 1 / 30, plausibility=1)
    assert resting.value == pytest.approx([0], abs=1)


def test_a_slow_pursuit_does_not_drag_a_well_known_rest_along():
    resting = Resting(1, tolerance=0.8)
    for place in [*np.zeros(150), *np.linspace(0, 5, 300)]:
        resting.add([place], 1 / 30, plausibility=0.7)
    assert resting.value == pytest.approx([0], abs=0.3)


def mouth_after(reference, *readings):
    """A second of each, which is the network's values, the width between the corners in portrait pixels, and doubt."""
    movement = MouthMovement(features.MOUTH.shape(reference.landmarks))
    for values, width, doubt in readings:
        reading = Reading(list(values), [1.0] * 8, [0j, width / 100 + 0j, 0j, 0j], 0, 0.01, 1, doubt)
        moved = [movement.measure(reading, np.zeros((8, 8)), 1 / 30) for _ in range(30)]
    return moved[-1]


def test_a_slight_smile_shows_in_the_width_when_the_network_misses_it(reference):
    assert mouth_after(reference, (Mouth(), 44, 0), (Mouth(), 44, 0), (Mouth(), 49, 0)).spread == pytest.approx(
        1, abs=0.1
    )
    assert mouth_after(reference, (Mouth(), 49, 0)).spread == 0


def test_a_mouth_that_the_network_hedges_on_moves_further(reference):
    shut = [(Mouth(), 44, 0)] * 2
    sure, unsure = (mouth_after(reference, *shut, (Mouth(opening=8), 44, doubt)).opening for doubt in (0, 1))
    assert unsure > 1.3 * sure > 1.3 * 7


def test_a_matched_view_is_spared_the_reader(model, reference, recording, play, monkeypatch):
    stream, run, asked = model.open(reference), model.runner.run, []
    monkeypatch.setattr(model.runner, "run", lambda name, rows: asked.append(name) or run(name, rows))
    play(recording.patches + recording.patches[::-1], stream=stream)
    assert {"eye_aligner", "mouth_aligner"} <= set(asked[-100:])
    assert not {"eye_reader", "mouth_reader"} & set(asked[-100:])


def test_speech_is_followed_through_a_simulator_that_training_never_used(play, reference, recording):
    patches = through_fisheyes(recording.truth, reference.landmarks[None], seed=0)
    usual, other = (
        [face.state[MOUTH].movement.opening for face in play(some)] for some in (recording.patches, patches)
    )
    assert measures.correlation(np.array(usual), np.array(other)) > 0.93


def test_a_resumed_stream_knows_that_a_look_is_aside(model, reference, play):
    first, frames = model.open(reference), [{RIGHT: frame} for frame in close_ups((2, 1, 0), (3, 1, 0.3))]
    before = play(frames[:70], stream=first)[-1]
    after = play(frames[70:], stream=model.open(reference, calibration=first.calibration()))[-1]
    assert yaw(after) == pytest.approx(yaw(before), abs=0.03) and yaw(after) > 0.2


def test_only_a_view_of_the_wearer_lends_its_pixels(play, recording):
    assert all(report.lends_pixels for report in play(recording.patches[:10])[-1].cameras.values())
    negatives = [{camera: cv2.bitwise_not(one) for camera, one in frame.items()} for frame in recording.patches[:10]]
    for script in (negatives, [{RIGHT: frame} for frame in close_ups((1, 1, 0))]):
        assert not any(report.lends_pixels for face in play(script) for report in face.cameras.values())


@real_cameras
def test_real_mouths_are_read_and_lend_no_pixels(play):
    stills = infrared_clips.mouth_stills(INFRARED)
    puckered, shut = (play(noisy({MOUTH: stills[name]}, 10))[-1] for name in ("open and puckered", "shut"))
    assert puckered.state[MOUTH].movement.opening > 5 and puckered.state[MOUTH].movement.spread < -3
    assert shut.state[MOUTH].tracking is Tracking.LIVE and shut.state[MOUTH].movement.opening < 2
    assert not (puckered.cameras[MOUTH].lends_pixels or shut.cameras[MOUTH].lends_pixels)


@real_cameras
def test_a_real_eye_is_followed_and_stays_open_through_far_glances(play):
    clip = next(infrared_clips.gazes(INFRARED, held_out=False))
    faces = play([{clip.camera: frame} for frame in clip.frames], clip.fps)
    pupils = {index: pupil for index in range(0, len(faces), 8) if (pupil := clip.pupil(index)) is not None}
    eyes, (across, down) = (
        np.array([faces[index].state[LEFT].movement for index in pupils]),
        np.transpose([*pupils.values()]),
    )
    assert measures.correlation(-eyes[:, 1], across) > 0.9 and measures.correlation(eyes[:, 2], down) > 0.9
    assert eyes[:, 0].min() > 0.5
    assert not any(face.cameras[LEFT].lends_pixels for face in faces)
