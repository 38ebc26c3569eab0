"""One stream inside a worker: from a frame's bytes to what the model sees, and from its face to the answer's bytes."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from unvisor.engine.answers import echo
from unvisor.engine.glimpses import Glimpser
from unvisor.engine.messages import UNMASK, Answered, Glimpse, Samples
from unvisor.engine.pictures import encoder_of, portrait_of, staging_of
from unvisor.engine.prices import format_weight
from unvisor.engine.quality import QualityWatch
from unvisor.engine.readings import Readings
from unvisor_client.v1 import face_restoration_pb2 as pb
from unvisor_models.catalogue.models import Stream
from unvisor_models.enrolment.reference import Reference
from unvisor_models.errors import InputError
from unvisor_models.face.state import OTHER_EYE, Camera
from unvisor_models.inputs.cameras.rig import SWAPPED, Rig
from unvisor_models.inputs.observation import Observation, Sources
from unvisor_models.inputs.weights.arkit import arkit_weights
from unvisor_models.media import codecs
from unvisor_models.render.staging import Staging

_CALIBRATION_EVERY = 30  # faces
_LONGEST_STEP_US = 10_000_000
_CLOCK_RESET_US = 500_000
_LONGEST_STALL = 5  # frames that may share a capture time, since each camera can send one of its own
_CAMERAS = {camera: pb.Camera.Value(f"CAMERA_{camera.name}") for camera in Camera}
_TRACKING = {name.removeprefix("TRACKING_").lower(): value for name, value in pb.Tracking.items()}
_PIXEL_FORMATS = {value: name.removeprefix("PIXEL_FORMAT_").lower() for name, value in pb.PixelFormat.items()}
_HEALTH = {name.removeprefix("HEALTH_").lower(): value for name, value in pb.Health.items()}


class BadStart(Exception):
    """A fault in the start message that only a worker can find."""


@dataclass(eq=False)
class Job:
    """A frame on its way through a worker."""

    pipeline: "Pipeline"
    frame: pb.Frame
    arrived: float
    time_us: int
    readings: Readings
    unreadable: dict[Camera, str] = field(default_factory=dict)
    followers: list[Answered] = field(default_factory=list)  # answers to later frames, which must wait for this one's
    glimpse: Glimpse | None = field(default=None, repr=False)


class Pipeline:
    """For portraits. What goes into its model and comes out is loosely typed, since a subclass's differs."""

    def __init__(self, stream: int, start: pb.Start, model: Any, max_image_pixels: int) -> None:
        self.stream = stream
        self.model = model
        self.live: Stream | None = None
        self.waiting: Job | None = None  # the last frame submitted, until it is answered
        self.weight = format_weight(start)  # its share of a batch's time in the model
        self.is_paced = start.delivery == pb.DELIVERY_LIVE
        self.glimpser: Glimpser | None = None
        self._start = start
        self._sources = Sources(start.weight_set, idle=not start.no_idle)
        self._rig = _rig_of(start)
        self._image_names, self._views = self._rig.image_names, self._rig.views
        self._max_image_pixels = max_image_pixels
        self._encode = encoder_of(start)
        self._key_frame_owed = False
        self._passed_over: Readings | None = None
        self._names_sent: set[str] = set()
        self._faces = self._stalled_frames = 0
        self._time_us = 0
        self._stated_us = 0

    def load(self, reference: Reference, samples: Samples) -> pb.Portrait:
        staging, calibration = self.staging(), self.live.calibration() if self.live else self._start.resume.calibration
        try:
            self.live = self._open(reference, staging, calibration)
        except Exception:  # whatever is wrong with a caller's calibration, a fresh one settles within a second
            try:
                self.live = self._open(reference, staging, b"")
            except InputError as error:  # such as weights, for a model that knows only cameras
                raise BadStart(str(error)) from error
        self._key_frame_owed = True
        stage = self.live.stage
        self._quality = QualityWatch(reference, samples, stage.layout if stage else None, bool(self._start.weight_set))
        return portrait_of(reference, stage, self._start.depth)

    def staging(self) -> Staging | None:
        """Made anew for each photo, so that no stream holds a background at its full size."""
        try:
            return staging_of(self._start)
        except InputError as error:
            raise BadStart(str(error)) from error

    def accept(self, frame: pb.Frame, arrived: float) -> Job:
        """Raises InputError for a frame that must be rejected. Images are not decoded yet: it may still be dropped."""
        if frame.HasField("outside") != (self._start.model == UNMASK):
            raise InputError(
                f'Every frame of an "{UNMASK}" stream must have an outside picture, and no other frame may.'
            )
        readings = Readings.of(frame, self._start.weight_set)
        if not self._image_names.issuperset(readings.images):
            unknown, known = min(readings.images.keys() - self._image_names), ", ".join(sorted(self._image_names))
            raise InputError(f"The rig has no image named {unknown[:64]!r}. Its names are: {known}.")
        self._names_sent.update(readings.images)
        self._inherit_requests(readings)
        return Job(self, frame, arrived, self._advance_time(frame), readings)

    def pass_over(self, frame: pb.Frame) -> None:
        """Keeps what a frame asked for, though the front has dropped it."""
        with suppress(InputError):
            readings = Readings.of(frame, self._start.weight_set)
            self._inherit_requests(readings)
            self._passed_over = readings

    def observe(self, job: Job) -> Any:
        images, readings = {}, job.readings
        sources = self._rig.sources(readings.images) if readings.images else {}
        for name in set(sources.values()):
            try:
                images[name] = self._decode(readings.images[name])
            except InputError as error:
                job.unreadable |= {camera: str(error) for camera, source in sources.items() if source == name}
        patches = {
            camera: self._views[camera].apply(images[name]) for camera, name in sources.items() if name in images
        }
        if self.glimpser:
            self.glimpser.see({camera: images[sources[camera]] for camera in patches}, patches)
        return Observation(job.time_us, patches, readings.eyes, readings.weights, readings.head, readings.facing)

    def answer(self, job: Job, observation: Any, face: Any) -> pb.RestoreResponse:
        """Frames are dropped before this and never after. If it fails, the next H.264 frame must not build on it."""
        key_frame, self._key_frame_owed = self._key_frame_owed or job.readings.key_frame, True
        response = self.respond(job, observation, face)
        answer = response.answer
        answer.image, answer.key_frame = self.encode(job, face, key_frame)
        answer.height, answer.width = face.image.shape[:2]
        if self.glimpser and self.glimpser.has_enough:
            job.glimpse, self.glimpser = self.glimpser.glimpse(face.image, face.state), None
        self._key_frame_owed = False
        return response

    def encode(self, job: Job, face: Any, key_frame: bool) -> tuple[bytes, bool]:
        return self._encode(face.image, key_frame)

    def respond(self, job: Job, observation: Any, face: Any) -> pb.RestoreResponse:
        """All but the picture."""
        assert self.live
        response = echo(job.frame)
        answer = response.answer
        answer.outcome = pb.OUTCOME_RESTORED
        if self._start.answer_weights:
            answer.weights.extend(arkit_weights(face.state).tolist())
            if head := face.state.head:
                answer.head.CopyFrom(pb.HeadAngles(**head._asdict()))
        swapped = all(face.cameras[eye].other_eye for eye in OTHER_EYE)
        for camera, health in self._quality.check(observation, face, job.unreadable).items():
            part, report = face.state[camera], face.cameras[camera]
            answer.cameras.add(
                camera=_CAMERAS[camera],
                tracking=_TRACKING[part.tracking],
                health=_HEALTH[health],
                confidence=part.confidence,
                message=job.unreadable.get(camera) or self._rig_advice(camera, swapped),
                rotation=report.rotation,
                other_eye=report.other_eye,
                lends_pixels=report.lends_pixels,
            )
        self._faces += 1
        if job.readings.facing or self._faces % _CALIBRATION_EVERY == _CALIBRATION_EVERY // 2:
            answer.calibration = self.live.calibration()
        return response

    def _inherit_requests(self, readings: Readings) -> None:
        if self._passed_over:
            readings.inherit_requests(self._passed_over)
            self._passed_over = None

    def _rig_advice(self, camera: Camera, swapped: bool) -> str:
        if swapped and camera in OTHER_EYE:
            return SWAPPED
        expected = self._views[camera].image and self._names_sent and not self._quality.is_unused(camera)
        return self._rig.unmet(camera, self._names_sent) if expected else ""

    def _open(self, reference: Reference, staging: Staging | None, calibration: bytes) -> Stream:
        return self.model.open(reference, staging, calibration, self._sources)

    def _decode(self, image: pb.Image) -> np.ndarray:
        if image.HasField("raw"):
            raw = image.raw
            if not (kind := _PIXEL_FORMATS.get(raw.pixel_format or pb.PIXEL_FORMAT_GREY8)):
                raise InputError(f"This server does not know pixel format {raw.pixel_format}.")
            return codecs.decode_grey(image.data, raw.width, raw.height, raw.stride, self._max_image_pixels, kind)
        return codecs.decode_patch(image.data, self._max_image_pixels)

    def _advance_time(self, frame: pb.Frame) -> int:
        """The model's own timeline, which runs forwards whatever the caller's clock does."""
        stated = frame.capture_time_us or max(
            part.capture_time_us for part in (*frame.images, frame.left_eye, frame.right_eye, frame.outside)
        )
        step = stated - self._stated_us
        self._stalled_frames = 0 if step > 0 else self._stalled_frames + 1
        if not (stated and self._stated_us) or step < -_CLOCK_RESET_US or self._stalled_frames > _LONGEST_STALL:
            step = round(1e6 / self._start.frame_rate)
        if step >= 0:  # else it is from a camera that lags a little behind another
            self._time_us += min(step, _LONGEST_STEP_US)
            self._stated_us = stated
        return self._time_us


def _rig_of(start: pb.Start) -> Rig:
    try:
        return Rig.from_toml(start.rig_toml.removeprefix("\ufeff")) if start.rig_toml else Rig.preset(start.rig_preset)
    except InputError as error:
        raise BadStart(str(error)) from error
    except RecursionError as error:
        raise BadStart("The rig is nested too deeply.") from error
