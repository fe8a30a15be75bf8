"""Non-maximum suppression on masks: many prompts find one object, which must count once."""

from collections.abc import Callable

import numpy as np

from helpers.sam import masks
from helpers.sam.decoded import Candidates


def iou(shared: np.ndarray, area: np.ndarray, other_area: np.ndarray) -> np.ndarray:
    """Intersection over union, from the pixels that two masks share and their areas."""
    return shared / np.maximum(area + other_area - shared, 1)


def box_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The same for boxes (..., 4), each x0, y0, x1, y1."""
    return iou(shared_area(a, b), box_area(a), box_area(b))


def box_area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def shared_area(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return width.clip(0) * height.clip(0)


def suppress(
    found: Candidates, priority: np.ndarray, limit: float, overlap: Callable = iou
) -> np.ndarray:
    """The indices kept. Going down by priority, each mask removes those that overlap it much."""
    x0, y0, x1, y1 = found.box.T.copy()  # copied, each lies in one piece of memory: faster
    waiting = np.ones(len(found), bool)
    kept = []
    for best in np.argsort(-priority, kind="stable").tolist():
        if not waiting[best]:
            continue
        kept.append(best)
        waiting[best] = False
        # Masks can only meet where their boxes do, so most pairs need no look at their pixels.
        boxes_meet = (x0 < x1[best]) & (x1 > x0[best]) & (y0 < y1[best]) & (y1 > y0[best])
        near = np.flatnonzero(waiting & boxes_meet)
        if len(near):
            rows = slice(y0[best], y1[best])
            shared = masks.area(found.masks[near, rows] & found.masks[best, rows])
            waiting[near] = overlap(shared, found.area[best], found.area[near]) <= limit
    return np.array(kept, int)
