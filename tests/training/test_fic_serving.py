import shutil

import cv2
import numpy as np
import pytest
from servers import USER, eventually

from unvisor_client import Client, Frame
from unvisor_models.backends.manifest import Manifest
from unvisor_models.catalogue.models import load_model
from unvisor_models.errors import InputError
from unvisor_models.face.portrait import FACE_BOX
from unvisor_models.face.state import Camera, Tracking
from unvisor_models.fic import collage
from unvisor_models.fic.cutter import Cutter
from unvisor_models.inputs.observation import Observation
from unvisor_models.render.staging import Staging
from unvisor_models.simulation.recordings import record


def test_a_server_streams_through_a_fic_model(trained, start_server, reference, recording):
    server = start_server(model=trained["fic"], capacity_fps=1000)
    eventually(server.ready)
    frames = [Frame(**{camera.value: patch for camera, patch in seen.items()}) for seen in recording.patches[:3]]
    with Client(server.address) as client:
        assert client.info().model_version.startswith("fic-")
        with client.stream(USER, delivery="complete", encoding="rgb", background="keep") as stream:
            faces = [np.frombuffer(answer.image, np.uint8).reshape(256, 256, 3) for answer in stream.restore(frames)]
    model = load_model(trained["fic"])
    stream = model.open(reference)
    for face, patches, truth in zip(faces, recording.patches[:3], recording.truth, strict=False):
        assert cv2.PSNR(face, model.restore([(stream, Observation(0, patches))])[0].image) > 60  # all but rounding
        assert cv2.PSNR(face, truth) > cv2.PSNR(np.full_like(truth, truth.mean((0, 1))), truth) + 3
    assert len(faces) == 3


def test_cut_patches_line_up_with_the_face_whatever_the_headset(reference, recording):
    def likeness(patch, camera):
        truth = collage.window(cv2.cvtColor(recording.truth[0], cv2.COLOR_RGB2GRAY), camera)
        seen = collage.fit_patch(patch, camera, 256)[0]
        middle = np.s_[len(truth) // 4 : -len(truth) // 4, truth.shape[1] // 4 : -truth.shape[1] // 4]
        details = [each - cv2.blur(each, (15, 15)) for each in (np.float32(seen), np.float32(truth))]
        return np.corrcoef([detail[middle].ravel() for detail in details])[0, 1]

    scores = []
    for seed in range(3):
        (patches,) = record(recording.truth[:1], reference.landmarks[None], seed)
        for camera, cut in Cutter(reference).cut(Observation(0, patches)).items():
            scores.append((likeness(patches[camera], camera), likeness(cut, camera)))
    raw, cut = np.transpose(scores)
    assert (cut > raw).all() and cut.mean() > 0.5 > 2 * raw.mean()


@pytest.mark.parametrize("kind", ["fic", "autoencoder"])
def test_a_face_depends_on_its_patches_and_not_on_what_they_cover_or_on_the_batch(
    trained, reference, recording, tmp_path, kind
):
    manifest = Manifest.read(shutil.copytree(trained[kind], tmp_path, dirs_exist_ok=True))
    assert manifest.settings.pop("cut") == (kind == "fic")  # a cutter does look at the photo's features
    manifest.write(tmp_path)
    model, seen = load_model(tmp_path), Observation(0, recording.patches[0])
    painted_out = type(reference)(reference.image.copy(), reference.landmarks, reference.matte)
    FACE_BOX.of(painted_out.image, 2)[:] = 0
    upside_down = Observation(0, {camera: patch[::-1] for camera, patch in seen.patches.items()})
    (alone,) = model.restore([(model.open(reference), seen)])
    other, blind = model.restore([(model.open(reference), upside_down), (model.open(painted_out), seen)])
    assert cv2.absdiff(alone.image, blind.image).max() <= 1 < cv2.absdiff(alone.image, other.image).max()


def test_a_silent_camera_is_held_and_then_rests(trained, reference, recording):
    model = load_model(trained["fic"])
    stream, tiny = model.open(reference, Staging(512, (0, 0, 255))), {Camera.LEFT: np.zeros((1, 1), np.uint8)}
    frames = [Observation(0, recording.patches[0]), Observation(100_000, tiny), Observation(900_000, tiny)]
    faces = [model.restore([(stream, frame)])[0] for frame in frames]
    assert [face.state[Camera.MOUTH].tracking for face in faces] == [Tracking.LIVE, Tracking.HELD, Tracking.RESTING]
    assert faces[-1].state[Camera.LEFT].tracking is Tracking.LIVE and faces[-1].image.shape == (512, 512, 3)


def test_a_model_of_an_unknown_kind_is_named(trained, tmp_path):
    shutil.copytree(trained["autoencoder"], tmp_path, dirs_exist_ok=True)
    Manifest.read(tmp_path).model_copy(update={"kind": "diffusion"}).write(tmp_path)
    with pytest.raises(InputError, match="kind 'diffusion'"):
        load_model(tmp_path)
