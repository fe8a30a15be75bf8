import re
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

import helpers
from helpers import samples
from helpers.files.photos import load_photo, name_of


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
    """Red rises and blue falls from left to right, between 0 and 1,000."""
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


@pytest.fixture(scope="module")
def grey(plain):
    """From black to white, so that stretching it changes nothing."""
    return (2 * np.asarray(plain.convert("L"), int) - 100).clip(0, 255).astype(np.uint8)


@pytest.fixture
def tiff(tmp_path):
    def write(*pages, **options):
        """Several pages are given as (values, options)."""
        with tifffile.TiffWriter(tmp_path / "photo.tif", **options.pop("file", {})) as writer:
            for values, own in pages if len(pages) > 1 else [(pages[0], {})]:
                writer.write(values, **options, **own)
        return tmp_path / "photo.tif"

    return write


def as_grey(source, **choice):
    return load_photo(source, **choice).convert("L")


def follow_the_advice(source):
    """What the call in the refusal returns, when it is asked for the second page or band."""
    with pytest.raises(ValueError, match=r"Cannot read .*(page|band)s, numbered") as refusal:
        load_photo(source)
    [call] = re.findall(r"helpers\.files\S+\(.*\)", str(refusal.value))
    return eval(call.replace("=1)", "=2)"))


@pytest.mark.parametrize(
    ("planes", "options"),
    [
        (2, {"file": {"imagej": True}, "metadata": {"axes": "CYX"}}),
        (5, {"file": {"imagej": True}, "metadata": {"axes": "ZYX"}}),
        (5, {"file": {"imagej": True, "byteorder": ">"}, "truncate": True}),
        (3, {"file": {"ome": True}, "metadata": {"axes": "CYX"}}),
        (5, {"file": {"bigtiff": True}, "metadata": None, "compression": "lzw"}),
        (5, {"volumetric": True, "tile": (16, 16)}),
        (2, {"planarconfig": "separate"}),
        (5, {"planarconfig": "separate"}),
    ],
)
def test_a_stack_is_refused_with_a_way_to_choose_that_works(grey, tiff, planes, options):
    stack = np.zeros((planes, *grey.shape), np.uint16)
    stack[1] = 9 * grey.astype(np.uint16)
    chosen = follow_the_advice(tiff(stack, photometric="minisblack", **options))
    assert difference(as_grey(chosen), grey) == 0
    assert Path(name_of(chosen)).name == "photo.tif"


@pytest.mark.parametrize("suffix", ["tif", "gif", "png", "webp"])
def test_frames_are_chosen_by_number_or_by_turning_to_them(grey, tmp_path, suffix):
    path, frames = tmp_path / f"film.{suffix}", map(Image.fromarray, (255 - grey, grey))
    next(frames).save(path, save_all=True, append_images=list(frames), lossless=True)
    assert difference(as_grey(follow_the_advice(path)), grey) == 0
    assert difference(as_grey(load_photo(path, page=1)), 255 - grey) == 0
    with pytest.raises(ValueError, match="no page 3, only 1 to 2"):
        load_photo(path, page=3)
    # Once a WebP is decoded, Pillow keeps nothing of a file that has no path.
    for file in [path] if suffix == "webp" else [path, BytesIO(path.read_bytes())]:
        image = Image.open(file)
        for step in image.tell, image.load:
            step()
            with pytest.raises(ValueError, match="2 pages"):
                load_photo(image)
        image.seek(1)
        assert difference(as_grey(image), grey) == 0


@pytest.mark.parametrize("suffix", ["mpo", "heic"])
def test_a_phone_s_further_frames_are_ignored(plain, tmp_path, suffix):
    path = tmp_path / f"photo.{suffix}"
    plain.save(path, save_all=True, append_images=[Image.new("RGB", plain.size)])
    assert Image.open(path).n_frames == 2
    assert difference(load_photo(path), plain) < 12
    assert difference(load_photo(Image.open(path)), plain) < 12


def test_thumbnails_and_pyramids_are_ignored(grey, tiff):
    half, small = grey[::2, ::2], grey[::5, ::5]
    for pages in (
        [(grey, {}), (half, {"subfiletype": 1}), (small[:9], {"subfiletype": 1})],
        [(grey, {"subifds": 1}), (half, {"subfiletype": 1})],
        [(small, {}), (grey, {})],
    ):
        assert difference(as_grey(tiff(*pages)), grey) == 0
    with pytest.raises(ValueError, match="2 pages"):
        load_photo(tiff((grey, {}), (grey[:, :80], {})))


