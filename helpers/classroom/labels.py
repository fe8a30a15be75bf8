"""Which prompts find a real object, and how well vectors tell those from the rest."""

from dataclasses import dataclass

import numpy as np

from helpers.arguments.prompts import tidy_prompts
from helpers.counting import count
from helpers.improved.grid import grid_cells
from helpers.sam import masks
from helpers.sam.decoded import Candidates
from helpers.samples import Example
from helpers.tokens.exemplars import find_exemplars

SIZE_RANGE = 4  # the factor by which an object's area may lie beyond the exemplars'
PROMPTS = 800


def exemplars_of(example: Example, token: int = 0) -> Candidates:
    prompts = tidy_prompts(example.boxes, None, example.scene.photo.size)
    return find_exemplars(example.scene, prompts, token)


def object_points(example: Example) -> np.ndarray:
    """The labelled points (n, 2). For a photo without any, the default counter's finds stand in."""
    if example.points is None:
        return count(example.scene, boxes=example.boxes).points
    return np.asarray(example.points, float)


def owners(example: Example) -> np.ndarray:
    """For each cell, the number of the labelled object that a prompt there finds, or -1.

    It finds one if SAM's single mask holds that label and no other, at about an exemplar's size.
    """
    scene, sizes = example.scene.prepare(), exemplars_of(example).area
    found = Candidates.pick(scene.decode_cells(np.arange(len(scene.cell_centres))), mask=0)
    holds = masks.contain(found.masks, object_points(example) * scene.scale)
    fits = (found.area >= sizes.min() / SIZE_RANGE) & (found.area <= sizes.max() * SIZE_RANGE)
    return np.where(fits & (holds.sum(axis=1) == 1), holds.argmax(axis=1), -1)


@dataclass(frozen=True)
class Labelled:
    """Candidates from an even grid of prompts, and which of them are objects."""

    exemplars: Candidates
    candidates: Candidates
    cells: np.ndarray  # (n, 256) the embedding of each prompt's own cell
    positive: np.ndarray  # (n,) booleans

    def vectors(self, space: str) -> tuple[np.ndarray, np.ndarray]:
        """The candidates' and the exemplars' vectors, for "token", "embedding" or "cell"."""
        if space == "cell":
            return self.cells, self.exemplars.pooled
        return self.candidates.vectors(space), self.exemplars.vectors(space)


def labelled(example: Example, token: int = 0, owner: np.ndarray | None = None) -> Labelled:
    """About 800 candidates. Prompts on the exemplars themselves are left out, as too easy."""
    scene, exemplars = example.scene, exemplars_of(example, token)
    owner = owners(example) if owner is None else owner
    cells = grid_cells(scene.grid, PROMPTS)
    cells = cells[~scene.cells_under(exemplars).flat[cells]]
    candidates = Candidates.pick(scene.decode_cells(cells), 0, token)
    vectors = scene.embedding.reshape(-1, 256)[cells]
    return Labelled(exemplars, candidates, vectors, positive=owner[cells] >= 0)


def auc(likeness: np.ndarray, positive: np.ndarray) -> float:
    """The area under the ROC curve: the chance that a positive outscores a negative."""
    from sklearn.metrics import roc_auc_score  # slow to import

    has_both = positive.any() and not positive.all()
    return float(roc_auc_score(positive, likeness)) if has_both else np.nan


def principal_components(vectors: np.ndarray, number: int = 2) -> np.ndarray:
    """The vectors (n, d) along their directions of greatest variance: (n, number)."""
    from sklearn.decomposition import PCA

    return PCA(number, svd_solver="covariance_eigh").fit_transform(vectors.astype(float))
