"""Composed scenes: round cut-outs of the sample photos on a plain ground, with exact labels."""

import math
from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from helpers.files.photos import load_photo
from helpers.samples import Example, load

KINDS = {
    "coins": "coins",
    "lime slices": "citrus",
    "blue stones": "pile",
    "blue flowers": "flowers",
}
ROOM = 1.2  # places on the grid for each object, so that some stay empty
TRAINING_SCENES = 12


def composed(seed: int, objects: int | None = None, size: tuple[int, int] = (640, 480)) -> Example:
    """`objects` of one kind. By default 4 to 40, among half as many of another kind."""
    rng, names = np.random.default_rng(seed), list(KINDS)
    text = names[seed % len(names)]
    other = names[(seed + rng.integers(1, len(names))) % len(names)]
    wanted = objects or int(rng.integers(4, 41))
    kinds = [text] * wanted + [other] * (0 if objects else wanted // 2)

    columns = math.ceil(np.sqrt(ROOM * len(kinds) * size[0] / size[1]))
    rows = math.ceil(ROOM * len(kinds) / columns)
    cell = np.divide(size, (columns, rows))
    photo = Image.new("RGB", size, tuple(rng.integers(150, 250, 3).tolist()))
    boxes = []
    for kind, place in zip(kinds, rng.permutation(rows * columns), strict=False):
        row, column = divmod(place, columns)
        side = int(cell.min() * rng.uniform(0.65, 0.9))
        corner = (cell * (column, row) + rng.random(2) * (cell - side)).astype(int)
        piece = _cut_outs(kind)[rng.integers(3)].rotate(rng.uniform(0, 360)).resize((side, side))
        photo.paste(piece, tuple(corner.tolist()), piece)
        boxes.append([corner, corner + side])
    labels = np.array(boxes[:wanted])  # (objects, 2 corners, 2)
    return Example(photo, labels[:3].reshape(-1, 4), labels.mean(axis=1), f"composed {seed}", text)


def training_scenes() -> list[Example]:
    """What the classroom model learns from when there is no data set."""
    return [composed(seed) for seed in range(TRAINING_SCENES)]


@cache
def _cut_outs(kind: str) -> list[Image.Image]:
    example, disc = load(KINDS[kind]), Image.new("L", (160, 160))
    ImageDraw.Draw(disc).circle((80, 80), 76, 255)
    photo = load_photo(example.photo)
    pieces = [photo.resize(disc.size, box=tuple(box)) for box in np.asarray(example.boxes)]
    return [Image.merge("RGBA", (*piece.split(), disc)) for piece in pieces]
