"""Expressions that the recordings lack, made by deforming real faces: blinks, stares, wide and pursed mouths."""

import cv2
import numpy as np

from unvisor_models.backends.pictures import sample
from unvisor_models.face.eye_shape import natural_eye, pose_eye
from unvisor_models.face.features import BROW, CHIN, LIPS_TOP, LOWER_LID, MOUTH, UPPER_LID, lip_curves, lip_gap
from unvisor_models.face.mouth_shape import natural_mouth, pose_mouth
from unvisor_models.face.pixels import blend, smoothstep
from unvisor_models.render.appearance import Appearance
from unvisor_models.render.eye_views import EyeViews
from unvisor_models.render.inside import Lighting
from unvisor_models.render.mouth import lip_heights
from unvisor_models.render.mouth_views import MouthViews
from unvisor_models.render.photo_light import PhotoLight
from unvisor_models.render.warp import SOURCE_SCALE, grid_of, in_source
from unvisor_models.simulation.shots import Shot

_GRID = grid_of(MOUTH.box, 1)


def random_eye(views: EyeViews, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A box of pixels and the shape drawn in it."""
    choices = [0, rng.uniform(0, 0.9), rng.normal(0.97, 0.1), rng.uniform(1.1, 1.45)]
    openness, gaze = rng.choice(choices, p=[0.17, 0.3, 0.38, 0.15]), rng.normal(0, [2.2, 1.1]).clip([-5, -3], [5, 3])
    shape = pose_eye(views.rest, natural_eye(openness, *gaze))
    shape[BROW, 1] += np.clip(rng.normal(-0.3, 1.4) + rng.normal(0, 0.8) * np.linspace(-1, 1, 5), -6, 3)
    squint = min(rng.exponential(0.4), 2) * np.sin(np.linspace(0, np.pi, 9))
    shape[LOWER_LID, 1] -= squint
    shape[UPPER_LID, 1] = np.minimum(shape[UPPER_LID, 1], shape[LOWER_LID, 1])
    return views.draw_plan(views.plan(shape)._replace(lashes=rng.uniform(0, 0.6))).image, shape


class MouthMaker:
    """Poses mouths at random, and fills them with the teeth and tongues of other pictures."""

    def __init__(self, shots: list[Shot]) -> None:
        gaps = {shot: lip_gap(MOUTH.shape(shot.landmarks)) for shot in shots}
        # The landmark model finds a gap between full lips that are shut, so each person's least one does not count.
        shut = {shot.person: gaps[shot].min() for shot in sorted(shots, key=lambda shot: -gaps[shot].min())}
        donors = [
            (float(gap), shot, index)
            for shot in shots
            for index, gap in enumerate(gaps[shot])
            if gap > max(3.5, shut[shot.person] + 2.5)
        ]
        self._donors, self._appearance = donors, Appearance.of()
        self._gaps = np.array([gap for gap, _, _ in donors])
        self._appeal = np.array([12.0 if shot.is_photo else 1.0 for _, shot, _ in donors])  # photographs are sharp

    def __call__(self, views: MouthViews, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        jaw = rng.choice([0, rng.uniform(0, 9), rng.uniform(9, 24)], p=[0.2, 0.58, 0.22])
        spread = np.clip(rng.normal((50 - np.ptp(views.rest[MOUTH.corners, 0])) / 4, 3), -9, 7)
        lift = 0.45 * spread + rng.normal(0, 1.1) + rng.normal(0, 0.6, 2)
        shape = pose_mouth(
            views.rest, natural_mouth(jaw, spread, tuple(lift), min(rng.exponential(1.1), 4) * (jaw > 0))
        )
        lip_curves(shape)[:] += rng.normal(0, [0.9, 0.6])
        shape[CHIN] += rng.normal(0, 0.8, 2)
        image, aperture = views.draw(shape)
        return blend(image, self._inside(shape, views.lighting, rng), aperture) if self._donors else image, shape

    def _inside(self, shape: np.ndarray, lighting: Lighting, rng: np.random.Generator) -> np.ndarray:
        wanted = max(float(lip_gap(shape)) * rng.choice([1, rng.uniform(0.3, 1)]), 3.5)
        likeness = np.exp(-((np.log(self._gaps / wanted) / 0.25) ** 2)) * self._appeal + 1e-12
        _, shot, index = self._donors[rng.choice(len(likeness), p=likeness / likeness.sum())]
        donor = shot.reference(index)
        source, target = np.array([MOUTH.shape(donor.landmarks), shape], np.float32)[:, None] - _GRID.origin
        sideways = _GRID.sideways(source[:, MOUTH.corners, 0], target[:, MOUTH.corners, 0])
        _, upper_was, lower_was, _ = lip_heights(source, _GRID.xs + sideways).swapaxes(0, 1)
        _, upper, lower, _ = lip_heights(target, _GRID.xs).swapaxes(0, 1)
        upper_was, lower_was = upper_was + 0.6, lower_was - 0.6
        # A mouth that is wider open than the donor's parts its teeth, and shows tongue and shadow between them.
        share, teeth = rng.uniform(0.55, 1), np.minimum(lower_was - upper_was, lower - upper).clip(0)
        bite, parted = upper_was + share * (lower_was - upper_was), (upper + share * teeth, lower - (1 - share) * teeth)
        rows = np.array([[0, 1, MOUTH.box.height - 1, MOUTH.box.height]], np.float32)
        were, are = (np.stack(curves, 1) for curves in ([upper_was, bite, bite, lower_was], [upper, *parted, lower]))
        across, down = _GRID.stretch(sideways, rows, were, are, (1, 1))
        places = in_source(across + _GRID.xs), in_source(down + _GRID.ys[:, None])
        (inside,) = sample([MOUTH.box.of(donor.image, SOURCE_SCALE)], *places)
        theirs = Lighting.of(self._appearance, *(part[None] for part in PhotoLight.of(donor.image, donor.landmarks)))
        inside = cv2.transform(inside, np.diag(lighting.enamel[0] / theirs.enamel[0]))
        middle = smoothstep(1.3 - np.abs(_GRID.xs - target[0, LIPS_TOP, 0]) / 14)
        tongue = smoothstep((_GRID.ys[:, None] - parted[1]) / rng.uniform(4, 12) + 1) * middle * rng.uniform(0, 0.6)
        shadow = ((rng.uniform(0.15, 0.4) + tongue)[..., None] * lighting.flesh[0]).clip(0, 255).astype(np.uint8)
        return blend(inside, shadow, _GRID.between(*parted, softness=1.5)[0])
