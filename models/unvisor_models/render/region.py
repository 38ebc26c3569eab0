"""Keeps one moving part of one stream's face up to date, an eye or the mouth. A part that holds still costs nothing."""

from collections.abc import Callable
from functools import partial
from typing import Any, Generic, NamedTuple

import cv2
import numpy as np

from unvisor_models.backends.arrays import Array
from unvisor_models.backends.steps import Keep, Networks, Plan, Slot, Step
from unvisor_models.face.state import Part
from unvisor_models.inputs.cameras.alignment import MatchedView
from unvisor_models.inputs.cameras.photo import PhotoFeature
from unvisor_models.render.fusing import Fusions, Surface, fuse, spared
from unvisor_models.render.order import Order
from unvisor_models.render.views import Extra, Movement, Views

_JITTER = 0.3  # portrait pixels; a smaller move is left to the camera's pixels, and the warp is kept
_BATCH_PIXELS = 1 << 17  # a larger batch outgrows the cache of a core
_UNSEEN_MOVE = 0.05
_FUSION_GOES = 0.25  # the share of an easing in which what fusion added fades, before the shapes differ and ghost


class Showing(NamedTuple):
    """The plan of what a region's box shows."""

    pictures: tuple[Slot, ...]
    weights: Array


class _Warps(NamedTuple):
    plan: Plan
    image: Slot
    aperture: Slot


class Region(Generic[Movement, Extra]):
    """A left eye's region lives in the mirrored portrait."""

    def __init__(
        self, photo: PhotoFeature, views: Views[Movement, Extra], still: np.ndarray, softness: float, keep: Keep
    ) -> None:
        """`still` is the photo's box as RGBA, at the size that is drawn."""
        feature, scale = photo.feature, len(still) // photo.feature.box.height
        self.photo, self._views, self._surface = photo, views, Surface.of(photo, keep)
        self._spared = spared(softness)
        batch = _BATCH_PIXELS // len(still) ** 2
        self._warp = Step(Order.WARP, f"warp {feature.name} {scale}", partial(_warp, views.warp), batch)
        self._fuse = Step(Order.FUSE, f"fuse {feature.name} {scale}", partial(fuse, feature, scale), batch)
        self.still, self._warped, self._fused = (keep(still) for _ in range(3))
        self._aperture = keep(np.zeros(still.shape[:2], np.float32))
        self.showing = self._resting = Showing((self.still, self.still), [1.0, 0.0])
        self._planned: tuple[np.ndarray, Extra | None] = photo.shape, None  # what `_warped` holds
        self._shown: tuple[Any, MatchedView | None] = None, None  # the movement at full strength, and its view
        self._fusion_shows = False

    @property
    def rests(self) -> bool:
        return self.showing is self._resting

    @property
    def shape(self) -> np.ndarray:
        return self.photo.shape if self.rests else self._planned[0]

    def update(self, part: Part, view: MatchedView | None, extra: Extra) -> list[tuple[Step, Plan]]:
        """The steps that bring the box to this part. `showing` is then a new object if the box shows anything new.

        `view`, from which the part was measured, has what the state leaves out: its exact shape, and detail.
        """
        if not part.strength:
            self.showing, self._shown, self._fusion_shows = self._resting, (None, None), False
            return []
        forced, easing = extra != self._planned[1] or self._views.changing, part.strength < 1
        if not (forced or easing or part.movement != self._shown[0] or view is not self._shown[1]):
            return []
        steps: list[tuple[Step, Plan]] = []
        shape = view.shape if view else self._views.posed(part.movement)  # type: ignore[arg-type]
        if easing:
            shape = self.photo.shape + np.float32(part.strength) * (shape - self.photo.shape)
        if forced or cv2.norm(shape, self._planned[0], cv2.NORM_INF) > (_JITTER if view else _UNSEEN_MOVE):
            steps.append((self._warp, _Warps(self._views.plan(shape, extra), self._warped, self._aperture)))
            self._planned = shape, extra
        fuses = not easing and bool(view or self._views.mending)
        if fuses and (steps or view or self._shown[1] or not self._shown[0]):
            steps.append((self._fuse, self._fusion(view)))
        if steps or easing or self.rests or self._fusion_shows != fuses:
            self._fusion_shows = self._fusion_shows if easing else fuses
            fused = self._fusion_shows * max(1 - (1 - part.strength) / _FUSION_GOES, 0)
            self.showing = Showing((self._warped, self._fused), [1 - fused, fused])
        self._shown = (None, None) if easing else (part.movement, view)
        return steps

    def _fusion(self, view: MatchedView | None) -> Fusions:
        fixed = self._surface, self._warped, self._aperture
        if view is None:
            unseen = np.zeros_like(self.photo.face)
            return Fusions(*fixed, unseen, unseen, self._views.mending, 0.0, self._fused, False)
        guide, follows = view.guide, self._shown[1] is not None
        return Fusions(*fixed, guide.contrast, guide.coverage.visible, 1.0, self._spared, self._fused, follows)


def _warp(warp: Callable[[Any], tuple[Array, Array]], _: Networks, plans: _Warps) -> None:
    image, aperture = warp(plans.plan)
    plans.image.write(image)
    plans.aperture.write(aperture)
