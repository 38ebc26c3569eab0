import io
import re

import cv2
import numpy as np
import pytest
from PIL import Image

from unvisor_models.enrolment import sample_portrait
from unvisor_models.errors import InputError
from unvisor_models.media import codecs
from unvisor_models.media.photos import TooManyPixels, decode_photo

FACE = decode_photo(sample_portrait())[40:200, 160:288]
GREY = cv2.cvtColor(FACE, cv2.COLOR_RGB2GRAY)
LIMIT = 1 << 20
ENCODERS = pytest.mark.parametrize("encode", [codecs.encode_jpeg, codecs.encode_png])


@ENCODERS
@pytest.mark.parametrize("image", [FACE, GREY], ids=["colour", "grey"])
def test_patches_decode_to_grey(encode, image):
    assert np.abs(codecs.decode_patch(encode(image), LIMIT).astype(int) - GREY).mean() < 3


@ENCODERS
def test_faces_keep_their_channel_order(encode):
    assert np.abs(decode_photo(encode(FACE)).astype(int) - FACE).mean() < 4


@ENCODERS
def test_a_patch_cut_anywhere_is_refused_silently(encode, capfd):
    data = encode(GREY)
    for length in [*range(0, 400, 7), *range(400, len(data) - 40, 211)]:
        with pytest.raises(InputError):
            codecs.decode_patch(data[:length], LIMIT)
    assert capfd.readouterr().err == ""


@ENCODERS
def test_random_damage_raises_nothing_but_input_errors(encode):
    random, refused = np.random.default_rng(0), 0
    for _ in range(300):
        data = np.frombuffer(encode(GREY[:32, :32]), np.uint8).copy()
        data[random.integers(4, len(data), 3)] = random.integers(0, 256, 3)
        try:
            assert codecs.decode_patch(data.tobytes(), LIMIT).ndim == 2
        except InputError:
            refused += 1
    assert refused > 50


def test_a_usb_cameras_padding_is_accepted_but_a_missing_middle_is_not():
    data = codecs.encode_jpeg(GREY)
    for padded in (data + bytes(100), data[:-2] + bytes(100) + data[-2:]):
        assert np.array_equal(codecs.decode_patch(padded, LIMIT), codecs.decode_patch(data, LIMIT))
    with pytest.raises(InputError, match="cut short"):
        codecs.decode_patch(data[:1000] + data[-2:], LIMIT)


def usb_frame(image, before=rb"[\xd0-\xd7]", spare=bytes(8)):
    """A JPEG file with a restart marker after each row of blocks, and the same with spare bytes before some markers."""
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", restart_marker_rows=1)
    return file.getvalue(), re.sub(rb"\xff" + before, lambda marker: spare + marker[0], file.getvalue())


@pytest.mark.parametrize("spare", [bytes(8), b"\xa7" * 30, b"\xff" * 3])
@pytest.mark.parametrize("before", [rb"[\xd0-\xd7]", rb"\xd5", rb"\xdb", rb"\xda", rb"[\xd0-\xd7\xd9]"])
@pytest.mark.parametrize("image", [FACE, GREY, np.full_like(GREY, 128)], ids=["colour", "grey", "flat"])
def test_spare_bytes_before_any_marker_change_no_pixel(image, before, spare, capfd):
    whole, padded = usb_frame(image, before, spare)
    assert np.array_equal(codecs.decode_patch(padded, LIMIT), codecs.decode_patch(whole, LIMIT))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("end", [b"", b"\xff\xd9"])
def test_spare_bytes_do_not_hide_that_a_frame_is_cut_short(end):
    _, padded = usb_frame(GREY)
    restarts = [marker.start() for marker in re.finditer(rb"\xff[\xd0-\xd7]", padded)]
    for length in [*range(restarts[0], len(padded) - 8, 13), *restarts]:
        with pytest.raises(InputError, match="cut short"):
            codecs.decode_patch(padded[:length] + end, LIMIT)
    for lost in (1, 8):
        with pytest.raises(InputError, match="cut short"):
            codecs.decode_patch(padded[: restarts[2]] + padded[restarts[2 + lost] :], LIMIT)


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_a_png_of_more_than_8_bits_keeps_its_levels(bits):
    assert np.array_equal(codecs.decode_patch(codecs.encode_png(GREY.astype(np.uint16) << (bits - 8)), LIMIT), GREY)


@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize(
    ("pixel_format", "pixels"),
    [
        ("yuyv", np.dstack([GREY, FACE[..., 0]])),
        ("uyvy", np.dstack([FACE[..., 0], GREY])),
        *((f"grey{bits}", (GREY.astype("<u2") << (bits - 8)) + 3) for bits in (10, 12, 16)),
    ],
)
def test_raw_pixels_of_two_bytes_give_their_brightness(pixel_format, pixels, padding):
    data = b"".join(row.tobytes() + bytes(padding) for row in pixels)
    stride = padding and 256 + padding
    assert np.array_equal(codecs.decode_grey(data, 128, 160, stride, LIMIT, pixel_format), GREY)
    with pytest.raises(InputError, match="cut short"):
        codecs.decode_grey(data[: -padding - 1], 128, 160, stride, LIMIT, pixel_format)


@ENCODERS
def test_the_pixel_limit_needs_only_the_header(encode):
    with pytest.raises(TooManyPixels):
        codecs.decode_patch(encode(GREY)[:700], GREY.size - 1)


def test_raw_rows_may_be_padded():
    data = np.pad(GREY, ((0, 0), (0, 16))).tobytes()[:-16]
    assert np.array_equal(codecs.decode_grey(data, 128, 160, 144, LIMIT), GREY)
    for layout in [(128, 161, 144), (128, 160, 100), (0, 160, 0)]:
        with pytest.raises(InputError):
            codecs.decode_grey(data, *layout, LIMIT)


def test_i420_is_bt601_limited_range():
    red = np.full((2, 2, 3), (255, 0, 0), np.uint8)
    assert list(codecs.encode_i420(red)) == pytest.approx([81] * 4 + [90, 240], abs=1)
