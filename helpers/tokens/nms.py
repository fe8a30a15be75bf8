"""Non-maximum suppression on masks: many prompts find one object, which must count once."""

from collections.abc import Callable

import numpy as np

from helpers.sam import masks
from helpers.sam.decoded import Candidates

Overlap = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def iou(shared: np.ndarray, area: np.ndarray, other_area: np.ndarray) -> np.ndarray:
    """Intersection over union, from the pixels that two masks share and their areas."""
    return shared / np.maximum(area + other_area - shared, 1)


def box_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The same for boxes (..., 4)."""
    return iou(shared_area(a, b), shared_area(a, a), shared_area(b, b))


def shared_area(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    width, height = (
        (np.minimum(a[..., k + 2], b[..., k + 2]) - np.maximum(a[..., k], b[..., k])).clip(0)
        for k in (0, 1)
    )
    return width * height


def suppress(
    found: Candidates, priority: np.ndarray, limit: float, overlap: Overlap = iou
) -> np.ndarray:
    """Indices of the masks kept: going down by priority, each removes those overlapping it above `limit`."""
    x0, y0, x1, y1 = found.box.T.copy()
    waiting = np.ones(len(found), bool)
    kept = []
    for best in np.argsort(-priority, kind="stable").tolist():
        if not waiting[best]:
            continue
        kept.append(best)
        waiting[best] = False
        # Masks can only meet where their boxes do.
        near = np.flatnonzero(
            waiting & (x0 < x1[best]) & (x1 > x0[best]) & (y0 < y1[best]) & (y1 > y0[best])
        )
        if len(near):
            rows = slice(y0[best], y1[best])
            shared = masks.area(found.masks[near, rows] & found.masks[best, rows])
            waiting[near] = overlap(shared, found.area[best], found.area[near]) <= limit
    return np.array(kept, int)