@pytest.mark.parametrize("photometric", ["rgb", "minisblack"])
@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize(
    ("dtype", "step"), [("u1", 1), ("u2", 257), ("u2", 4), ("i2", -100), ("f4", 1 / 255)]
)
def test_three_bands_are_colours(grey, tiff, photometric, planar, dtype, step):
    colours = np.dstack([grey, 255 - grey, grey // 2])
    values = (colours * float(abs(step)) + 99 * min(step, 0)).astype(dtype)
    if planar == "separate":
        values = np.moveaxis(values, 2, 0)
    path = tiff(values, photometric=photometric, planarconfig=planar)
    assert difference(load_photo(path), colours) == 0


def test_a_colour_array_that_tifffile_wrote_row_by_row_is_one_picture(plain, tiff):
    assert difference(load_photo(tiff(np.asarray(plain), photometric="minisblack")), plain) == 0


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "LAB"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "packbits"])
def test_a_tiff_that_pillow_reads_well_gives_pillow_s_pixels(plain, tmp_path, mode, compression):
    image = plain.convert(mode)
    if mode in ("LA", "RGBA"):
        image.putalpha(plain.getchannel("G"))
    image.save(tmp_path / "photo.tif", compression=compression)
    assert difference(load_photo(tmp_path / "photo.tif"), load_photo(image)) == 0


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("YCbCr", "raw"), ("YCbCr", "jpeg"), ("RGB", "jpeg"), ("CMYK", "jpeg"), ("1", "group4")],
)
def test_a_scanner_s_tiff(plain, tmp_path, mode, compression):
    plain.convert(mode).save(tmp_path / "photo.tif", compression=compression)
    assert difference(load_photo(tmp_path / "photo.tif"), plain.convert(mode).convert("RGB")) < 9


