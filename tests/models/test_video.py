import os
from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import pytest
from av.video.reformatter import ColorPrimaries, ColorTrc
from recorders import UNEVEN_TIMES, beep_start, frame_times, greys, record

from unvisor_models.errors import InputError
from unvisor_models.media.codecs import encode_png
from unvisor_models.media.samples import Samples
from unvisor_models.media.timeline import Timeline
from unvisor_models.media.video import frame_count, frame_rate, read_frames, read_timed_frames
from unvisor_models.media.writer import write_frames


def write(out, levels, fps=30, shape=(32, 48)):
    with write_frames(out, fps) as append:
        for level in levels:
            append(np.full(shape, level, np.uint8))


def levels_of(frames):
    return [frame.mean() for frame in frames]


def test_a_video_keeps_its_frames_rate_and_colours_and_suits_browsers(tmp_path):
    out = tmp_path / "new folder" / "10:30 façe.mp4"
    write(out, [(200, 120, 40)] * 7, fps=30000 / 1001, shape=(51, 77, 3))
    frames = np.array(list(read_frames(out)))
    assert frames.shape == (7, 52, 78, 3)
    assert np.abs(frames - np.array([200, 120, 40])).max() <= 3
    assert (frame_count(out), frame_rate(out)) == (7, pytest.approx(29.97, abs=0.001))
    with av.open(str(out)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
    assert out.read_bytes().index(b"moov") < out.read_bytes().index(b"mdat")


def test_a_folder_holds_only_the_latest_run_and_the_users_other_files(tmp_path):
    (tmp_path / "notes.txt").touch()
    write(tmp_path, range(5))
    write(tmp_path, [7, 8])
    assert levels_of(read_frames(tmp_path)) == [7, 8]
    assert (tmp_path / "notes.txt").exists()


@pytest.mark.parametrize("name", ["out", "out.mp4"])
def test_a_failure_loses_neither_the_earlier_result_nor_the_frames_so_far(tmp_path, name):
    write(tmp_path / name, [0] * 4)
    for frames, left in [(0, 4), (2, 2)]:
        with pytest.raises(ConnectionError), write_frames(tmp_path / name, 30) as append:
            for _ in range(frames):
                append(np.zeros((32, 32), np.uint8))
            raise ConnectionError
        assert len(list(read_frames(tmp_path / name))) == left


def test_images_are_read_in_natural_order(tmp_path):
    for name, level in [("f10.png", 10), ("F2.PNG", 2), ("f1.png", 1)]:
        (tmp_path / name).write_bytes(encode_png(np.full((4, 4), level, np.uint8)))
    (tmp_path / "._f1.png").write_bytes(b"macOS")
    (tmp_path / "Thumbs.db").touch()
    assert levels_of(read_frames(tmp_path)) == [1, 2, 10]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_a_display_matrix_turns_and_mirrors_the_picture(tmp_path, degrees, mirrored):
    upright = np.zeros((64, 32, 3), np.uint8)
    upright[:16, :16] = 255
    stored = np.ascontiguousarray(np.rot90(upright[:, ::-1] if mirrored else upright, -degrees // 90))
    video = record(tmp_path / "phone.mov", [stored] * 2, prepare=lambda s: s.set_display_rotation(degrees, mirrored))
    for frame in (*read_frames(video), *Samples(video.read_bytes(), 2)):
        assert np.abs(frame.astype(int) - upright).mean() < 3
    assert np.abs(next(read_timed_frames(video, grey=True)).rgb.astype(int) - upright[..., 0]).mean() < 3


@pytest.mark.parametrize(("codec", "pixels"), [("h264", "yuv420p"), ("mjpeg", "yuvj422p"), ("ffv1", "yuv420p10le")])
def test_grey_frames_have_the_full_range(tmp_path, codec, pixels):
    frames = greys([0, 90, 255], (32, 50))
    video = record(
        tmp_path / "eye.mkv",
        frames,
        codec=codec,
        prepare=lambda stream: setattr(stream.codec_context, "pix_fmt", pixels),
    )
    shown = np.array([grey for _, grey in read_timed_frames(video, grey=True)], int)
    assert np.abs(shown - np.array(frames)[..., 0]).max() <= 2


@pytest.mark.parametrize(
    ("pixel_shape", "degrees", "shown"), [("4/3", 0, (32, 64)), ("1/2", 0, (64, 48)), ("4/3", 90, (64, 32))]
)
def test_pixels_are_made_square(tmp_path, pixel_shape, degrees, shown):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_shape)
        stream.set_display_rotation(degrees)

    (frame,) = read_frames(record(tmp_path / "camcorder.mp4", greys([99]), prepare=prepare))
    assert frame.shape == (*shown, 3)


def test_a_pixel_shape_cannot_carry_an_upload_over_the_limit(tmp_path):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(20)

    upload = record(tmp_path / "wide.mp4", greys([99]), prepare=prepare).read_bytes()
    with pytest.raises(InputError, match="960x32"):
        list(Samples(upload, 1, max_pixels=10_000))


def hlg(nits):
    """BT.2100's signal for a display of 1,000 nits."""
    light = nits / 1000
    scene = light * (light @ [0.2627, 0.678, 0.0593]) ** (1 / 1.2 - 1)
    return np.where(scene < 1 / 12, np.sqrt(3 * scene), 0.17883277 * np.log(abs(12 * scene - 0.28466892)) + 0.55991073)


def pq(nits):
    power = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


@pytest.mark.parametrize(("signal", "transfer"), [(hlg, ColorTrc.ARIB_STD_B67), (pq, ColorTrc.SMPTE2084)])
def test_skin_in_hdr_has_the_colour_that_it_has_in_a_photo(tmp_path, signal, transfer):
    skin = np.array([158, 116, 94])
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
    nits = 203 * to_bt2020 @ ((skin / 255 + 0.055) / 1.055) ** 2.4  # BT.2408 puts white at 203 nits
    frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), signal(nits) * 65535, np.uint16), "rgb48le")

    def prepare(stream):
        codec = stream.codec_context
        codec.pix_fmt, codec.color_trc, codec.color_primaries = "gbrp10le", transfer, ColorPrimaries.BT2020

    video = record(tmp_path / "hdr.mkv", [frame], codec="ffv1", prepare=prepare)
    assert np.abs(next(iter(Samples(video.read_bytes(), 1))) - skin).max() <= 5


