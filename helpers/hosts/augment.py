"""How the paper's code resizes a photo for GroundingDINO, and varies it in training."""

import numpy as np
from PIL import Image, ImageOps

SMALLEST_SIDE = 32  # one cell of the backbone's last stage
SIDES_BEFORE_CROP = 400, 500, 600
SMALLEST_CROP, LARGEST_CROP = 384, 600
TRAINING_SIDES = range(480, 801, 32)


def resized(photo: Image.Image, short_side: float, long_limit: float = 1333) -> Image.Image:
    zoom = min(short_side / min(photo.size), long_limit / max(photo.size))
    width, height = (max(SMALLEST_SIDE, round(side * zoom)) for side in photo.size)
    return photo.resize((width, height), Image.Resampling.BILINEAR)


def augmented(
    photo: Image.Image, points: np.ndarray, rng: np.random.Generator
) -> tuple[Image.Image, np.ndarray]:
    """Maybe flipped, maybe cropped, and resized. Points (n, 2) are fractions of the sides."""
    if rng.random() < 0.5:
        photo = ImageOps.mirror(photo)
        points = points * (-1, 1) + (1, 0)
    if rng.random() < 0.5:
        photo, points = _cropped(photo, points, rng)
    return resized(photo, rng.choice(TRAINING_SIDES)), points


def _cropped(
    photo: Image.Image, points: np.ndarray, rng: np.random.Generator
) -> tuple[Image.Image, np.ndarray]:
    photo = resized(photo, rng.choice(SIDES_BEFORE_CROP), np.inf)
    whole = np.array(photo.size)
    size = rng.integers(SMALLEST_CROP, np.minimum(whole, LARGEST_CROP), endpoint=True)
    corner = rng.integers(whole - size, endpoint=True)
    points = (points * whole - corner) / size
    inside = ((points >= 0) & (points <= 1)).all(axis=1)
    return photo.crop((*corner.tolist(), *(corner + size).tolist())), points[inside]
