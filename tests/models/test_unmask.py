"""The shipped headset remover, on a public-domain face that it was not trained on."""

import shutil
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from unvisor.bench.workload import in_headset
from unvisor_models.backends.batching import run_together
from unvisor_models.face import head
from unvisor_models.face.eye_points import EYE_POINTS, points_of, shapes_of, values_of
from unvisor_models.face.features import EYE, lid_gap
from unvisor_models.face.landmarks import Landmarker
from unvisor_models.face.pixels import resize
from unvisor_models.face.state import OTHER_EYE, Camera, EyeValues
from unvisor_models.inputs.observation import Observation, Sources
from unvisor_models.inputs.weights.sets import WEIGHT_SETS
from unvisor_models.live.model import LiveModel
from unvisor_models.media.photos import decode_photo, read_photo
from unvisor_models.simulation.headsets import Headset
from unvisor_models.simulation.webcam import Webcam
from unvisor_models.unmask import SHIPPED_UNMASK, straps
from unvisor_models.unmask.frames import View, Wearer
from unvisor_models.unmask.model import UnmaskModel
from unvisor_models.unmask.projection import Sitter, draw
from unvisor_models.unmask.repairs import Repairs
from unvisor_models.unmask.window import SIZE, Window

NOTHING = Observation(0)
BROWS = [105, 334]  # mesh points


@pytest.fixture(scope="module")
def model():
    return UnmaskModel(LiveModel())


@pytest.fixture
def play(model, reference):
    def play(*views, reference=reference, sources=Sources()):
        stream = model.open(reference, sources=sources)
        timed = (replace(view, inside=replace(view.inside, time_us=n * 33_333)) for n, view in enumerate(views))
        return [model.restore([(stream, view)])[0] for view in timed]

    return play


def error(image, truth, mask):
    return np.abs(image.astype(int) - truth)[mask > 0].mean()


def reach(image, frame, mask):
    """How far from the mask the furthest changed pixel lies."""
    return cv2.distanceTransform(255 - mask, cv2.DIST_L2, 3)[(image != frame).any(2)].max()


def room(name):
    return cv2.resize(read_photo(files("skimage") / "data" / name), (640, 480))


@pytest.mark.parametrize("guided", [True, False])
@pytest.mark.parametrize("webcam", [Webcam(256, 256, 1.4), Webcam(640, 480, 0.8, (40, 170)), Webcam(1280, 720, 2.4)])
def test_the_headset_goes_and_nothing_far_from_it_changes(play, recording, webcam, guided):
    moments = in_headset(recording.truth[:4], webcam)
    results = play(*(View(m.frame, NOTHING, *((m.points, m.mask) if guided else ())) for m in moments))
    for moment, result in zip(moments, results, strict=True):
        assert result.wearer is Wearer.UNMASKED
        assert error(result.image, moment.truth, moment.mask) < 12
        assert reach(result.image, moment.frame, moment.mask) < 16 * webcam.scale


@pytest.mark.parametrize(("grey", "radius"), [(0, 0), (30, 12), (255, 0), (235, 12)])
def test_a_plain_box_on_a_real_photograph_is_found(play, photo, grey, radius):
    truth, mask = decode_photo(photo), Image.new("L", (512, 512))
    ImageDraw.Draw(mask).rounded_rectangle((172, 78, 278, 122), radius, 255)
    mask = np.array(mask)
    (result,) = play(View(np.where(mask[..., None], np.uint8(grey), truth), NOTHING))
    assert error(result.image, truth, mask) < 12


def test_the_folder_of_release_0_1_still_unmasks(reference, moments, tmp_path):
    # Its other two networks are still the shipped ones.
    folder = shutil.copytree(SHIPPED_UNMASK, tmp_path / "unmask", ignore=shutil.ignore_patterns("tracker.*"))
    shutil.copytree(Path(__file__).parent / "format-1" / "unmask", folder, dirs_exist_ok=True)
    model, moment = UnmaskModel(LiveModel(), folder), moments[0]
    (result,) = model.restore([(model.open(reference), View(moment.frame, NOTHING))])
    assert model.version == "unmask-24b487500d" and error(result.image, moment.truth, moment.mask) < 12


def test_what_lies_under_a_mask_has_no_say(play, moments):
    moment = moments[0]
    frames = [np.where(moment.mask[..., None], filling, moment.frame) for filling in (moment.truth, np.uint8(200))]
    one, other = (play(View(frame, NOTHING, moment.points, moment.mask))[0].image for frame in frames)
    assert np.array_equal(one, other)


