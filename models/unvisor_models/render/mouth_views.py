"""All that an enrolment shows of a mouth, and the mixture of it that a frame is drawn from.

Skin is blended from the nearest views. The inside comes from one view alone, since two rows of teeth would ghost.
"""

import math
import operator
import weakref
from collections.abc import Sequence
from functools import cached_property, partial

import cv2
import numpy as np

from unvisor_models.backends.steps import Kept
from unvisor_models.enrolment.reference import Expression
from unvisor_models.face.features import MOUTH, lip_gap
from unvisor_models.face.mouth_shape import MouthPoses, measure_mouth, pose_mouth
from unvisor_models.face.pixels import blend, mean_between_ranks
from unvisor_models.face.state import Mouth, Nuance
from unvisor_models.inputs.cameras.photo_expression import true_opening
from unvisor_models.render import lips
from unvisor_models.render.appearance import Appearance
from unvisor_models.render.blending import CHEEKS, fading
from unvisor_models.render.inside import Bite, Lighting, OwnInside, coloured_rows, middle_and_width
from unvisor_models.render.mouth import CELLS, Mouths, draw_mouths, flow, lip_heights
from unvisor_models.render.photo_light import PhotoLight
from unvisor_models.render.retouching import without_folds, without_teeth
from unvisor_models.render.textures import ON_HOST, Textures
from unvisor_models.render.views import Views
from unvisor_models.render.warp import SOURCE_SCALE, Shown, grid_of

EXPRESSIONS = (Expression.SMILE, Expression.OPEN_MOUTH, Expression.PURSED_LIPS, Expression.SPEECH)
_GRID = grid_of(MOUTH.box, SOURCE_SCALE)
# Differences, in portrait pixels, that change a mouth's look by as much as each other.
_ALIKE = Mouth(3, 7, 2.5, 4, 4, 4, 12, 2.5)
_NEAR = 0.6  # a squared distance, within which views share the weight
_SLIGHTEST = 0.2  # the share of the largest weight at which a view drops out
_MOST_SKINS = 4  # that are mixed
_PARTED, _WHOLE_TEETH = 3.0, 8.5  # the openings from which a view shows the inside, and all of the upper teeth
_LEARNED_COST = 100.0  # as a squared distance
_LOYALTY = 0.7  # another view takes over the inside when its distance is this share of the present one's
_CHANGEOVER = 3  # frames
_UNMOVED, _LIPS_APART = 0.3, 1.5  # portrait pixels
_ENAMEL_RANKS = (0.75, 0.95)  # among the pixels between the lips, by brightness
_SMILING, _BROAD_SMILE = 2.0, 5.0  # by which the corners spread


class _View:
    """One picture of the mouth. What is costly is worked out when a frame first needs it."""

    def __init__(self, owner: "MouthViews", shown: Shown) -> None:
        self._owner, self.pixels = weakref.proxy(owner), shown.pixels  # so that a closed stream is freed at once
        self.mouth = measure_mouth(shown.shape, owner.rest)
        self.parted = self.mouth.opening > _LIPS_APART
        self.terms = lips.terms_of(self.mouth, owner.rest)
        self.shape = lips.true_lips(shown.shape, owner.rest) - _GRID.origin
        self.gap = float(lip_gap(self.shape))
        self.residual = shown.shape - lips.posed(owner.appearance, owner.poses, self.mouth)

    @cached_property
    def heights(self) -> np.ndarray:
        return lip_heights(self.shape[None], _GRID.xs)[0]

    @cached_property
    def bite(self) -> Bite:
        return Bite.of(
            self._owner.appearance, self.shape[None], self.terms[None], middle_and_width(self._owner.source[None])
        )

    @cached_property
    def inside(self) -> OwnInside:
        textures, edges = self._owner.textures, np.ascontiguousarray(self.heights[1:3].T[None])
        return OwnInside(textures.of(self.pixels), textures.keep(edges), self.shape, np.concatenate(self.bite), 1.0)

    @cached_property
    def texture(self) -> Kept:
        return self._owner.textures.of(self.skin)

    @property
    def at_rest(self) -> np.ndarray:
        """Its skin in the resting shape, less the creases that will be added when it is warped back."""
        owner, source = self._owner, self._owner.source[None]
        skin = np.tensordot(self.terms, owner.appearance.skin, 1)[None]
        moved = flow(_GRID, self.shape[None], source, skin, owner.face[None], to_rest=True)
        pixels = without_teeth(self.pixels, self.heights) if self.parted else self.pixels
        return moved.draw([pixels], cubic=True)[0]

    @property
    def skin(self) -> np.ndarray:
        return blend(self._owner.neutral.skin, self.at_rest, self._owner.replaceable)


