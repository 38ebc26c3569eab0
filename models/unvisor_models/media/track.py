"""The video track of a container that is being written."""

from collections.abc import Mapping
from fractions import Fraction

import av
import cv2
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from unvisor_models.media.video import WORTH_THREADS

_BT709 = 1  # in FFmpeg's lists of matrices, primaries and transfer curves alike
_TICK = Fraction(1, 360_000)  # seconds. Every usual frame rate has a whole number of them in a frame


def exact_rate(fps: float) -> Fraction:
    return Fraction(fps).limit_denominator(1001)


def even_sides(frame: np.ndarray) -> np.ndarray:
    """4:2:0 needs them."""
    height, width = frame.shape[:2]
    return (
        cv2.copyMakeBorder(frame, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE) if (height | width) % 2 else frame
    )


class H264Track:
    """It has the size of its first frame, and no B-frames. Frames are RGB or grey."""

    def __init__(self, container: OutputContainer, fps: float, first: np.ndarray, options: Mapping[str, str]) -> None:
        self._container, self._rate, self._reformatter = container, exact_rate(fps), VideoReformatter()
        # With B-frames, an MP4 file whose frames come unevenly states a wrong length, and a live stream lags.
        self._stream = container.add_stream("h264", self._rate, {"bf": "0", **options})
        codec = self._stream.codec_context
        codec.height, codec.width = even_sides(first).shape[:2]
        if codec.width * codec.height < WORTH_THREADS:
            codec.thread_count = 1
        codec.pix_fmt = "yuv420p"
        codec.time_base = self._stream.time_base = _TICK
        # Tagged, because players guess differently at an untagged video's colours.
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range = ColorRange.MPEG

    def write(self, frame: np.ndarray, time: float) -> None:
        if frame.ndim == 2:
            frame = cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB)
        codec = self._stream.codec_context
        picture = self._reformatter.reformat(
            av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(even_sides(frame)), format="rgb24"),
            codec.width,
            codec.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
        )
        picture.pts, picture.time_base = round(time / _TICK), _TICK
        picture.duration = round(1 / self._rate / _TICK)
        self._container.mux(self._stream.encode(picture))

    def flush(self) -> None:
        self._container.mux(self._stream.encode(None))
