"""Masks at SAM's own resolution, packed eight pixels to a byte: (..., height ≤ 256, 32) of uint8.

A mask pixel is 4×4 pixels of SAM's input, and a cell of the embedding is 4×4 mask pixels.
"""

import numpy as np

SIDE = 256
CELL = 4


def pack(pixels: np.ndarray) -> np.ndarray:
    """Booleans (..., height, width ≤ 256) to packed masks."""
    packed = np.zeros((*pixels.shape[:-1], SIDE // 8), np.uint8)
    used = np.packbits(pixels, axis=-1)
    packed[..., : used.shape[-1]] = used
    return packed


def unpack(masks: np.ndarray, width: int = SIDE) -> np.ndarray:
    """Packed masks to booleans (..., height, width)."""
    return np.unpackbits(masks, axis=-1, count=width).view(bool)


def area(masks: np.ndarray) -> np.ndarray:
    """The number of pixels in each mask."""
    return np.bitwise_count(masks.view(np.uint64)).sum(axis=(-2, -1), dtype=np.int64)


def union(masks: np.ndarray) -> np.ndarray:
    """One mask holding the pixels of all of them."""
    return np.bitwise_or.reduce(masks, axis=0)


def cells_inside(masks: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """Which cells (..., rows, columns) have their centre in each mask."""
    centres = slice(CELL // 2, None, CELL)
    rows, columns = grid
    return unpack(masks[..., centres, :])[..., centres][..., :rows, :columns]


def coverage(masks: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """How many of each cell's 16 pixels lie in each of n masks: (n, rows, columns)."""
    counts = np.zeros((len(masks), grid[0], SIDE // 8, 2), np.uint8)  # a byte spans two cells
    for offset in range(CELL):
        rows = masks[:, offset : CELL * grid[0] : CELL]
        counts[:, : rows.shape[1], :, 0] += np.bitwise_count(rows >> 4)
        counts[:, : rows.shape[1], :, 1] += np.bitwise_count(rows & 15)
    return counts.reshape(len(masks), grid[0], SIDE // CELL)[..., : grid[1]]


def contain(masks: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether each of n masks holds each of m points (x, y): booleans (n, m)."""
    x, y = points.astype(int).clip(0, (SIDE - 1, masks.shape[1] - 1)).T
    return (masks[:, y, x // 8] >> (7 - x % 8) & 1).astype(bool)
