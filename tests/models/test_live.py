"""The shipped live model, on a portrait that it has never seen."""

from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from unvisor_models.backends.manifest import SHIPPED_MODEL
from unvisor_models.backends.onnx_runner import OnnxRunner
from unvisor_models.errors import InputError
from unvisor_models.evaluation import measures
from unvisor_models.evaluation.expression import LEFT, RIGHT, Expression
from unvisor_models.face import portrait
from unvisor_models.face.landmarks import Landmarker
from unvisor_models.face.pixels import resize
from unvisor_models.face.state import Camera, EyeValues, Tracking
from unvisor_models.inputs.observation import Observation
from unvisor_models.live.model import LiveModel
from unvisor_models.render.staging import Staging
from unvisor_models.simulation.drawn_eye import CloseUpEye
from unvisor_models.simulation.recordings import animate, record

FRAME_US = 33_333
BLINK, WINK = 15, 150  # frames of the scripted performance


@pytest.fixture(scope="module")
def model():
    return LiveModel()


@pytest.fixture(scope="module")
def still(reference):
    return resize(reference.image, 256)


@pytest.fixture(scope="module")
def read(reference):
    landmarker = Landmarker()
    return lambda *images: Expression.read(images, reference.landmarks, landmarker)


def play(model, stream, patches, start=0):
    return [model.restore([(stream, Observation((start + i) * FRAME_US, frame))])[0] for i, frame in enumerate(patches)]


def images(faces):
    return np.array([face.image for face in faces])


def gain(faces, truth, still):
    truth = np.array(truth)
    return measures.psnr(images(faces), truth) - measures.psnr(np.broadcast_to(still, truth.shape), truth)


@pytest.mark.parametrize("seed", range(3))
def test_it_beats_the_still_photo_and_blinks_on_time(model, reference, recording, still, read, seed):
    faces = play(model, model.open(reference), record(recording.truth, reference.landmarks[None], seed))
    assert gain(faces, recording.truth, still) > 2
    assert (read(faces[BLINK].image).lids < 0.5 * read(still).lids).all()


def test_a_wink_is_on_the_wearers_left(model, reference, still, read):
    patches = animate(reference, WINK + 1).patches
    opening = read(play(model, model.open(reference), patches[-25:])[-1].image).lids[0] / read(still).lids[0]
    assert opening[LEFT] < 0.5 < 0.8 < opening[RIGHT]


def test_only_the_face_box_changes(model, reference, recording, still):
    face = play(model, model.open(reference), recording.patches[:20])[-1].image.copy()
    assert not np.array_equal(face, still)
    portrait.FACE_BOX.of(face)[:] = portrait.FACE_BOX.of(still)
    assert np.array_equal(face, still)


def test_a_batch_gives_what_its_frames_give_alone(model, reference, recording):
    headsets = [record(recording.truth[:20], reference.landmarks[None], seed) for seed in range(3)]
    colours = [None, (0, 90, 0), (200, 200, 255)]
    streams = [model.open(reference, Staging(background=colour)) for colour in colours]
    together = [
        model.restore([(stream, Observation(i * FRAME_US, h[i])) for stream, h in zip(streams, headsets, strict=True)])
        for i in range(20)
    ]
    for batched, colour, patches in zip(zip(*together, strict=True), colours, headsets, strict=True):
        alone = play(model, model.open(reference, Staging(background=colour)), patches)
        assert np.abs(images(batched).astype(int) - images(alone)).max() <= 1


def test_onnx_runtime_matches_pytorch(reference, recording):
    torch = pytest.importorskip("torch")
    from unvisor_models.catalogue.networks import load_networks

    runner = OnnxRunner(SHIPPED_MODEL)
    runner.run = spy = Mock(wraps=runner.run)
    model = LiveModel(runner=runner)
    play(model, model.open(reference), recording.patches[:20])
    for name, network in load_networks(SHIPPED_MODEL).items():
        # Real rows, since int8 scales suit no others.
        batch = np.array([row for call in spy.call_args_list if call.args[0] == name for row in call.args[1]], "f")
        wanted = network(torch.from_numpy(batch)).detach().numpy()
        error = np.abs(runner.run(name, batch) - wanted)
        # A few of the errors that an aligner expects of itself, at the edge of its view, are beyond its int8 scale.
        assert (
            np.percentile(error, 99.9) < (0.1 if name.endswith(("aligner", "reader")) else 0.01) * np.abs(wanted).max()
        ), name
        assert error.mean() < 0.05  # a tenth of a pixel, for an aligner