@pytest.mark.parametrize(("pixel_format", "bits"), [("gray10le", 10), ("gray16le", 10), ("gray16le", 16)])
def test_a_deep_grey_video_keeps_its_levels(tmp_path, pixel_format, bits):
    levels = np.tile(np.arange(0, 256, 8, dtype=np.uint16), (32, 1))
    frame = av.VideoFrame.from_ndarray(levels << (bits - 8), pixel_format)

    def prepare(stream):
        stream.codec_context.pix_fmt = pixel_format

    video = record(tmp_path / "eye.mkv", [frame], codec="ffv1", prepare=prepare)
    assert np.abs(next(read_frames(video)).astype(int) - levels[..., None]).max() <= 1


@pytest.mark.parametrize(("name", "codec", "declared"), [("a.mp4", "h264", 30), ("a.webm", "vp8", 1000)])
def test_frames_keep_their_times_whatever_rate_is_declared(tmp_path, name, codec, declared):
    levels = range(0, 240, 30)
    video = record(tmp_path / name, greys(levels), UNEVEN_TIMES, codec, declared)
    assert frame_rate(video) == pytest.approx(30, abs=0.3)
    assert [frame.time for frame in read_timed_frames(video)] == pytest.approx(UNEVEN_TIMES, abs=0.001)
    assert levels_of(read_frames(video)) == pytest.approx(np.repeat(levels, [1, 1, 1, 1, 2, 12, 1, 1]), abs=3)
    assert levels_of(Samples(video.read_bytes(), 4)) == pytest.approx(levels[::2], abs=3)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.avi", "h264"), ("a.h264", "h264"), ("a.ts", "h264"), ("a.flv", "h264"), ("a.mkv", "vp8")]
)
def test_an_even_video_gives_each_frame_once_from_any_container(tmp_path, name, codec):
    levels = range(0, 240, 12)
    video = record(tmp_path / name, greys(levels), codec=codec, rate=25)
    assert levels_of(read_frames(video)) == pytest.approx(levels, abs=3)
    assert np.diff([frame.time for frame in read_timed_frames(video)]) == pytest.approx(0.04)


def test_joined_recordings_follow_each_other_even_at_another_size(tmp_path):
    parts = [record(tmp_path / f"{side}.ts", greys([side] * 40, (side, side)), rate=25) for side in (32, 64)]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    times, frames = zip(*read_timed_frames(tmp_path / "joined.ts"), strict=True)
    assert times == pytest.approx(np.arange(80) / 25) and [len(frame) for frame in frames] == [32] * 40 + [64] * 40


