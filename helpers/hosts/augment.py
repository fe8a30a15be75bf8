"""How the paper's code resizes a photo for GroundingDINO, and varies it in training."""

import numpy as np
from PIL import Image, ImageOps


def resized(photo: Image.Image, short_side: float, long_limit: float = 1333) -> Image.Image:
    zoom = min(short_side / min(photo.size), long_limit / max(photo.size))
    width, height = (max(32, round(side * zoom)) for side in photo.size)
    return photo.resize((width, height), Image.Resampling.BILINEAR)


def augmented(
    photo: Image.Image, points: np.ndarray, rng: np.random.Generator
) -> tuple[Image.Image, np.ndarray]:
    """Maybe flipped, maybe cropped, and resized. Points (n, 2) are fractions of the photo's sides."""
    if rng.random() < 0.5:
        photo, points = ImageOps.mirror(photo), points * (-1, 1) + (1, 0)
    if rng.random() < 0.5:
        photo = resized(photo, rng.choice([400, 500, 600]), np.inf)
        size = np.minimum(rng.integers(384, np.minimum(photo.size, 600), endpoint=True), photo.size)
        corner = rng.integers(np.array(photo.size) - size.astype(int), endpoint=True)
        points = (points * photo.size - corner) / size
        photo = photo.crop((*corner.tolist(), *(corner + size).tolist()))
        points = points[((points >= 0) & (points <= 1)).all(axis=1)]
    return resized(photo, rng.choice(range(480, 801, 32))), points
