"""The pictures that a stream's eyes and mouth are sampled from."""

from typing import NamedTuple

import cv2
import numpy as np

from unvisor_models.backends.pictures import sharpen
from unvisor_models.backends.steps import Keep, Kept
from unvisor_models.face.pixels import blend, smoothstep
from unvisor_models.render.filling import with_alpha
from unvisor_models.render.warp import SOURCE_SCALE

_LINEAR_LOSS = 0.17  # what sampling at the photo's own size takes from its finest detail, as a share for `sharpen`
_EDGE = 24  # pixels in which the sharpening fades, so that the box's edge does not show


class Textures(NamedTuple):
    keep: Keep = Kept
    scale: int = 1  # at which they will be drawn
    matte: np.ndarray | None = None  # of the box. As alpha it moves with the jaw

    def of(self, pixels: np.ndarray) -> Kept:
        """From a feature's box in a 512 px view."""
        rgba = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)
        if self.scale == SOURCE_SCALE:
            places = np.arange(len(rgba), dtype=np.float32)
            within = smoothstep(np.minimum(places, places[::-1]) / _EDGE)
            rgba = blend(rgba, sharpen(rgba[None], _LINEAR_LOSS)[0], within[:, None] * within)
        return self.keep(rgba if self.matte is None else with_alpha(rgba, self.matte))


ON_HOST = Textures()