@pytest.mark.parametrize("seed", range(20))
def test_times_rise_and_stay_near_whatever_the_stamps_do(seed):
    random, timeline = np.random.default_rng(seed), Timeline(SimpleNamespace(start_time=None))
    stamps = np.cumsum(random.choice([0.04, 0, -0.02, -5000, 1e9], 200, p=[0.8, 0.05, 0.05, 0.05, 0.05]))
    steps = np.diff([timeline.place(stamp if random.random() > 0.1 else None, 0.04) for stamp in stamps])
    assert steps.min() > 0 and steps.max() < 0.2


def test_a_title_and_a_name_need_not_be_utf8(tmp_path):
    data = record(tmp_path / "a.mkv", greys([50]), title="cafe").read_bytes().replace(b"cafe", b"caf\xe9")
    video = tmp_path / os.fsdecode(b"caf\xe9 %d.mkv")
    video.write_bytes(data)
    write(video.with_suffix(".mp4"), [50])
    frames = *read_frames(video), *Samples(data, 1), *read_frames(video.with_suffix(".mp4"))
    assert levels_of(frames) == pytest.approx([50] * 3, abs=2)


def test_frames_are_written_at_their_times(tmp_path):
    with write_frames(tmp_path / "out.mp4", 30) as append:
        for frame, time in zip(greys(range(8)), UNEVEN_TIMES, strict=True):
            append(frame, time)
    assert frame_times(tmp_path / "out.mp4") == pytest.approx(UNEVEN_TIMES, abs=1e-4)
    with av.open(str(tmp_path / "out.mp4")) as container:
        assert container.duration / 1e6 == pytest.approx(UNEVEN_TIMES[-1] + 1 / 30, abs=0.002)


@pytest.mark.parametrize(
    ("name", "codec", "sound"),
    [
        ("a.mp4", "h264", "aac"),
        ("a.ts", "h264", "aac"),
        ("a.mkv", "h264", "aac"),
        ("a.mov", "h264", "pcm_s16le"),
        ("a.avi", "mpeg4", "mp3"),
        ("a.webm", "vp8", "libopus"),
    ],
)
@pytest.mark.parametrize("delay", [0, 0.2])
def test_sound_stays_in_step(tmp_path, name, codec, sound, delay):
    times = [delay + number / 30 for number in range(12)]
    source = record(tmp_path / name, greys(range(12)), times, codec, sound=(sound, 0.7))
    with write_frames(tmp_path / "out.mp4", 30, sound_from=source) as append:
        for time, rgb in read_timed_frames(source):
            append(rgb, time)
    assert beep_start(tmp_path / "out.mp4") == pytest.approx(float(beep_start(source)), abs=0.01)


def test_an_upload_is_sampled_along_its_length(tmp_path):
    write(tmp_path / "ramp.mp4", range(0, 240, 4))
    sampled = levels_of(Samples((tmp_path / "ramp.mp4").read_bytes(), 4))
    assert sampled == pytest.approx([0, 60, 120, 180], abs=3)


@pytest.mark.parametrize("held", [0, 3, 10])
def test_samples_come_again_alike_whether_or_not_they_were_held(tmp_path, monkeypatch, held):
    with write_frames(tmp_path / "ramp.mp4", 30) as append:
        for level in range(0, 240, 8):
            append(np.full((128, 128), level, np.uint8))
    monkeypatch.setattr("unvisor_models.media.samples._HELD_BYTES", held * 128 * 128 * 1.5)
    samples = Samples((tmp_path / "ramp.mp4").read_bytes(), 10)
    first = np.array(list(samples))
    assert np.array_equal(list(samples.again([9, 0, 4, 8])), first[[0, 4, 8, 9]])


def test_an_upload_cannot_name_other_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "private.mp4", [0])
    with pytest.raises(InputError, match="not a photo or a video"):
        list(Samples(b"ffconcat version 1.0\nfile private.mp4\n", 4))


def test_bad_sources_and_outputs_are_named(tmp_path):
    (tmp_path / "text.mp4").write_text("not a video")
    for source, cause in [("text.mp4", "damaged"), ("absent.mp4", "No such file"), ("", "no images")]:
        with pytest.raises(InputError, match=cause):
            list(read_frames(tmp_path / source))
    with pytest.raises(InputError, match="Cannot write"):
        write(tmp_path / "text.mp4" / "under a file.mp4", [0])
