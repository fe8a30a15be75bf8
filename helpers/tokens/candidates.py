"""From cells to candidates: ask SAM about each cell, take one of its masks, and describe it."""

from dataclasses import replace

import numpy as np

from helpers.sam.decoded import Candidates
from helpers.sam.scene import Scene
from helpers.tokens.stages import Stages


def find_candidates(
    cells: np.ndarray, scene: Scene, stages: Stages, references: Candidates, token: int
) -> Candidates:
    decoded = scene.decode_cells(cells)
    mask_numbers = stages.propose(decoded, references)
    return described(Candidates.pick(decoded, mask_numbers, token), scene, stages)


def described(candidates: Candidates, scene: Scene, stages: Stages) -> Candidates:
    """The candidates, with the features that the method wants beside SAM's own."""
    candidates = replace(candidates, dino=stages.dino(scene, candidates))
    return replace(candidates, features=stages.describe(scene, candidates))