def test_frames_without_a_wearer_are_unchanged_and_the_stream_picks_up_again(play, moments, photo):
    worn, rooms = moments[0].frame, [room(name) for name in ("motorcycle_left.png", "ihc.png", "clock_motion.png")]
    frames = [worn, *rooms, np.zeros((1, 1, 3), np.uint8), worn, moments[0].truth, decode_photo(photo), worn[:, 40:]]
    results = play(*(View(frame, NOTHING) for frame in frames))
    expected = ["unmasked", *["no_head"] * 4, "unmasked", "no_headset", "no_headset", "unmasked"]
    assert [result.wearer for result in results] == expected
    assert [np.array_equal(result.image, frame) for result, frame in zip(results, frames, strict=True)] == [
        wearer != "unmasked" for wearer in expected
    ]


def test_a_bare_head_that_is_cut_off_at_the_eyes_is_left_alone(play, photo):
    frames = [decode_photo(photo)[top:300, 100:380] for top in (100, 110, 120)]
    assert Wearer.UNMASKED not in [result.wearer for result in play(*(View(frame, NOTHING) for frame in frames))]


def test_stale_landmarks_and_masks_put_no_face_in_an_empty_room(play, moments):
    moment, empty = moments[0], room("motorcycle_left.png")[:240, :320]
    views = (
        View(empty, NOTHING, moment.points, moment.mask),
        View(moment.frame, NOTHING, moment.points, 0 * moment.mask),
    )
    assert [result.wearer for result in play(*views)] == ["no_head", "no_headset"]


@pytest.mark.parametrize(
    "spoil", [lambda points: 0 * points, lambda points: points + 1e30, lambda points: points[::-1]]
)
def test_landmarks_that_are_not_on_the_head_are_ignored(play, moments, spoil):
    moment = moments[0]
    (result,) = play(View(moment.frame, NOTHING, spoil(moment.points)))
    assert error(result.image, moment.truth, moment.mask) < 12


@pytest.mark.parametrize("driver", ["landmarks", "values", "patches"])
def test_the_eyes_blink(play, recording, moments, driver):
    landmarker, shut = Landmarker(), 15
    views = [
        {
            "landmarks": View(moment.frame, NOTHING, landmarker.track(moment.truth)[EYE_POINTS, :2]),
            "values": View(moment.frame, Observation(0, eyes=dict.fromkeys(OTHER_EYE, EyeValues(float(n != shut))))),
            "patches": View(moment.frame, Observation(0, recording.patches[n])),
        }[driver]
        for n, moment in list(enumerate(moments))[8 : shut + 1]
    ]
    results = play(*views)
    before, during = (lid_gap(EYE.shape(landmarker.track(results[n].image), mirrored=True)) for n in (2, -1))
    assert during < 0.6 * before


@pytest.mark.parametrize("with_landmarks", [True, False])
def test_weights_raise_the_brows(play, moments, with_landmarks):
    moment, names = moments[0], WEIGHT_SETS["arkit"].names
    raised = np.array([name.startswith(("browInnerUp", "browOuterUp")) for name in names], np.float32)

    def brows_y(weights):
        points = moment.points if with_landmarks else None
        views = [View(moment.frame, Observation(0, weights=each), points) for each in [0 * raised] + [weights] * 4]
        return Landmarker().track(play(*views, sources=Sources("arkit"))[-1].image)[BROWS, 1].mean()

    assert brows_y(raised) < brows_y(0 * raised) - 1


def test_straps_beyond_the_window_are_erased(model, reference):
    truth, pose = resize(reference.image, 256), head.pose_of(reference.landmarks)
    worn = Headset.solid(np.random.default_rng(13)).put_on(truth, pose)
    small, image = Window(np.array([*head.CENTRE, -0.45, 0, 0, 0, 0])), worn.image.copy()
    run_together(model.runner, [straps.erase(image, small, small.cut(worn.cover))])
    top_strap, visor = np.s_[:40], np.s_[70:150, 70:186]
    before, after = (error(each[top_strap], truth[top_strap], worn.mask[top_strap]) for each in (worn.image, image))
    assert after < before / 2
    assert np.array_equal(image[visor], worn.image[visor])


