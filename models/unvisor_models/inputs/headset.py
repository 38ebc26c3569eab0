"""All that one headset sends, read into the face state.

Each part takes its camera if that tells anything, or else its eye values, or else the weights.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from unvisor_models.backends.batching import Steps
from unvisor_models.errors import InputError
from unvisor_models.face.eye_shape import EYEBALL_RADIUS, natural_eye
from unvisor_models.face.state import OTHER_EYE, WIDEST_EYE, Camera, Eye, EyeValues, FaceState, Mouth, Part, Tracking
from unvisor_models.inputs.cameras.alignment import MatchedView
from unvisor_models.inputs.cameras.camera import SAVED, CameraInput, CameraReport
from unvisor_models.inputs.cameras.photo import PhotoFeature
from unvisor_models.inputs.idling import idle_eyes
from unvisor_models.inputs.observation import Observation, Sources
from unvisor_models.inputs.orientation import Orientation
from unvisor_models.inputs.settling import HOLD_SECONDS, IDLE_SECONDS, Readings, Settler
from unvisor_models.inputs.weights.reader import WeightsReader
from unvisor_models.inputs.weights.sets import weight_set
from unvisor_models.inputs.weights.shapes import SHAPES

_FURTHEST_GAZE = np.array([6.2, 4.3])  # portrait pixels, across and down
_PROOF_SECONDS = 2.0  # too short to pass the headset on
_FROZEN_GIVES_WAY, _FROZEN_RESTS = 1.0, 4.0  # seconds: to a source that moves, and with none

_CALIBRATION = np.dtype([("cameras", SAVED, len(Camera)), ("facing", "<f4", (2, 4)), ("offsets", "<f4", len(SHAPES))])
# That of the first release. Its cameras still apply, and its resting eye is learned again.
_FIRST_CALIBRATION = np.dtype([("cameras", [("camera", "<f4", (3, 4)), ("unused", "<f4", 8)], len(Camera))])
_LAYOUTS = {layout.itemsize: layout for layout in (_CALIBRATION, _FIRST_CALIBRATION)}
_UNKNOWN = -1.0  # offsets, in a stream without weights


class Headset:
    def __init__(self, photos: Mapping[Camera, PhotoFeature], sources: Sources = Sources()) -> None:
        self.views: dict[Camera, MatchedView | None] = {}  # that parts of the state were measured from
        self.cameras = {camera: CameraInput(photo) for camera, photo in photos.items()}
        self._weights = WeightsReader(weight_set(sources.weight_set)) if sources.weight_set else None
        self._orientation, self._settler = Orientation(), Settler()
        self._idles, self._wearer = sources.idle, photos[Camera.MOUTH].shape[0].tobytes()
        self._time_us: int | None = None
        self._seconds = 0.0  # into the stream. Unlike capture times, it never goes back
        self._proved_at = -np.inf  # when a view last showed that this is the wearer who was enrolled
        self._heard_at = dict.fromkeys(Camera, -np.inf)  # from a camera or eye values
        self._filmed_at = self._worn_at = -np.inf  # when a patch last came, and when anything was last read

    @property
    def state(self) -> FaceState:
        return self._settler.state

    def read(self, observation: Observation) -> Iterator[Steps[None]]:
        """A room fools one reader now and then, and seldom both. So the eyes and the mouth warn each other."""
        faceless = {camera for camera in observation.patches if self.cameras[camera].sees_other_things}
        for camera, patch in observation.patches.items():
            wary = Camera.MOUTH in faceless if camera in OTHER_EYE else not faceless.isdisjoint(OTHER_EYE)
            yield self.cameras[camera].read(patch, observation.time_us / 1e6, wary)

    def vouch(self, observation: Observation) -> None:
        """After `read`. A view that shows the enrolled wearer speaks for the other cameras too."""
        now, heard = observation.time_us / 1e6, [self.cameras[camera] for camera in observation.patches]
        if any(source.proves_wearer for source in heard):
            self._proved_at = now
        for source in heard if now - self._proved_at < _PROOF_SECONDS else ():
            source.vouch()

    def settle(self, observation: Observation) -> None:
        """After `read`. Takes `state` and `views` to this frame."""
        seconds = 0 if self._time_us is None else abs(observation.time_us - self._time_us) / 1e6
        self._time_us, self._seconds = observation.time_us, self._seconds + seconds
        self.vouch(observation)
        readings = self._readings(observation)
        state = self._settler.step(readings, seconds)
        self.views = {camera: view for camera, view in self.views.items() if state[camera].tracking is Tracking.HELD}
        for camera, source in self.cameras.items():
            if state[camera] is source.reading:
                self.views[camera] = source.view

    def reports(self) -> dict[Camera, CameraReport]:
        return {camera: source.report() for camera, source in self.cameras.items()}

    def calibration(self) -> bytes:
        """Where each camera sits, which way the viewer is, and how the face rests: no pixels."""
        saved = np.zeros((), _CALIBRATION)
        saved["cameras"] = np.array([source.save() for source in self.cameras.values()], SAVED)
        saved["facing"] = self._orientation.save()
        saved["offsets"] = self._weights.offsets.values if self._weights else _UNKNOWN
        return saved.tobytes()

    def resume(self, calibration: bytes) -> None:
        layout = _LAYOUTS.get(len(calibration))
        if layout is None or not (np.abs(np.frombuffer(calibration, "<f4")) < 1e7).all():
            raise InputError("The calibration is damaged. Send it exactly as it was received, or leave it out.")
        (saved,) = np.frombuffer(calibration, layout)
        for source, camera in zip(self.cameras.values(), saved["cameras"], strict=True):
            source.alignment.resume(camera["camera"])
            if layout is _CALIBRATION:
                source.resume(camera)
        if layout is _CALIBRATION:
            self._orientation.resume(saved["facing"])
            if self._weights and (saved["offsets"] >= 0).all():
                self._weights.offsets.resume(saved["offsets"].astype(float))

    def _readings(self, observation: Observation) -> Readings:
        now, weights = self._seconds, self._weights
        told = bool(weights and observation.weights is not None and weights.read(observation.weights, now))
        parts = self._measured(observation)
        self._heard_at |= dict.fromkeys(parts, now)
        head = observation.head and self._orientation.read(observation.head, observation.facing)
        if parts or told or head:
            self._worn_at = now
        if observation.patches:
            self._filmed_at = now
        if weights and told:
            parts |= self._of_weights(weights)
        nuance = weights.movements.nuance if weights and told else None
        return Readings(parts, nuance, head, {} if parts.keys() & OTHER_EYE else self._idle(observation))

    def _measured(self, observation: Observation) -> dict[Camera, Part]:
        """The parts that cameras and eye values tell of."""
        parts = {}
        for camera, source in self.cameras.items():
            if camera in observation.patches and source.reading and not self._is_stuck(camera, observation):
                parts[camera] = source.reading
            elif camera in observation.eyes:
                parts[camera] = _live(self._with_brows(_of_values(observation.eyes[camera], camera), camera))
        return parts

    def _of_weights(self, weights: WeightsReader) -> dict[Camera, Part]:
        """The parts that no better source has lately told of. Sources that take turns would flicker."""
        free = {camera for camera, heard_at in self._heard_at.items() if self._seconds - heard_at > HOLD_SECONDS}
        eyes = weights.tells_lids or (weights.tells_eyes and not self._idles and free >= set(OTHER_EYE))
        tells = {Camera.LEFT: eyes, Camera.RIGHT: eyes, Camera.MOUTH: weights.tells_mouth}
        return {camera: _live(getattr(weights.movements, camera)) for camera in free if tells[camera]}

    def _idle(self, observation: Observation) -> dict[Camera, Eye]:
        """Nothing while cameras may still be starting, or while they see no face: then the headset is off."""
        now = self._seconds
        starting = now < IDLE_SECONDS and not self._weights
        taken_off = now - self._filmed_at < IDLE_SECONDS and now - self._worn_at > HOLD_SECONDS
        if not self._idles or starting or taken_off:
            return {}
        eyes = idle_eyes(self._wearer, observation.time_us / 1e6)
        return {camera: self._with_brows(eye, camera) for camera, eye in eyes.items()}

    def _with_brows(self, eye: Eye, camera: Camera) -> Eye:
        """Adds what the last weights tell of, beyond the lids and gaze that `eye` has."""
        weights = self._weights
        if not (weights and weights.tells_eyes and self._seconds - weights.read_at <= HOLD_SECONDS):
            return eye
        told: Eye = getattr(weights.movements, camera)
        openness = eye.openness if weights.tells_lids else min(eye.openness * told.openness, WIDEST_EYE)
        return Eye(openness, eye.inward, eye.down, eye.squint + told.squint, told.outer_brow, told.inner_brow)

    def _is_stuck(self, camera: Camera, observation: Observation) -> bool:
        frozen = self.cameras[camera].frozen_seconds
        if frozen < _FROZEN_GIVES_WAY or camera not in OTHER_EYE:
            return frozen >= _FROZEN_RESTS
        other = self.cameras[OTHER_EYE[camera]]
        moving = other.reading and other.frozen_seconds < HOLD_SECONDS > observation.time_us / 1e6 - other.read_at
        return bool(moving or observation.eyes) or frozen >= _FROZEN_RESTS


def _live(movement: Eye | Mouth) -> Part:
    return Part(movement, Tracking.LIVE, confidence=1.0, strength=1.0, age=0.0)


def _of_values(values: EyeValues, camera: Camera) -> Eye:
    leftward, down = (
        (EYEBALL_RADIUS * np.sin([values.yaw, -values.pitch])).clip(-_FURTHEST_GAZE, _FURTHEST_GAZE).tolist()
    )
    return natural_eye(min(max(values.openness, 0), WIDEST_EYE), -leftward if camera is Camera.LEFT else leftward, down)
