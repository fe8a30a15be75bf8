"""TIFF as microscopes, scanners and surveys write it. Pages and bands are numbered from 1."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from helpers.files import pixels
from helpers.files.choices import choose

GREYS = PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE
PILLOW_MODES: dict[int, str] = {
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.YCBCR: "YCbCr",
    PHOTOMETRIC.CIELAB: "LAB",
}
JPEGS = COMPRESSION.JPEG, COMPRESSION.OJPEG
ALPHAS = EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA
LEAST_OPAQUE = 0.02  # of a picture
CUT_SHORT = "The file is truncated or damaged."


def read_picture(file: BinaryIO, page: int | None, band: int | None) -> Image.Image:
    with _opened(file) as tiff:
        if page is None and band is None and _is_row_by_row(tiff):
            return pixels.from_array(tiff.asarray())
        tags, plane = _choose_page(tiff, page)
        values = _read_plane(tiff, tags, plane)
        colours, alpha = _split_alpha(tags, values)
        if band is not None or (alpha is not None and _is_a_channel(alpha)):
            chosen = choose("band", range(1, values.shape[2] + 1), band)
            return pixels.as_picture(_as_bytes(tags, values[..., [chosen - 1]]), None)
        picture = pixels.as_picture(_as_shown(tags, pixels.visible(colours, alpha)), alpha)
        if EXTRASAMPLE.ASSOCALPHA in tags.extrasamples:  # colours were multiplied by alpha
            return Image.frombytes("RGBa", picture.size, picture.convert("RGBA").tobytes())
        return picture


def read_values(file: BinaryIO) -> np.ndarray:
    """The stored numbers (H, W, bands), upright."""
    with _opened(file) as tiff:
        tags, plane = _choose_page(tiff, None)
        if tags.compression in JPEGS:
            raise ValueError("It is compressed as JPEG, which changes its values. Use PNG or LZW.")
        return _read_plane(tiff, tags, plane)


def read_header(file: BinaryIO) -> tuple[tuple[int, int], int]:
    """The stored width and height, and the orientation tag."""
    with _opened(file) as tiff:
        if _is_row_by_row(tiff):
            height, width, _ = tiff.series[0].shape
            return (width, height), 1
        tags, _ = _choose_page(tiff, None)
        return (tags.imagewidth, tags.imagelength), _orientation(tags)


@contextmanager
def _opened(file: BinaryIO) -> Iterator[TiffFile]:
    try:
        # With these two kinds switched off, tifffile opens no files that the metadata names.
        with TiffFile(file, name="photo.tif", offset=0, is_ome=False, is_mmstack=False) as tiff:
            yield tiff
    except NotImplementedError as error:
        raise ValueError(f"This kind of TIFF is not supported: {error}.") from error
    except (ArithmeticError, LookupError, RuntimeError, TypeError, struct.error) as error:
        raise ValueError(f"The file is truncated or damaged: {error}.") from error


def _is_row_by_row(tiff: TiffFile) -> bool:
    """Told that an array (H, W, 3) is grey, tifffile writes H pages that are 3 pixels wide."""
    if not (tiff.pages and tiff.is_shaped) or _lacks_pages(tiff):
        return False
    series = tiff.series[0]
    if series.axes != "QYX" or series.shape[2] != 3:
        return False
    pixels.check_size(series.shape[1], series.shape[0])
    return True


def _choose_page(tiff: TiffFile, page: int | None) -> tuple[TiffPage, int]:
    """A page's tags, and which plane it is of those that share them."""
    pages = [each.aspage() for each in tiff.pages]
    if not pages or _lacks_pages(tiff):
        raise ValueError(CUT_SHORT)
    largest = max(pages, key=lambda each: each.imagewidth * each.imagelength)
    if largest.is_reduced and largest.subifds and (largest.is_dng or len(pages) == 1):
        raise ValueError("It is a camera's raw file. Export it as JPEG or plain TIFF.")
    if len(pages) == 1:  # ImageJ and MetaMorph may describe a whole stack with one page's tags
        pixels.check_size(largest.imagewidth, largest.imagelength)
        planes = tiff.series[0].size // largest.size * largest.imagedepth
        return largest, choose("page", range(1, planes + 1), page) - 1
    numbers = [
        number
        for number, each in enumerate(pages, 1)
        if each is largest or number == page or not _is_preview(each, largest)
    ]
    return pages[choose("page", numbers, page) - 1], 0


