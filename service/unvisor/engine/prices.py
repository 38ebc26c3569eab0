"""What a stream's frames are expected to cost until they have been measured, in frames of the canary."""

from unvisor.engine.messages import UNMASK
from unvisor_client.v1 import face_restoration_pb2 as pb
from unvisor_models.face import portrait

_NO_PICTURE = 0.5
_WEIGHTS_SAVE = 0.35  # they need no reader, but mostly come with a head to turn
# For each 65,536 pixels, which is one face of the canary's. Its JPEG is part of the unit.
_DRAWING = 0.1
_ENCODING = {pb.ENCODING_H264: 0.04, pb.ENCODING_PNG: 0.25, pb.ENCODING_PNG_ALPHA: 0.4}


def model_weight(model: str, personal: bool) -> float:
    return 1 if model != UNMASK else 7.5 if personal else 3


def format_weight(start: pb.Start) -> float:
    """A factor on `model_weight`, for what goes in and comes out. An outside picture's size is not known beforehand."""
    if start.model == UNMASK:
        return 1
    saved = _WEIGHTS_SAVE if start.weight_set else 0
    if start.encoding == pb.ENCODING_NONE:
        return _NO_PICTURE - saved
    area = (start.size / portrait.SIZE) ** 2 * (16 / 9 if start.framing == pb.FRAMING_WIDE else 1)
    return 1 - saved + _DRAWING * (area - 1) + _ENCODING.get(start.encoding, 0) * area
