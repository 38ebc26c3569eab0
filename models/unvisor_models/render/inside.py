"""The inside of a mouth: the wearer's own, from a view that shows it, or else learned teeth, gums and a tongue."""

from typing import NamedTuple

import numpy as np

from unvisor_models.backends.arrays import Array, like, may_show, namespace
from unvisor_models.backends.pictures import blur, mix, repeated, sample, shade
from unvisor_models.backends.steps import Slot
from unvisor_models.face.features import CHIN, LEFT_CORNER, LIPS_TOP, LOWER_LIP_MIDDLE, RIGHT_CORNER, UPPER_LIP_MIDDLE
from unvisor_models.face.pixels import smoothstep
from unvisor_models.render.appearance import ROW_HEIGHT, ROW_REACH, Appearance
from unvisor_models.render.warp import SOURCE_SCALE, Grid, in_source

_ARCH_REACH = 25.0  # portrait pixels from the middle, at which an arch has its stated height
_OVERBITE = 3.0
_UPPER_TEETH_SHOWN, _LOWER_TEETH_SHOWN = 4.5, 4.0  # at least, in a mouth that is wide open; and at most
_SOFT_BLUR = 0.85  # portrait pixels
_HEADROOM = 1.5  # by which the rows are kept darker, since they are brighter than white before the shadow falls
_PER_LEVEL = np.array([1 / 255], np.float32)
_OWN_WARMTH = 0.08  # of the logarithm of green over blue, that may be the eye's and not the lamp's
# Within the range of a well-exposed photo, the whites of eyes differ mostly by the shade of their lids.
_WELL_EXPOSED, _USUAL_WHITES, _FOLLOWS_WHITES = (115.0, 190.0), 160.0, 0.3
_STEEPEST_ARCH = 2.5
_PURSED_SHADE = 3.5  # the power of their width by which pursed lips let in less light
SHADOW_DEPTH = 16  # portrait pixels that the shadow's table covers
# Times a view's opening: its inside is stretched to fill the first, and by the second only its upper teeth are used.
_STRETCHED, _OUTGROWN = 1.3, 1.7
_JAWS_ALIKE = 3.0  # portrait pixels by which teeth may be further apart than in a view, before the same begins


class Bite(NamedTuple):
    """Where the teeth are. Each is (B, 1)."""

    middle: Array  # of the upper row, across
    upper: Array  # the height of its biting edge
    lower: Array
    lower_middle: Array
    arch: Array  # by which the rows rise towards the sides
    width: Array  # as a share of the usual
    light: Array

    @classmethod
    def of(cls, appearance: Appearance, shapes: Array, terms: Array, resting: Array) -> "Bite":
        """`resting` (B, 2) is the middle and the width of the mouth at rest."""
        xp, table = namespace(shapes), like(appearance.bite, shapes)
        found = (terms[:, None] @ table[1:])[:, 0] + table[0]
        upper_lip, lower_lip = shapes[:, UPPER_LIP_MIDDLE, 1:], shapes[:, LOWER_LIP_MIDDLE, 1:]
        # Many speakers show only their lower teeth, which flatters no one whose own are not known.
        upper = upper_lip + xp.maximum(found[:, :1], (0.35 * (lower_lip - upper_lip)).clip(0, _UPPER_TEETH_SHOWN))
        lower = xp.maximum(lower_lip + found[:, 1:2].clip(-_LOWER_TEETH_SHOWN, 256), upper - _OVERBITE)
        right, left, middle = shapes[:, RIGHT_CORNER, :1], shapes[:, LEFT_CORNER, :1], resting[:, :1]
        light = xp.exp(found[:, 4:]) * ((left - right) / resting[:, 1:]).clip(0.7, 1) ** _PURSED_SHADE
        arch = found[:, 2:3].clip(-_STEEPEST_ARCH, _STEEPEST_ARCH)
        return cls(middle, upper, lower, (2 * middle + right + left) / 4, arch, xp.exp(found[:, 3:4]), light)


