"""From the user's boxes and points to exemplars: a mask, an embedding and a token for each."""

from dataclasses import replace

import numpy as np

from helpers.sam import masks
from helpers.sam.decoded import Candidates
from helpers.sam.scene import Scene
from helpers.tokens.nms import box_iou, iou

HEAP = 1 / 8  # a mask of more of the photo than this is hardly one of many objects
TRIED_CELLS = np.linspace(0.1, 0.9, 5)  # how far through an exemplar's cells, row by row


def find_exemplars(scene: Scene, prompts: np.ndarray, token: int = 0) -> Candidates:
    """Prompts (n, 4) are in the photo's pixels: boxes, or points given as x, y, x, y."""
    exemplars = find_masks(scene, prompts)
    if not exemplars.area.all():
        raise ValueError(
            "SAM finds no object at one of the boxes or points. Choose larger or clearer exemplars."
        )
    # Candidates come from points, and a box's token is unlike any point's.
    tokens = np.zeros_like(exemplars.token)
    for number in range(len(exemplars)):
        twin = point_that_gives(scene, exemplars.masks[number], exemplars.centre[number])
        tokens[number] = twin.tokens[token]
    return replace(exemplars, token=tokens)


def find_masks(scene: Scene, prompts: np.ndarray) -> Candidates:
    """Of its four masks, a box takes the one that fits it best, and a click the surest."""
    decoded = scene.decode(scene.to_mask_pixels(prompts))
    fit = box_iou(decoded.box, decoded.prompt[:, None])  # (n, 4)
    merit = np.where(is_point(prompts)[:, None], sureness(scene, decoded), fit)
    merit[decoded.area == 0] = -np.inf
    return Candidates.pick(decoded, merit.argmax(axis=1))


def sureness(scene: Scene, decoded: np.recarray) -> np.ndarray:
    """How sure SAM is of each mask (n, 4), from 0 to 1. The whole heap gets 1 less."""
    is_heap = decoded.area > HEAP * np.prod(scene.mask_shape)
    return decoded.quality * decoded.stability - is_heap


def is_point(prompts: np.ndarray) -> np.ndarray:
    return (prompts[:, :2] == prompts[:, 2:]).all(axis=1)


def point_that_gives(scene: Scene, mask: np.ndarray, centre: np.ndarray) -> np.record:
    """Of a few cells in the mask, the decoded one whose own mask is most like it."""
    inside = np.flatnonzero(masks.cells_inside(mask, scene.grid))
    if not len(inside):  # the mask lies between cells
        inside = np.linalg.norm(scene.cell_centres - centre, axis=1).argmin(keepdims=True)
    tried = scene.decode_cells(inside[(TRIED_CELLS * len(inside)).astype(int)])
    shared = masks.area(tried.masks[:, 0] & mask)
    return tried[iou(shared, tried.area[:, 0], masks.area(mask)).argmax()]
