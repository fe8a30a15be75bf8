"""When to zoom in on small objects, and how far."""

import numpy as np

from helpers.sam.masks import SIDE
from helpers.tiles import Tile, cover, whole

SMALL = 8  # exemplars of fewer mask pixels across than this are zoomed in on
ZOOMED = 10  # until they have this many
MAX_ZOOM = 6
SMALLEST_TILE = 128  # photo pixels: enlarging fewer shows nothing new


def plan_tiles(size: tuple[int, int], extents: np.ndarray) -> list[Tile]:
    """Square tiles for a photo whose exemplars have these widths and heights (n, 2), or one for all of it."""
    across = np.median(np.sqrt(extents.prod(axis=1))) * SIDE / max(size)
    overlap = 1.5 * extents.max()  # so that an object on a seam is whole in one of the tiles
    side = max(max(size) / min(ZOOMED / across, MAX_ZOOM), 4 * overlap, SMALLEST_TILE)
    if across >= SMALL or side >= max(size):
        return whole(size)
    # About as many tiles as that zoom needs along the longer side, each as small as that many can be.
    number = max(2, round((max(size) - overlap) / (side - overlap)))
    side = max(int(np.ceil((max(size) - overlap) / number + overlap)), SMALLEST_TILE)
    return cover(size, side, overlap)
