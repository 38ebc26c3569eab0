"""Reading a source: a video file, or a folder of images in natural name order."""

import io
import math
import re
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from av.container import InputContainer

from unvisor_models.errors import InputError
from unvisor_models.media.display import Display
from unvisor_models.media.photos import MAX_PHOTO_PIXELS, PHOTO_SUFFIXES, check_pixels, read_photo
from unvisor_models.media.timeline import Timeline

VIDEO_SUFFIXES = frozenset(
    [
        ".3gp",
        ".avi",
        ".flv",
        ".gif",
        ".m4v",
        ".mjpeg",
        ".mkv",
        ".mov",
        ".mp4",
        ".mpeg",
        ".mpg",
        ".mts",
        ".ts",
        ".webm",
        ".wmv",
    ]
)
DEFAULT_FRAME_RATE = 30.0

# An upload is never a playlist or a script that would make FFmpeg open other files or addresses.
_UPLOAD_OPTIONS = {"format_whitelist": "mov,matroska,avi,flv,mpeg,mpegts,asf,gif", "protocol_whitelist": "none"}
WORTH_THREADS = 1280 * 720  # pixels. For fewer, waking a codec's threads costs more than they save
_RATE_PACKETS = 300  # from the start of a video, to measure its frame rate by
# Before version 19, PyAV refuses a file whose title is not UTF-8 unless it is told otherwise.
_ANY_TITLE: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


class TimedFrame(NamedTuple):
    time: float  # seconds from the start of the source
    rgb: np.ndarray  # uint8 (height, width, 3), as a player shows it; (height, width) if grey was asked for


def read_timed_frames(source: Path | str, grey: bool = False) -> Iterator[TimedFrame]:
    """Each frame that was recorded, once."""
    source = Path(source)
    step = 1 / frame_rate(source)
    if is_stills(source):
        for number, photo in enumerate(map(read_photo, image_files(source))):
            yield TimedFrame(number * step, cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY) if grey else photo)
        return
    with open_video(source) as (container, stream):
        timeline, display = Timeline(container), Display(stream, MAX_PHOTO_PIXELS, grey)
        decoder = stream.codec_context
        if decoder.width * decoder.height < WORTH_THREADS:
            decoder.thread_count = 1
        for frame in container.decode(stream):
            stamp = frame.best_effort_timestamp
            time = timeline.place(None if stamp is None else stamp * float(stream.time_base or 0), step)
            yield TimedFrame(time, display.show(frame))


def read_frames(source: Path | str) -> Iterator[np.ndarray]:
    """The pictures at even steps of `frame_rate`. Where the recording slows or stalls, its last frame is repeated."""
    rate, frames = frame_rate(source), read_timed_frames(source)
    for start, shown in islice(frames, 1):
        given = 0
        for time, rgb in frames:
            due = round((time - start) * rate)
            yield from repeat(shown, due - given)
            shown, given = rgb, max(due, given)
        yield shown


def frame_rate(source: Path | str) -> float:
    """The usual rate of a video's timestamps: browsers' recordings declare 1,000. Images count as 30 a second."""
    source = Path(source)
    if is_stills(source):
        return DEFAULT_FRAME_RATE
    with open_video(source) as (container, stream):
        packets = islice(container.demux(stream), _RATE_PACKETS)
        steps = np.diff(np.unique([packet.pts for packet in packets if packet.pts is not None]))
        declared = float(stream.guessed_rate or DEFAULT_FRAME_RATE)
        if not (steps.size and stream.time_base):
            return declared
        usual = steps[np.abs(steps / statistics.median_low(steps) - 1) < 0.5]
        measured = 1 / (float(usual.mean()) * float(stream.time_base))
        return declared if math.isclose(declared, measured, rel_tol=0.01) else measured  # timestamps are rounded


def frame_count(source: Path | str) -> int | None:
    """The number of recorded frames, where it is known without decoding."""
    source = Path(source)
    if is_stills(source):
        return len(image_files(source))
    with open_video(source) as (_, stream):
        return stream.frames or None


def is_stills(source: Path) -> bool:
    return source.is_dir() or source.suffix.lower() in PHOTO_SUFFIXES


def image_files(source: Path) -> list[Path]:
    """A folder's images, with 2.png before 10.png. Hidden files, such as macOS's `._1.png`, are left out."""
    if not source.is_dir():
        return [source]
    files = [p for p in source.iterdir() if p.suffix.lower() in PHOTO_SUFFIXES and not p.name.startswith(".")]
    if not files:
        raise InputError(f"{source} holds no images.")
    return sorted(files, key=_natural_order)


@contextmanager
def open_video(
    source: Path | bytes, max_pixels: int = MAX_PHOTO_PIXELS
) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """Opens a file or an upload. FFmpeg's errors, while opening or decoding, become `InputError`."""
    name = source if isinstance(source, Path) else "The file"
    try:
        with open_container(source) as container:
            stream = container.streams.best("video")  # the first may be a cover picture
            if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                raise InputError(f"{name} holds no video that can be decoded.")
            decoder = stream.codec_context
            check_pixels(decoder.width, decoder.height, max_pixels)
            decoder.options = {"max_pixels": str(max_pixels)}  # a later frame may be larger than the header says
            yield container, stream
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"Cannot read {name}: {error.strerror}") from error
    except av.FFmpegError as error:
        raise InputError(f"{name} is damaged, or is not a photo or a video.") from error


def open_container(source: Path | bytes) -> InputContainer:
    if isinstance(source, bytes):
        return av.open(io.BytesIO(source), "r", container_options=_UPLOAD_OPTIONS, **_ANY_TITLE)
    # Absolute, so that FFmpeg does not take a name such as "10:30.mp4" for a protocol.
    return av.open(str(source.absolute()), "r", **_ANY_TITLE)


def _natural_order(path: Path) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", path.name.casefold()))]
