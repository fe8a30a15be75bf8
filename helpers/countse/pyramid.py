"""OWL-ViT's image pyramid as CountSE's four scales."""

import numpy as np

from helpers.countse.selection import Scale, select
from helpers.countse.settings import CountSESettings
from helpers.networks.owl import Pyramid


def scales_of(patches: Pyramid, text: str) -> list[Scale]:
    features = patches.split(patches.centred)
    scores = patches.split(patches.similarity(text))
    return [Scale(*parts) for parts in zip(patches.grids, features, scores, strict=True)]


def soft_boxes(patches: Pyramid, text: str) -> list[np.ndarray]:
    choices = select(scales_of(patches, text), CountSESettings())
    return [
        boxes[choice.kept]
        for boxes, choice in zip(patches.split(patches.boxes), choices, strict=True)
    ]