def middle_and_width(rest: Array) -> Array:
    width = (rest[:, LEFT_CORNER, :1] - rest[:, RIGHT_CORNER, :1]).clip(1, 256)
    return namespace(rest).concatenate([rest[:, LIPS_TOP, :1], width], axis=1)


class Opening(NamedTuple):
    """The part of the box in which lips are apart."""

    xs: Array  # (W,)
    level: Array  # (H, 1): zeros, which take what is the same in all rows to each
    ys: Array  # (H, 1)
    upper: Array  # (B, W): the lips' inner edges
    lower: Array
    across: Array  # (B, W): -1 and 1 at the corners

    @classmethod
    def of(cls, grid: Grid, shapes: Array, lips: Array, rows: slice, columns: slice) -> "Opening":
        xs, ys = like(grid.xs, shapes)[columns], like(grid.ys, shapes)[rows, None]
        right, left = shapes[:, RIGHT_CORNER, :1], shapes[:, LEFT_CORNER, :1]
        across = (2 * xs - (right + left)) / (left - right).clip(2, grid.box.width)
        return cls(xs, 0 * ys, ys, lips[:, 1, columns], lips[:, 2, columns], across)


class Lighting(NamedTuple):
    """What a photo tells of the light on its teeth."""

    enamel: Array  # (B, 3)
    flesh: Array
    slope: Array  # (B, 1): of the light's logarithm, across each portrait pixel
    softness: Array  # (B, 1)

    @classmethod
    def of(cls, appearance: Appearance, skin: Array, whites: Array, slope: Array, softness: Array) -> "Lighting":
        """Teeth follow the whites of the eyes, which show the light whatever the skin's tone.

        Their red is left out: it comes from lids and veins as much as from the lamp, and would make teeth pink.
        """
        xp, green, blue = namespace(skin), whites[:, 1:2], whites[:, 2:]
        brightness = green * (green.clip(*_WELL_EXPOSED) / _USUAL_WHITES) ** (_FOLLOWS_WHITES - 1)
        warmth = xp.log(green / blue).clip(-0.5, 0.6)
        warmth = warmth - warmth.clip(-_OWN_WARMTH, _OWN_WARMTH)
        enamel = brightness * xp.exp(xp.concatenate([1 + 0 * warmth, warmth, softness], axis=1) @ appearance.enamel)
        return cls(enamel, skin**0.6 * whites**0.4 * xp.exp(appearance.flesh), slope, softness)


class OwnInside(NamedTuple):
    """The plan of a view's inside."""

    picture: Slot  # its box at 512 px
    edges: Slot  # (1, W, 2): its lips' inner edges, in each column of that
    shape: Array
    bite: Array  # (7, 1): the parts of its `Bite`
    opacity: Array


def coloured_rows(appearance: Appearance, lighting: Lighting) -> tuple[Array, Array]:
    """The upper and the lower teeth in each photo's light, as RGBA floats. The upper's alpha is their cover."""
    xp, colours = namespace(lighting.enamel), [lighting.enamel, lighting.flesh]
    upper, lower = (
        one[..., :2] @ xp.stack(colours, axis=1)[:, None] / _HEADROOM
        for one in (appearance.upper_teeth, appearance.lower_teeth)
    )
    clear = 0 * upper[..., :1]
    rows = [upper, clear + 255 * appearance.upper_teeth[..., 2:]], [lower, clear + 255]
    upper, lower = (xp.concatenate(row, axis=-1) for row in rows)
    if may_show(lighting.softness):  # sharp teeth in a soft photo would look pasted in
        softness = lighting.softness[..., None, None]
        upper, lower = (row + softness * (blur(row, _SOFT_BLUR * SOURCE_SCALE) - row) for row in (upper, lower))
    return upper, lower


