"""A stream from an outside camera inside a worker. It differs from a stream of patches only in what it carries."""

from dataclasses import replace
from weakref import WeakValueDictionary

import cv2
import numpy as np

from unvisor.engine.messages import Samples
from unvisor.engine.pipeline import Job, Pipeline
from unvisor_client.v1 import face_restoration_pb2 as pb
from unvisor_models.enrolment.reference import Reference
from unvisor_models.errors import InputError
from unvisor_models.face.eye_points import EYE_POINTS
from unvisor_models.media import codecs
from unvisor_models.media.photos import TooManyPixels
from unvisor_models.render.staging import Staging
from unvisor_models.unmask.frames import LONG_SIDE, SHORT_SIDE, TOO_LARGE, Unmasked, View, Wearer, check_size
from unvisor_models.unmask.model import UnmaskStream
from unvisor_models.unmask.personal import PersonalModel
from unvisor_models.unmask.personal_file import version_of

_SUBSAMPLED = {pb.ENCODING_I420: "I420", pb.ENCODING_H264: "H.264"}
# Shared by the streams that use them, and gone with the last: a deleted user's model cannot linger here.
_personal_models: WeakValueDictionary[str, PersonalModel] = WeakValueDictionary()


class BadPicture(Exception):
    """Without its outside picture a frame has nothing to return, so it is rejected."""


class OutsidePipeline(Pipeline):
    live: UnmaskStream | None
    _personal: PersonalModel | None = None

    def load(self, reference: Reference, samples: Samples) -> pb.Portrait:
        self._samples = samples
        return super().load(reference, samples)

    def use_personal(self, file: bytes) -> str:
        """Returns the model's version. Without a file the stream uses the default model."""
        assert self.live
        version = version_of(file) if file else ""
        self.live.personal = self._personal = _personal_models.get(version)
        if file and not self._personal:
            self.live.personal = self._personal = _personal_models[version] = PersonalModel(file)
        return version

    def observe(self, job: Job) -> View:
        outside = job.frame.outside
        try:
            frame = _picture(outside)
            if self._start.encoding in _SUBSAMPLED and (frame.shape[0] % 2 or frame.shape[1] % 2):
                raise InputError(f"{_SUBSAMPLED[self._start.encoding]} needs a picture with an even width and height.")
            mask = self._mask(outside.mask, frame) if outside.HasField("mask") else None
            inside = replace(super().observe(job), head=None, facing=False)  # the picture shows the pose
            return View(frame, inside, _points(outside), mask)
        except InputError as error:
            raise BadPicture(str(error)) from error

    def encode(self, job: Job, face: Unmasked, key_frame: bool) -> tuple[bytes, bool]:
        """What is unchanged keeps its very bytes, where the encodings allow."""
        outside, encoding = job.frame.outside, self._start.encoding
        if outside.encoding == encoding == pb.ENCODING_I420:
            return _with_changes(outside, face.image), False
        if face.wearer is not Wearer.UNMASKED and encoding == pb.ENCODING_JPEG and _is_jpeg(outside):
            return outside.data, False
        return super().encode(job, face, key_frame)

    def respond(self, job: Job, observation: View, face: Unmasked) -> pb.RestoreResponse:
        response = super().respond(job, face.driven_by, face.portrait)
        response.answer.wearer = pb.Wearer.Value(f"WEARER_{face.wearer.name}")
        self._samples["wearer", face.wearer.value].append(1)
        return response

    def _open(self, reference: Reference, staging: Staging | None, calibration: bytes) -> UnmaskStream:
        return self.model.open(reference, calibration, self._sources)

    def _mask(self, image: pb.Image, frame: np.ndarray) -> np.ndarray:
        try:
            mask = self._decode(image)
        except InputError as error:
            raise InputError(f"The mask cannot be read. {error}") from error
        if mask.shape != frame.shape[:2]:
            raise InputError(f"The mask is {_size(mask)}, but the outside picture is {_size(frame)}.")
        return cv2.threshold(np.ascontiguousarray(mask), 127, 255, cv2.THRESH_BINARY)[1]


def _picture(outside: pb.OutsideImage) -> np.ndarray:
    try:
        if outside.encoding in (pb.ENCODING_RGB, pb.ENCODING_I420):
            decode = codecs.decode_rgb if outside.encoding == pb.ENCODING_RGB else codecs.decode_i420
            frame = decode(outside.data, outside.width, outside.height, LONG_SIDE * SHORT_SIDE)
        else:
            frame = codecs.decode_picture(outside.data, LONG_SIDE * SHORT_SIDE)
    except TooManyPixels as error:
        raise InputError(TOO_LARGE) from error
    check_size(frame)
    return frame


def _points(outside: pb.OutsideImage) -> np.ndarray | None:
    if not outside.eye_points:
        return None
    if len(outside.eye_points) != len(EYE_POINTS):
        raise InputError(f"A frame has {len(EYE_POINTS)} eye points or none; this has {len(outside.eye_points)}.")
    points = np.array([(point.x, point.y) for point in outside.eye_points])
    if not np.isfinite(points).all():
        raise InputError("Eye points must be finite numbers.")
    return points


def _with_changes(outside: pb.OutsideImage, image: np.ndarray) -> bytes:
    """A trip through RGB moves every value a little, so only those that the model changed are taken from it."""
    before, after = (np.frombuffer(codecs.encode_i420(rgb), np.uint8) for rgb in (_picture(outside), image))
    return np.where(before == after, np.frombuffer(outside.data, np.uint8), after).tobytes()


def _is_jpeg(outside: pb.OutsideImage) -> bool:
    return outside.encoding not in (pb.ENCODING_RGB, pb.ENCODING_I420) and outside.data.startswith(codecs.JPEG_START)


def _size(image: np.ndarray) -> str:
    return f"{image.shape[1]}x{image.shape[0]}"
