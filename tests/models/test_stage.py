"""Turning and framing, on a portrait whose face is drawn by nothing."""

import dataclasses
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unvisor_models.backends.steps import Kept, run_on_host
from unvisor_models.enrolment.reference import DENSITY, SCENE_BOX
from unvisor_models.errors import InputError
from unvisor_models.evaluation import measures
from unvisor_models.evaluation.pose import poses, turn
from unvisor_models.face import head, mesh, portrait
from unvisor_models.face.landmarks import Landmarker
from unvisor_models.face.pixels import resize
from unvisor_models.face.state import Camera, Head, Mouth, Part, at_rest
from unvisor_models.media.photos import decode_photo
from unvisor_models.render import turning
from unvisor_models.render.composing import FACE
from unvisor_models.render.depth import GRID, Relief
from unvisor_models.render.filling import with_alpha
from unvisor_models.render.layout import Layout
from unvisor_models.render.stage import Stage
from unvisor_models.render.staging import Staging
from unvisor_models.render.turner import EASING_FRAMES

SHARED = Path(__file__).parents[3] / "shared"
BLUE, GREEN = (0, 0, 255), (0, 255, 0)
TURNED = Head(0.4, -0.2, 0.25)
STRIPES = np.repeat(np.tile([[0], [255]], (20, 3)).astype(np.uint8)[None], 30, axis=0).repeat(8, 0).repeat(8, 1)


