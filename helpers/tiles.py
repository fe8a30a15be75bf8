"""The geometry of overlapping tiles, and counting once across their seams."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from helpers.tokens.nms import box_iou


@dataclass(frozen=True)
class Tile:
    """Boxes x0, y0, x1, y1 in the photo's pixels. The cores of a photo's tiles cover it without overlap."""

    region: tuple[int, int, int, int]
    core: tuple[float, float, float, float]

    def depth(self, points: np.ndarray) -> np.ndarray:
        """How far inside the core each point (n, 2) lies. Negative outside."""
        return np.minimum(points - self.core[:2], self.core[2:] - points).min(axis=1)

    def owns(self, points: np.ndarray) -> np.ndarray:
        """Whether each point lies in the core. One on a seam belongs to the later tile."""
        at_far_edge = np.equal(self.core[2:], self.region[2:])
        return np.all((points >= self.core[:2]) & ((points < self.core[2:]) | at_far_edge), axis=1)


def whole(size: tuple[int, int]) -> list[Tile]:
    return [Tile((0, 0, *size), (0, 0, *size))]


def cover(size: tuple[int, int], side: int, overlap: float) -> list[Tile]:
    """Square tiles over a photo of this width and height, each sharing at least `overlap` with the next."""
    columns, rows = (_spans(length, side, overlap) for length in size)
    return [
        Tile((x[0], y[0], x[1], y[1]), (x[2], y[2], x[3], y[3])) for y, x in product(rows, columns)
    ]


def _spans(length: int, side: int, overlap: float) -> list[tuple[int, int, float, float]]:
    """Along one axis: each tile's start and end, and its core's."""
    side = min(side, length)
    number = 1 if side == length else int(np.ceil((length - overlap) / (side - overlap)))
    starts = np.linspace(0, length - side, number).round().astype(int)
    seams = [0, *((starts[1:] + starts[:-1] + side) / 2).tolist(), length]
    return [
        (start, start + side, seams[k], seams[k + 1]) for k, start in enumerate(starts.tolist())
    ]


def count_once(tiles: list[Tile], boxes: list[np.ndarray]) -> list[np.ndarray]:
    """Which of each tile's finds to keep, given their boxes (n, 4) in the photo's pixels.

    Two tiles' views of an object differ a little, so both or neither may put its centre in their own core.
    So a tile may claim a little past its core, and of two claims to one object the deeper wins.
    """
    owner = np.repeat(np.arange(len(tiles)), [len(found) for found in boxes])
    depth = np.concatenate(
        [
            tile.depth((found[:, :2] + found[:, 2:]) / 2)
            for tile, found in zip(tiles, boxes, strict=True)
        ]
    )
    box = np.concatenate(boxes)
    extent = (box[:, 2:] - box[:, :2]).max(axis=1)
    keep = depth >= -extent / 4
    on_seam = np.flatnonzero(keep & (depth < extent))
    for best in on_seam[np.argsort(-depth[on_seam])]:
        if keep[best]:
            keep[
                on_seam[(owner[on_seam] != owner[best]) & (box_iou(box[best], box[on_seam]) > 0.4)]
            ] = False
    return [keep[owner == number] for number in range(len(tiles))]
