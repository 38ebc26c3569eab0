"""What crosses between the front process and its children. Protobuf messages cross serialised, as they came or go."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from unvisor_client.v1 import face_restoration_pb2 as pb
from unvisor_models.enrolment.packing import PackedReference

# Values for metrics, by series and labels.
Samples = dict[tuple[str, ...], list[float]]

REPORT_SECONDS = 0.5
UNMASK = "unmask"  # the Start.model of a stream from an outside camera
ALPHA_ENCODINGS = (pb.ENCODING_RGBA, pb.ENCODING_PNG_ALPHA)
MAX_BACKGROUND_BYTES, MAX_BACKGROUND_PIXELS = 4 << 20, 1920 * 1080  # a worker's frames wait while it decodes one


class WorkerSetup(NamedTuple):
    model: Path
    unmask_model: Path
    gpu_socket: Path | None
    max_image_pixels: int
    canary_seconds: float
    batch_seconds: float = 0.0


class GpuSetup(NamedTuple):
    model: Path
    device: str
    socket: Path
    streams: int  # the most that its workers hold at once


class EnrollerSetup(NamedTuple):
    max_pixels: int
    max_bytes: int  # of memory


class Store(NamedTuple):
    """From a worker to its GPU's process, which holds the array until `Erase` or the worker's end."""

    key: int
    array: np.ndarray


class Erase(NamedTuple):
    key: int


class Open(NamedTuple):
    stream: int
    tenant: str
    start: bytes  # a Start with its defaults filled in
    rate: float | None  # None for COMPLETE delivery
    asked: float = 0.0  # the rate that it may reach in spare time


class Load(NamedTuple):
    """Gives an open stream its photo, or a new one."""

    stream: int
    reference: PackedReference | None  # None while the stream awaits a capture
    revision: int
    personal_model: bytes = b""


class Frame(NamedTuple):
    stream: int
    request: bytes  # a RestoreRequest
    arrived: float  # on time.monotonic, which all the processes of a host share
    skip: pb.Reason = pb.REASON_UNSPECIFIED  # set if the front has already decided against the frame
    message: str = ""


class Pace(NamedTuple):
    stream: int
    rate: float


class Peek(NamedTuple):
    """Asks for one `Glimpse`, from the stream's next frames."""

    stream: int


class Close(NamedTuple):
    stream: int


class Loaded(NamedTuple):
    stream: int
    portrait: bytes  # a Portrait, or empty without a photo


class Refused(NamedTuple):
    """A stream that cannot be opened or cannot go on. The worker has forgotten it."""

    stream: int
    reason: str  # of a Failure
    message: str


class Answered(NamedTuple):
    stream: int
    response: bytes  # a RestoreResponse, ready for the wire
    reason: pb.Reason  # unspecified for a face
    calibration: bytes = b""
    cost: float = 0.0  # seconds of the worker's time


class Glimpse(NamedTuple):
    """What a wearer is shown of their own stream. The pictures are JPEG files."""

    stream: int
    face: bytes  # empty in a stream without pictures
    cameras: dict[str, tuple[bytes, bytes]]  # the image as it was sent, and the patch that the rig made of it
    weights: list[float]  # ARKit's


class CanaryResult(NamedTuple):
    psnr: float
    frame_seconds: float
    broken: str = ""  # a network that fails its probe


class Spent(NamedTuple):
    """A worker's time since its last report."""

    frames: dict[int, tuple[int, float]]  # for each stream: its frames, and the seconds that they took
    overhead: float  # for each frame, the seconds on the clock that went on the loop, or to other processes
    load: float  # the share of the time in which it worked on frames
    late: float  # the share of live frames that were answered late


class Report(NamedTuple):
    """Sent from a child's main loop, so it is its heartbeat too. The first says that the child is ready."""

    cpu_seconds: float  # since the last report
    memory_bytes: int
    samples: Samples
    canary: CanaryResult | None = None
    spent: Spent | None = None
    render_seconds: float = 0.0  # the part of the worker's time since the last report that went into batches
    queue_depth: int = 0
    gpu_bytes: int = 0


class Ready(NamedTuple):
    """An enroller has loaded its models."""


class Assess(NamedTuple):
    """Follows the chunks of an upload, which cross as bare bytes."""

    mirrored: bool


class Failed(NamedTuple):
    """A child's last words when it cannot start."""

    message: str
