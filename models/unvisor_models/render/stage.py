"""From the head-locked portrait to the picture that a stream asked for."""

from dataclasses import replace
from functools import cached_property, partial

import cv2
import numpy as np

from unvisor_models.backends.pictures import lay_over, premultiplied
from unvisor_models.backends.steps import Keep, Kept, Plan, Step
from unvisor_models.enrolment.reference import DENSITY, REFERENCE_SIZE, Reference
from unvisor_models.face import head, portrait
from unvisor_models.face.pixels import resize
from unvisor_models.face.portrait import Box
from unvisor_models.face.state import Camera, FaceState, Mouth
from unvisor_models.render import backdrop
from unvisor_models.render.composing import FACE
from unvisor_models.render.cutout import Sitter, borders
from unvisor_models.render.depth import GRID, Relief
from unvisor_models.render.filling import with_alpha
from unvisor_models.render.layout import Layout, around, corners, inside, overlap
from unvisor_models.render.order import Order
from unvisor_models.render.presenting import Format, Portraits, Stagings, present_portraits, present_staged
from unvisor_models.render.staging import WIDE_SIZES, Staging
from unvisor_models.render.turner import Turner

# The cut-outs, in portrait pixels. Hair from outside the square may swing into it.
_AROUND_SQUARE, _WIDEST = around(corners(head.WHOLE), 28), Box(-192, -128, 640, 460)
_SQUARE_CELLS, _WIDE_CELLS = 32, 45  # of the grid that moves, down the picture


