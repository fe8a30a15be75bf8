"""Photos in: whatever the user has, as the upright 8-bit RGB picture that a person would see."""

import os
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

MAX_PIXELS = 200_000_000
Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit would refuse the largest phone photos
register_heif_opener()

PhotoSource = str | os.PathLike[str] | BinaryIO | Image.Image | np.ndarray


def load_photo(source: PhotoSource) -> Image.Image:
    """Read a path, an open file, a PIL image, or an array of shape (H, W), (H, W, 3) or (H, W, 4)."""
    if isinstance(source, np.ndarray):
        return _as_rgb(_from_array(source))
    if isinstance(source, Image.Image):
        _check_size(*source.size)
        return _as_rgb(ImageOps.exif_transpose(source))
    is_path, name = isinstance(source, str | os.PathLike), name_of(source) or "the file"
    if not is_path and not hasattr(source, "read"):
        raise TypeError(
            f"photo must be a path, a PIL image or a NumPy array, not {type(source).__name__}."
        )
    try:
        # Given a path, Pillow maps raw TIFFs into memory, and then scrambles the rotated ones.
        with (
            Path(name).expanduser().open("rb")
            if is_path
            else nullcontext(cast(BinaryIO, source)) as file,
            warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
        ):
            image = _decode(file)
    except FileNotFoundError:
        raise FileNotFoundError(f"Cannot read {name}: there is no such file.") from None
    except UnidentifiedImageError:
        raise ValueError(f"Cannot read {name}: it is not a picture in a known format.") from None
    except (Image.DecompressionBombWarning, Image.DecompressionBombError):
        raise ValueError(
            f"Cannot read {name}: it has over {MAX_PIXELS // 10**6} megapixels."
        ) from None
    except (
        OSError,
        SyntaxError,
        ValueError,
        EOFError,
    ) as error:  # what Pillow's formats raise on damage
        raise ValueError(f"Cannot read {name}: {error}.") from None
    return _as_rgb(image)


def name_of(source: PhotoSource) -> str:
    """The path or the name of a photo's file, if it has one."""
    return (
        os.fspath(source)
        if isinstance(source, str | os.PathLike)
        else str(getattr(source, "name", ""))
    )


def fit(photo: Image.Image, long_side: int) -> Image.Image:
    """Resize so that the longer side has the given length, as SAM does."""
    width, height = (max(1, int(side * long_side / max(photo.size) + 0.5)) for side in photo.size)
    return photo.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=2)


def _decode(file: BinaryIO) -> Image.Image:
    image = Image.open(file)
    is_deep = (
        image.mode in ("RGB", "RGBA")
        and ";16" in str(getattr(image, "tile", ""))
        and image.format in ("PNG", "TIFF")
    )
    ImageOps.exif_transpose(image, in_place=True)  # also reads the pixels
    if not is_deep or np.asarray(image)[..., :3].max() >= 64:
        return image
    # Of 16-bit colour Pillow keeps the upper bytes, which an instrument of 14 bits or fewer leaves nearly black.
    # Told the opposite byte order, it gives the lower ones.
    lower: Any = Image.open(file)
    for number, tile in enumerate(lower.tile):
        order, *rest = [tile.args] if image.format == "PNG" else tile.args
        lower.tile[number] = tile._replace(
            args=(order[:-1] + ("L" if order.endswith("B") else "B"), *rest)
        )
    return _from_array(
        np.asarray(image).astype(np.uint16) << 8 | np.asarray(ImageOps.exif_transpose(lower))
    )


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = _from_array(np.asarray(image))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise ValueError(
            f"photo is {width}×{height}: it must have from 1 pixel to {MAX_PIXELS // 10**6} megapixels."
        )


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim < 2 or array.shape[2:] not in [(), (3,), (4,)] or array.dtype.kind not in "buif":
        raise ValueError(
            f"photo must be numbers of shape (H, W), (H, W, 3) or (H, W, 4), not {array.dtype} {array.shape}."
        )
    _check_size(array.shape[1], array.shape[0])
    if array.dtype == np.uint8:
        return Image.fromarray(array)
    if not np.isfinite(array).all():
        raise ValueError("photo holds NaN or infinite values.")
    if array.shape[2:] == (4,):  # alpha has a range of its own
        alpha = 255 * array[..., 3].astype(np.float32) / max(array[..., 3].max(), 1)
        return Image.fromarray(
            np.dstack([np.asarray(_from_array(array[..., :3])), alpha.round().astype(np.uint8)])
        )
    black, white = _black_and_white(array)
    scaled = (array.astype(np.float32) - black) * (255 / (white - black))
    return Image.fromarray(scaled.clip(0, 255).round().astype(np.uint8))


def _black_and_white(array: np.ndarray) -> tuple[float, float]:
    """The values to show as black and as white."""
    low, high = float(array.min()), float(array.max())
    if low >= 0 and high <= 1:
        return 0, 1
    if low >= 0 and 2 < high <= 255 and array.dtype.itemsize > 2:
        return 0, 255
    # Instruments use any part of their range, and a few hot pixels must not darken the rest.
    black, white = map(float, np.percentile(array, [0.01, 99.99]))
    return (black, white) if white > black else (min(low, 0), max(high, 1))
