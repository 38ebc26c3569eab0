"""The headset remover: the live model draws the eyes, and its portrait is fitted into the outside camera's frame."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from unvisor_models.backends.batching import Steps, run_together
from unvisor_models.backends.manifest import Manifest
from unvisor_models.backends.onnx_runner import OnnxRunner
from unvisor_models.enrolment.reference import REFERENCE_SIZE, Reference
from unvisor_models.errors import InputError
from unvisor_models.face import eye_points, head, portrait
from unvisor_models.face.pixels import resize
from unvisor_models.face.state import Camera
from unvisor_models.inputs.observation import Observation, Sources
from unvisor_models.live.model import LiveModel
from unvisor_models.render.face import Face
from unvisor_models.render.staging import Staging
from unvisor_models.unmask import SHIPPED_UNMASK, refining, straps, window
from unvisor_models.unmask.follower import Follower, Found
from unvisor_models.unmask.frames import Unmasked, View, Wearer
from unvisor_models.unmask.personal import PersonalModel
from unvisor_models.unmask.poser import Poser
from unvisor_models.unmask.projection import Sitter, draw
from unvisor_models.unmask.refining import Hole
from unvisor_models.unmask.repairs import Repairs

_SMALL_HEAD, _LARGE_HEAD = 1.5, 1.8  # scales at which the portrait changes between 256 and 512 px


class UnmaskStream:
    """All that one stream remembers."""

    stage = None  # the head is wherever the frame has it

    def __init__(self, live: LiveModel, reference: Reference, calibration: bytes, sources: Sources) -> None:
        self.personal: PersonalModel | None = None
        self._sitter, self._live, self._sources, self._size = Sitter(reference), live, sources, portrait.SIZE
        self.eyes = live.open(self._sitter.reference, calibration=calibration, sources=sources)
        self._rests = eye_points.shapes_of(reference.landmarks)
        self._follower = Follower(self._sitter.surface)
        self._poser = Poser(self._sitter.surface)
        self._found: Found | Wearer = Wearer.NO_HEAD
        self._repairs = Repairs()
        self.result: Unmasked | None = None

    def calibration(self) -> bytes:
        return self.eyes.calibration()

    def find(self, view: View) -> Steps[None]:
        self._found = found = yield from self._follower.find(view)
        if isinstance(found, Found):
            large = found.around.scale > (_LARGE_HEAD if self._size == portrait.SIZE else _SMALL_HEAD)
            if (size := REFERENCE_SIZE if large else portrait.SIZE) != self._size:
                self.eyes = self._live.open(self._sitter.reference, Staging(size), self.calibration(), self._sources)
                self._size = size

    def observation(self, view: View) -> Observation:
        """What drives the eyes. The mouth is in plain sight."""
        if isinstance(found := self._found, Found) and found.points is not None:
            pose = head.moved(found.pose, found.around.to_frame)
            return replace(view.inside, patches={}, eyes=eye_points.values_of(found.points, pose, self._rests))
        patches = dict(view.inside.patches)
        patches.pop(Camera.MOUTH, None)
        return replace(view.inside, patches=patches)

    def paint(self, view: View, face: Face, driven_by: Observation) -> Steps[None]:
        if isinstance(found := self._found, Wearer):
            self.result = Unmasked(view.frame, found, face, driven_by)
            return
        around, last = found.around, self._follower.pose
        cover = found.detection.cover if view.mask is None else around.cut(view.mask) / np.float32(255)
        hole = Hole.of(cover, found.detection.shade, exact=view.mask is not None)
        seen, visible = found.picture * window.thrice(hole.brighten), 1 - hole.hidden
        pose, projection = yield from self._poser.settle(
            found,
            None if last is None else head.moved(last, around.from_frame),
            partial(draw, self._sitter, resize(face.image, window.SIZE), seen, visible),
            seen,
            hole.hidden,
            visible * around.in_frame(view.frame),
        )
        self._follower.pose = head.moved(pose, around.to_frame)
        if last is None:
            self._repairs = Repairs()
        repair = yield from self._repairs.next(projection, pose, seen, hole.hidden, found.points is not None)

        image, box = view.frame.copy(), refining.box_of(hole, view.mask, around, view.frame)
        if view.mask is None:
            yield from straps.erase(image, around, cover)
        if box.width and box.height:
            worn = box.of(image).copy()
            painted = refining.repaint(projection, repair, face.image, around, box)
            box.of(image)[:] = refining.composite(worn, painted, hole, view.mask, around, box)
            if self.personal:
                painted = self._personal_face(self.personal, image, around.spread(hole.hidden, box), box, found)
                box.of(image)[:] = refining.composite(worn, painted, hole, view.mask, around, box)
        self.result = Unmasked(image, Wearer.UNMASKED, face, driven_by)

    def _personal_face(
        self, personal: PersonalModel, image: np.ndarray, hidden: np.ndarray, box: portrait.Box, found: Found
    ) -> np.ndarray:
        pose, points = self._follower.pose, found.points
        assert pose is not None
        if points is None:
            points = eye_points.points_of(self.eyes.eye_shapes(), head.view(pose) @ self._sitter.surface.to_head)
        hole = np.zeros(image.shape[:2], np.float32)
        box.of(hole)[:] = hidden
        return personal.paint(image, hole, pose, points, box)


class UnmaskModel:
    def __init__(self, live: LiveModel, folder: Path = SHIPPED_UNMASK) -> None:
        self.manifest = manifest = Manifest.read(folder)
        if manifest.kind != "unmask":
            raise InputError(f"{folder} holds a model of kind {manifest.kind!r}, where 'unmask' is needed.")
        self.version, self._live, self.runner = manifest.version, live, OnnxRunner(folder)

    @property
    def parts(self) -> tuple["UnmaskModel", LiveModel]:
        """The models whose networks it runs."""
        return self, self._live

    def open(self, reference: Reference, calibration: bytes = b"", sources: Sources = Sources()) -> UnmaskStream:
        return UnmaskStream(self._live, reference, calibration, sources)

    def restore(self, frames: Sequence[tuple[UnmaskStream, View]]) -> list[Unmasked]:
        """One frame each of several streams. A stream's frames do not depend on which others share the batch."""
        run_together(self.runner, (stream.find(view) for stream, view in frames))
        inside = [(stream.eyes, stream.observation(view)) for stream, view in frames]
        painted = zip(frames, self._live.restore(inside), inside, strict=True)
        jobs = (stream.paint(view, face, driven_by) for (stream, view), face, (_, driven_by) in painted)
        run_together(self.runner, jobs)
        return [stream.result for stream, _ in frames if stream.result]