class Stage:
    """The person is cut out once, and so is what lies behind them."""

    def __init__(self, reference: Reference, staging: Staging, keep: Keep = Kept, face: Box = FACE) -> None:
        """`face` is the part of the portrait that frames redraw."""
        self._reference, self._keep, background = reference, keep, staging.background
        self.portrait_size = portrait.SIZE if staging.size <= WIDE_SIZES[0] else REFERENCE_SIZE
        self._scale = scale = self.portrait_size // portrait.SIZE
        # The plain portrait needs no staging until its head turns.
        self._plain = not (staging.wide or staging.alpha or isinstance(background, np.ndarray))
        self._sitter = sitter = Sitter.of(reference, whole_square=self._plain)
        self.layout, self._box, cutout = Layout.of_box(head.WHOLE, scale), _AROUND_SQUARE, _AROUND_SQUARE
        if staging.wide:
            self.layout = Layout.wide(staging.size, sitter.hair_top, sitter.box.top + sitter.box.height)
            self._box, cutout = overlap(self.layout.box, _WIDEST), _WIDEST
        fills_picture = overlap(self.layout.box, sitter.box) == self.layout.box
        self._in_room = background is None and not staging.alpha and fills_picture
        self._cutout_layout = Layout.of_box(self._box, scale)
        self._given = None if background is None else backdrop.given(background, self.layout)
        self._turner: Turner | None = None
        self._shown = False

        cell = staging.size // (_WIDE_CELLS if staging.wide else _SQUARE_CELLS)
        self._form = form = Format(self.layout.width, self.layout.height, staging.alpha, cell, cutout, face, scale)
        self._as_portrait, self._framed, self._turned = (
            Step(Order.PRESENT, name, function)
            for name, function in (
                (f"present {face} {scale}", partial(present_portraits, face, scale)),
                (f"frame {form}", partial(present_staged, form)),
                (f"turn {form}", partial(present_staged, form)),
            )
        )
        # For the face to be drawn on: at 512 px, and at `portrait_size`.
        self.photo: np.ndarray
        self.photo_matte = reference.matte if self._plain else sitter.outline(head.WHOLE, DENSITY)
        if self._plain and not isinstance(background, np.ndarray):
            self.photo = reference.against(background)
        elif self._in_room:
            self.photo = reference.image
        else:
            self.photo = sitter.colours(head.WHOLE, DENSITY)
        self.drawn_photo, self.drawn_matte = (resize(one, self.portrait_size) for one in (self.photo, self.photo_matte))

    def plan(self, face: Kept, state: FaceState) -> tuple[Step, Plan]:
        """`face` is its box of `drawn_photo` and `drawn_matte` in this frame."""
        shown, self._shown = self._shown, True
        if state.head is None and self._plain:
            return self._as_portrait, Portraits(face, self._portrait)
        if state.head is None:
            return self._framed, self._staging._replace(face=face)
        if self._turner is None:
            alpha = GRID.show(self._carried, self._cutout_layout)
            self._turner = Turner(self._relief, alpha, self._nodes, shown, self._keep)
        mouth = state[Camera.MOUTH]
        assert isinstance(mouth.movement, Mouth)
        turn = self._turner.plan(state.head, mouth.movement.jaw * mouth.strength)
        return self._turned, self._staging._replace(face=face, turn=turn)

    def matte(self) -> np.ndarray:
        """The photo's, laid out as the picture: uint8, 255 on the person."""
        if self._plain:
            return self.drawn_matte
        return self.layout.show(self._outline, self._cutout_layout)

    def depth(self) -> np.ndarray:
        """The photo's, laid out as the picture: float32, in the picture's pixels nearer to the viewer than the eyes."""
        return self.layout.show(self._relief.depth * -self.layout.scale, GRID)

    @cached_property
    def _portrait(self) -> Kept:
        return self._keep(self.drawn_photo)

    @cached_property
    def _nodes(self) -> Layout:
        cell = self._form.cell
        return replace(self.layout, scale=self.layout.scale / cell).part(around(corners(self.layout.whole) / cell, 1))

    @cached_property
    def _staging(self) -> Stagings:
        form, scale, keep = self._form, self._scale, self._keep
        cutout = with_alpha(self._sitter.colours(self._box, scale, self._in_room), self._carried)
        cutout = cv2.copyMakeBorder(
            cutout, *borders(inside(self._box, form.cutout), form.cutout, scale), cv2.BORDER_REPLICATE
        )
        least_face = inside(form.face, form.cutout).of(cutout, scale) * np.array([0, 0, 0, self._in_room], np.uint8)
        behind: np.ndarray = np.zeros((1, 1, 4), np.uint8)
        if not form.alpha:
            cutout, behind = premultiplied(cutout[None])[0], cv2.cvtColor(self._backdrop(), cv2.COLOR_RGB2RGBA)
        still = self.layout.show(cutout, Layout.of_box(form.cutout, scale))
        if not form.alpha:
            still = lay_over(still[None], behind[None])[0]
        on_face = np.zeros((self._nodes.height, self._nodes.width), np.float32)
        overlap(around(self._nodes.place(corners(form.face))), self._nodes.whole).of(on_face)[:] = 1
        x, y = self._nodes.centres()
        return Stagings(None, keep(least_face), keep(cutout), keep(behind), keep(still), x, y, keep(on_face), ())

    @cached_property
    def _outline(self) -> np.ndarray:
        return self._sitter.outline(self._box, self._scale)

    @cached_property
    def _carried(self) -> np.ndarray:
        """The alpha that moves with the person."""
        if not self._in_room:
            return self._outline
        part, carried = self._sitter.within(self._box), self._outline.copy()
        inside(part.box, self._box).of(carried, self._scale)[:] = backdrop.with_stray_hair(part, self._scale)
        return carried

    def _backdrop(self) -> np.ndarray:
        if self._given is not None:
            return self._given
        if self._in_room:
            seen = self._sitter.within(self.layout.box)
            carried = inside(seen.box, self._box).of(self._carried, self._scale)
            room = backdrop.emptied(seen, carried, self._scale)
            return self.layout.show(room, Layout.of_box(seen.box, self._scale))
        return backdrop.defocused_room(self._sitter, self.layout)

    @cached_property
    def _relief(self) -> Relief:
        return Relief.of(self._reference.landmarks, GRID.show(self._outline, self._cutout_layout))
