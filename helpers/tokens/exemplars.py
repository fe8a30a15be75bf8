"""From the user's boxes and points to exemplars: a mask, a pooled embedding and a token for each."""

from dataclasses import replace

import numpy as np

from helpers.sam import masks
from helpers.sam.decoded import Candidates
from helpers.sam.scene import Scene
from helpers.tokens.nms import box_iou, iou


def find_exemplars(scene: Scene, prompts: np.ndarray, token: int = 0) -> Candidates:
    """Prompts (n, 4) are in the photo's pixels: boxes, or points given as x, y, x, y."""
    exemplars = find_masks(scene, prompts)
    if not exemplars.area.all():
        raise ValueError(
            "SAM finds no object at one of the boxes or points. Choose larger or clearer exemplars."
        )
    twins = [
        _point_twin(scene, mask, centre)
        for mask, centre in zip(exemplars.masks, exemplars.centre, strict=True)
    ]
    return replace(
        exemplars,
        token=np.array([twin.tokens[token] for twin in twins], np.float32).reshape(-1, 256),
    )


def find_masks(scene: Scene, prompts: np.ndarray) -> Candidates:
    """Of its four masks, a box takes the one that fits it best, and a click the surest."""
    decoded = scene.decode(prompts * np.tile(scene.scale, 2))
    too_large = (
        decoded.area > np.prod(scene.mask_shape) / 8
    )  # to be one of many objects: it is the heap
    sure = decoded.quality * decoded.stability - too_large
    merit = np.where(
        is_point(prompts)[:, None], sure, box_iou(decoded.box, decoded.prompt[:, None])
    )
    return Candidates.pick(decoded, np.where(decoded.area > 0, merit, -np.inf).argmax(axis=1))


def is_point(prompts: np.ndarray) -> np.ndarray:
    return (prompts[:, :2] == prompts[:, 2:]).all(axis=1)


def _point_twin(scene: Scene, mask: np.ndarray, centre: np.ndarray) -> np.record:
    """A box's token is unlike any point's. So try a few cells in its mask, and take the one that gives that mask."""
    inside = np.flatnonzero(masks.cells_inside(mask, scene.grid))
    if not len(inside):
        inside = np.linalg.norm(scene.cell_centres - centre, axis=1).argmin(keepdims=True)
    tried = scene.decode_cells(inside[(np.linspace(0.1, 0.9, 5) * len(inside)).astype(int)])
    return tried[
        iou(masks.area(tried.masks[:, 0] & mask), tried.area[:, 0], masks.area(mask)).argmax()
    ]
