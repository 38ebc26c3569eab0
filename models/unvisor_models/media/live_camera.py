"""A camera that is running now: an MJPEG address, or a capture device."""

import re
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import Self

import av
import numpy as np
from av.container import InputContainer

from unvisor_models.errors import InputError
from unvisor_models.media.addresses import public_name, scheme_of
from unvisor_models.media.codecs import decode_patch, decode_picture
from unvisor_models.media.jpeg import is_whole_jpeg
from unvisor_models.media.photos import MAX_PHOTO_PIXELS

PATIENCE = 8.0  # seconds to wait for a camera that has given nothing yet
_STALL = 2.0  # seconds without a picture, after which the connection is made anew
_RETRY = 0.25  # seconds between connections
_DEVICE = re.compile(r"(v4l2|avfoundation|dshow):(.+)")  # FFmpeg's capture formats on Linux, macOS and Windows
_HTTP_OPTIONS = {"http_proxy": "", "tls_verify": "1", "probesize": "32"}  # a face goes through no proxy

Picture = bytes | av.VideoFrame  # a JPEG file is left as it came


def is_live_source(source: str) -> bool:
    return bool(scheme_of(source) or _DEVICE.fullmatch(source) or Path(source).is_char_device())


def to_grey(picture: Picture) -> np.ndarray:
    return decode_patch(picture, MAX_PHOTO_PIXELS) if isinstance(picture, bytes) else picture.to_ndarray(format="gray")


def to_rgb(picture: Picture) -> np.ndarray:
    if isinstance(picture, bytes):
        return decode_picture(picture, MAX_PHOTO_PIXELS)
    return picture.to_ndarray(format="rgb24")


class LiveCamera:
    """Keeps only the newest picture, and connects again whenever the camera drops or stalls."""

    def __init__(self, source: str) -> None:
        if scheme := scheme_of(source):
            self.name = public_name(source)
            if scheme not in ("http", "https"):
                raise InputError(f"Cannot read {self.name}: a camera's address is that of an MJPEG stream, http://...")
            self._format, self._source = "mpjpeg", scheme + source[len(scheme) :]
        else:
            self.name = source
            self._format, self._source = device.groups() if (device := _DEVICE.fullmatch(source)) else ("v4l2", source)
        self.fresh = Event()  # set by each picture
        self.drops = 0
        self.cut_short = 0
        self._fault = "it sends no pictures"
        self._newest: deque[Picture] = deque(maxlen=1)
        self._heard_at = -np.inf
        self._closed = Event()
        self._thread = Thread(target=self._run, name="unvisor-camera", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._thread.join(_STALL + _RETRY)

    @property
    def silence(self) -> float:
        """Seconds since its last picture."""
        return time.monotonic() - self._heard_at

    def take(self) -> Picture | None:
        """The newest picture, unless it has been taken."""
        return self._newest.pop() if self._newest else None

    def wait(self) -> None:
        """Until there is a picture to take."""
        while not self._newest:
            if not self.fresh.wait(PATIENCE):
                raise InputError(f"Cannot read the camera {self.name}: {self._fault}.")
            self.fresh.clear()

    def _run(self) -> None:
        while not self._closed.is_set():
            heard_before = self._heard_at
            try:
                with self._open() as container:
                    self._read(container)
            except (av.InvalidDataError, av.EOFError):
                self._fault = "it sends no MJPEG stream" if self._format == "mpjpeg" else "it sends no pictures"
            except av.ExitError:
                self._fault = "it sends no pictures"
            except (av.FFmpegError, ValueError) as error:  # the latter is for another system's capture format
                self._fault = getattr(error, "strerror", None) or str(error)  # the rest holds the whole address
            self.drops += self._heard_at != heard_before and not self._closed.is_set()
            self._closed.wait(_RETRY)

    def _open(self) -> InputContainer:
        def connect(options: dict[str, str]) -> InputContainer:
            return av.open(self._source, "r", self._format, container_options=options, timeout=(2 * _STALL, _STALL))

        if self._format == "v4l2":
            with suppress(av.FFmpegError):  # USB is too slow for raw pixels at a camera's full rate
                return connect({"input_format": "mjpeg"})
        return connect(_HTTP_OPTIONS if self._format == "mpjpeg" else {})

    def _read(self, container: InputContainer) -> None:
        opened_at = time.monotonic()
        while not self._closed.is_set() and min(self.silence, time.monotonic() - opened_at) < _STALL:
            try:
                packet = next(container.demux(video=0), None)
                if packet is None or not packet.size:
                    return
                self._hear(packet)
            except av.InvalidDataError:  # a part was shorter than it said, and the next boundary is still to be found
                continue

    def _hear(self, packet: av.Packet) -> None:
        pictures: list[Picture]
        assert packet.stream is not None  # it came from a container
        if packet.stream.codec_context.name != "mjpeg":
            pictures = [frame for frame in packet.decode() if isinstance(frame, av.VideoFrame)]
        elif is_whole_jpeg(jpeg := bytes(packet)):
            pictures = [jpeg]
        else:
            pictures, self._fault = [], "its JPEG frames are cut short"
            self.cut_short += 1
        if pictures:
            self._newest.extend(pictures)
            self._heard_at = time.monotonic()
            self.fresh.set()
