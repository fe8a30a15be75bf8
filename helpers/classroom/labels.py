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


def exemplars_of(example: Example, token: int = 0) -> Candidates:
    return find_exemplars(
        example.scene, tidy_prompts(example.boxes, None, example.scene.photo.size), token
    )


def object_points(example: Example) -> np.ndarray:
    """The labelled points (n, 2). For a photo without any, the default counter's finds stand in."""
    if example.points is None:
        return count(example.scene, boxes=example.boxes).points
    return np.asarray(example.points, float)


def owners(example: Example) -> np.ndarray:
    """For each cell, the number of the labelled object that a prompt there finds, or -1.

    It finds one if SAM's single mask holds that label and no other, at a quarter to four times an exemplar's area.
    """
    scene, sizes = example.scene.prepare(), exemplars_of(example).area
    found = Candidates.pick(scene.decode_cells(np.arange(len(scene.cell_centres))), mask=0)
    holds = masks.contain(found.masks, object_points(example) * scene.scale)
    is_object = (
        (holds.sum(axis=1) == 1) & (found.area >= sizes.min() / 4) & (found.area <= sizes.max() * 4)
    )
    return np.where(is_object, holds.argmax(axis=1), -1)


@dataclass(frozen=True)
class Labelled:
    """Candidates from an even grid of prompts, and which of them are objects."""

    exemplars: Candidates
    candidates: Candidates
    cells: np.ndarray  # (n, 256) the embedding of each prompt's own cell
    positive: np.ndarray  # (n,) booleans

    def vectors(self, space: str) -> tuple[np.ndarray, np.ndarray]:
        """The candidates' and the exemplars' vectors in the space "token", "embedding" or "cell"."""
        if space == "cell":
            return self.cells, self.exemplars.pooled
        return self.candidates.vectors(space), self.exemplars.vectors(space)


def labelled(example: Example, token: int = 0, owner: np.ndarray | None = None) -> Labelled:
    """About 800 candidates. Prompts on the exemplars themselves are left out, as too easy."""
    scene, exemplars = example.scene, exemplars_of(example, token)
    owner = owners(example) if owner is None else owner
    cells = grid_cells(scene.grid, 800)
    cells = cells[~masks.cells_inside(masks.union(exemplars.masks), scene.grid).flat[cells]]
    candidates = Candidates.pick(scene.decode_cells(cells), 0, token)
    return Labelled(
        exemplars, candidates, scene.embedding.reshape(-1, 256)[cells], owner[cells] >= 0
    )


def auc(likeness: np.ndarray, positive: np.ndarray) -> float:
    """The area under the ROC curve: the chance that a positive outscores a negative, ties counting half."""
    gaps = likeness[positive, None] - likeness[~positive]
    return float((np.sign(gaps).mean() + 1) / 2) if gaps.size else float("nan")


def principal_axes(vectors: np.ndarray, number: int = 2) -> np.ndarray:
    """The directions (d, number) of greatest variance, each signed so that its largest entry is positive."""
    axes = np.linalg.eigh(np.cov(vectors.T))[1][:, : -number - 1 : -1]
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(number)])
