"""All that an enrolment shows of one eye, and the mixture of it that a frame is drawn from."""

from collections.abc import Mapping
from functools import partial

import cv2
import numpy as np

from unvisor_models.backends.pictures import sample
from unvisor_models.backends.steps import Kept
from unvisor_models.enrolment.reference import Expression
from unvisor_models.face.eye_shape import IRIS_RADIUS, EyePoses, looking_ahead, measure_eye
from unvisor_models.face.features import EYE, IRIS, LOWER_LID, UPPER_LID, lid_gap
from unvisor_models.face.pixels import blend, smoothstep
from unvisor_models.face.state import Eye
from unvisor_models.render.blending import BROWS, CHEEKS, fading
from unvisor_models.render.eye import Eyes, draw_eyes, move_lids
from unvisor_models.render.textures import ON_HOST, Textures
from unvisor_models.render.views import Views
from unvisor_models.render.warp import SOURCE_SCALE, Shown, curve, grid_of

EXPRESSIONS = (Expression.SHUT_EYES, Expression.RAISED_BROWS, Expression.SMILE)
_GRID = grid_of(EYE.box, SOURCE_SCALE)
_SHUT, _HALF_SHUT = 0.15, 0.55  # the openness at which the shut view has all the weight, and none
_LEAST_RAISE = 2.0  # portrait pixels of a brow
_LID_SEAM = 0.6  # of the way down the gap that the landmark model leaves in a shut eye
_LASHES = 0.55  # how dark they are drawn
_OPEN, _CLOSING = 0.9, 0.7  # the openness from which a lid needs no mending, and up to which it needs it all


class EyeViews(Views[Eye, float]):
    """A plan's extra is the weight that the mouth gives to the smiling view."""

    def __init__(
        self,
        neutral: Shown,
        others: Mapping[Expression, Shown] = {},
        face: np.ndarray | float = 1,
        textures: Textures = ON_HOST,
    ) -> None:
        """`face` is 1 on those pixels of the box that other views may replace."""
        super().__init__(partial(draw_eyes, grid_of(EYE.box, textures.scale)), plain=0.0)
        self.rest, self._neutral, self._source = neutral.shape, neutral.pixels, neutral.shape - _GRID.origin
        self._poses, self._gap = EyePoses(looking_ahead(neutral.shape)), max(float(lid_gap(neutral.shape)), 1)
        self._others, self._face, self._textures = others, face, textures
        eyeball = _whole_eyeball(neutral.pixels, self._source)
        if textures.scale < SOURCE_SCALE:  # sampled at half its size, a catchlight would twinkle as it moved
            eyeball = np.minimum(eyeball, cv2.dilate(cv2.blur(eyeball, (2, 2)), np.ones((2, 2)), anchor=(0, 0)))
        self._skin, self._eyeball = textures.of(neutral.pixels), textures.of(eyeball)
        self._skins: dict[Expression, Kept] = {}  # made when a frame first needs them
        raised = others.get(Expression.RAISED_BROWS)
        self._raise = max(_brow(measure_eye(raised.shape, self.rest)), _LEAST_RAISE) if raised else np.inf
        self.brows = 0.0  # the weight of the view with raised brows, in the last plan

    def posed(self, movement: Eye) -> np.ndarray:
        return self._poses.shape(movement)

    def plan(self, shape: np.ndarray, extra: float = 0.0) -> Eyes:
        skins, weights = [self._skin] * (1 + len(EXPRESSIONS)), [1.0] + [0.0] * len(EXPRESSIONS)
        openness = float(lid_gap(shape)) / self._gap
        if self._others:
            self.brows = min(max(_brow(measure_eye(shape, self.rest)) / self._raise, 0), 1)
            wanted = (_HALF_SHUT - openness) / (_HALF_SHUT - _SHUT), self.brows, extra
            for index, (name, share) in enumerate(zip(EXPRESSIONS, wanted, strict=True), 1):
                if share > 0 and name in self._others:
                    skins[index], weights[index] = self._skin_of(name), weights[0] * min(share, 1)
                    weights[0] -= weights[index]
        unseen = 1 - weights[1 + EXPRESSIONS.index(Expression.SHUT_EYES)]
        self.mending = unseen * min(max((_OPEN - openness) / (_OPEN - _CLOSING), 0), 1)
        return Eyes(tuple(skins), weights, self._eyeball, self._source, shape - _GRID.origin, unseen, _LASHES)

    def _skin_of(self, expression: Expression) -> Kept:
        if expression not in self._skins:
            self._skins[expression] = self._textures.of(self._at_rest(expression, self._others[expression]))
        return self._skins[expression]

    def _at_rest(self, expression: Expression, view: Shown) -> np.ndarray:
        shape, shut = view.shape - _GRID.origin, expression is Expression.SHUT_EYES
        if shut:
            seam = shape[UPPER_LID, 1] + _LID_SEAM * (shape[LOWER_LID, 1] - shape[UPPER_LID, 1])
            shape[UPPER_LID, 1] = shape[LOWER_LID, 1] = seam
        lids = move_lids(_GRID, shape[None], self._source[None], np.zeros(1, np.float32))
        own = self._face * fading(EYE.box, BROWS, CHEEKS, side=3)
        if not shut:  # where it looks is not the view's to say
            own *= 1 - _GRID.between(lids.upper - 0.7, lids.lower + 0.7)[0]
        return blend(self._neutral, sample([view.pixels], lids.xs, lids.ys, cubic=True)[0], own)


def _brow(eye: Eye) -> float:
    return (eye.inner_brow + eye.outer_brow) / 2


def _whole_eyeball(pixels: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """The photo's eyeball, continued behind the lids: a full iris, ring by ring, on plain white."""
    upper, lower = curve(shape[UPPER_LID], _GRID.xs), curve(shape[LOWER_LID], _GRID.xs)
    radius = np.hypot(_GRID.xs - shape[IRIS, 0], _GRID.ys[:, None] - shape[IRIS, 1])
    clear = _GRID.between(upper + 1.0, lower - 0.8) > 0.5
    colours, radii = pixels[clear], radius[clear]
    white = colours[radii > IRIS_RADIUS + 0.5]
    white = np.percentile(white, 60, axis=0) if len(white) > 8 else np.percentile(pixels, 75, axis=(0, 1))
    rings = np.arange(0.5, IRIS_RADIUS, 1.0)
    seen = (colours[np.abs(radii - ring) < 0.6] for ring in rings)
    medians = np.array([np.median(ring, axis=0) if len(ring) else white * 0.25 for ring in seen])
    steps = np.arange(256) / 16  # of the radius
    iris = np.column_stack([np.interp(steps, rings, channel) for channel in medians.T])
    palette = iris + (white - iris) * smoothstep((steps - IRIS_RADIUS + 0.7) / 1.6)[:, None]
    drawn = cv2.applyColorMap(cv2.convertScaleAbs(radius, alpha=16), palette.astype(np.uint8)[:, None])
    return blend(drawn, pixels, cv2.GaussianBlur(_GRID.between(upper + 0.3, lower - 0.3), (0, 0), 0.8).clip(0, 1))
