"""Each cell's candidate, kept between counts. No slider affects it, so replays are much faster."""

from collections.abc import Callable, Hashable

import numpy as np

from helpers.sam.decoded import Candidates

CELLS_AT_ONCE = 128  # to keep a kernel small


class CandidateTable:
    """A row for each cell. `recipe` stands for all that the rows depend on."""

    def __init__(self, cells: int, recipe: Hashable) -> None:
        self.recipe = recipe
        self.is_known = np.zeros(cells, bool)
        self.columns: dict[str, np.ndarray] = {}

    def rows(self, cells: np.ndarray, find: Callable[[np.ndarray], Candidates]) -> Candidates:
        missing = cells[~self.is_known[cells]]
        for start in range(0, len(missing), CELLS_AT_ONCE):
            new = missing[start : start + CELLS_AT_ONCE]
            self._store(new, find(new))
        return Candidates(**self.columns)[cells]

    def _store(self, cells: np.ndarray, candidates: Candidates) -> None:
        for name, values in vars(candidates).items():
            if name not in self.columns:
                shape = len(self.is_known), *values.shape[1:]
                self.columns[name] = np.zeros(shape, values.dtype)
            self.columns[name][cells] = values
        self.is_known[cells] = True
