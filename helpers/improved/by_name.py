"""The bridge from a word to SAM: OWL-ViT's soft exemplars become the boxes that a user would have drawn."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from helpers.countse.pyramid import soft_boxes
from helpers.networks.owl import Pyramid, embed_text
from helpers.sam.scene import Scene
from helpers.tokens.nms import shared_area

MOST_BOXES = 5  # chosen on FSC-147 train, like the other numbers here


def presence_of(patches: Pyramid, text: str) -> float:
    """How sure OWL-ViT is that the photo holds this at all."""
    return float(np.sort(patches.similarity(text))[-15:].mean())


def boxes_for(scene: Scene, text: str, presence: float, negatives: ArrayLike = ()) -> np.ndarray:
    """A few exemplar boxes (n, 4) in the photo's pixels, or none if the photo doesn't seem to hold this."""
    embed_text(text)  # refuses an overlong text before the photo is encoded
    patches = scene.patches
    if presence_of(patches, text) < presence:
        return np.zeros((0, 4))
    boxes, wrong = _chosen_boxes(patches, text, scene.photo.size), np.reshape(negatives, (-1, 1, 2))
    return boxes[~((wrong >= boxes[:, :2]) & (wrong <= boxes[:, 2:])).all(axis=2).any(axis=0)]


@lru_cache(maxsize=8)  # no slider changes these
def _chosen_boxes(patches: Pyramid, text: str, size: tuple[int, int]) -> np.ndarray:
    boxes = np.concatenate(soft_boxes(patches, text)) * np.tile(size, 2)
    return typical_boxes(boxes[(boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= 1])


def typical_boxes(boxes: np.ndarray) -> np.ndarray:
    """A word also finds heaps and parts. Single objects are the boxes of a common size that hold no others."""
    areas, shared = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1), shared_area(boxes[:, None], boxes)
    size_gap = np.abs(np.log(areas[:, None] / areas))
    apart = shared / np.minimum(areas[:, None], areas) < 0.3
    holds = (shared / areas > 0.8) & (areas[:, None] > 2.5 * areas)
    merit = (np.exp(-(size_gap**2)) * apart).sum(axis=1) / max(len(boxes), 1) - holds.sum(
        axis=1
    ).clip(0, 3) / 3
    chosen: list[int] = []
    for index in np.argsort(-merit, kind="stable").tolist():
        if apart[index, chosen].all() and (size_gap[index, chosen[:1]] < np.log(3)).all():
            chosen.append(index)
    return boxes[chosen[:MOST_BOXES]]
