"""Carrying a recording's sound over into an MP4 file that is being written."""

import math
from fractions import Fraction

import av
from av.container import InputContainer, OutputContainer

from unvisor_models.media.timeline import Timeline

_SAMPLE_RATE = 48_000


def sound_tracks(source: InputContainer) -> list[av.AudioStream]:
    """Those that can be decoded. Phones put a spatial track in a codec of their own beside an ordinary one."""
    return [stream for stream in source.streams.audio if stream.codec_context and stream.codec_context.sample_rate]


class Sound:
    """Every track of `source`, at the times that it has there."""

    def __init__(self, source: InputContainer, out: OutputContainer) -> None:
        streams = sound_tracks(source)
        self._tracks = {stream.index: _Track(stream, Timeline(source), out) for stream in streams}
        self._packets = (packet for packet in source.demux(*streams) if packet.size) if streams else iter(())
        self._time = -math.inf

    def write_until(self, time: float) -> None:
        """Call it with each frame, so that the file holds sound and pictures in the order of playing."""
        while self._time < time and (packet := next(self._packets, None)) is not None:
            self._time = self._tracks[packet.stream_index].write(packet)

    def close(self) -> None:
        for track in self._tracks.values():
            track.close()


class _Track:
    """AAC is copied as it is. All else becomes AAC, which every player of MP4 files knows."""

    def __init__(self, stream: av.AudioStream, timeline: Timeline, out: OutputContainer) -> None:
        self._timeline, self._out, self._time = timeline, out, 0.0
        self._samples = 0
        self._copied = stream.codec_context.name == "aac"
        if self._copied:
            self._stream = out.add_stream_from_template(stream)
        else:
            layout = "mono" if stream.codec_context.channels == 1 else "stereo"
            self._stream = out.add_stream("aac", _SAMPLE_RATE, layout=layout)

    def write(self, packet: av.Packet) -> float:
        """Returns the time that the track has reached."""
        if self._copied:
            tick = float(packet.time_base)
            stamp = None if packet.pts is None else packet.pts * tick
            self._time = self._timeline.place(stamp, (packet.duration or 0) * tick)
            packet.pts = packet.dts = round(self._time / tick)
            packet.stream = self._stream
            self._out.mux(packet)
            return self._time
        for frame in _decode(packet):
            self._time = self._timeline.place(frame.time, frame.samples / frame.sample_rate)
            frame.pts = max(round(self._time * frame.sample_rate), self._samples)  # coarse stamps would overlap
            frame.time_base, self._samples = Fraction(1, frame.sample_rate), frame.pts + frame.samples
            self._out.mux(self._stream.encode(frame))
        return self._time

    def close(self) -> None:
        if not self._copied:
            self._out.mux(self._stream.encode(None))


def _decode(packet: av.Packet) -> list[av.AudioFrame]:
    try:
        return packet.decode()
    except av.InvalidDataError:  # a player skips a damaged moment of sound too
        return []
