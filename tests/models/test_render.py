"""The renderer: warps, the wearer's own views, learned teeth, and the same code on NumPy and PyTorch."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from unvisor_models.backends.batching import draw_together
from unvisor_models.backends.steps import Kept
from unvisor_models.enrolment.reference import Expression, View
from unvisor_models.face.eye_shape import natural_eye, pose_eye
from unvisor_models.face.features import EYE, IRIS, LOWER_LIP_MIDDLE, MOUTH, UPPER_LIP_MIDDLE, lid_gap, lip_gap
from unvisor_models.face.landmarks import Landmarker
from unvisor_models.face.mouth_shape import natural_mouth, pose_mouth
from unvisor_models.face.pixels import resize
from unvisor_models.face.state import Camera, Eye, FaceState, Mouth, Nuance, Part
from unvisor_models.live.model import LiveModel
from unvisor_models.render import eye_views, mouth_views
from unvisor_models.render.appearance import Appearance
from unvisor_models.render.blending import on_face
from unvisor_models.render.photo_light import PhotoLight
from unvisor_models.render.staging import Staging
from unvisor_models.render.warp import Shown

SMILE = natural_mouth(5, 6, (5, 5), 4)
GREEN, BLUE = (0, 255, 0), (0, 0, 255)


@pytest.fixture(scope="module")
def model():
    return LiveModel()


@pytest.fixture(scope="module")
def views(reference):
    image, landmarks = reference.image, reference.landmarks
    mouth = Shown(MOUTH.box.of(image, 2), MOUTH.shape(landmarks))
    return {
        EYE: eye_views.EyeViews(Shown(EYE.box.of(image, 2), EYE.shape(landmarks))),
        MOUTH: mouth_views.MouthViews(
            Appearance.of(), mouth, PhotoLight.of(image, landmarks), on_face(MOUTH.box, landmarks)
        ),
    }


class Sitting:
    """A stream that is given face states directly."""

    def __init__(self, model, reference, size=512, alpha=False):
        self.runner, self.renderer = model.runner, model.open(reference, Staging(size, alpha=alpha)).renderer

    def show(self, mouth=None, eye=None, nuance=None):
        parts = {camera: Part(eye or Eye(), strength=float(bool(eye))) for camera in Camera}
        parts[Camera.MOUTH] = Part(mouth or Mouth(), strength=float(bool(mouth)))
        return draw_together(self.runner, [self.renderer.plan(FaceState(parts, nuance or Nuance()), {})])[0]

    def between_lips(self, picture):
        (x, upper), (_, lower) = (
            2 * self.renderer.regions[Camera.MOUTH].shape[[UPPER_LIP_MIDDLE, LOWER_LIP_MIDDLE]]
        ).astype(int)
        return picture[upper + 3 : lower - 3, x - 16 : x + 16].reshape(-1, 3)


def taken(model, reference, mouth=None, eye=None, inside=None):
    """The picture and the landmarks of the person with an expression."""
    sitting, landmarks = Sitting(model, reference), reference.landmarks.copy()
    image = sitting.show(mouth, eye)
    for camera, region in sitting.renderer.regions.items():
        feature, mirrored = region.photo.feature, camera is Camera.LEFT
        shape = region.shape * [-1, 1] + [256, 0] if mirrored else region.shape
        landmarks[list(feature.mirrored_points if mirrored else feature.points), :2] = shape
    if inside:
        MOUTH.box.of(image, 2)[sitting.renderer.regions[Camera.MOUTH]._aperture.content > 0.5] = inside
    return image, landmarks


@pytest.fixture(scope="module")
def neutral(model, reference):
    """The sample portrait smiles. This one has shut lips."""
    image, landmarks = taken(model, reference, Mouth())
    return replace(reference, image=image, landmarks=landmarks)


@pytest.mark.parametrize(("feature", "error"), [(EYE, 0.5), (MOUTH, 2.5)], ids=["eye", "mouth"])
def test_the_photos_own_shape_gives_the_photo(reference, views, feature, error):
    drawn = views[feature].draw(feature.shape(reference.landmarks)).image
    assert np.abs(drawn.astype(int) - feature.box.of(resize(reference.image, 256))).mean() < error


@pytest.mark.parametrize("feature", [EYE, MOUTH], ids=["eye", "mouth"])
def test_no_shape_however_wild_breaks_a_warp_or_moves_its_corners(views, feature):
    rest, rng = views[feature].rest, np.random.default_rng(0)
    still = views[feature].draw(rest).image
    for spread in np.geomspace(0.1, 60, 40):
        drawn, aperture = views[feature].draw(rest + rng.normal(0, spread, rest.shape))
        assert drawn.shape == still.shape
        assert 0 <= aperture.min() <= aperture.max() <= 1.001
        if spread < 2:
            assert np.abs(drawn.astype(int) - still)[[0, 0, -1, -1], [0, -1, 0, -1]].max() <= 3


def test_the_landmark_model_sees_what_was_asked_for(model, reference):
    sitting, landmarker = Sitting(model, reference, 256), Landmarker()

    def seen(openness, gaze, opening):
        found = landmarker.track(sitting.show(natural_mouth(opening), natural_eye(openness, gaze)), reference.landmarks)
        return lid_gap(EYE.shape(found)), EYE.shape(found)[IRIS, 0], lip_gap(MOUTH.shape(found))

    lids, iris, lips = seen(1, 0, 0)
    assert seen(0, 0, 0)[0] < 0.4 * lids
    assert seen(1, 3, 0)[1] - iris == pytest.approx(3, abs=1)
    assert lips < 2.5 and seen(1, 0, 10)[2] == pytest.approx(10, abs=2.5)


@pytest.mark.parametrize("feature", [EYE, MOUTH], ids=["eye", "mouth"])
def test_pytorch_draws_what_numpy_draws_and_has_gradients(views, feature):
    torch = pytest.importorskip("torch")

    def batch(parts):
        if isinstance(parts[0], tuple):
            return tuple.__new__(type(parts[0]), map(batch, zip(*parts, strict=True)))
        if isinstance(parts[0], Kept):
            pictures = batch([kept.content for kept in parts])
            return SimpleNamespace(read=lambda: pictures, each=lambda: pictures)
        return torch.tensor(np.array(parts), dtype=torch.float32)

    own = views[feature]
    if feature is EYE:
        shapes = [pose_eye(own.rest, natural_eye(openness, 2)) for openness in (0, 0.5, 1.2)]
    else:
        shapes = [pose_mouth(own.rest, mouth) for mouth in (Mouth(), SMILE, natural_mouth(18))]
    plans = [own.plan(shape, own.plain) for shape in shapes]
    tensors = batch(plans)
    tensors.target.requires_grad_()
    drawn = own.warp(tensors)[0][..., :3]
    assert np.abs(drawn.detach().numpy() - [own.draw_plan(plan).image for plan in plans]).max() < 3  # unrounded
    drawn.sum().backward()
    assert tensors.target.grad.isfinite().all() and tensors.target.grad.abs().sum() > 0


@pytest.mark.parametrize("skin", [(1, 1, 1), (0.45, 0.36, 0.33)], ids=["light", "dark"])
def test_learned_teeth_are_white_whatever_the_skin(model, neutral, skin):
    image = cv2.transform(neutral.image, np.diag(skin).astype(float))
    image[216:232] = neutral.image[216:232]  # the eyes
    sitting = Sitting(model, replace(neutral, image=image))
    red, green, blue = np.percentile(sitting.between_lips(sitting.show(SMILE)), 70, axis=0)
    assert green > 150 and 1 <= red / green < 1.25 and 1 <= green / blue < 1.3


def test_shut_lips_from_a_smiling_photo_show_no_teeth(model, neutral):
    image, landmarks = taken(model, neutral, SMILE, inside=GREEN)
    lips = Sitting(model, replace(neutral, image=image, landmarks=landmarks)).show(Mouth())[335:375, 235:277]
    assert (lips[..., 1] <= lips[..., 0]).all() and lips.min(axis=(1, 2)).min() < 0.7 * np.median(lips)


def test_the_inside_is_one_views_own_and_changes_over_in_three_frames(model, neutral):
    wide = natural_mouth(14)
    own = View(Expression.SMILE, *taken(model, neutral, SMILE, inside=GREEN))
    other = View(Expression.OPEN_MOUTH, *taken(model, neutral, wide, inside=BLUE))
    sitting = Sitting(model, replace(neutral, views=(own, other)))
    blues = []
    for share in [*np.linspace(0, 1, 20), 1, 1, 1]:
        mouth = Mouth(*np.array(SMILE) + share * (np.array(wide) - SMILE))
        _, green, blue = sitting.between_lips(sitting.show(mouth))[:32].mean(axis=0)
        blues.append(blue / (green + blue))
    assert blues[0] < 0.1 and blues[-1] > 0.9
    assert sum(0.25 < share < 0.75 for share in blues) <= 2 and np.abs(np.diff(blues)).max() < 0.6


def test_a_smile_takes_learned_teeth_and_not_a_speakers_inside(model, neutral):
    speaking = natural_mouth(10)
    view = View(Expression.SPEECH, *taken(model, neutral, speaking, inside=BLUE))
    sitting = Sitting(model, replace(neutral, views=(view,)))
    shown = [sitting.between_lips(sitting.show(mouth)).mean(axis=0) for mouth in (speaking, SMILE, SMILE, SMILE)]
    assert shown[0][2] > 200 > 50 > shown[0][0] and shown[-1][0] > shown[-1][2] > 120


@pytest.mark.parametrize(
    ("expression", "mouth", "eye", "place"),
    [
        (Expression.SMILE, SMILE, None, (300, 190)),
        (Expression.SMILE, SMILE, Eye(), (246, 180)),
        (Expression.SHUT_EYES, None, natural_eye(0), (212, 200)),
        (Expression.RAISED_BROWS, None, Eye(outer_brow=5, inner_brow=5), (140, 256)),
    ],
    ids=["cheek", "under the eye", "lid", "forehead"],
)
def test_a_views_own_skin_comes_in_smoothly_with_its_expression(model, neutral, expression, mouth, eye, place):
    image, landmarks = taken(model, neutral, mouth, eye)
    cv2.circle(image, place[::-1], 9, BLUE, cv2.FILLED)
    sitting = Sitting(model, replace(neutral, views=(View(expression, image, landmarks),)))

    def blueness(share):
        parts = (one and type(one)(*np.add(type(one)(), share * np.subtract(one, type(one)()))) for one in (mouth, eye))
        near = sitting.show(*parts)[place[0] - 12 : place[0] + 12, place[1] - 12 : place[1] + 12].astype(int)
        return (near[..., 2] - near[..., 0]).max()

    seen = [blueness(share) for share in np.linspace(0, 1, 21)]
    assert seen[0] < 10 and seen[-1] > 150 and np.abs(np.diff(seen)).max() < 75


@pytest.mark.parametrize("name", Nuance._fields)
def test_each_nuance_shows_on_its_own_side(model, neutral, name):
    sitting, mouth = Sitting(model, neutral, 256), Mouth(opening=4)
    change = np.abs(
        sitting.show(mouth, nuance=Nuance(**{name: 1 if name == "tongue" else 3})) - sitting.show(mouth).astype(int)
    )
    right, left = change[:, :128].sum(), change[:, 128:].sum()
    assert change.max() > 15
    if name.startswith(("left", "right")):
        assert (left > 3 * right) if name.startswith("left") else (right > 3 * left)


def test_the_matte_follows_the_jaw(model, neutral):
    matte = np.zeros_like(neutral.matte)
    matte[: int(2 * neutral.landmarks[152, 1])] = matte[-8:] = 255
    sitting = Sitting(model, replace(neutral, matte=matte, scene=None), 256, alpha=True)
    chins = [sitting.show(Mouth(opening=jaw, jaw=jaw))[:, 128, 3].sum() / 255 for jaw in (0, 10)]
    assert chins[1] - chins[0] == pytest.approx(10, abs=3)
