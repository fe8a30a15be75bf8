"""The counter that a word must beat: OWL-ViT's own boxes, after NMS, above a threshold."""

from dataclasses import dataclass

import numpy as np

from helpers.arguments.checks import check_numbers, number
from helpers.sam.scene import Scene


@dataclass(frozen=True)
class OwlSettings:
    """Both were chosen on FSC-147 train, where a share of the top score beat a fixed score."""

    threshold: float = number(0.125, 0, 1)  # as a share of the best box's score
    nms: float = number(0.1, 0, 1)

    def __post_init__(self) -> None:
        check_numbers(self)


def thresholded(scene: Scene, text: str, settings: OwlSettings) -> tuple[np.ndarray, np.ndarray]:
    """The centres (n, 2) of the boxes in the photo's pixels, and their scores."""
    patches = scene.patches
    kept = patches.distinct(text, settings.nms)
    scores = 1 / (1 + np.exp(-patches.logits(text)[kept]))  # the sigmoid
    scores /= scores.max()
    centres = patches.boxes[kept].reshape(-1, 2, 2).mean(axis=1) * scene.photo.size
    counted = scores >= settings.threshold
    return centres[counted], scores[counted]
