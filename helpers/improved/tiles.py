"""Small objects: when to zoom in, which tiles to cut, and counting once across their seams."""

import math
from dataclasses import dataclass

import numpy as np

from helpers.sam.masks import SIDE
from helpers.tokens.nms import box_iou

SMALL = 8  # exemplars of fewer mask pixels across than this are zoomed in on
ZOOMED = 10  # until they have this many
MAX_ZOOM = 6
SMALLEST_TILE = 128  # photo pixels: enlarging fewer shows nothing new
OVERLAP = 1.5  # of the largest exemplar, so that an object on a seam is whole in one of the tiles
LEAST_SIDE = 4  # times the overlap, or most of the work would be done twice
CLAIM = 1 / 4  # how far past its core a tile may claim an object, over that object's extent
SAME_OBJECT = 0.4  # the IoU of two tiles' boxes


@dataclass(frozen=True)
class Tile:
    """Boxes x0, y0, x1, y1 in the photo's pixels. The cores cover a photo without overlap."""

    region: tuple[int, int, int, int]
    core: tuple[float, float, float, float]

    def depth(self, points: np.ndarray) -> np.ndarray:
        """How far inside the core each point (n, 2) lies. Negative outside."""
        return np.minimum(points - self.core[:2], self.core[2:] - points).min(axis=1)

    def owns(self, points: np.ndarray) -> np.ndarray:
        """Whether each point lies in the core. One on a seam belongs to the later tile."""
        is_last = np.equal(self.core[2:], self.region[2:])  # along x, and along y
        past_start = points >= self.core[:2]
        before_end = (points < self.core[2:]) | is_last
        return np.all(past_start & before_end, axis=1)


def plan_tiles(size: tuple[int, int], extents: np.ndarray) -> list[Tile]:
    """Tiles for a photo whose exemplars have these widths and heights (n, 2), or one for all."""
    length = max(size)
    across = np.median(np.sqrt(extents.prod(axis=1))) * SIDE / length  # in mask pixels
    zoom = min(ZOOMED / across, MAX_ZOOM)
    overlap = OVERLAP * extents.max()
    side = max(length / zoom, LEAST_SIDE * overlap, SMALLEST_TILE)
    if across >= SMALL or side >= length:
        return whole(size)
    # n tiles span n * side - (n - 1) * overlap. Take the n that comes nearest to the length,
    # and then the side with which they just span it.
    number = max(2, round((length - overlap) / (side - overlap)))
    side = math.ceil((length - overlap) / number + overlap)
    return cover(size, max(side, SMALLEST_TILE), overlap)


def whole(size: tuple[int, int]) -> list[Tile]:
    return [Tile(region=(0, 0, *size), core=(0, 0, *size))]


def cover(size: tuple[int, int], side: int, overlap: float) -> list[Tile]:
    """Square tiles over a photo of this width and height. Neighbours share at least `overlap`."""
    width, height = size
    return [
        Tile(region=(x0, y0, x1, y1), core=(core_x0, core_y0, core_x1, core_y1))
        for y0, y1, core_y0, core_y1 in spans(height, side, overlap)
        for x0, x1, core_x0, core_x1 in spans(width, side, overlap)
    ]


def spans(length: int, side: int, overlap: float) -> list[tuple[int, int, float, float]]:
    """Along one axis: each tile's start and end, and its core's."""
    if side >= length:
        return [(0, length, 0, length)]
    number = math.ceil((length - overlap) / (side - overlap))
    starts = np.linspace(0, length - side, number).round().astype(int)
    middles = (starts[1:] + starts[:-1] + side) / 2  # of the overlaps
    seams = [0, *middles.tolist(), length]
    return [
        (start, start + side, seams[k], seams[k + 1]) for k, start in enumerate(starts.tolist())
    ]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def count_once(tiles: list[Tile], boxes: list[np.ndarray]) -> list[np.ndarray]:
    """Which of each tile's finds to keep, given their boxes (n, 4) in the photo's pixels.

    Two tiles see an object a little differently, so both or neither may put it in their own core.
    So a tile may claim a little past its core, and of two claims to one object the deeper wins.
    """
    owner = np.repeat(np.arange(len(tiles)), [len(found) for found in boxes])
    depths = [tile.depth(centres(found)) for tile, found in zip(tiles, boxes, strict=True)]
    depth = np.concatenate(depths)
    box = np.concatenate(boxes)
    extent = (box[:, 2:] - box[:, :2]).max(axis=1)

    keep = depth >= -CLAIM * extent
    on_seam = np.flatnonzero(keep & (depth < extent))
    for deepest in on_seam[np.argsort(-depth[on_seam])]:
        if keep[deepest]:
            from_other_tile = owner[on_seam] != owner[deepest]
            same_object = box_iou(box[deepest], box[on_seam]) > SAME_OBJECT
            keep[on_seam[from_other_tile & same_object]] = False
    return [keep[owner == number] for number in range(len(tiles))]
