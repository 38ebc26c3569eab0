"""Frames from across an uploaded video, for a look at all of them and then a closer one at a few."""

import math
from collections.abc import Collection, Iterator
from itertools import islice

import av
import numpy as np

from unvisor_models.media.display import Display
from unvisor_models.media.photos import MAX_PHOTO_PIXELS
from unvisor_models.media.video import open_video

_FRAME_BUDGET = 600
_PIXEL_BUDGET = 120 * 3840 * 2160
_ROOMY = 1920 * 1088  # pixels. Larger frames leave an enroller no memory for threads, or for holding any
_HELD_BYTES = 200_000_000
_THREADS = 3  # which decode the next sample while the caller looks at this one


class Samples:
    """Up to `count` frames, spread over as much of a video's start as can be decoded in a moment."""

    def __init__(self, upload: bytes, count: int, max_pixels: int = MAX_PHOTO_PIXELS) -> None:
        self._upload, self._max_pixels = upload, max_pixels
        with open_video(upload, max_pixels) as (container, stream):
            pixels = max(stream.codec_context.width * stream.codec_context.height, 1)
            packets = islice(container.demux(stream), min(_PIXEL_BUDGET // pixels, _FRAME_BUDGET))
            self._length = sum(packet.size > 0 for packet in packets)
            self._display, self._roomy = Display(stream, max_pixels), pixels <= _ROOMY
        self._step = max(math.ceil(self._length / count), 1)
        self._held: dict[int, av.VideoFrame] = {}

    def __iter__(self) -> Iterator[np.ndarray]:
        """Holds the last that fit, since they would take the longest to decode again."""
        for place, frame in enumerate(self._decode(range(math.ceil(self._length / self._step)))):
            self._held[place] = frame
            while sum(map(_bytes_of, self._held.values())) > _HELD_BYTES * self._roomy:
                del self._held[min(self._held)]
            yield self._display.show(frame)

    def again(self, places: Collection[int]) -> Iterator[np.ndarray]:
        """Some of those frames, in the video's order. The others are let go."""
        held = [self._held[place] for place in sorted(places) if place in self._held]
        missing, self._held = set(places) - set(self._held), {}
        yield from map(self._display.show, self._decode(missing) if missing else ())
        yield from map(self._display.show, held)

    def _decode(self, places: Collection[int]) -> Iterator[av.VideoFrame]:
        wanted, pixels = {place * self._step for place in places}, 0
        with open_video(self._upload, self._max_pixels) as (container, stream):
            if self._roomy:
                stream.codec_context.thread_type, stream.codec_context.thread_count = "FRAME", _THREADS
            for index, frame in enumerate(islice(container.decode(stream), max(wanted, default=0) + 1)):
                if index in wanted:
                    yield frame
                if (pixels := pixels + frame.width * frame.height) > _PIXEL_BUDGET:
                    return


def _bytes_of(frame: av.VideoFrame) -> int:
    return sum(plane.buffer_size for plane in frame.planes)
