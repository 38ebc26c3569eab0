"""Choosing a person's views, bringing them to one pose and light, keeping others out, and packing them."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from sitters import REAL_FACES, bearded, clip_of, grimaces, in_glasses, needs_real_faces

from unvisor_models.enrolment import Advice, Enroller
from unvisor_models.enrolment.album import Album
from unvisor_models.enrolment.expressions import MOST_SPEECH_VIEWS, Traits, choose
from unvisor_models.enrolment.lighting import relight, skin_colours
from unvisor_models.enrolment.packing import PackedReference
from unvisor_models.enrolment.reference import DENSITY, PORTRAIT_IN_SCENE, Expression, Reference, Scene, View
from unvisor_models.enrolment.registration import Registration
from unvisor_models.face import head, mesh, portrait
from unvisor_models.face.landmarks import transform
from unvisor_models.media.codecs import encode_png


@pytest.fixture(scope="module")
def enroller():
    return Enroller()


def face_error(a, b):
    return np.abs(portrait.FACE_BOX.of(a, 2).astype(int) - portrait.FACE_BOX.of(b, 2)).mean()


def test_each_expression_is_named_and_speech_is_varied(reference):
    rest = replace(Traits.of(reference.landmarks), yaw=0.0, lip_gap=1.0)
    named = {
        Expression.SMILE: replace(rest, lip_gap=8, mouth_width=rest.mouth_width + 9),
        Expression.OPEN_MOUTH: replace(rest, lip_gap=20),
        Expression.PURSED_LIPS: replace(rest, mouth_width=rest.mouth_width - 6),
        Expression.SHUT_EYES: replace(rest, lid_gaps=rest.lid_gaps / 5),
        Expression.RAISED_BROWS: replace(rest, brow_height=rest.brow_height + 4),
        Expression.TURNED_LEFT: replace(rest, yaw=0.4),
        Expression.TURNED_RIGHT: replace(rest, yaw=-0.4),
    }
    speech = [replace(rest, lips=rest.lips + np.array([0, drop])) for drop in np.linspace(0, 16, 33)]
    faces = [replace(rest, lip_gap=12), *named.values(), replace(rest, yaw=0.8), *speech]
    chosen = choose(rest, faces)
    assert {name: faces[index] for name, index in chosen if name is not Expression.SPEECH} == named
    drops = sorted(speech.index(faces[index]) for name, index in chosen if name is Expression.SPEECH)
    assert len(drops) == MOST_SPEECH_VIEWS and np.diff([0, *drops]).min() >= 4
    assert choose(rest, [rest] * 9) == []


@pytest.mark.parametrize("seed", range(4))
def test_pixels_correct_the_landmarks_error_in_a_view_s_pose(reference, seed):
    rng = np.random.default_rng(seed)
    moved = cv2.getRotationMatrix2D((128, 128), rng.uniform(-3, 3), rng.uniform(0.97, 1.03))
    image = portrait.crop(cv2.resize(reference.image, (512, 512)), moved * [0.5, 0.5, 1], 512)
    true = transform(reference.landmarks, moved)
    error = np.append(rng.choice([-0.8, 0.8], 2), 0).astype(np.float32)
    registered, landmarks = Registration(reference.image, reference.landmarks).apply(image, true + error)
    lips = mesh.UPPER_LIP_INNER
    assert np.abs(landmarks[lips] - error - reference.landmarks[lips])[:, :2].max() < 0.2
    assert face_error(registered, reference.image) < 1.5


def test_a_view_of_a_turned_head_is_turned_back(reference):
    surface = head.Surface(reference.landmarks)
    pose = surface.pose + np.eye(7)[head.YAW] * 0.15
    places = cv2.resize(surface.seen_at(pose, 128)[..., :2], (512, 512)) * 2 - 0.5
    image = cv2.remap(reference.image, places, None, cv2.INTER_CUBIC)
    landmarks = head.apply(head.view(pose), surface.points).astype(np.float32)
    registered, _ = Registration(reference.image, reference.landmarks).apply(image, landmarks)
    assert face_error(registered, reference.image) < face_error(image, reference.image) / 3


def test_light_is_matched_and_a_crease_is_kept(reference):
    creased = cv2.line(reference.image.copy(), (205, 300), (190, 345), (90, 60, 50), 3)
    dim = (creased * np.linspace(0.5, 0.9, 512)[:, None] * (1.0, 0.9, 0.8)).astype(np.uint8)
    relit = relight(dim, reference.landmarks, skin_colours(reference.image, reference.landmarks))
    assert face_error(relit, creased) < 5 < face_error(dim, creased) / 6
    assert np.abs(relit[322, 198].astype(int) - creased[322, 198]).max() < 10


def test_a_clip_gives_a_neutral_view_with_open_eyes_and_others(enroller, reference, tmp_path):
    assessment = enroller.assess(clip_of(tmp_path, grimaces(reference)))
    rest = Traits.of(assessment.reference.landmarks)
    views = {view.expression: Traits.of(view.landmarks) for view in assessment.reference.views}
    assert views[Expression.SHUT_EYES].lid_gaps.max() < rest.lid_gaps.min() / 2
    assert max(view.lip_gap for view in views.values()) > rest.lip_gap + 5


@pytest.mark.parametrize("disguise", [in_glasses, bearded])
def test_other_glasses_or_another_beard_are_left_out_with_advice(enroller, reference, disguise):
    album, (rest, *_, gaping) = Album(), grimaces(reference)
    offers = [enroller.offer(encode_png(image)) for image in (rest, disguise(gaping, reference.landmarks), gaping)]
    assessments = [album.add(offer) for offer in offers]
    assert [each.usable for each in assessments] == [True, False, True]
    assert [each.advice is Advice.MISMATCHED for each in assessments] == [False, True, False]
    assert {album.selection().neutral, *album.selection().views} == {offers[0].pictures[0], offers[2].pictures[0]}


def test_the_look_in_most_pictures_wins_and_an_album_stays_small(enroller, reference):
    odd, usual = (
        enroller.offer(encode_png(image)) for image in (bearded(reference.image, reference.landmarks), reference.image)
    )
    album = Album()
    album.add(odd)
    assessments = [album.add(usual._replace(pictures=(replace(usual.pictures[0]),))) for _ in range(60)]
    assert Advice.MISMATCHED in [each.advice for each in assessments[:2]] and assessments[-1].advice is Advice.GOOD
    assert album.selection().neutral.jpeg == usual.pictures[0].jpeg
    assert len(album._kin) <= 32


@needs_real_faces
@pytest.mark.parametrize(("person", "stranger"), [("099", "027"), ("123", "003")])
def test_a_real_smile_is_kept_and_a_stranger_s_is_not(enroller, person, stranger):
    neutral, smile = (
        (REAL_FACES / f"london-{person}/{name}_front.jpg").read_bytes() for name in ("neutral", "smiling")
    )
    others = (REAL_FACES / f"london-{stranger}/smiling_front.jpg").read_bytes()
    alone, mixed = (enroller.enrol(uploads).reference for uploads in ([neutral, others], [smile, others, neutral]))
    assert (len(alone.views), len(mixed.views)) == (0, 1)
    assert np.array_equal(alone.image, mixed.image)


def test_packing_keeps_the_neutral_view_exactly_and_the_rest_closely(reference):
    view = View(Expression.SMILE, reference.image[:, ::-1], reference.landmarks + 1)
    packed = PackedReference.of(replace(reference, views=(view,)))
    read = packed.unpack()
    assert packed.expressions == read.expressions == (Expression.SMILE,)
    assert face_error(read.views[0].image, view.image) < 2 and np.array_equal(read.views[0].landmarks, view.landmarks)
    assert read.scene.photo_box == reference.scene.photo_box
    for part in ("image", "matte"):
        assert np.array_equal(getattr(read, part), getattr(reference, part))
        assert np.array_equal(PORTRAIT_IN_SCENE.of(getattr(read.scene, part), DENSITY), getattr(reference, part))


def test_a_full_set_of_pure_noise_packs_into_two_megabytes(reference):
    noise = np.random.default_rng(0).integers(0, 256, reference.scene.image.shape, np.uint8)
    image = noise[:512, :512]
    views = (View(Expression.SPEECH, image, reference.landmarks),) * (len(Expression) - 1 + MOST_SPEECH_VIEWS)
    worst = Reference(image, reference.landmarks, reference.matte, views, Scene(noise, reference.scene.matte))
    assert sum(map(len, PackedReference.of(worst).files.values())) < 1_990_000


def test_the_first_release_s_spare_photos_become_views_if_they_match(enroller, reference):
    rest, *_, gaping = grimaces(reference)
    photos = [enroller.assess_pixels(image).reference for image in (rest, gaping, bearded(gaping, reference.landmarks))]

    def stored(*references):
        packs = (PackedReference.of(replace(each, scene=None)).files for each in references)
        return PackedReference({f"{n}{name[1:]}": file for n, pack in enumerate(packs) for name, file in pack.items()})

    both = stored(*photos).unpack()
    assert len(both.views) == 1 and np.array_equal(both.image, photos[0].image)
    assert stored(photos[0], photos[2]).unpack().views == ()
