"""Uploads in; advice and, if one is usable, a reference out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from unvisor_models.enrolment import scene, survey
from unvisor_models.enrolment.advice import Advice, Verdict
from unvisor_models.enrolment.album import Album, Assessment, Offer, Picture, Selection
from unvisor_models.enrolment.expressions import Traits, choose, relaxation
from unvisor_models.enrolment.likeness import Likeness
from unvisor_models.enrolment.matte import Matter
from unvisor_models.enrolment.packing import from_jpeg, to_jpeg
from unvisor_models.enrolment.reference import DENSITY, PORTRAIT_IN_SCENE, REFERENCE_SIZE, Reference, Scene
from unvisor_models.enrolment.survey import Found
from unvisor_models.enrolment.views import with_views
from unvisor_models.errors import InputError
from unvisor_models.face import portrait
from unvisor_models.face.landmarks import Landmarker, transform
from unvisor_models.media.photos import MAX_PHOTO_PIXELS, NotAPhoto, decode_with_profile, to_srgb
from unvisor_models.media.samples import Samples

_CLIP_SAMPLES = 100
_SHARP_ENOUGH = 0.85  # of the neutral frame's sharpness; below it a frame has motion blur
_HELD_QUALITY = 98  # of JPEG, while a picture waits in an album


class Enroller:
    """Use one for each thread. A bad upload gets advice, never an exception."""

    def __init__(self, max_pixels: int = MAX_PHOTO_PIXELS) -> None:
        self._max_pixels = max_pixels
        self._landmarker = Landmarker()
        self._matter = Matter()

    def enrol(self, uploads: Sequence[bytes], mirrored: bool = False) -> Assessment:
        """Takes one person's photos and short videos. The advice is on the one that gave the neutral view."""
        return self._enrol(self.offer(upload, mirrored) for upload in uploads)

    def assess(self, upload: bytes, mirrored: bool = False) -> Assessment:
        return self.enrol([upload], mirrored)

    def assess_pixels(self, rgb: np.ndarray) -> Assessment:
        return self._enrol([self._from_photo(rgb)])

    def offer(self, upload: bytes, mirrored: bool = False) -> Offer:
        """The first step of `enrol`, for an `Album` to gather."""
        if not upload:
            return Offer(Verdict(Advice.UNREADABLE, "The file is empty."))
        try:
            try:
                rgb, profile = decode_with_profile(upload, self._max_pixels)
            except NotAPhoto:
                return self._from_clip(upload, mirrored)
            return self._from_photo(cv2.flip(rgb, 1) if mirrored else rgb, profile)
        except InputError as error:
            return Offer(Verdict(Advice.UNREADABLE, str(error)))

    def compose(self, selection: Selection) -> Reference:
        """The last step of `enrol`."""
        neutral, views = selection
        assert neutral.corners is not None
        known = scene.in_photo(neutral.corners)
        whole = scene.filled(from_jpeg(neutral.jpeg), known)
        matte = self._matter.matte(whole, neutral.landmarks, known)
        around = Scene(whole, matte, scene.upright_box(known))
        reference = Reference(_portrait_of(whole), neutral.landmarks, _portrait_of(matte), scene=around)
        others = (replace(reference, image=_portrait_of(from_jpeg(v.jpeg)), landmarks=v.landmarks) for v in views)
        return with_views(reference, others)

    def _enrol(self, offers: Iterable[Offer]) -> Assessment:
        album = Album()
        best = max((album.add(offer) for offer in offers), key=lambda each: each.score)
        if not (selection := album.selection()):
            return best
        reference, verdict = self.compose(selection), selection.neutral.verdict
        return Assessment(verdict.advice, verdict.message, verdict.score, True, reference.expressions, reference)

    def _from_photo(self, rgb: np.ndarray, profile: bytes | None = None) -> Offer:
        found = survey.in_photo(rgb, self._landmarker, profile)
        if not (found.verdict.usable or found.verdict.usable_as_view):
            return Offer(found.verdict)
        return Offer(found.verdict, (self._picture(rgb, found, found.verdict.usable, profile),))

    def _from_clip(self, upload: bytes, mirrored: bool) -> Offer:
        """The first pass keeps only landmarks, and the second crops the few frames that they pick."""

        def unmirrored(frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
            return (cv2.flip(rgb, 1) if mirrored else rgb for rgb in frames)

        samples = Samples(upload, _CLIP_SAMPLES, self._max_pixels)
        seen = survey.in_clip(unmirrored(samples), self._landmarker)
        if refusal := _refusal([found.verdict for found in seen]):
            return Offer(refusal)
        keepers = _keepers(seen)
        pictures = {
            index: self._picture(rgb, seen[index], may_be_neutral=index == keepers[0])
            for index, rgb in zip(sorted(keepers), unmirrored(samples.again(keepers)), strict=True)
        }
        return Offer(seen[keepers[0]].verdict, tuple(pictures[index] for index in keepers))

    def _picture(self, rgb: np.ndarray, found: Found, may_be_neutral: bool, profile: bytes | None = None) -> Picture:
        face = self._landmarker.steadied(rgb, found.landmarks)
        matrix = portrait.alignment(face)
        image, corners = (
            scene.crop_scene(rgb, matrix) if may_be_neutral else (portrait.crop(rgb, matrix, REFERENCE_SIZE), None)
        )
        image, landmarks = to_srgb(image, profile), transform(face, matrix)
        likeness = Likeness.of(_portrait_of(image), landmarks)
        return Picture(found.verdict, to_jpeg(image, _HELD_QUALITY), landmarks, Traits.of(landmarks), likeness, corners)


def sample_portrait() -> bytes:
    """A PNG file of NASA's public-domain portrait of Eileen Collins."""
    return Path(__file__).with_name("sample_portrait.png").read_bytes()


def _refusal(verdicts: list[Verdict]) -> Verdict | None:
    """Why a clip cannot be used, if it cannot."""
    if not verdicts:
        raise InputError("The video has no frames.")
    refused = [verdict for verdict in verdicts if not verdict.usable]
    counts = Counter(verdict.advice for verdict in refused)
    # A few frames in which the second person or the headset was missed must not enrol.
    if len(verdicts) - len(refused) > counts[Advice.SEVERAL_FACES] + counts[Advice.COVERED]:
        return None
    return max(refused, key=lambda verdict: (verdict.advice != Advice.NO_FACE, counts[verdict.advice]))


def _keepers(seen: list[Found]) -> list[int]:
    """The places of a clip's neutral frame, and then of its views."""
    faces = {
        index: Traits.of(found.landmarks)
        for index, found in enumerate(seen)
        if found.verdict.usable or found.verdict.usable_as_view
    }
    usable = [index for index in faces if seen[index].verdict.usable]
    scores = relaxation([faces[index] for index in usable]) * [seen[index].verdict.score for index in usable]
    neutral = usable[int(scores.argmax())]
    least_sharpness = _SHARP_ENOUGH * seen[neutral].verdict.sharpness
    others = [
        index
        for index in faces
        if index != neutral and seen[index].verdict.usable_as_view and seen[index].verdict.sharpness >= least_sharpness
    ]
    return [neutral, *(others[place] for _, place in choose(faces[neutral], [faces[index] for index in others]))]


def _portrait_of(image: np.ndarray) -> np.ndarray:
    """The middle of a scene. A portrait stays as it is."""
    return image if len(image) == REFERENCE_SIZE else PORTRAIT_IN_SCENE.of(image, DENSITY).copy()
