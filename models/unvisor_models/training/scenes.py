"""An endless supply of training scenes: an enrolment photo, the same person at another moment, and its patch."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from unvisor_models.enrolment.reference import Expression
from unvisor_models.errors import InputError
from unvisor_models.face import geometry, mesh, portrait
from unvisor_models.face.features import EYE, LOWER_LID, MOUTH, UPPER_LID, Feature, lid_gap, lip_gap
from unvisor_models.face.pixels import blend, resize
from unvisor_models.inputs.cameras.photo import PhotoFeature
from unvisor_models.render.appearance import Appearance
from unvisor_models.render.blending import on_face
from unvisor_models.render.eye_views import EyeViews
from unvisor_models.render.mouth_views import MouthViews
from unvisor_models.render.photo_light import PhotoLight
from unvisor_models.render.warp import Shown, grid_of
from unvisor_models.simulation.headset_camera import HeadsetCamera, Sensor, aim_point, expose
from unvisor_models.simulation.shots import Shot
from unvisor_models.training.expressions import MouthMaker, random_eye
from unvisor_models.training.infrared import eye_in_infrared, mouth_in_infrared

OFF_THE_FACE = 45.0  # depth
_SCENES_A_PHOTO = 5  # setting a photo up costs as much as filming a scene
_VIDEO_SHARE = 0.42
_ENROLLED_FROM_A_CLIP, _SPEECH_VIEWS = 0.45, 5  # the share of filmed people's scenes, and the mouths that they add
_DARKENED, _DARK_SKIN = 0.25, (70, 125)  # the share of photographed people, and the grey levels that they are given
_UNDER_THE_NOSE = [2, 97, 98, 164, 326, 327]  # about as deep as the lips, so a nod moves them alike
_OPENINGS = (
    (mesh.UPPER_LIP_INNER, mesh.LOWER_LIP_INNER),
    (mesh.RIGHT_UPPER_LID, mesh.RIGHT_LOWER_LID),
    (mesh.LEFT_UPPER_LID, mesh.LEFT_LOWER_LID),
)

_Filmed = tuple[HeadsetCamera, np.ndarray, np.ndarray]  # the camera, what it sees, and its patch


@dataclass(frozen=True)
class Scene:
    """Everything is in the photo's portrait, mirrored for a left eye."""

    views: EyeViews | MouthViews
    photo: PhotoFeature
    depth: np.ndarray  # as the photo suggests it
    true_depth: np.ndarray
    truth: np.ndarray  # the feature's window
    shape: np.ndarray
    rest: np.ndarray  # the shape of the same face without an expression
    camera: HeadsetCamera
    seen: np.ndarray
    patch: np.ndarray
    same_moment: bool = True  # false when the patch is a separate shot of a turned head