@pytest.mark.parametrize("instead", ["nothing", "black", "noise"])
def test_a_lost_camera_holds_then_eases_to_the_photo_and_comes_back(model, reference, recording, still, instead):
    stream, rng = model.open(reference), np.random.default_rng(0)
    last = play(model, stream, recording.patches[:20])[-1]
    useless = {"black": lambda: np.zeros((240, 240), np.uint8), "noise": lambda: rng.integers(0, 255, (240, 240), "B")}
    lost = [{Camera.MOUTH: useless[instead]()} if instead in useless else {} for _ in range(25)]
    faces = play(model, stream, lost, start=20)
    assert list(dict.fromkeys(face.state[Camera.MOUTH].tracking for face in faces)) == ["held", "easing", "resting"]
    assert np.array_equal(faces[0].image, last.image)
    assert np.array_equal(faces[-1].image, still)
    assert gain(play(model, stream, recording.patches, start=45)[15:], recording.truth[15:], still) > 3


def test_it_recovers_when_the_headset_slips_and_the_exposure_jumps(model, reference, recording, still):
    stream = model.open(reference)
    before = play(model, stream, recording.patches)
    slip = cv2.getRotationMatrix2D((90, 140), 6, 1.05) + [[0, 0, 22], [0, 0, -26]] * np.ones((2, 3))
    slipped = [
        {camera: cv2.warpAffine(patch // 2, slip, patch.shape, borderMode=1) for camera, patch in frame.items()}
        for frame in recording.patches
    ]
    after = play(model, stream, slipped, start=45)
    assert gain(after[30:], recording.truth[30:], still) > gain(before[30:], recording.truth[30:], still) - 2


def test_a_calibration_carries_over_to_another_stream(model, reference, recording):
    first = model.open(reference)
    play(model, first, recording.patches[:30])
    resumed = model.open(reference, calibration=first.calibration())
    assert resumed.calibration() == first.calibration() != model.open(reference).calibration()
    ours, theirs = (images(play(model, stream, recording.patches[30:], start=30)) for stream in (first, resumed))
    assert measures.psnr(ours, theirs) > 36


def test_a_damaged_calibration_is_refused_or_outgrown(model, reference, recording, still):
    size = len(model.open(reference).calibration())
    for damaged in (b"x", b"\xff" * size):
        with pytest.raises(InputError, match="calibration is damaged"):
            model.open(reference, calibration=damaged)
    for seed in range(3):
        wrong = np.random.default_rng(seed).normal(0, 100**seed, size // 4).astype("<f4").tobytes()
        faces = play(model, model.open(reference, calibration=wrong), recording.patches)
        assert gain(faces[30:], recording.truth[30:], still) > 3


def test_tracker_values_drive_each_eye(model, reference, still, read):
    def shown(left, right):
        eyes = {Camera.LEFT: left, Camera.RIGHT: right}
        return read(model.restore([(model.open(reference), Observation(0, eyes=eyes))])[0].image)

    opening = shown(EyeValues(1), EyeValues(0)).lids[0] / read(still).lids[0]
    assert opening[RIGHT] < 0.4 < 0.8 < opening[LEFT]
    # The wearer's left is the picture's right, and up is a smaller y.
    moved = shown(*[EyeValues(1, yaw=0.3, pitch=0.2)] * 2).iris[0] - shown(*[EyeValues(1)] * 2).iris[0]
    assert (moved[:, 0] > 1).all()
    assert (moved[:, 1] < -0.5).all()


def test_one_close_up_camera_moves_both_eyes(model, reference, still, read):
    rng = np.random.default_rng(3)
    eye = CloseUpEye(rng)
    script = [(1, 0)] * 20 + [(1, 0.7), (0, 0.7)]
    patches = [{Camera.RIGHT: eye.film(openness, np.array([gaze, 0]), rng).patch} for openness, gaze in script]
    ahead, aside, shut = play(model, model.open(reference), patches)[-3:]
    assert (read(aside.image).iris[0, :, 0] - read(ahead.image).iris[0, :, 0] > 1).all()
    assert (read(shut.image).lids < 0.4 * read(still).lids).all()
    assert {camera: part.tracking for camera, part in shut.state.parts.items()} == {
        Camera.RIGHT: "live",
        Camera.LEFT: Tracking.FOLLOWING,
        Camera.MOUTH: "resting",
    }


def test_512_px_is_the_same_face_with_the_photos_own_detail(model, reference, recording):
    small, large = (
        play(model, model.open(reference, Staging(size)), recording.patches[:25])[-1].image for size in (256, 512)
    )
    assert measures.psnr(resize(large, 256)[None], small[None]) > 33

    def detail(image):
        return np.abs(cv2.Laplacian(portrait.FACE_BOX.of(image, 2), cv2.CV_32F)).mean()

    assert detail(large) > 0.85 * detail(reference.image)
    assert detail(large) > 1.1 * detail(resize(small, 512))
