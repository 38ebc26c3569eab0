import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

from unvisor_models.enrolment import sample_portrait
from unvisor_models.errors import InputError
from unvisor_models.media.photos import TooManyPixels, decode_photo, read_photo

UPRIGHT = decode_photo(sample_portrait())[:288, 96:352]
# What a camera stores for each EXIF orientation.
STORED = {
    1: UPRIGHT,
    2: UPRIGHT[:, ::-1],
    3: UPRIGHT[::-1, ::-1],
    4: UPRIGHT[::-1],
    5: UPRIGHT.transpose(1, 0, 2),
    6: np.rot90(UPRIGHT),
    7: UPRIGHT[::-1, ::-1].transpose(1, 0, 2),
    8: np.rot90(UPRIGHT, -1),
}


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_out_upright(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert difference(decode_photo(saved(Image.fromarray(STORED[orientation]), kind, exif=exif)), UPRIGHT) < 5


def test_heic_is_turned_once():
    assert difference(read_photo(Path(__file__).parent / "data" / "astronaut_turned.heic"), UPRIGHT) < 5


@pytest.mark.parametrize(("mode", "kind"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("RGBA", "PNG"), ("P", "PNG")])
def test_colour_modes(mode, kind):
    image = Image.fromarray(UPRIGHT).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert difference(decode_photo(saved(image, kind)), UPRIGHT) < 5


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_grey_keeps_its_levels_at_8_and_16_bits(scale):
    grey = UPRIGHT[..., 1]
    assert np.array_equal(decode_photo(saved(Image.fromarray(grey * scale), "PNG")), np.dstack([grey] * 3))


def test_transparency_hides_what_is_under_it():
    assert (decode_photo(saved(Image.new("RGBA", (4, 4), (255, 0, 0, 0)), "PNG")) == 255).all()


def test_a_colour_profile_is_applied_and_a_broken_one_ignored():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_is_blue = profile.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    image = Image.fromarray(UPRIGHT)
    assert difference(decode_photo(saved(image, "PNG", icc_profile=red_is_blue)), UPRIGHT[..., ::-1]) < 1
    assert np.array_equal(decode_photo(saved(image, "PNG", icc_profile=b"nonsense")), UPRIGHT)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_a_file_cut_short_is_named_as_damaged(kind):
    data = saved(Image.fromarray(UPRIGHT), kind)
    for length in (20, len(data) // 2):
        with pytest.raises(InputError, match="damaged"):
            decode_photo(data[:length])


def test_the_pixel_limit_needs_only_the_header():
    with pytest.raises(TooManyPixels, match="256x288"):
        decode_photo(saved(Image.fromarray(UPRIGHT), "PNG")[:100], max_pixels=1000)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("size", [(1, 119_000_000), (119_000_000, 1), (2, 20_000), (40_000, 2_000)])
def test_an_absurd_shape_is_refused_from_the_header(size):
    png = saved(Image.new("L", (8, 8)), "PNG")
    header = b"IHDR" + struct.pack(">II", *size) + png[24:29]
    with pytest.raises(InputError, match=f"{size[0]}x{size[1]}, which is too long"):
        decode_photo(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:], max_pixels=120_000_000)


def test_avif_is_read():
    assert difference(decode_photo(saved(Image.fromarray(UPRIGHT), "AVIF")), UPRIGHT) < 5
