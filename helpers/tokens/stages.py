"""A method is a list of plain functions, one for each stage of the loop in `loop.py`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from helpers.sam.decoded import Candidates
from helpers.sam.scene import Scene
from helpers.tokens.settings import Settings


@dataclass(frozen=True)
class Stages:
    """In the order in which they run. `count` takes a function of yours by any of these names.

    A stage's `exemplars` are all m of them: `Search.references`. Its `standards` are what the n
    candidates are compared with: at first those exemplars, and later perhaps finds too.
    A grid is an array (rows, columns) over the cells.
    """

    # Where to look
    prior: Callable  # embedding (rows, columns, d), exemplars (m, d), temperature -> a grid
    sample: Callable  # prior, prompts, rng -> the numbers of the cells to ask SAM about

    # What is there
    propose: Callable  # decoded, exemplars -> which of its four masks each prompt offers (n,)
    dino: Callable  # scene, candidates -> a second encoder's vectors (n, k): `candidates.dino`
    describe: Callable  # scene, candidates -> any other features (n, k): `candidates.features`

    # What to believe
    standards: Callable  # exemplars -> what the first candidates are compared with
    score: Callable  # candidates, standards -> scores (n,)
    plausible: Callable  # candidates, exemplars -> which could be objects at all (n,)
    verify: Callable  # candidates, scores, threshold -> which score well enough (n,)

    # What to learn from it
    clear: Callable  # the grids of cells in accepted masks, and of cells asked -> those to drop
    update: Callable  # prior, the grids of dropped and of rejected cells, decay -> the next prior
    remember: Callable  # standards, finds -> the next standards
    quiet: Callable  # finds, the union of all earlier masks -> whether nothing much is new

    # Counting each object once
    rank: Callable  # found, scores, which of them are exemplars -> priorities (n,)
    suppress: Callable  # found, priorities, limit -> the indices to keep
    review: Callable  # search, outcome -> the final outcome


@dataclass(frozen=True, eq=False)
class Search:
    """All that one run of the loop starts from."""

    stages: Stages
    settings: Settings
    scene: Scene
    exemplars: Candidates  # those that lie in this scene, and so count
    references: Candidates  # all the exemplars, also those in other tiles and photos
    candidates_at: Callable[[np.ndarray], Candidates]  # `find_candidates`, for this scene


@dataclass(frozen=True)
class Step:
    """One iteration, for n prompts."""

    prior: np.ndarray  # (rows, columns), before the draw
    cells: np.ndarray  # (n,) the cells drawn
    candidates: Candidates
    scores: np.ndarray  # (n,)
    accepted: np.ndarray  # (n,) booleans


@dataclass(frozen=True)
class Outcome:
    """The objects counted, their scores, and every step on the way."""

    objects: Candidates
    scores: np.ndarray
    history: list[Step]
