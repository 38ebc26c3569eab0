"""Runs the fusion network, which adds a matched view's detail to a warped eye or mouth, and mends a closing lid."""

import math
from typing import NamedTuple

import numpy as np

from unvisor_models.backends.arrays import Array, box_blur, copy, may_show, namespace, rescale, soften
from unvisor_models.backends.pictures import colour_planes, difference, grey, halve, mix, with_planes
from unvisor_models.backends.steps import Keep, Kept, Networks, Slot
from unvisor_models.face.features import Feature
from unvisor_models.inputs.cameras.photo import PhotoFeature
from unvisor_models.inputs.cameras.views import contrasts, levels_of

_FINEST_SPARED = 0.65  # portrait pixels of blur on what fusion changes in a sharp photo
# A pixel's change is let through in part up to the first size, in grey levels, and whole from the second.
_NOISE, _MOVEMENT, _NOISE_FOLLOWED = 1, 5, 0.25


class Surface(NamedTuple):
    """What fusion needs of a `PhotoFeature`."""

    visible: Slot
    nearby: Slot
    to_grey_levels: Slot  # and 0 off the face
    area: Array
    level: Array

    @classmethod
    def of(cls, photo: PhotoFeature, keep: Keep = Kept) -> "Surface":
        planes = photo.coverage.visible, photo.coverage.nearby, photo.level * np.minimum(2 * photo.face, 1)
        return cls(*map(keep, planes), photo.coverage.area, photo.level)  # type: ignore[call-arg]


class Fusions(NamedTuple):
    """The plan of a fusion."""

    surface: Surface
    warped: Slot
    aperture: Slot
    contrast: Array  # the guide's, or zeros
    visible: Array
    share: Array  # of the network's change
    spared: Array  # for `soften`
    fused: Slot  # takes the result
    follows: Array  # 1 if that has the last frame's, so that noise can be calmed


def spared(softness: float) -> float:
    """A sharp photo has finer detail than any camera, and fusion leaves that alone."""
    beside = math.exp(-0.5 / max(_FINEST_SPARED * (1 - softness), 0.02) ** 2)
    return beside / (1 + 2 * beside)


def planes_of(surface: Surface, warped: Array, aperture: Array, contrast: Array, visible: Array) -> Array:
    """The network's input, from windows at 256 px."""
    xp = namespace(aperture)
    own = contrasts(levels_of(grey(warped)), surface.visible.read(), surface.nearby.read(), surface.area)
    planes = xp.empty((len(own), 7, *own.shape[1:]), dtype=own.dtype, device=own.device)
    planes[:, :3] = colour_planes(warped) * (1 / surface.level)[:, None, None, None]
    planes[:, 3], planes[:, 4], planes[:, 5], planes[:, 6] = contrast, own, visible, aperture
    return planes


def fuse(feature: Feature, scale: int, networks: Networks, plans: Fusions) -> None:
    surface, window, side = plans.surface, feature.window_in_box.at(scale), feature.window.width
    images = copy(plans.warped.read())
    warped, aperture = images[window], rescale(plans.aperture.read()[window], side, side)
    planes = planes_of(surface, halve(warped) if scale > 1 else warped, aperture, plans.contrast, plans.visible)
    gains = surface.to_grey_levels.read() * plans.share[:, None, None]
    change = networks(f"{feature.name}_fusion", planes) * gains[:, None]
    fused = with_planes(warped, soften(change, plans.spared))
    if may_show(plans.follows):
        before, rate = plans.fused.read()[window], (1 - _NOISE_FOLLOWED) / (_MOVEMENT - _NOISE)
        step = box_blur(grey(difference(fused, before)), 3)
        held = (rate * _MOVEMENT - rate * step).clip(0, 1 - _NOISE_FOLLOWED) * plans.follows[:, None, None]
        fused = mix(fused, before, held)
    images[window] = fused
    plans.fused.write(images)
