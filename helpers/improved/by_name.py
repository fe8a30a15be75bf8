"""From a word to SAM: OWL-ViT's soft exemplars become the boxes that a user would have drawn."""

import numpy as np

from helpers.countse.pyramid import scales_of, soft_boxes
from helpers.countse.selection import soft_exemplars
from helpers.countse.settings import CountSESettings
from helpers.networks.owl import Pyramid
from helpers.sam.scene import Scene
from helpers.tokens.nms import box_area, shared_area

# All chosen on FSC-147 train.
PRESENCE_PATCHES = 15
MOST_BOXES = 5
APART = 0.3  # two boxes share less than this of the smaller
INSIDE = 0.8  # a box holds another if it covers this much of it,
HOLDER = 2.5  # and is this many times as large
HELD_BY_A_HEAP = 3  # a box that holds this many others is surely a heap
SIZE_RANGE = 3  # the factor in area by which a chosen box may differ from the first


def presence_of(patches: Pyramid, text: str) -> float:
    """How sure OWL-ViT is that the photo holds this at all: the mean cosine of its best patches."""
    return float(np.sort(patches.similarity(text))[-PRESENCE_PATCHES:].mean())


def boxes_for(scene: Scene, text: str, settings: CountSESettings) -> np.ndarray:
    """A few exemplar boxes (n, 4) in the photo's pixels."""
    choices = soft_exemplars(scales_of(scene.patches, text), settings)
    boxes = np.concatenate(soft_boxes(scene.patches, choices)) * np.tile(scene.photo.size, 2)
    shorter_side = (boxes[:, 2:] - boxes[:, :2]).min(axis=1)
    return typical_boxes(boxes[shorter_side >= 1])


def typical_boxes(boxes: np.ndarray) -> np.ndarray:
    """A word also finds heaps and parts. Single objects have a common size, and hold no others."""
    area = box_area(boxes)  # (n,)
    shared = shared_area(boxes[:, None], boxes)  # (n, n), like the next three
    size_gap = np.abs(np.log(area[:, None] / area))
    apart = shared / np.minimum(area[:, None], area) < APART
    holds = (shared / area > INSIDE) & (area[:, None] > HOLDER * area)

    # Each other box of about its size is a vote for a box, and each that it holds counts against.
    # A vote is 1 at an equal area, and 0.37 at e times the area.
    votes = (np.exp(-(size_gap**2)) * apart).sum(axis=1) / max(len(boxes), 1)
    merit = votes - np.minimum(holds.sum(axis=1), HELD_BY_A_HEAP) / HELD_BY_A_HEAP

    chosen: list[int] = []
    for index in np.argsort(-merit, kind="stable").tolist():
        fits_the_first = not chosen or size_gap[index, chosen[0]] < np.log(SIZE_RANGE)
        if fits_the_first and apart[index, chosen].all():
            chosen.append(index)
    return boxes[chosen[:MOST_BOXES]]
