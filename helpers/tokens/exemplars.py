"""From the user's boxes and points to exemplars: a mask, an embedding and a token for each."""

from dataclasses import replace

import numpy as np

from helpers.sam import masks
from helpers.sam.decoded import Candidates
from helpers.sam.scene import Scene
from helpers.tokens.nms import box_iou, iou

HEAP = 1 / 8  # a mask of more of the photo than this is hardly one of many objects
TRIED_FRACTIONS = np.linspace(0.1, 0.9, 5)  # of the way through an exemplar's cells, row by row
SINGLE_MASK = 0  # of the four, the one that SAM gives when it is asked for one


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
        tokens[number] = twin.tokens[token]  # one of its five
    return replace(exemplars, token=tokens)


def find_masks(scene: Scene, prompts: np.ndarray) -> Candidates:
    """Of its four masks, a box takes the one that fits it best, and a click the surest."""
    decoded = scene.decode(scene.to_mask_pixels(prompts))
    fit = box_iou(decoded.box, decoded.prompt[:, None])  # (n, 4)
    merit = np.where(is_point(prompts)[:, None], sureness(scene, decoded), fit)
    merit[decoded.area == 0] = -np.inf
    return Candidates.pick(decoded, merit.argmax(axis=1))


def sureness(scene: Scene, decoded: np.recarray) -> np.ndarray:
    """How sure SAM is of each mask (n, 4), from 0 to 1. The whole heap gets 1 less.

    Quality is SAM's own guess. Stability is high if a stricter cut-off leaves the same mask.
    """
    is_heap = decoded.area > HEAP * np.prod(scene.mask_shape)
    sure = decoded.quality * decoded.stability
    return np.where(is_heap, sure - 1, sure)


def is_point(prompts: np.ndarray) -> np.ndarray:
    return (prompts[:, :2] == prompts[:, 2:]).all(axis=1)


def point_that_gives(scene: Scene, mask: np.ndarray, centre: np.ndarray) -> np.record:
    """Of a few cells in the mask, the decoded one whose own mask is most like it."""
    inside = np.flatnonzero(masks.cells_inside(mask, scene.grid))
    if not len(inside):  # the mask lies between cells
        inside = np.linalg.norm(scene.cell_centres - centre, axis=1).argmin(keepdims=True)
    places = (TRIED_FRACTIONS * len(inside)).astype(int)
    tried = scene.decode_cells(inside[places])
    shared = masks.area(tried.masks[:, SINGLE_MASK] & mask)
    return tried[iou(shared, tried.area[:, SINGLE_MASK], masks.area(mask)).argmax()]
