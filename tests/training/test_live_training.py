"""The live model's recipe, and the labels of what its readers learn from."""

from itertools import islice
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from unvisor.cli import main
from unvisor_models.face.features import EYE, MOUTH
from unvisor_models.face.landmarks import Landmarker
from unvisor_models.inputs.cameras.reading import ROTATIONS, VALUE_UNITS
from unvisor_models.inputs.observation import Observation
from unvisor_models.live.model import LiveModel
from unvisor_models.render.appearance import Appearance
from unvisor_models.simulation.labelled import Labelled
from unvisor_models.simulation.renders import lens
from unvisor_models.simulation.renders.rasteriser import NOTHING, rasterise
from unvisor_models.simulation.shots import Shot
from unvisor_models.training import readers
from unvisor_models.training.dataset import load_split, save_shot
from unvisor_models.training.losses import brightest_colour
from unvisor_models.training.scenes import with_darker_skin

HEAD = Path(__file__).parents[3] / "shared" / "head" / "ict_facekit.npz"


@pytest.fixture(scope="module")
def filmed(tmp_path_factory, recording):
    folder, landmarker, frames = tmp_path_factory.mktemp("data"), Landmarker(), np.array(recording.truth[::3])
    save_shot(Shot("ada", "clip", frames, np.array([landmarker.track(one) for one in frames]), 10), folder / "train")
    return folder


def test_a_short_run_gives_a_model_that_serves(filmed, tmp_path, reference, recording, capsys):
    assert (
        main(["train", "live", "--data", str(filmed), "--out", str(tmp_path), "--rounds", "4", "--device", "cpu"]) == 0
    )
    assert "Without --head" in capsys.readouterr().err
    model = LiveModel(tmp_path)
    assert model.manifest.format == 2 and all(spec.probes for spec in model.manifest.networks.values())
    learned, shipped = Appearance.of(model.manifest), Appearance.of()
    assert 0 < np.abs(learned.skin).max() < np.abs(shipped.skin).max() and (learned.bite != shipped.bite).any()
    (face,) = model.restore([(model.open(reference), Observation(0, recording.patches[0]))])
    assert face.image.shape == (256, 256, 3)


def test_a_file_that_is_no_head_is_named(filmed, tmp_path, capsys):
    np.savez(head := tmp_path / "head.npz", neutral=np.zeros(3))
    options = ["--data", str(filmed), "--out", str(tmp_path / "model"), "--head", str(head), "--stages", "close_up"]
    assert main(["train", "live", *options]) == 1
    assert "head.npz is not ICT-FaceKit" in capsys.readouterr().err


def test_darker_skin_leaves_the_teeth_as_they_are(reference):
    photo = Shot("ada", "smile", reference.image[None], reference.landmarks[None], 0)
    (darker,) = with_darker_skin(photo, 0.5).frames
    teeth, cheek = (tuple((2 * reference.landmarks[at, 1::-1].mean(0)).astype(int)) for at in ([13, 14], [50]))
    assert np.array_equal(darker[teeth], reference.image[teeth])
    assert darker[cheek] == pytest.approx(reference.image[cheek] / 2, rel=0.1)


def test_the_teeth_s_colour_changes_when_they_are_dull_and_not_when_they_move():
    planes, truth = torch.zeros(2, 7, 96, 96), torch.ones(2, 3, 96, 96)
    planes[:, 6, 40:56, 30:66], truth[..., 44:48, 34:62] = 1, 2.5
    shifted = truth.roll(1, 2)
    colours = [
        brightest_colour(128 * one.permute(0, 2, 3, 1), planes[:, 6]) for one in (truth, shifted, (truth + 1) / 2)
    ]
    assert torch.allclose(colours[1], colours[0]) and (colours[2] < 0.8 * colours[0]).all()


def test_the_nearer_triangle_wins():
    screen = np.array([[0, 0, 5], [8, 0, 5], [0, 8, 5], [0, 0, 2], [4, 0, 2], [0, 4, 2]], np.float32)
    triangles = np.array([[3, 4, 5], [0, 1, 2]], np.int32)
    planes, material, distance = rasterise(screen, triangles, np.array([1, 2], np.uint8), screen, 8)
    assert (material[0, 0], material[1, 5], material[7, 7]) == (1, 2, NOTHING)
    assert planes[:, 1, 5] == pytest.approx([5.5, 1.5, distance[1, 5]])


@pytest.mark.parametrize("feature", [EYE, MOUTH], ids=["eye", "mouth"])
@pytest.mark.parametrize("head", [None, HEAD], ids=["filmed", "rendered"])
def test_labels_agree_with_one_another_through_mirrors_and_turns(filmed, feature, head):
    if head and not head.exists():
        pytest.skip("needs ICT-FaceKit in ../shared/head")
    rng = np.random.default_rng(0)
    scenes = list(islice(readers.scenes(feature, load_split(filmed, "train"), head, rng), 120))
    assert any(isinstance(scene, Labelled) and len(scene.picture) == lens.SIZE for scene in scenes) == bool(head)
    made = [example for scene in scenes for example in readers.examples(feature, scene, rng)]
    planes, _, points, values, facts, rotations = map(np.array, zip(*made, strict=True))
    assert np.isfinite(planes).all() and 0.1 < np.mean(facts[:, 0] == 0) < 0.5
    first, second = (1, 2) if feature is EYE else (0, 1)
    assert np.nanmin(points[:, second, 0] - points[:, first, 0]) > 0  # the corners are in the picture's order
    gaps, openings = points[:, -1, 1] - points[:, -2, 1], values[:, 0] * VALUE_UNITS[feature][0]
    known = np.isfinite(gaps + openings)
    assert np.corrcoef(gaps[known], openings[known])[0, 1] > 0.6
    upright, turned = np.isfinite(openings), np.isfinite(rotations[:, 0])
    assert np.isin(rotations[upright & turned].argmax(1), [0, 1, ROTATIONS - 1]).mean() > 0.98
    assert np.isin(rotations[~upright & turned].argmax(1), range(1, ROTATIONS)).all()
