"""Photos in: whatever the user has, as the upright 8-bit RGB picture that a person would see."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin, UnidentifiedImageError
from pillow_heif import register_heif_opener

from helpers.arguments.checks import ArgumentTypeError
from helpers.files import pixels, tiff
from helpers.files.choices import SeveralPictures, choose

Image.MAX_IMAGE_PIXELS = pixels.MAX_PIXELS  # Pillow's own would refuse the largest phone photos
register_heif_opener()

# The further frames of these are a phone's depth map, preview or burst, or Photoshop's layers.
WITH_A_MAIN_FRAME = "MPO", "HEIF", "PSD"
# Of these an open PIL image may show only a part: the first page, or the upper 8 bits.
BETTER_READ_AGAIN = "TIFF", "PNG", "GIF", "WEBP"

File = str | os.PathLike[str] | BinaryIO
PhotoSource = File | Image.Image | np.ndarray


def load_photo(
    source: PhotoSource, page: int | None = None, band: int | None = None
) -> Image.Image:
    """Read a path, an open file, a PIL image, or an array (H, W), (H, W, 3) or (H, W, 4).

    `page` chooses in a file of several channels, planes or frames, and `band` in a TIFF whose
    pixels hold several measurements. Both count from 1.
    """
    name = name_of(source)
    if isinstance(source, Image.Image) and (original := _file_behind(source)):
        if page is None and source.tell() > 0:  # the user has turned to this page
            page = source.tell() + 1
        source = original
    if isinstance(source, np.ndarray | Image.Image):
        if page is not None or band is not None:
            raise ValueError("page and band choose within a file, so give its path.")
        photo = _as_rgb(_from_memory(source))
    else:
        with _reading(source, name, page) as file:
            read = tiff.read_picture if _is_tiff(file) else _read_picture
            photo = _as_rgb(read(file, page, band))
    vars(photo)["filename"] = name  # where Pillow keeps it
    return photo


def load_values(path: Path) -> np.ndarray:
    """The numbers (H, W, bands) that a file stores, upright but not scaled or coloured."""
    with _reading(path, str(path)) as file:
        if _is_tiff(file):
            return tiff.read_values(file)
        return _read_values(_open_page(file, None), file)


def read_header(path: Path) -> tuple[tuple[int, int], int]:
    """A photo's width and height as stored, and the orientation tag that turns it upright."""
    with _reading(path, str(path)) as file:
        if _is_tiff(file):
            return tiff.read_header(file)
        image = Image.open(file)
        return image.size, _orientation(image)


def name_of(source: PhotoSource) -> str:
    """The path or the name of a photo's file, if it has one."""
    name: Any
    if isinstance(source, Image.Image):
        name = getattr(source, "filename", "") or getattr(getattr(source, "fp", None), "name", "")
    else:
        name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", "")
    return os.fsdecode(name) if isinstance(name, str | bytes | os.PathLike) else ""


def fit(photo: Image.Image, long_side: int) -> Image.Image:
    """Resize so that the longer side has the given length, as SAM does."""
    width, height = (max(1, int(side * long_side / max(photo.size) + 0.5)) for side in photo.size)
    return photo.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=2)


@contextmanager
def _reading(source: File, name: str, page: int | None = None) -> Iterator[BinaryIO]:
    """The file, open. Whatever goes wrong with it becomes one message with its name."""
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "read"):
        raise ArgumentTypeError(
            f"photo must be a path, a PIL image or a NumPy array, not {type(source).__name__}."
        )
    cannot = f"Cannot read {name or 'the file'}:"
    try:
        with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
            if isinstance(source, str | os.PathLike):
                with Path(source).expanduser().open("rb") as file:
                    yield file
            else:
                yield source if source.seekable() else BytesIO(source.read())
    except SeveralPictures as error:
        arguments = [repr(name) if name else "file", error.argument]
        if page is not None:
            arguments.insert(1, f"page={page}")
        raise ValueError(
            f"{cannot} {error} Save the one that you want as a file of its own, or choose it with "
            f"helpers.files.photos.load_photo({', '.join(arguments)}) and count that."
        ) from None
    except FileNotFoundError:
        raise FileNotFoundError(f"{cannot} there is no such file.") from None
    except UnidentifiedImageError:
        raise ValueError(f"{cannot} it is not a picture in a known format.") from None
    except (Image.DecompressionBombWarning, Image.DecompressionBombError):
        raise ValueError(f"{cannot} it has over {pixels.MAX_PIXELS // 10**6} megapixels.") from None
    except (OSError, SyntaxError, ValueError, EOFError, imagecodecs.PngError) as error:
        raise ValueError(f"{cannot} {str(error).rstrip('.')}.") from None


def _is_tiff(file: BinaryIO) -> bool:
    file.seek(0)
    start = file.read(4)
    return start in TiffImagePlugin.PREFIXES


def _read_picture(file: BinaryIO, page: int | None, band: int | None) -> Image.Image:
    if band is not None:
        raise ValueError("Only a TIFF has bands to choose from.")
    image = _open_page(file, page)
    if _is_deep_png(image):
        values = _read_values(image, file)
        has_alpha = values.shape[2] in (2, 4)
        colours, alpha = (values[..., :-1], values[..., -1]) if has_alpha else (values, None)
        shown = pixels.eight_bits(pixels.visible(colours, alpha), from_file=True)
        return pixels.as_picture(shown, alpha)
    ImageOps.exif_transpose(image, in_place=True)  # also reads the pixels
    return image if page is None else image.copy()  # a copy has no other pages


def _open_page(file: BinaryIO, page: int | None) -> Image.Image:
    image = Image.open(file)
    if page is not None or image.format not in WITH_A_MAIN_FRAME:
        number = choose("page", range(1, getattr(image, "n_frames", 1) + 1), page)
        if number > 1 or image.format == "HEIF":
            image.seek(number - 1)
    return image


def _is_deep_png(image: Image.Image) -> bool:
    """Whether it has colours of 16 bits, of which Pillow would keep the upper 8."""
    is_deep = ";16" in str(getattr(image, "tile", ""))
    return image.format == "PNG" and image.mode in ("RGB", "RGBA") and is_deep


def _read_values(image: Image.Image, file: BinaryIO) -> np.ndarray:
    is_deep = _is_deep_png(image)
    values = np.asarray(image)  # also finds any damage
    if is_deep:
        file.seek(0)
        values = imagecodecs.png_decode(file.read())
    return pixels.upright(np.atleast_3d(values), _orientation(image))


def _orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def _file_behind(image: Any) -> File | None:
    """The file that a PIL image came from, if that may hold more and the image wasn't edited."""
    if image.format not in BETTER_READ_AGAIN:
        return None
    if image.tile:  # nothing has been decoded yet
        return image.fp or image.filename
    file = image.filename or image.fp or getattr(image, "_fp", "")  # kept for turning pages
    with suppress(OSError, EOFError, ValueError), Image.open(file) as fresh:
        fresh.seek(image.tell())
        if fresh.tobytes() == image.tobytes() and fresh.getpalette() == image.getpalette():
            return file
    return None


def _from_memory(source: np.ndarray | Image.Image) -> Image.Image:
    if isinstance(source, np.ndarray):
        return pixels.from_array(source)
    pixels.check_size(*source.size)
    return ImageOps.exif_transpose(source)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = pixels.from_array(np.asarray(image))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
