"""The baseline that sampling has to beat: the paper's method, with its prompts on an even grid."""

import numpy as np

from helpers.tokens.loop import Step
from helpers.tokens.paper import PaperStages
from helpers.tokens.settings import Settings


def grid_cells(grid: tuple[int, int], budget: int) -> np.ndarray:
    """The numbers of about `budget` cells, and no more, evenly spaced over a grid of rows and columns."""
    rows = int(np.clip(round(np.sqrt(budget * grid[0] / grid[1])), 1, min(budget, grid[0])))
    columns = min(budget // rows, grid[1])
    y, x = (
        ((np.arange(n) + 0.5) * side / n).astype(int)
        for n, side in zip((rows, columns), grid, strict=True)
    )
    return (y[:, None] * grid[1] + x).ravel()


class GridStages(PaperStages):
    """Visits every cell of a grid of iterations × prompts once, in random order, while the exemplar list grows."""

    def start(self) -> np.ndarray:
        prior = np.zeros(self.scene.grid)
        prior.flat[
            grid_cells(self.scene.grid, max(1, self.settings.iterations * self.settings.prompts))
        ] = 1
        return prior / prior.sum()

    def update(self, step: Step) -> np.ndarray:
        prior = step.prior.copy()
        prior.flat[step.cells] = 0
        return prior / (prior.sum() or 1)

    def finished(self) -> bool:
        return False


class GridSettings(Settings):
    @property
    def stages(self) -> type[PaperStages]:
        return GridStages
