"""From a decoded frame to the picture that a player shows, with FFmpeg's filters."""

import av
import cv2
import numpy as np
from av.filter import Graph
from av.sidedata.sidedata import Type as SideData
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from unvisor_models.media.photos import check_pixels, to_8_bits

_HDR = {ColorTrc.ARIB_STD_B67, ColorTrc.SMPTE2084}  # HLG and PQ
_WIDE_GAMUT = {ColorPrimaries.BT2020, ColorPrimaries.SMPTE431, ColorPrimaries.SMPTE432}
_PLANAR = {f"yuv{kind}{sampling}p" for kind in ("", "j") for sampling in (420, 422, 444)}
_FULL_RANGE = np.interp(np.arange(256), (16, 235), (0, 255)).round().astype(np.uint8)

Filter = tuple[str, str | None]  # its name and its arguments


class Display:
    """Shows one video's frames upright, with square pixels, in 8-bit sRGB or grey."""

    def __init__(self, stream: av.VideoStream, max_pixels: int, grey: bool = False) -> None:
        self._pixel_shape = float(stream.sample_aspect_ratio or 1)
        self._max_pixels, self._grey = max_pixels, grey
        self._turns: list[Filter] | None = None
        self._source = ""

    def show(self, frame: av.VideoFrame) -> np.ndarray:
        if self._turns is None:
            self._turns = _turns(frame)
        if self._grey and self._is_plain(frame):
            return _brightness(frame)
        source = (
            f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1"
            f":colorspace={frame.colorspace}:range={frame.color_range}"
        )
        if source != self._source:  # a call's recording changes size on the way
            self._source, self._graph = source, Graph()
            filters = [("buffer", source), *self._filters(frame), ("buffersink", None)]
            self._graph.link_nodes(*(self._graph.add(*each) for each in filters)).configure()
        self._graph.vpush(frame)
        pixels = self._graph.vpull().to_ndarray()
        if pixels.dtype == np.uint8:
            return np.ascontiguousarray(pixels)
        return to_8_bits(pixels) if self._grey else np.dstack([to_8_bits(pixels)] * 3)

    def _is_plain(self, frame: av.VideoFrame) -> bool:
        """Then its first plane is the grey picture, and the filters would cost as much as decoding it did."""
        is_sdr = frame.format.name in _PLANAR and frame.color_trc not in _HDR
        return is_sdr and self._pixel_shape == 1 and not self._turns

    def _filters(self, frame: av.VideoFrame) -> list[Filter]:
        width = round(frame.width * max(self._pixel_shape, 1))
        height = round(frame.height / min(self._pixel_shape, 1))
        check_pixels(width, height, self._max_pixels)
        scale = f"w={width}:h={height}"
        if frame.color_trc in _HDR or frame.color_primaries in _WIDE_GAMUT:
            # This intent keeps skin as it is and clips highlights. The perceptual one darkens a face by a fifth.
            scale += ":out_primaries=bt709:intent=relative_colorimetric"
        if frame.color_trc in _HDR:
            scale += ":out_transfer=iec61966-2-1"
        pixel_format = "gray16le" if frame.format.name.startswith("gray16") else "gray" if self._grey else "rgb24"
        return [("scale", scale), ("format", pixel_format), *(self._turns or ())]


def _brightness(frame: av.VideoFrame) -> np.ndarray:
    rows = np.frombuffer(memoryview(frame.planes[0]), np.uint8).reshape(frame.height, -1)[:, : frame.width]
    return rows.copy() if frame.color_range == ColorRange.JPEG else cv2.LUT(rows, _FULL_RANGE)


def _turns(frame: av.VideoFrame) -> list[Filter]:
    """The quarter turns and mirrorings that phones record in a display matrix, in place of moving the pixels."""
    matrix = frame.side_data.get(SideData.DISPLAYMATRIX)
    if matrix is None:
        return []
    (x_to_x, x_to_y), (y_to_x, y_to_y) = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2].tolist()
    transposed = abs(x_to_y) > abs(x_to_x)
    across, down = (y_to_x, x_to_y) if transposed else (x_to_x, y_to_y)
    wanted = {("transpose", "cclock_flip"): transposed, ("hflip", None): across < 0, ("vflip", None): down < 0}
    return [turn for turn, needed in wanted.items() if needed]
