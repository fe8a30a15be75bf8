"""Numbers of any type and range, as the 8-bit picture that a person would expect."""

import numpy as np
from PIL import Image

MAX_PIXELS = 200_000_000
# Instruments use any part of their range, and a few hot pixels must not darken the rest.
PERCENTILES = 0.01, 99.99
LEAST_CONTRAST = 1 / 4  # values that fill less of their usual range than this are stretched
# Surveys mark a gap with a number that no measurement would be: -9999, 65535, 3.4e38 and the like.
LOW_MARKS_FROM = -99
HIGH_MARKS_FROM = 1e9
OTHER_MARKS = 9999, 32767, 65535, 99999
UNUSUAL_MARK_GAP = 10  # any other high value is a mark if it is this many spreads above the rest
MOST_MARKS = 4
# What to do with stored pixels for each orientation tag: swap x and y, then flip x, then flip y.
TURNS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}


def check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise ValueError(
            f"The photo is {width}×{height}: "
            f"it must have from 1 pixel to {MAX_PIXELS // 10**6} megapixels."
        )


def upright(values: np.ndarray, orientation: int) -> np.ndarray:
    swap, flip_x, flip_y = TURNS.get(orientation, TURNS[1])
    if swap:
        values = values.swapaxes(0, 1)
    if flip_x:
        values = values[:, ::-1]
    return values[::-1] if flip_y else values


def from_array(array: np.ndarray) -> Image.Image:
    """A picture of an array of shape (H, W), (H, W, 3) or (H, W, 4)."""
    has_shape = array.ndim >= 2 and array.shape[2:] in [(), (1,), (3,), (4,)]
    if not has_shape or array.dtype.kind not in "buif":
        raise ValueError(
            "photo must be numbers of shape (H, W), (H, W, 3) or (H, W, 4), "
            f"not {array.dtype} {array.shape}."
        )
    check_size(array.shape[1], array.shape[0])
    bands = np.atleast_3d(array)
    alpha = bands[..., 3] if bands.shape[2] == 4 else None
    return as_picture(eight_bits(visible(bands[..., :3], alpha)), alpha)


def visible(colours: np.ndarray, alpha: np.ndarray | None) -> np.ndarray:
    """The colours, masked where they are wholly transparent, so that those don't sway a stretch."""
    if alpha is None or alpha.all() or not alpha.any():
        return colours
    return np.ma.masked_where(np.broadcast_to(alpha[..., None] == 0, colours.shape), colours)


def as_picture(colours: np.ndarray, alpha: np.ndarray | None) -> Image.Image:
    """Join 8-bit colours (H, W, 1 or 3) and an opacity (H, W), which has a range of its own."""
    picture = Image.fromarray(colours[..., 0] if colours.shape[2] == 1 else colours)
    if alpha is not None:
        if alpha.dtype != np.uint8:
            opacity = np.nan_to_num(np.asarray(alpha, np.float32))
            alpha = _scaled(opacity, 0, max(opacity.max(), 1))
        picture.putalpha(Image.fromarray(alpha))
    return picture


def eight_bits(array: np.ndarray, from_file: bool = False) -> np.ndarray:
    """Bands (H, W, n) as bytes. No-data, be it masked, NaN or a mark, doesn't sway the contrast."""
    values = np.asarray(array)
    if values.dtype == np.uint8:
        return values
    if values.dtype == bool:
        return values.astype(np.uint8) * 255
    is_known = np.isfinite(values) & ~np.ma.getmaskarray(array)
    if not is_known.any():
        raise ValueError("The photo holds nothing but NaN or other marks for no data.")
    known = _without_marks(values[is_known])
    black, white = map(float, np.percentile(known, PERCENTILES))
    is_sixteen_bit_photo = from_file and values.dtype == np.uint16 and values.shape[2] == 3
    if is_sixteen_bit_photo and white - black >= LEAST_CONTRAST * 2**16:
        return (values >> 8).astype(np.uint8)
    scaled = _scaled(values, *_black_and_white(known, black, white))
    scaled[~is_known] = 0
    return scaled


def _black_and_white(known: np.ndarray, black: float, white: float) -> tuple[float, float]:
    """The values to show as black and as white, given those at the two percentiles."""
    low, high = float(known.min()), float(known.max())
    is_flat = white == black
    usual_white = 1 if high <= 1 or known.dtype.itemsize <= 2 else 255
    has_contrast = white - black >= LEAST_CONTRAST * usual_white
    if low >= 0 and high <= usual_white and (has_contrast or is_flat):
        return 0, usual_white
    return (min(low, 0), max(high, 1)) if is_flat else (black, white)


def _without_marks(values: np.ndarray) -> np.ndarray:
    """Drop the lowest and highest values for as long as they look like marks for no data."""
    for _ in range(MOST_MARKS):
        low, high = values.min(), values.max()
        for suspects in [low, high], [low], [high]:
            rest = values[~np.isin(values, suspects)]
            if rest.size and all(_is_mark(float(each), rest) for each in suspects):
                values = rest
                break
        else:
            break
    return values


def _is_mark(value: float, rest: np.ndarray) -> bool:
    low, high = float(rest.min()), float(rest.max())
    is_usual = value <= LOW_MARKS_FROM or value >= HIGH_MARKS_FROM or value in OTHER_MARKS
    gap = max(low - value, value - high) if is_usual else (value - high) / UNUSUAL_MARK_GAP
    return gap > high - low > 0


def _scaled(values: np.ndarray, black: float, white: float) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):  # marks and NaN
        scaled = (values.astype(np.float32) - black) * (255 / (white - black))
        return scaled.clip(0, 255).round().astype(np.uint8)
