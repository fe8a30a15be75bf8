"""The counting loop (the paper's Figure 2). What each stage does is up to the method."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from helpers.sam.decoded import Candidates
from helpers.tokens.prior import sample_cells

if TYPE_CHECKING:
    from helpers.tokens.paper import PaperStages


@dataclass(frozen=True)
class Step:
    """One iteration, for n prompts."""

    prior: np.ndarray  # (rows, columns), before the draw
    cells: np.ndarray  # (n,) the cells drawn
    candidates: Candidates
    scores: np.ndarray  # (n,)
    accepted: np.ndarray  # (n,) booleans


def run(
    stages: "PaperStages", iterations: int, prompts: int, seed: int
) -> tuple[Candidates, np.ndarray, list[Step]]:
    """The objects counted, their scores, and every step on the way."""
    rng = np.random.default_rng(seed)
    prior = stages.start()
    found, found_scores = [stages.exemplars], [stages.score(stages.exemplars)]
    history: list[Step] = []
    while len(history) < iterations and prior.any() and not stages.finished():
        cells = sample_cells(prior, prompts, rng)
        candidates = stages.describe(stages.scene, stages.propose(cells))
        scores, accepted = stages.verify(candidates)
        history.append(Step(prior, cells, candidates, scores, accepted))
        prior = stages.update(history[-1])
        found.append(candidates[accepted])
        found_scores.append(scores[accepted])
        stages.remember(found[-1])
    objects, scores = stages.suppress(Candidates.join(found), np.concatenate(found_scores))
    return objects, scores, history
