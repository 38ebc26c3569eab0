"""What one frame holds, checked, and what it takes over from a frame that was dropped. No error quotes a value."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from unvisor_client.v1 import face_restoration_pb2 as pb
from unvisor_models.errors import InputError
from unvisor_models.face.state import Camera, EyeValues, Head
from unvisor_models.inputs.observation import Quaternion
from unvisor_models.inputs.weights.sets import weight_set

_SHORTEST_QUATERNION = 1e-6


@dataclass(eq=False, repr=False)
class Readings:
    images: dict[str, pb.Image] = field(default_factory=dict)  # not decoded yet: the frame may still be dropped
    eyes: dict[Camera, EyeValues] = field(default_factory=dict)
    weights: np.ndarray | None = None
    head: Head | Quaternion | None = None
    facing: bool = False
    key_frame: bool = False

    @classmethod
    def of(cls, frame: pb.Frame, set_name: str) -> Self:
        """Raises InputError for a frame that must be rejected."""
        images = {image.name: image for image in frame.images}
        if len(images) < len(frame.images):
            raise InputError("Two of the frame's images have the same name.")
        eyes = {
            camera: _eye_values(getattr(frame, name))
            for camera, name in ((Camera.LEFT, "left_eye"), (Camera.RIGHT, "right_eye"))
            if frame.HasField(name)
        }
        return cls(images, eyes, _weights(frame, set_name), _head(frame), frame.facing, frame.key_frame)

    def inherit(self, replaced: "Readings") -> None:
        """Keeps what only the replaced frame had, or a source with frames of its own might never be seen."""
        self.images = replaced.images | self.images
        self.eyes = replaced.eyes | self.eyes
        self.weights = replaced.weights if self.weights is None else self.weights
        self.head = self.head or replaced.head
        self.inherit_requests(replaced)

    def inherit_requests(self, dropped: "Readings") -> None:
        """What a dropped frame asked for is still wanted, however late. `facing` means nothing without its own head."""
        self.key_frame |= dropped.key_frame
        if dropped.facing and not self.facing:
            self.head, self.facing = dropped.head, True


def _eye_values(values: pb.EyeValues) -> EyeValues:
    openness = values.openness if values.HasField("openness") else 1.0
    if not math.isfinite(openness + values.yaw + values.pitch):
        raise InputError("An eye's openness, yaw and pitch must be finite numbers.")
    yaw, pitch = (min(max(angle, -math.pi / 2), math.pi / 2) for angle in (values.yaw, values.pitch))
    return EyeValues(min(max(openness, 0.0), 1.5), yaw, pitch)


def _weights(frame: pb.Frame, set_name: str) -> np.ndarray | None:
    if not (weights := frame.weights[:]):
        return None
    if not set_name:
        raise InputError("The frame has weights, but the stream named no weight_set when it started.")
    names = weight_set(set_name).names
    if len(weights) != len(names):
        raise InputError(f"The set {set_name!r} has {len(names)} weights, and this frame has {len(weights)}.")
    if not math.isfinite(sum(weights)):
        bad = np.isfinite(weights).argmin()
        raise InputError(f"Weight {bad} ({names[bad]}) is not a finite number.")
    return np.array(weights, np.float32)


def _head(frame: pb.Frame) -> Head | Quaternion | None:
    if frame.HasField("head_angles"):
        angles = Head(frame.head_angles.yaw, frame.head_angles.pitch, frame.head_angles.roll)
        if not math.isfinite(sum(angles)):
            raise InputError("The head's yaw, pitch and roll must be finite numbers.")
        return angles
    if frame.HasField("head_orientation"):
        parts = [getattr(frame.head_orientation, axis) for axis in Quaternion._fields]
        if not math.isfinite(length := math.hypot(*parts)):
            raise InputError("The head's quaternion must hold finite numbers.")
        if length < _SHORTEST_QUATERNION:
            raise InputError("The head's quaternion has no length. An unturned head has w = 1.")
        return Quaternion(*(part / length for part in parts))
    if frame.facing:
        raise InputError("A frame with `facing` must hold the head's pose.")
    return None
