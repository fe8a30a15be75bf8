from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import helpers
from helpers import samples
from helpers.files.photos import load_photo


@pytest.fixture(scope="module")
def plain():
    return load_photo(samples.load("citrus").photo).resize((135, 89))


def difference(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()


@pytest.mark.parametrize(
    ("mode", "suffix", "tolerance"),
    [
        ("RGBA", "png", 0),
        ("P", "png", 20),
        ("CMYK", "jpg", 8),
        ("RGB", "webp", 8),
        ("RGB", "heic", 8),
        ("RGB", "tif", 0),
    ],
)
def test_formats_give_the_plain_picture(plain, tmp_path, mode, suffix, tolerance):
    plain.convert(mode).save(tmp_path / f"photo.{suffix}")
    photo = load_photo(tmp_path / f"photo.{suffix}")
    assert photo.mode == "RGB"
    assert difference(photo, plain) <= tolerance


def test_what_is_transparent_is_white():
    assert load_photo(Image.new("RGBA", (4, 4), (9, 200, 9, 0))).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "heic", "webp"])
def test_a_rotated_phone_photo_is_upright(plain, tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    plain.transpose(Image.Transpose.ROTATE_90).save(
        tmp_path / f"photo.{suffix}", exif=exif.tobytes()
    )
    assert difference(load_photo(tmp_path / f"photo.{suffix}"), plain) < 12
    assert difference(load_photo(Image.open(tmp_path / f"photo.{suffix}")), plain) < 12


@pytest.mark.parametrize(
    "convert", [lambda a: a, lambda a: a / 255, lambda a: a.astype(int), lambda a: a.astype("f4")]
)
def test_arrays_give_the_plain_picture(plain, convert):
    assert difference(load_photo(convert(np.asarray(plain))), plain) == 0


@pytest.mark.parametrize(("low", "high"), [(0, 235), (30_000, 31_000), (0, 65_535)])
def test_sixteen_bits_are_stretched_despite_a_hot_pixel(tmp_path, low, high):
    ramp = np.tile(np.linspace(0, 1, 200), (200, 1))
    values = (low + ramp * (high - low)).round().astype(np.uint16)
    values[0, 0] = 65_535
    Image.fromarray(values).save(tmp_path / "cells.tif")
    assert difference(load_photo(tmp_path / "cells.tif").convert("L"), 255 * ramp) < 1


@pytest.mark.parametrize("name", ["dim.png", "dim.tif", "dim_lzw.tif"])
def test_sixteen_bit_colour_with_low_values_is_stretched(name):
    """Red rises and blue falls from left to right, between 0 and 1,000. Pillow cannot write such files."""
    ramp = np.tile(np.linspace(0, 255, 16), (4, 1))
    assert (
        difference(
            load_photo(Path(__file__).parent / "sixteen_bits" / name),
            np.dstack([ramp, 0 * ramp, 255 - ramp]),
        )
        < 1
    )


def test_a_grey_jpeg_is_grey(plain, tmp_path):
    plain.convert("L").save(tmp_path / "grey.jpg", quality=95)
    assert difference(load_photo(tmp_path / "grey.jpg"), plain.convert("L").convert("RGB")) < 2


def test_a_rotated_grey_tiff_is_upright(plain, tmp_path):
    plain.convert("L").transpose(Image.Transpose.ROTATE_90).save(
        tmp_path / "photo.tif", tiffinfo={0x0112: 6}
    )
    assert difference(load_photo(tmp_path / "photo.tif").convert("L"), plain.convert("L")) == 0


def test_alpha_has_its_own_range(plain):
    assert difference(load_photo(np.dstack([plain, np.ones(plain.size[::-1])])), plain) == 0


def test_unreadable_files_are_named_with_the_cause(plain, tmp_path):
    plain.save(tmp_path / "whole.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:2000])
    (tmp_path / "text.jpg").write_text("not a photo")
    (tmp_path / "vast.pgm").write_bytes(b"P5 15000 15000 255 ")
    (tmp_path / "vaster.pgm").write_bytes(b"P5 50000 50000 255 ")
    causes = {"cut.jpg": "truncated", "text.jpg": "not a picture", "gone.jpg": "no such file"}
    for name, cause in (
        causes | {"vast.pgm": "200 megapixels", "vaster.pgm": "200 megapixels"}
    ).items():
        with pytest.raises((ValueError, FileNotFoundError), match=f"{name}: .*{cause}"):
            helpers.count(tmp_path / name, points=[(1, 1)])


@pytest.mark.parametrize(
    ("photo", "cause"),
    [
        (np.zeros((3, 50, 50)), "shape"),
        (np.full((9, 9), np.nan), "NaN"),
        (np.zeros((0, 9)), "9×0"),
        (np.zeros((1, 900)), "64 times"),
        (None, "NoneType"),
    ],
)
def test_what_is_no_photo_is_refused(photo, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        helpers.Scene(photo)