class _Photo(_View):
    """The neutral view. It may have an expression all the same."""

    @cached_property
    def skin(self) -> np.ndarray:
        return self.at_rest if np.abs(self.shape - self._owner.source).max() > _UNMOVED else self.pixels


class _Relaxed(_View):
    """The straight face of someone who smiled for their photo."""

    def __init__(self, owner: "MouthViews", photo: _Photo) -> None:
        super().__init__(owner, Shown(photo.pixels, owner.rest))
        self._photo, self.parted = photo, photo.parted

    @property
    def skin(self) -> np.ndarray:
        return without_folds(self._photo.skin, self.shape, min(self._photo.mouth.spread / _BROAD_SMILE, 1))


class MouthViews(Views[Mouth, Nuance]):
    def __init__(
        self,
        appearance: Appearance,
        photo: Shown,
        light: PhotoLight,
        face: np.ndarray,
        rest: np.ndarray | None = None,
        others: Sequence[tuple[Expression, Shown]] = (),
        textures: Textures = ON_HOST,
    ) -> None:
        """`rest` is the photo's shape with its expression undone; by default its lips are only shut.

        `face` is the box's mask of it, from `on_face`.
        """
        super().__init__(partial(draw_mouths, grid_of(MOUTH.box, textures.scale), appearance), plain=Nuance())
        self.appearance, self.textures, self._face = appearance, textures, face
        self.face = cv2.resize(face, CELLS[::-1])
        self.rest = pose_mouth(photo.shape, Mouth(-true_opening(*photo))) if rest is None else rest
        self.poses = MouthPoses(self.rest)
        self.source = lips.true_lips(self.rest, self.rest) - _GRID.origin
        self.neutral = neutral = _Photo(self, photo)
        own = [neutral, _Relaxed(self, neutral)] if neutral.mouth.spread > _SMILING else [neutral]
        self._views = [*own, *(_View(self, shown) for _, shown in others)]
        self._smiles = [False] * len(own) + [expression is Expression.SMILE for expression, _ in others]
        self._residuals = np.array([view.residual.ravel() for view in self._views])
        self._places = (np.array([view.mouth for view in self._views]) / _ALIKE).tolist()
        self.lighting = self._lit_like(Lighting.of(appearance, *(part[None] for part in light)))
        self._inside: _View | None = None
        self._leaving: _View | None = None
        self._changing, self._last_gap = 0, 0.0
        self.smile = 0.0  # the weight of the smiling view, in the last plan

    @property
    def changing(self) -> bool:
        """Whether one inside is still giving way to another, so that the next frame differs even in the same shape."""
        return self._changing > 0

    @cached_property
    def replaceable(self) -> np.ndarray:
        bottom = MOUTH.box.top + MOUTH.box.height
        return self._face * fading(MOUTH.box, CHEEKS, (bottom - 6, bottom), side=6)

    def posed(self, movement: Mouth) -> np.ndarray:
        """The shape that this person's lips take in a state."""
        residual = np.array(_weights(self._distances(movement)), np.float32) @ self._residuals
        return lips.posed(self.appearance, self.poses, movement, residual.reshape(-1, 2))

    def plan(self, shape: np.ndarray, extra: Nuance) -> Mouths:
        mouth = measure_mouth(shape, self.rest)
        distances = self._distances(mouth)
        weights = _weights(distances)
        shown = [(weight, view) for weight, view in zip(weights, self._views, strict=True) if weight]
        shown += [(0.0, shown[0][1])] * (_MOST_SKINS - len(shown))
        self.smile = sum(weight * smiles for weight, smiles in zip(weights, self._smiles, strict=True))
        target = lips.true_lips(lips.with_nuance(shape, extra), self.rest) - _GRID.origin
        return self._constants._replace(
            skins=tuple(view.texture for _, view in shown),
            weights=[weight for weight, _ in shown],
            target=target,
            terms=lips.terms_of(mouth, self.rest),
            nuance=list(extra),
            seamless=sum(weight * view.parted for weight, view in shown),
            insides=self._insides(self._inside_costs(mouth, distances, gap := float(lip_gap(target))), gap),
        )

    @cached_property
    def _constants(self) -> Mouths:
        """A plan with only what never changes."""
        keep, lighting = self.textures.keep, self.lighting
        teeth = tuple(keep(cv2.convertScaleAbs(row[0])) for row in coloured_rows(self.appearance, lighting))
        unused = (self.neutral.inside._replace(opacity=0.0),) * 2
        light = lighting.slope[0], lighting.flesh[0]
        return Mouths((), [], self.source, self.source, [], [], keep(self.face), 0.0, teeth, *light, unused)

    def _distances(self, mouth: Mouth) -> list[float]:
        place = list(map(operator.truediv, mouth, _ALIKE))
        return [math.dist(place, other) ** 2 + _NEAR for other in self._places]

    def _insides(self, costs: dict[_View | None, float], gap: float) -> tuple[OwnInside, ...]:
        """The one that is leaving, and over it the present one."""
        best = min(costs, key=costs.__getitem__)
        if self._last_gap < _PARTED / 2 or gap < _PARTED / 2:  # nothing is seen to change
            self._inside, self._changing = best, 0
        elif self._changing:
            self._changing -= 1
        elif costs[best] < _LOYALTY * costs[self._inside]:
            self._leaving, self._inside, self._changing = self._inside, best, _CHANGEOVER - 1
        self._last_gap, fading_out = gap, self._changing / _CHANGEOVER
        leaving = self._leaving if self._changing else None
        layers = (leaving, 1 if self._inside else fading_out), (self._inside, 1 - fading_out)
        return tuple(
            view.inside._replace(opacity=opacity) if view else self._constants.insides[0] for view, opacity in layers
        )

    def _inside_costs(self, mouth: Mouth, distances: list[float], gap: float) -> dict[_View | None, float]:
        """None stands for the learned inside, which beats part of a tooth, or a speaker's inside in a smile."""
        costs: dict[_View | None, float] = {None: _LEARNED_COST}
        for view, distance in zip(self._views, distances, strict=True):
            if view.gap > _PARTED:
                stretched = max(gap - view.gap, 0) / 2  # an inside is better cropped
                lacking = max(
                    min(0.7 * gap, _WHOLE_TEETH) - view.gap, mouth.spread - view.mouth.spread - _SMILING - 1, 0
                )
                costs[view] = min(distance + stretched**2, _LEARNED_COST / 2) + _LEARNED_COST * lacking
        return costs

    def _lit_like(self, lighting: Lighting) -> Lighting:
        """The wearer's own teeth, where a smile shows them, are better than any guess from the light."""
        smiling = [view for view in self._views if view.mouth.opening > _PARTED + 1 and view.mouth.spread > _SMILING]
        if not smiling:
            return lighting
        view = max(smiling, key=lambda view: view.mouth.spread + view.mouth.opening)
        seen = view.pixels[_GRID.between(view.heights[1] + 0.5, view.heights[2] - 0.5) > 0.5]
        enamel = mean_between_ranks(seen, seen[:, 1], _ENAMEL_RANKS).astype(np.float32)
        return lighting._replace(enamel=enamel[None] / (view.bite.light * self.appearance.brightest_enamel))


def _weights(distances: list[float]) -> list[float]:
    """Inverse distances, lowered so that a far view has none: they never jump, and few views are mixed."""
    nearness = [1 / distance for distance in distances]
    ranked = sorted(nearness, reverse=True)
    floor = max([_SLIGHTEST * ranked[0], *ranked[_MOST_SKINS:]])
    weights = [max(near - floor, 0) for near in nearness]
    weights[nearness.index(ranked[0])] += 1e-9  # in case all are as near as each other
    total = sum(weights)
    return [weight / total for weight in weights]