@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_of_a_tiff_is_that_of_a_png(grey, tiff, tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(grey).save(tmp_path / "photo.png", exif=exif)
    path = tiff(grey, extratags=[(0x0112, "H", 1, orientation)])
    for source in path, Image.open(path):
        assert difference(load_photo(source), load_photo(tmp_path / "photo.png")) == 0


def test_white_is_zero_at_any_depth(grey, tiff):
    negative = 255 - grey
    for values, bits, expected in (
        (negative, None, grey),
        (negative.astype("u2") * 257, None, grey),
        (negative // 16, 4, grey // 16 * 17),
        (negative > 127, None, 255 * (grey > 127)),
    ):
        path = tiff(values, photometric="miniswhite", bitspersample=bits)
        assert difference(as_grey(path), expected) == 0


def test_only_an_extra_band_that_is_alpha_is_transparency(tiff):
    values = np.full((9, 9, 4), (100, 0, 0, 128), np.uint8)
    expected = {
        "unspecified": (100, 0, 0),
        "unassalpha": (177, 127, 127),
        "assocalpha": (227, 127, 127),
    }
    for meaning, colour in expected.items():
        path = tiff(values, photometric="rgb", extrasamples=[meaning])
        assert load_photo(path).getpixel((0, 0)) == colour


@pytest.mark.parametrize(
    ("dtype", "base", "mark", "tag"),
    [
        ("f4", 0, -9999, None),
        ("f4", 0, np.nan, "nan"),
        ("f4", 0, np.inf, None),
        ("f4", 0, -3.4028235e38, "-3.4028235e+38"),
        ("f8", 0, -1.79e308, None),
        ("f4", 0, 9.97e36, None),
        ("f4", 100, 0, "0"),
        ("i2", 0, -32768, None),
        ("u2", 0, 65535, None),
        ("u2", 5000, 0, "0"),
    ],
)
def test_no_data_is_black_and_leaves_the_contrast_alone(grey, tiff, dtype, base, mark, tag):
    heights = (base + grey * (30 / 255 if dtype[0] == "f" else 3.0)).astype(dtype)
    heights[:8, :8] = mark
    expected = grey.copy()
    expected[:8, :8] = 0
    path = tiff(heights, extratags=[(42113, "s", 0, tag)] if tag else [])
    array = np.ma.masked_equal(heights, 0) if tag == "0" else heights
    for source in path, array:
        assert np.abs(np.asarray(as_grey(source), int) - expected)[8:].max() == 0
    assert np.asarray(as_grey(path))[:8, :8].max() == (255 if 0 < mark < np.inf else 0)


def test_saturated_objects_are_not_taken_for_no_data():
    values = np.full((50, 50), 1000, np.uint16)
    values[:9, :9] = 65535
    assert np.array_equal(as_grey(values), 255 * (values > 1000))


def test_a_tiff_is_the_same_however_it_is_handed_over(grey, tiff):
    path = tiff((255 - grey).astype("u2") * 9, photometric="miniswhite")
    upload, shown = BytesIO(path.read_bytes()), Image.open(path)
    upload.name = str(path)
    upload.seek(0, 2)
    shown.load()
    with path.open("rb") as file:
        for source in file, upload, Image.open(path), Image.open(upload), shown:
            assert name_of(source) == str(path)
            assert difference(as_grey(source), grey) == 0
        assert not file.closed


def test_an_open_image_keeps_its_edits_and_its_name(grey, tiff):
    image = Image.open(tiff(grey))
    image.paste(7, (0, 0, *image.size))
    assert as_grey(image).getextrema() == (7, 7)
    assert helpers.Scene(image).name == "photo.tif"
    assert helpers.Scene(Image.open(samples.load("citrus").photo)).name == "citrus.jpg"


def test_a_deep_png_is_the_same_open_or_by_path(grey, tmp_path):
    colours = np.dstack([grey, 255 - grey, grey // 2])
    for step in 4, 257:
        (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(colours.astype("u2") * step))
        for source in tmp_path / "a.png", Image.open(tmp_path / "a.png"):
            assert difference(load_photo(source), colours) == 0


@pytest.mark.parametrize("options", [{}, {"compression": "lzw"}, {"file": {"imagej": True}}])
@pytest.mark.parametrize("kept", [0.001, 0.3, 0.7])
def test_a_truncated_stack_is_never_taken_for_its_first_page(grey, tiff, options, kept):
    path = tiff(np.stack([grey, grey]), **options)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match="photo.tif: .*(truncated|corrupted|2 pages)"):
        load_photo(path)
    with pytest.raises(ValueError, match="photo.tif: .*(truncated|corrupted)"):
        load_photo(path, page=2)


def test_a_vast_tiff_is_refused_by_its_header(grey, tiff):
    path = tiff(grey, metadata=None)
    with tifffile.TiffFile(path, mode="r+b") as file:
        for side in "ImageWidth", "ImageLength":
            file.pages[0].tags[side].overwrite(60_000)
    with pytest.raises(ValueError, match="photo.tif: .*200 megapixels"):
        load_photo(path)


@pytest.mark.parametrize("marks", [(-9999, -3.4e38), (-9999, -32768), (999999, -9999), (65534,)])
def test_several_marks_for_no_data_and_unusual_ones_leave_the_contrast_alone(marks):
    ramp = np.tile(np.linspace(0, 30, 200, dtype=np.float32), (200, 1))
    heights = ramp.copy()
    for row, mark in enumerate(marks):
        heights[row, :64] = mark
    assert difference(load_photo(heights), load_photo(ramp)) < 1


def test_transparent_pixels_leave_the_contrast_alone():
    ramp = np.tile(np.linspace(20_000, 20_200, 200), (200, 1)).astype(np.uint16)
    values = np.dstack([ramp, ramp, ramp, np.ones_like(ramp)])
    values[:10] = 0
    assert (
        difference(np.asarray(load_photo(values))[10:, :, 0], load_photo(ramp[10:]).convert("L"))
        < 1
    )


def test_a_fourth_channel_that_tifffile_tags_as_alpha_can_be_chosen(plain, tmp_path):
    grey = np.asarray(plain.convert("L")) // 2 + np.arange(135, dtype=np.uint8) // 2
    channels = np.stack([0 * grey, 0 * grey, 0 * grey, grey])
    tifffile.imwrite(tmp_path / "cells.tif", channels, photometric="rgb", planarconfig="separate")
    with pytest.raises(ValueError, match="band="):
        load_photo(tmp_path / "cells.tif")
    assert difference(load_photo(tmp_path / "cells.tif", band=4).convert("L"), grey) == 0
