"""The baseline that sampling has to beat: the paper's method, with its prompts on an even grid."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from helpers.sam.decoded import Candidates
from helpers.tokens.paper import paper_stages
from helpers.tokens.prior import update_prior
from helpers.tokens.settings import Settings
from helpers.tokens.stages import Stages


@dataclass(frozen=True)
class GridSettings(Settings):
    preset: ClassVar[str] = "grid"


def grid_stages(settings: Settings, exemplar_areas: np.ndarray) -> Stages:
    """Visits each of iterations × prompts cells once, in random order, while the list grows."""
    budget = max(1, settings.iterations * settings.prompts)
    return replace(
        paper_stages(settings, exemplar_areas),
        prior=partial(even_prior, budget=budget),
        clear=asked_cells,
        update=update_without_decay,
        quiet=never_quiet,
    )


def grid_cells(grid: tuple[int, int], budget: int) -> np.ndarray:
    """The numbers of about `budget` cells, and no more, evenly spaced over rows and columns."""
    height, width = grid
    rows = round(np.sqrt(budget * height / width))  # so that the gaps are square
    rows = max(1, min(rows, budget, height))
    columns = min(budget // rows, width)
    y = ((np.arange(rows) + 0.5) * height / rows).astype(int)
    x = ((np.arange(columns) + 0.5) * width / columns).astype(int)
    return (y[:, None] * width + x).ravel()


def even_prior(
    embedding: np.ndarray, exemplars: np.ndarray, temperature: float, budget: int
) -> np.ndarray:
    rows, columns, _ = embedding.shape
    prior = np.zeros((rows, columns))
    prior.flat[grid_cells((rows, columns), budget)] = 1
    return prior / prior.sum()


def asked_cells(in_accepted_masks: np.ndarray, asked: np.ndarray) -> np.ndarray:
    return asked


def update_without_decay(
    prior: np.ndarray, dropped: np.ndarray, rejected: np.ndarray, decay: float
) -> np.ndarray:
    return update_prior(prior, dropped, rejected, decay=1)


def never_quiet(finds: Candidates, union: np.ndarray) -> bool:
    return False