def learned_inside(
    appearance: Appearance, opening: Opening, bite: Bite, teeth: tuple[Array, Array], slope: Array
) -> tuple[Array, Array]:
    """Pictures of the opening from `coloured_rows`, and how much of each pixel the upper teeth cover."""
    xp, ys = namespace(opening.upper), in_source(opening.ys + ROW_HEIGHT)

    def row(pictures: Array, middle: Array, edge: Array) -> Array:
        across = (opening.xs - middle) / bite.width
        edges = SOURCE_SCALE * edge - bite.arch * (SOURCE_SCALE / _ARCH_REACH**2) * (across * across)
        return sample(pictures, in_source(across + ROW_REACH)[:, None] + opening.level, ys - edges[:, None])

    upper, lower = row(teeth[0], bite.middle, bite.upper), row(teeth[1], bite.lower_middle, bite.lower)
    rows, columns, _ = appearance.shadow.shape
    xs = ((opening.across + 1) * ((columns - 1) / 2))[:, None] + opening.level
    light = sample(repeated(appearance.shadow, xs), xs, (opening.ys - opening.upper[:, None]) * (rows / SHADOW_DEPTH))
    light = light[..., 0] * (_HEADROOM * bite.light * xp.exp(slope * (opening.xs - bite.middle)))[:, None]
    cover = upper[..., 3] * like(_PER_LEVEL, xs)
    inside = shade(mix(lower, upper, cover), light)
    inside[..., 3] = 255
    return inside, cover


def outgrown(shapes: Array, bite: Bite, own: OwnInside) -> Array:
    """(B, 1): 1 where a mouth is so much wider open than the view that only the view's upper teeth are of use."""
    had, its = own.shape[:, LOWER_LIP_MIDDLE, 1:] - own.shape[:, UPPER_LIP_MIDDLE, 1:], bite_of(own)
    wider = (shapes[:, LOWER_LIP_MIDDLE, 1:] - shapes[:, UPPER_LIP_MIDDLE, 1:]) / had.clip(1, 256) - _STRETCHED
    further = (bite.lower - bite.upper - its.lower + its.upper) / _JAWS_ALIKE - 1
    return smoothstep(namespace(shapes).maximum(wider / (_OUTGROWN - _STRETCHED), further))


def own_inside(opening: Opening, shapes: Array, bite: Bite, own: OwnInside, beyond: Array) -> tuple[Array, Array]:
    """Each view's inside, laid into its opening, and how much of each pixel it reaches. `beyond` is `outgrown`.

    Teeth are covered, never squeezed: the upper ones stay with the skull, and the lower ones go with the jaw.
    """
    xp, moves = namespace(shapes), own.shape - shapes
    # Teeth keep their width. The view's shadowed corners only stretch or shrink to meet the new ones.
    corners = xp.where(opening.across < 0, moves[:, RIGHT_CORNER, :1], moves[:, LEFT_CORNER, :1])
    xs = in_source(opening.xs + corners * (opening.across * opening.across).clip(0, 1))[:, None]
    edges_there = sample(own.edges.each(), xs, 0 * xs)[:, 0]
    highest, lowest = edges_there[..., 0] + 0.3, edges_there[..., 1] - 0.3
    height = opening.lower - opening.upper
    top = xp.maximum(xp.minimum(opening.upper, lowest - height), highest)
    bottom = xp.maximum(opening.lower + moves[:, CHIN, 1:], top + height)
    rate = (xp.minimum(bottom, lowest) - top) / height.clip(0.5, 256)
    rate = rate + beyond * (1 - rate)
    ys = (top - opening.upper * rate)[:, None] + opening.ys * rate[:, None]
    inside = sample(own.picture.each(), xs + opening.level, in_source(ys))
    light = (bite.light / bite_of(own).light).clip(0, 1)
    return shade(inside, light[:, None] + 0 * ys), ((lowest + 0.5)[:, None] - ys).clip(0, 1)


def bite_of(own: OwnInside) -> Bite:
    return Bite(*own.bite.swapaxes(0, 1))
