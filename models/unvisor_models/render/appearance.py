"""What has been learned of how faces look, for all that an enrolment does not show: creases, teeth and a tongue.

The tables are trained through the renderer's own code; see `training/appearance/`.
"""

from typing import NamedTuple

import numpy as np
import safetensors.numpy

from unvisor_models.backends.arrays import Array
from unvisor_models.backends.manifest import SHIPPED_MODEL, Manifest

# The creases' table covers the mouth's box of a typical face, in cells of this many portrait pixels.
CELL = 2
# That face's mouth's middle, and the distances between its corners and from its nose to its chin.
TYPICAL_MIDDLE, TYPICAL_SIZE = np.array([64, 54], np.float32), np.array([45, 63], np.float32)
# The rows of teeth, in portrait pixels from the middle of their biting edge, at 512 px.
ROW_REACH, ROW_HEIGHT = 40, 24
TERMS = 11
FILE = "appearance.safetensors"
_FRONT_TEETH = np.s_[2 * ROW_HEIGHT - 14 : 2 * ROW_HEIGHT, 2 * ROW_REACH - 30 : 2 * ROW_REACH + 30]


class Appearance(NamedTuple):
    """Each table with a first axis of TERMS has a part for each of `lips.terms_of`."""

    skin: Array  # (TERMS, H, W, 3): how far skin comes from, across and down, and the logarithm of its shading
    outline: Array  # (TERMS, 46, 2): what `pose_mouth` leaves out of a mouth's shape
    bite: Array  # (TERMS + 1, 5): where the teeth sit and how much light they get; see `inside.Bite`
    upper_teeth: Array  # (H, W, 3): enamel, flesh and cover, in shares
    lower_teeth: Array  # (H, W, 2): enamel and flesh, with the tongue and the throat above them
    shadow: Array  # (H, W, 1): the light that gets in, by depth below the upper lip and place between the corners
    enamel: Array  # (3, 3): logarithms of its colour over the eyes' whites, and their rates with warmth and softness
    flesh: Array  # (3,): logarithms of its colour over a mean of skin and whites

    @classmethod
    def of(cls, manifest: Manifest | None = None) -> "Appearance":
        """A model's, or the shipped one's."""
        tables = safetensors.numpy.load((manifest or Manifest.read(SHIPPED_MODEL)).table(FILE))
        return cls(*(tables[name].astype(np.float32) for name in cls._fields))

    @property
    def brightest_enamel(self) -> float:
        """The share of the enamel's colour that the front teeth show."""
        return float(np.percentile(self.upper_teeth[_FRONT_TEETH][..., 0], 85) * np.median(self.shadow[2:8, 5:-5]))