def _lacks_pages(tiff: TiffFile) -> bool:
    """Whether the last page points to a next one beyond the file's end, which tifffile forgives."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    [offset] = struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))
    return offset >= tiff.filehandle.size


def _is_preview(page: TiffPage, largest: TiffPage) -> bool:
    """A thumbnail or a pyramid's level. Not every tool tags them, but they keep the proportions."""
    scale = page.imagewidth / largest.imagewidth
    is_in_proportion = abs(page.imagelength - scale * largest.imagelength) <= 2
    is_at_most_half = page.imagewidth <= largest.imagewidth // 2 + 1
    is_tagged = page.is_mask or (page.is_reduced and scale < 1)
    return is_tagged or (is_in_proportion and is_at_most_half)


def _read_plane(tiff: TiffFile, tags: TiffPage, plane: int) -> np.ndarray:
    """Values (H, W, bands), upright, however the bands were stored."""
    pixels.check_size(tags.imagewidth, tags.imagelength * tags.imagedepth)
    ends = list(map(sum, zip(tags.dataoffsets, tags.databytecounts, strict=False)))
    lacks_strips = len(ends) < math.prod(tags.chunked) and not tags.is_contiguous
    if not ends or lacks_strips or max(ends) > tiff.filehandle.size:  # tifffile would fill in zeros
        raise ValueError(CUT_SHORT)
    if tags.dtype is None or tags.dtype.kind not in "buif":
        raise ValueError("Its pixels are not real numbers.")
    if plane >= tags.imagedepth:  # the stack's planes follow one another, uncompressed
        start = tags.dataoffsets[0] + plane * tags.nbytes
        stored = tiff.filehandle.read_array(tiff.byteorder + tags.dtype.char, tags.size, start)
        plane = 0
    else:
        stored = tags.asarray()
    by_band = stored.reshape(tags.shaped)[:, plane]  # (separate bands, H, W, interleaved bands)
    values = np.moveaxis(by_band, 0, 2).reshape(tags.imagelength, tags.imagewidth, -1)
    return pixels.upright(values, _orientation(tags))


def _orientation(tags: TiffPage) -> int:
    return int(tags.tags.valueof("Orientation", 1))


def _split_alpha(tags: TiffPage, values: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    first_extra = values.shape[2] - len(tags.extrasamples)
    for band, meaning in enumerate(tags.extrasamples, first_extra):
        if meaning in ALPHAS:
            return np.delete(values, band, axis=2), values[..., band]
    return values, None


def _is_a_channel(alpha: np.ndarray) -> bool:
    """tifffile tags any fourth channel as alpha. A real alpha has a fair part that is opaque."""
    return bool(not alpha.any() or (alpha == alpha.max()).mean() < LEAST_OPAQUE)


def _as_shown(tags: TiffPage, colours: np.ndarray) -> np.ndarray:
    """Bytes (H, W, 1 or 3) of grey or RGB."""
    kind = tags.photometric
    if kind == PHOTOMETRIC.YCBCR and tags.compression in JPEGS and tags.planarconfig == 1:
        kind = PHOTOMETRIC.RGB  # the JPEG decoder has converted it
    if kind == PHOTOMETRIC.PALETTE and tags.colormap is not None:
        shift = 8 if tags.colormap.max() > 255 else 0  # the standard has 16 bits, some tools 8
        palette = (tags.colormap.T >> shift).astype(np.uint8)
        return palette[colours[..., 0].astype(np.uint16)]
    if kind in PILLOW_MODES and colours.dtype.kind == "u":
        mode = PILLOW_MODES[kind]
        inks = colours[..., : Image.getmodebands(mode)]
        upper_bytes = (inks >> 8 * (inks.itemsize - 1)).astype(np.uint8)
        picture = Image.frombytes(mode, inks.shape[1::-1], upper_bytes.tobytes())
        return np.asarray(picture.convert("RGB"))
    if kind == PHOTOMETRIC.RGB:
        colours = colours[..., :3]  # further bands, such as infrared, are not seen
    elif kind not in GREYS:
        raise ValueError(
            f"Its colours are stored as {getattr(kind, 'name', kind)}. Save it as RGB."
        )
    if colours.shape[2] != 3:
        choose("band", range(1, colours.shape[2] + 1), None)
    return _as_bytes(tags, colours)


def _as_bytes(tags: TiffPage, bands: np.ndarray) -> np.ndarray:
    if bands.dtype == np.uint8 and tags.bitspersample in (2, 4):
        bands = bands * (255 // (2**tags.bitspersample - 1))
    if no_data := tags.tags.valueof("GDAL_NODATA"):
        with np.errstate(over="ignore"):
            bands = np.ma.masked_where(bands == float(no_data.replace(",", ".")), bands)
    shown = pixels.eight_bits(bands, from_file=True)
    return 255 - shown if tags.photometric == PHOTOMETRIC.MINISWHITE else shown
