"""OWL-ViT's image pyramid as CountSE's four scales."""

from collections.abc import Sequence

import numpy as np

from helpers.countse.selection import Choice, Scale
from helpers.networks.owl import Pyramid


def scales_of(patches: Pyramid, text: str) -> list[Scale]:
    """`split` cuts an array over all the patches into one for each scale."""
    features = patches.split(patches.centred)  # the embeddings, less the photo's mean
    scores = patches.split(patches.similarity(text))
    return [Scale(grid, features[k], scores[k]) for k, grid in enumerate(patches.grids)]


def soft_boxes(patches: Pyramid, choices: Sequence[Choice]) -> list[np.ndarray]:
    """For each scale, the boxes (n, 4) of its soft exemplars, as fractions of the photo's sides."""
    boxes = patches.split(patches.boxes)
    return [boxes[k][choice.kept] for k, choice in enumerate(choices)]