def test_a_turned_head_keeps_sharp_eyes(play, reference):
    surface = head.Surface(reference.landmarks)
    pose = surface.pose + 0.6 * np.eye(7)[head.YAW]
    places = cv2.resize(surface.seen_at(pose, 64)[..., :2], (256, 256)) - 0.5
    truth = cv2.remap(resize(reference.image, 256), places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    (result,) = play(View(Headset.solid(np.random.default_rng(13)).put_on(truth, pose).image, NOTHING))
    shown, true = (cv2.Laplacian(image[92:132, 100:160], cv2.CV_32F).std() for image in (result.image, truth))
    assert result.wearer is Wearer.UNMASKED and shown > 0.7 * true


def test_the_fill_takes_the_frames_light(play, recording):
    light = np.array([[[1.0, 0.8, 0.6], [0.5, 0.4, 0.3]]], np.float32)
    (moment,) = in_headset(recording.truth[:1], Webcam(320, 240, 0.9, light=light))
    assert error(play(View(moment.frame, NOTHING))[0].image, moment.truth, moment.mask) < 8


def test_the_room_in_the_photo_never_shows(play, reference, moments):
    moment, green = moments[0], np.array([0, 255, 0], np.uint8)
    in_green_room = replace(reference, image=np.where(reference.matte[..., None] > 0, reference.image, green))
    wide = np.zeros_like(moment.mask)
    wide[80:130] = 255
    (result,) = play(View(moment.frame, NOTHING, moment.points, wide | moment.mask), reference=in_green_room)
    red, green, blue = np.moveaxis(result.image.astype(int), 2, 0)
    assert result.wearer is Wearer.UNMASKED and (green - np.maximum(red, blue)).max() < 30


def test_a_still_wearer_does_not_shimmer(play, moments):
    moment, rng = moments[0], np.random.default_rng(0)
    noisy = [cv2.add(moment.frame, rng.normal(0, 3, moment.frame.shape), dtype=cv2.CV_8U) for _ in range(12)]
    images = np.array([result.image for result in play(*(View(frame, NOTHING) for frame in noisy))], int)
    assert np.abs(np.diff(images[4:], axis=0))[:, moment.mask > 0].mean() < 1.5  # the noise itself moves by 3.4


def test_the_refiner_rests_until_the_head_turns(reference):
    sitter, plane = Sitter(reference), np.ones((SIZE, SIZE), np.float32)
    seen, pose = resize(reference.image, SIZE).astype(np.float32), sitter.surface.pose
    repairs, projection = Repairs(), draw(sitter, resize(reference.image, SIZE), seen, plane, pose)

    def asks(yaw):
        steps = repairs.next(projection, pose + yaw * np.eye(7)[head.YAW], seen, plane, eyes_known=False)
        if asked := next(steps, None) is not None:
            with pytest.raises(StopIteration):
                steps.send(np.zeros((6, SIZE, SIZE), np.float32))
        return asked

    assert [asks(yaw) for yaw in (0, 0, 0, 0, 0.05, 0.1, 0.1)] == [True, False, False, True, True, True, False]


@pytest.mark.parametrize("yaw", [0, 0.5])
def test_depths_carried_from_a_near_pose_agree_with_rays(reference, yaw):
    sitter = Sitter(reference)
    pose = sitter.surface.pose + yaw * np.eye(7)[head.YAW]
    near, before = pose + np.array([3, -3, 0.02, 0.02, 0.03, -0.03, 0]), sitter.seen_at(pose)
    carried, cast = sitter.seen_at(near), Sitter(reference).seen_at(near)
    face = np.s_[:2, 40:90, 40:90]
    # Medians, since at the edge of a turned cheek even two casts disagree.
    assert np.median(np.abs(carried - cast)[face]) < 0.1 and np.median(np.abs(before - cast)[face]) > 2


def test_a_batch_gives_what_single_frames_give(model, reference, moments, play):
    views = [View(moments[0].frame, NOTHING), View(moments[0].truth, NOTHING), View(moments[9].frame, NOTHING)]
    together = model.restore([(model.open(reference), view) for view in views])
    for view, result in zip(views, together, strict=True):
        assert np.abs(result.image.astype(int) - play(view)[0].image).max() <= 1


def test_a_pose_survives_the_trip_through_a_mesh(reference):
    surface, pose = head.Surface(reference.landmarks), np.array([300, 200, 0.4, 0.2, -0.3, 0.15, 0])
    assert head.pose_of(head.apply(head.view(pose), surface.points)) == pytest.approx(pose, abs=1e-3)


def test_a_views_slopes_are_its_derivatives():
    pose = np.array([300, 200, 0.4, 0.2, -0.3, 0.15, 0.05])
    differences = [(head.view(pose + step) - head.view(pose - step))[:3] / 2e-6 for step in 1e-6 * np.eye(7)]
    np.testing.assert_allclose(head.slopes(pose, head.view(pose)), differences, atol=1e-6)


def test_an_eyes_shape_survives_the_trip_through_the_42_points(reference):
    rests, pose = shapes_of(reference.landmarks), np.array([300, 200, 0.4, 0.2, 0, 0, 0])
    looking = {camera: shape.copy() for camera, shape in rests.items()}
    looking[Camera.RIGHT][18, 0] += 3  # the iris, towards the wearer's left
    looking[Camera.LEFT][:9, 1] = looking[Camera.LEFT][9:18, 1]  # the upper lid, onto the lower
    before, after = (values_of(points_of(shapes, head.view(pose)), pose, rests) for shapes in (rests, looking))
    assert (after[Camera.LEFT].openness, after[Camera.RIGHT].openness) == pytest.approx((0, 1), abs=0.01)
    assert after[Camera.RIGHT].yaw - before[Camera.RIGHT].yaw == pytest.approx(0.28, abs=0.04)