def staged(reference, staging=Staging()):
    """A stage, and show(pose) for its next picture."""
    stage = Stage(reference, staging)
    still, still_matte = (resize(one, stage.portrait_size) for one in (stage.photo, stage.photo_matte))

    def show(pose=None, face=still, matte=still_matte, jaw=0.0):
        parts = at_rest().parts | {Camera.MOUTH: Part(Mouth(jaw=jaw), strength=1.0)}
        drawn = Kept(FACE.of(with_alpha(face, matte), stage.portrait_size // 256).copy())
        step, plan = stage.plan(drawn, dataclasses.replace(at_rest(), parts=parts, head=pose))
        return run_on_host({step: [plan]})[step][0]

    return stage, show


def replace_scene(reference, **changes):
    return dataclasses.replace(reference, scene=dataclasses.replace(reference.scene, **changes))


def difference(one, other):
    return cv2.absdiff(one, other).mean()


@pytest.fixture(scope="module")
def landmarker():
    return Landmarker()


@pytest.fixture(scope="module")
def square_only(reference):
    """As an enrolment of format 1."""
    return dataclasses.replace(reference, scene=None)


@pytest.fixture(scope="module")
def bust(reference):
    relief = Relief.of(reference.landmarks, GRID.show(reference.matte, Stage(reference, Staging(512)).layout))
    x, y = GRID.centres()
    parts = x, y, relief.depth, relief.flank, relief.follows_head, relief.follows_jaw(y), relief.pivot
    return turning.Bust(*(part[None].astype(np.float32) for part in parts))


@pytest.mark.parametrize("background", [None, BLUE])
def test_without_a_pose_the_square_portrait_passes_untouched(reference, background):
    _, show = staged(reference, Staging(background=background))
    portrait = resize(reference.against(background), 256).copy()
    FACE.of(portrait)[:] //= 2
    assert np.array_equal(show(face=portrait), portrait)


def test_the_head_turns_as_far_as_it_is_told(reference, landmarker):
    _, show = staged(reference)
    front, sent = landmarker.track(show(Head())), poses(8)
    read = np.array([turn(front, landmarker.track(show(Head(*angles)))) for angles in sent])
    for wanted, got in zip(sent.T, read.T, strict=True):
        assert measures.correlation(wanted, got) > 0.95
        assert 0.8 < np.polyfit(wanted, got, 1)[0] < 1.2


def test_angles_are_towards_the_wearers_left_and_upwards(reference, landmarker):
    _, show = staged(reference)
    front, left, up, tilted = (landmarker.track(show(Head(*angles))) for angles in np.eye(4, 3, -1) * 0.25)
    assert left[mesh.NOSE_BASE, 0] > front[mesh.NOSE_BASE, 0] + 10  # their left is on the picture's right
    assert up[mesh.NOSE_BASE, 1] < front[mesh.NOSE_BASE, 1] - 10
    assert tilted[mesh.LEFT_IRIS[0], 1] > tilted[mesh.RIGHT_IRIS[0], 1] + 10


def test_angles_are_exact_up_to_the_limits_and_ease_to_a_stop_beyond():
    sent = np.linspace(
        -np.pi,
        np.pi,
        721,
    )[:, None].repeat(3, 1)
    shown, within = np.array([turning.limited(Head(*angles)) for angles in sent]), np.abs(sent) <= turning.LIMITS
    assert np.array_equal(shown[within], sent[within])
    assert (np.abs(shown) - turning.LIMITS <= turning.OVERRUN + 1e-6).all()
    steps = np.diff(shown, axis=0) / np.diff(sent, axis=0)
    assert steps.min() >= 0 and np.abs(np.diff(steps, axis=0)).max() < 0.1


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.tuples(*[st.floats(-2, 2)] * 3), st.floats(-4, 24))
def test_no_pose_folds_the_face_or_moves_the_shoulders(bust, angles, jaw):
    rotation = turning.rotation(turning.limited(Head(*angles)))
    across, down = np.moveaxis(turning.flow(bust, rotation[None], np.array([jaw], np.float32)), -1, 0)
    x, y = (bust.x - across)[0], (bust.y - down)[0]
    on_face = (np.abs(x - 128) < 40) & (np.abs(y - 140) < 50)
    assert np.diff(y, axis=0).min() > 0 and np.diff(x)[on_face[:, 1:]].min() > 0
    moved = np.hypot(across, down)[0]
    shoulders = (bust.y[0] > 300) | (bust.y[0] > 250) & (np.abs(bust.x[0] - 128) > 100)
    assert moved[shoulders].max() < 0.5


def test_a_photo_from_one_side_comes_to_the_front_without_a_jump(reference, landmarker):
    aside = staged(reference, Staging(512))[1](Head(yaw=0.25))
    matte = staged(reference, Staging(512, alpha=True))[1](Head(yaw=0.25))[..., 3].copy()
    photo = dataclasses.replace(reference, image=aside, matte=matte, scene=None, landmarks=landmarker.track(aside) / 2)
    _, show = staged(photo)
    pictures = [show(), *(show(Head()) for _ in range(EASING_FRAMES))]
    yaws = np.array([head.pose_of(landmarker.track(picture))[head.YAW] for picture in pictures])
    assert yaws[0] > 0.2 and abs(yaws[-1]) < 0.06
    assert np.abs(np.diff(yaws)).max() < 0.06
    assert difference(pictures[0], pictures[1]) < difference(pictures[0], pictures[-1]) / 5


@pytest.mark.parametrize("staging", [Staging(256, STRIPES), Staging(540, STRIPES, wide=True)], ids=["square", "wide"])
def test_a_given_background_stays_still_behind_the_alpha(reference, staging):
    _, show = staged(reference, staging)
    _, cut_out = staged(reference, dataclasses.replace(staging, background=None, alpha=True))
    (front, turned), (front_rgba, turned_rgba) = ([one(Head()), one(TURNED)] for one in (show, cut_out))
    clear, solid = (front_rgba[..., 3] | turned_rgba[..., 3]) == 0, turned_rgba[..., 3] == 255
    uncovered = (front_rgba[..., 3] == 255) & (turned_rgba[..., 3] == 0)
    assert np.array_equal(front[clear], turned[clear]) and cv2.absdiff(turned[solid], turned_rgba[solid, :3]).max() <= 1
    assert uncovered.mean() > 0.01 and np.ptp(turned[uncovered], axis=-1).max() == 0  # the stripes are grey


def test_a_kept_room_stays_still_and_shows_no_second_head(reference):
    room = cv2.resize(STRIPES, (512, 512)) * np.array([0, 1, 0], np.uint8) | np.array(BLUE, np.uint8)
    image = np.where(reference.matte[..., None] > 127, reference.image, room)
    photo = dataclasses.replace(reference, image=image, scene=None)
    turned = staged(photo, Staging(512))[1](TURNED)
    alpha = staged(photo, Staging(512, alpha=True))[1](TURNED)[..., 3]
    clear_now, clear_before = (cv2.dilate(one, np.ones((41, 41))) == 0 for one in (alpha, reference.matte))
    assert np.array_equal(turned[clear_now & clear_before], image[clear_now & clear_before])
    uncovered = turned[clear_now & (reference.matte == 255)]
    assert len(uncovered) > 1000 and np.abs(uncovered[:, [0, 2]] - [0, 255]).max() < 8


def test_a_stray_hair_goes_with_the_head(reference):
    image = reference.against((200, 200, 200))
    edge = int(np.argmax(reference.matte[160] > 127))
    cv2.line(image, (edge + 4, 160), (edge - 30, 150), (0, 0, 0), 2)
    _, show = staged(dataclasses.replace(reference, image=image, scene=None), Staging(512))
    assert show(Head(roll=0.26))[145:160, edge - 30 : edge - 15].min() > 190


@pytest.mark.parametrize("staging", [Staging(512, alpha=True), Staging(360, wide=True, alpha=True)], ids=str)
def test_alpha_keeps_nothing_of_the_room(reference, staging):
    photo = dataclasses.replace(reference, image=reference.against(GREEN), scene=None)
    _, show = staged(photo, staging)
    for picture in (show(), show(TURNED)):
        red, green, blue, _ = cv2.split(picture.astype(np.int16))
        assert (green - np.maximum(red, blue)).max() < 40


@pytest.mark.parametrize("pose", [None, TURNED])
def test_alpha_follows_the_matte_of_each_frame(reference, pose):
    _, show = staged(reference, Staging(alpha=True))
    before, matte = show(pose), resize(reference.matte, 256).copy()
    matte[180:200, 118:138] = 0  # on the chin
    assert 250 < (before[..., 3] - show(pose, matte=matte)[..., 3] > 127).sum() < 600
    assert np.array_equal(show(pose), before)


def test_a_dropped_chin_turns_with_the_face(reference):
    stage, show = staged(reference)
    x, y = reference.landmarks[mesh.CHIN, :2].round().astype(int).tolist()

    def mark(drop):
        face = cv2.circle(resize(stage.photo, 256).copy(), (x, y - 4 + drop), 2, GREEN, cv2.FILLED)
        return np.argwhere(cv2.inRange(show(Head(yaw=0.4), face, jaw=drop), (0, 200, 0), (60, 255, 60))).mean(0)

    assert np.allclose(mark(18) - mark(0), (18, 0), atol=2)


@pytest.mark.parametrize("size", [360, 540, 720])
@pytest.mark.parametrize("enrolment", ["reference", "square_only"])
def test_the_wide_picture_has_all_the_hair_and_stands_on_its_lower_edge(request, landmarker, enrolment, size):
    reference = request.getfixturevalue(enrolment)
    stage, show = staged(reference, Staging(size, wide=True))
    picture, matte = show(), stage.matte()
    assert picture.shape == (size, size * 16 // 9, 3) and matte.shape == stage.depth().shape == picture.shape[:2]
    assert not matte[0].any() and (matte[-1] == 255).mean() > 0.3
    found = landmarker.track(picture)[:, :2]
    assert np.abs(found - stage.layout.place(reference.landmarks[:, :2])).mean() < stage.layout.scale


def test_a_room_that_fills_the_wide_picture_is_shown_as_it_is(reference):
    stage, show = staged(replace_scene(reference, photo_box=SCENE_BOX), Staging(720, wide=True))
    room = stage.layout.show(reference.scene.image, Layout.of_box(SCENE_BOX, DENSITY))
    assert difference(show(), room) < 0.5
    assert np.array_equal(show(TURNED)[:, :200], room[:, :200])


def test_shoulders_that_the_photo_cuts_are_rounded_off(reference):
    narrow = replace_scene(reference, photo_box=portrait.Box(30, 0, 196, 330))
    stage = Stage(narrow, Staging(360, wide=True, alpha=True))
    heights = (stage.matte()[200:] > 127).sum(0)  # below the hair
    edge = round(stage.layout.place(np.array([30, 0]))[0])
    assert heights[edge - 2] > 20 and heights[0] == 0
    assert np.abs(np.diff(heights[: edge + 3])).max() < 6


def test_a_photo_that_ends_at_the_neck_leaves_no_floating_head(square_only):
    fade = np.clip((460 - np.arange(512)) / 16, 0, 1)[:, None]
    cut = dataclasses.replace(square_only, matte=(square_only.matte * fade).astype(np.uint8))
    for staging in (Staging(alpha=True), Staging(360, wide=True, alpha=True)):
        _, show = staged(cut, staging)
        for picture in (show(), show(Head(pitch=0.3))):
            assert picture[-1, picture.shape[1] // 2, 3] == 255


@pytest.mark.parametrize("staging", [Staging(), Staging(720, wide=True)], ids=["square", "wide"])
def test_depth_passes_through_the_landmarks(reference, staging):
    stage = Stage(reference, staging)
    points = head.from_eye_level(reference.landmarks)[[*mesh.RIGID_MIDLINE, *mesh.UPPER_LIP_OUTER, mesh.CHIN]]
    x, y = stage.layout.place(points[:, :2]).astype(int).T
    assert np.abs(stage.depth()[y, x] / stage.layout.scale + points[:, 2]).max() < 6


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"size": 360}, "square"), ({"size": 512, "wide": True}, "wide"), ({"alpha": True, "background": BLUE}, "alpha")],
)
def test_an_impossible_staging_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        Staging(**options)


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (500, 3)])
def test_a_background_of_any_shape_fills_the_picture(reference, shape):
    _, show = staged(reference, Staging(360, np.full((*shape, 3), BLUE, np.uint8), wide=True))
    assert (show()[0] == BLUE).all()


@pytest.mark.skipif(not (SHARED / "tracking").exists(), reason="needs photographs with labelled head poses")
def test_the_trial_reads_real_turns_as_their_labels_do(landmarker):
    read, labelled = [], []
    for person in sorted(SHARED.glob("faces/val/london-*")):
        files = sorted(person.glob("neutral_*"))  # the front comes first
        front, *turned = (landmarker.track(resize(decode_photo(file.read_bytes()), portrait.SIZE)) for file in files)
        tables = (SHARED / "tracking" / f"{file.relative_to(SHARED)}.csv" for file in files)
        yaws = [np.genfromtxt(table, delimiter=",", names=True)["yaw"] for table in tables]
        read += [turn(front, one)[0] for one in turned]
        labelled += [yaw - yaws[0] for yaw in yaws[1:]]
    assert measures.correlation(np.array(read), np.array(labelled)) > 0.99
    assert 1 < np.polyfit(labelled, read, 1)[0] < 1.2
