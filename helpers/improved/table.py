"""A stage that changes no result: it keeps each cell's candidate, which no slider affects, for the next count."""

from weakref import WeakKeyDictionary

import numpy as np

from helpers.sam.decoded import Candidates
from helpers.sam.scene import Scene
from helpers.tokens.paper import PaperStages

# For each scene, its latest table: what that depends on, which cells it holds, and a row for every cell.
_tables: WeakKeyDictionary[Scene, tuple[tuple, np.ndarray, dict[str, np.ndarray]]] = (
    WeakKeyDictionary()
)


class Table(PaperStages):
    def propose(self, cells: np.ndarray) -> Candidates:
        references, size = self.references, len(self.scene.cell_centres)
        key = (
            type(self),
            self.settings.mask,
            self.settings.token,
            references.pooled.tobytes(),
            references.area.tobytes(),
        )
        table = _tables.get(self.scene)
        if table is None or table[0] != key:
            table = _tables[self.scene] = key, np.zeros(size, bool), {}
        _, known, columns = table
        missing = cells[~known[cells]]
        for start in range(0, len(missing), 128):  # in pieces, to keep a kernel small
            new = missing[start : start + 128]
            for name, values in vars(self.describe(self.scene, super().propose(new))).items():
                if name not in columns:
                    columns[name] = np.zeros((size, *values.shape[1:]), values.dtype)
                columns[name][new] = values
            known[new] = True
        return Candidates(**columns)[cells]