@dataclass(frozen=True)
class _Placement:
    """Makes a new person of an old one: a mirror, a stretch and a tint, the same for all their pictures."""

    mirrored: bool
    matrix: np.ndarray
    tint: np.ndarray

    @classmethod
    def random(cls, feature: Feature, rng: np.random.Generator) -> "_Placement":
        pivot, linear = np.array([128.0, 125.0]), np.diag(np.exp(rng.normal(0, 0.04, 2)))
        if feature is EYE:
            pivot, linear = np.array(portrait.RIGHT_EYE), np.eye(2) + rng.normal(0, [[0.05, 0.03], [0.05, 0.07]])
        shift = pivot - linear @ pivot + rng.normal(0, 0.4 if feature is EYE else 1.2, 2)
        tint = np.exp(rng.normal(0, 0.06, 3) + rng.uniform(-0.45, 0.25))
        return cls(bool(rng.integers(2)), np.column_stack([linear, shift]), tint)

    def moved(self, shift: np.ndarray) -> "_Placement":
        return replace(self, matrix=self.matrix + np.column_stack([np.zeros((2, 2)), shift]))

    def stretched(self, factors: np.ndarray) -> "_Placement":
        return replace(self, matrix=self.matrix * factors[:, None])

    def points(self, landmarks: np.ndarray) -> np.ndarray:
        placed = landmarks.copy()
        if self.mirrored:
            placed[..., 0] = portrait.SIZE - placed[..., 0]
        placed[..., :2] = placed[..., :2] @ self.matrix[:, :2].T + self.matrix[:, 2]
        return placed

    def shape(self, feature: Feature, landmarks: np.ndarray) -> np.ndarray:
        return self.points(landmarks[..., feature.mirrored_points if self.mirrored else feature.points, :2])

    def pixels(self, frame: np.ndarray, box: portrait.Box, scale: int) -> np.ndarray:
        frame = resize(frame, portrait.SIZE) if scale == 1 else frame
        corners = np.array([[0, 0], [portrait.SIZE, 0], [0, portrait.SIZE]], np.float32)
        matrix = cv2.getAffineTransform(
            corners * len(frame) / portrait.SIZE - 0.5, ((self.points(corners) - box[:2]) * scale - 0.5).astype("f")
        )
        size = (box.width * scale, box.height * scale)
        placed = cv2.warpAffine(frame, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        return cv2.transform(placed, np.diag(self.tint))


class SceneMaker:
    def __init__(self, feature: Feature, people: dict[str, list[Shot]], rng: np.random.Generator) -> None:
        self._feature, self._rng = feature, rng
        self._appearance = Appearance.of()
        self._people = [shots for shots in people.values() if any(shot.is_frontal for shot in shots)]
        if not self._people:
            raise InputError("The training data has no picture of a face from the front")
        filmed = np.array([sum(not shot.is_photo for shot in shots) ** 0.35 for shots in self._people])
        # Few of those photographed have dark skin, beside which teeth and eyes are twice as bright.
        photographed = (filmed == 0) / np.array([_skin_brightness(shots) for shots in self._people]) ** 2
        odds = _VIDEO_SHARE * filmed / (filmed.sum() or 1) + (1 - _VIDEO_SHARE) * photographed / (
            photographed.sum() or 1
        )
        self._odds = odds / odds.sum()
        self._mouths = MouthMaker([shot for shots in self._people for shot in shots if shot.is_frontal])
        self._grid = grid_of(feature.box, 1)

    def __iter__(self) -> Iterator[Scene]:
        while True:
            yield from self._of_person(self._people[self._rng.choice(len(self._people), p=self._odds)])

    def _of_person(self, shots: list[Shot]) -> Iterator[Scene]:
        feature, rng = self._feature, self._rng
        if all(shot.is_photo for shot in shots) and rng.random() < _DARKENED:
            share = min(rng.uniform(*_DARK_SKIN) / _skin_brightness(shots), 1)
            shots = [with_darker_skin(shot, share) for shot in shots]
        frontal = [shot for shot in shots if shot.is_frontal]
        enrolled = frontal[rng.integers(len(frontal))]
        others = [shot for shot in frontal if shot is not enrolled]
        source = others[rng.integers(len(others))] if others and rng.random() < 0.75 else enrolled
        placement = _Placement.random(feature, rng)

        index = self._open_eyed_frame(enrolled)
        pixels = placement.pixels(enrolled.frames[index], feature.box, 2)
        anchor = self._anchor(enrolled, index, placement)
        if feature is EYE or enrolled.is_photo or rng.random() > _ENROLLED_FROM_A_CLIP:
            pixels = _side_lit(pixels, rng)
            views = self._views(pixels, enrolled, index, placement)
        else:
            speech = [self._speech_view(enrolled, placement, anchor) for _ in range(_SPEECH_VIEWS)]
            views = self._views(pixels, enrolled, index, placement, speech)
        landmarks = placement.points(enrolled.landmarks[index])
        photo = PhotoFeature(feature, pixels, placement.shape(feature, enrolled.landmarks[index]), landmarks)
        depth, surroundings = photo.depth, _other_surroundings(portrait.face_mask(landmarks), rng)
        if not (source.is_photo or enrolled.is_photo):  # clips are not all stored at the same aspect ratio
            placement = placement.stretched(_extent(enrolled) / _extent(source))

        poser = None
        for _ in range(_SCENES_A_PHOTO):
            synthetic = rng.random() < ((0.95 if source is enrolled else 0.55) if source.is_photo else 0.2)
            if poser is None or not source.is_photo:
                index = self._open_eyed_frame(source) if synthetic else self._lively_frame(source)
                # Cameras move with the head, so whatever the head's pose shifted is shifted back.
                placed = placement.moved(anchor - self._anchor(source, index, placement))
                whole = placed.pixels(source.frames[index], portrait.Box(0, 0, 256, 256), 1)
                true_shape, poser = placed.shape(feature, source.landmarks[index]), None
                calm = source if not source.is_photo else _calmest_photograph(frontal)
                rest = self._resting_shape(calm, placement, anchor)
            face, shape = whole.copy(), _shut_fully(true_shape) if feature is EYE else true_shape
            if synthetic:
                poser = poser or self._views(placed.pixels(source.frames[index], feature.box, 2), source, index, placed)
                posed = random_eye(poser, rng) if isinstance(poser, EyeViews) else self._mouths(poser, rng)
                feature.box.of(face)[:], shape = posed
            truth = feature.window.of(face).copy()
            turned = None if synthetic or rng.random() > 0.6 else self._turned_twin(shots, source, frontal, placed)
            landmarks = placed.points(source.landmarks[index])
            if turned:
                true_depth = depth
                filmed = self._photograph(turned, landmarks, placed, depth)
            else:
                true_depth = _roughened(landmarks, rng)
                filmed = self._film(cv2.multiply(face, surroundings, scale=1 / 100), shape, true_depth)
            yield Scene(views, photo, depth, true_depth, truth, shape, rest, *filmed, same_moment=not turned)

    def _speech_view(self, shot: Shot, placement: _Placement, anchor: np.ndarray) -> tuple[Expression, Shown]:
        index = self._lively_frame(shot)
        placed = placement.moved(anchor - self._anchor(shot, index, placement))
        pixels = placed.pixels(shot.frames[index], MOUTH.box, 2)
        return Expression.SPEECH, Shown(pixels, placed.shape(MOUTH, shot.landmarks[index]))

    def _views(
        self,
        pixels: np.ndarray,
        shot: Shot,
        index: int,
        placement: _Placement,
        others: Sequence[tuple[Expression, Shown]] = (),
    ) -> EyeViews | MouthViews:
        shown = Shown(pixels, placement.shape(self._feature, shot.landmarks[index]))
        if self._feature is EYE:
            return EyeViews(shown)
        light, tint = PhotoLight.of(shot.reference(index).image, shot.landmarks[index]), np.float32(placement.tint)
        light = PhotoLight(
            light.skin * tint, light.whites * tint, light.slope * (-1 if placement.mirrored else 1), light.softness
        )
        face = on_face(MOUTH.box, placement.points(shot.landmarks[index]))
        return MouthViews(self._appearance, shown, light, face, others=others)

    def _film(self, face: np.ndarray, shape: np.ndarray, depth: np.ndarray) -> _Filmed:
        feature, rng = self._feature, self._rng
        if rng.random() < 0.22:
            in_infrared = eye_in_infrared if feature is EYE else mouth_in_infrared
            feature.box.of(face)[:] = in_infrared(feature.box.of(face), shape - self._grid.origin, self._grid, rng)
        camera = HeadsetCamera.random(feature, aim_point(feature, shape, depth), rng, rng.uniform(0.7, 1.4))
        seen = camera.sees(depth)
        patch = camera.film(face, seen, feature.patch_size, rng)
        return camera, seen, cv2.convertScaleAbs(patch, alpha=rng.uniform(1, 1.7)) if rng.random() < 0.15 else patch

    def _turned_twin(self, shots: list[Shot], source: Shot, frontal: list[Shot], placed: _Placement) -> Shot | None:
        """A photograph of the same expression from the side: one whose name is most like the source's."""
        twins = [
            shot
            for shot in shots
            if shot.is_photo
            and not shot.is_frontal
            and source is max(frontal, key=lambda other: difflib.SequenceMatcher(a=other.name, b=shot.name).ratio())
            and (self._feature is not EYE or (shot.yaw > 0) != placed.mirrored)  # the far eye is behind the nose
        ]
        return twins[self._rng.integers(len(twins))] if twins and source.is_photo else None

    def _photograph(self, turned: Shot, frontal: np.ndarray, placed: _Placement, depth: np.ndarray) -> _Filmed:
        """A real oblique view as the patch. Its camera is fitted to the landmarks."""
        feature, rng = self._feature, self._rng
        reach = np.linalg.norm(frontal[:468, :2] - feature.centre, axis=1) / (feature.window.width * 0.4)
        weights = np.exp(-(reach**2))
        there = placed.points(turned.landmarks[0])[:468, :2]
        side = int(feature.window.width * rng.uniform(0.85, 1.4))
        corner = (weights @ there / weights.sum() + rng.normal(0, side / 11, 2) - side / 2).astype(int)
        pixels = placed.pixels(turned.frames[0], portrait.Box(corner[0], corner[1], side, side), 2)
        matrix = geometry.fit_camera(geometry.on_surface(depth, frontal[:468, :2]), (there - corner) / side, weights)
        camera = HeadsetCamera(matrix, 0.0, Sensor.random(rng, rng.uniform(0, 1)))
        grey = resize(cv2.transform(pixels, camera.sensor.colour_weights), feature.patch_size)
        return camera, camera.sees(depth), expose(grey, 1.0, camera.sensor, rng)

    def _anchor(self, shot: Shot, index: int, placement: _Placement) -> np.ndarray:
        if self._feature is EYE:
            return placement.shape(EYE, shot.landmarks)[:, [0, 8]].mean((0, 1))
        near = placement.points(shot.landmarks[max(index - 3, 0) : index + 4]).mean(0)
        return np.array([near[mesh.UPPER_LIP_OUTER + _UNDER_THE_NOSE, 0].mean(), near[_UNDER_THE_NOSE, 1].mean()])

    def _resting_shape(self, shot: Shot, placement: _Placement, anchor: np.ndarray) -> np.ndarray:
        shapes = placement.shape(self._feature, shot.landmarks)
        # Eyes are usually at rest, and a speaker's mouth is when it is shut.
        gaps = np.zeros(len(shapes)) if self._feature is EYE else lip_gap(shapes)
        chosen = np.flatnonzero(gaps <= np.percentile(gaps, 20))
        middle = int(chosen[len(chosen) // 2])
        if self._feature is EYE:
            return np.median(shapes, axis=0) + anchor - self._anchor(shot, middle, placement)
        return np.median([shapes[i] + anchor - self._anchor(shot, i, placement) for i in chosen[::4]], axis=0)

    def _open_eyed_frame(self, shot: Shot) -> int:
        gaps = lid_gap(EYE.shape(shot.landmarks))
        return int(self._rng.choice(np.flatnonzero(gaps >= np.percentile(gaps, 35))))

    def _lively_frame(self, shot: Shot) -> int:
        """Favours the rare frames: blinks, and open mouths."""
        gaps = (lid_gap if self._feature is EYE else lip_gap)(self._feature.shape(shot.landmarks))
        odds = 1 + np.minimum(np.abs(gaps - np.median(gaps)), 4) ** 2 * (0.7 if self._feature is EYE else 0.2)
        return int(self._rng.choice(len(odds), p=odds / odds.sum()))


def _skin_brightness(shots: list[Shot]) -> float:
    shot = next(shot for shot in shots if shot.is_frontal)
    return float(PhotoLight.of(shot.reference(0).image, shot.landmarks[0]).skin.mean())


def with_darker_skin(shot: Shot, share: float) -> Shot:
    """A photograph whose teeth and eyes keep their brightness."""
    photo, spared = shot.frames[0], np.zeros(shot.frames.shape[1:3], np.float32)
    for upper, lower in _OPENINGS:
        outline = shot.landmarks[0, upper + lower[::-1], :2] * len(photo) / portrait.SIZE
        cv2.fillPoly(spared, [outline.astype(np.int32)], 1)
    darker = cv2.transform(photo, np.diag(share ** np.array([0.9, 1, 1.08])))  # melanin takes most of the blue
    return replace(shot, frames=blend(darker, np.asarray(photo), cv2.blur(spared, (3, 3)))[None])


def _calmest_photograph(frontal: list[Shot]) -> Shot:
    def width(shot: Shot) -> float:
        return float(np.ptp(MOUTH.shape(shot.landmarks[0])[MOUTH.corners, 0]))

    return min((shot for shot in frontal if shot.is_photo), key=width)


def _extent(shot: Shot) -> np.ndarray:
    usual = np.median(shot.landmarks[:, [234, 454, 168, 0, mesh.CHIN]], axis=0)
    return np.array([usual[1, 0] - usual[0, 0], usual[3:, 1].mean() - usual[2, 1]])


def _roughened(landmarks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A depth map that differs from the mesh's, as a real face does."""
    depth = geometry.depth_map(landmarks, beyond=rng.uniform(25, 65))
    bumps = rng.standard_normal((10, 10), np.float32) * rng.uniform(0, 1.6)
    return depth + cv2.resize(bumps, depth.shape, interpolation=cv2.INTER_CUBIC)


def _shut_fully(shape: np.ndarray) -> np.ndarray:
    """The landmark model leaves a shut eye about 2 px open."""
    gap = max(float(lid_gap(shape)), 1e-3)
    shut = shape.copy()
    excess = (shape[LOWER_LID, 1] - shape[UPPER_LID, 1]) * (1 - np.interp(gap, [2.2, 5.5, 99], [0, 5.5, 99]) / gap)
    shut[UPPER_LID, 1] += 0.6 * excess
    shut[LOWER_LID, 1] -= 0.4 * excess
    return shut


def _other_surroundings(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Percentages that vary hair, clothes and walls, which the data has few of, and spare the face and an open jaw."""
    small = resize(mask, 64)
    spared = cv2.blur(cv2.dilate(np.maximum(small, np.roll(small, 3, axis=0)), np.ones((5, 5))), (2, 2))
    blotches = cv2.resize(rng.normal(-0.4, 1, rng.integers(2, 9, 2)), (64, 64), interpolation=cv2.INTER_CUBIC)
    light = np.exp((blotches * rng.uniform(1, 6)).clip(-1, 0.4) * (1 - spared) * max(rng.uniform(-1, 2.5), 0))
    return cv2.cvtColor(resize((light * 100).clip(0, 255).astype(np.uint8), portrait.SIZE), cv2.COLOR_GRAY2RGB)


def _side_lit(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() > 0.3:
        return pixels
    light = np.exp(rng.normal(0, 0.3) * np.tanh(np.linspace(-2, 2, pixels.shape[1], dtype=np.float32)) - 0.1)
    return (pixels * light[:, None]).clip(0, 255).astype(np.uint8)
