"""Three improvements to finding objects. Each replaces stages of the paper's method."""

import numpy as np

from helpers.sam import masks
from helpers.sam.decoded import Candidates
from helpers.tokens.loop import Step
from helpers.tokens.metrics import cosine
from helpers.tokens.nms import suppress
from helpers.tokens.paper import PaperStages
from helpers.tokens.prior import update_prior

SMALLEST, LARGEST = 1 / 8, 4  # of an object's area, over the smallest and the largest exemplar's
SINGLE_MASK_BONUS = (
    0.15  # or a part that happens to resemble an exemplar would beat SAM's own choice
)
SIZE_PENALTY = 0.1  # for each factor of e in area, on the scale of a cosine


def size_likeness(area: np.ndarray, other_area: np.ndarray) -> np.ndarray:
    """1 for equal areas, and less the more they differ: (n,) and (m,) to (n, m)."""
    return 1 - SIZE_PENALTY * np.abs(np.log(np.maximum(area, 1))[:, None] - np.log(other_area))


def fits(area: np.ndarray, references: Candidates) -> np.ndarray:
    return (
        (area >= SMALLEST * references.area.min())
        & (area <= LARGEST * references.area.max())
        & (area > 0)
    )


class BestMask(PaperStages):
    """Of a prompt's four masks, take the one most like an exemplar: not a part, and not the heap."""

    def propose(self, cells: np.ndarray) -> Candidates:
        decoded = self.scene.decode_cells(cells)
        likeness = cosine(decoded.pooled.reshape(-1, 256).astype(float), self.references.pooled)
        likeness = likeness + size_likeness(decoded.area.ravel(), self.references.area)
        merit = (
            likeness.max(axis=1).reshape(-1, 4)
            + decoded.quality
            + fits(decoded.area, self.references)
        )
        merit[:, 0] += SINGLE_MASK_BONUS
        return Candidates.pick(decoded, merit.argmax(axis=1), self.settings.token)

    def verify(self, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
        scores, accepted = super().verify(candidates)
        return scores, accepted & fits(candidates.area, self.references)


class Clearing(PaperStages):
    """Never ask twice about a place, and stop when new objects stop coming, however many there are."""

    def similarity(self) -> np.ndarray:
        """To the nearest exemplar: the mean of two unlike kinds may resemble neither."""
        return (
            cosine(self.scene.embedding.reshape(-1, 256), self.references.pooled)
            .max(axis=1)
            .reshape(self.scene.grid)
        )

    def update(self, step: Step) -> np.ndarray:
        found = step.candidates
        cleared = self.cells_of(found.masks[step.accepted]).copy()
        cleared.flat[step.cells] = True
        return update_prior(
            step.prior, cleared, self.cells_of(found.masks[~step.accepted]), self.settings.decay
        )

    def is_quiet(self, finds: Candidates, union_before: np.ndarray) -> bool:
        return not (masks.area(finds.masks & union_before) < finds.area / 2).any()


class Containment(PaperStages):
    """Measure overlap against the smaller mask, so that a part never counts beside its whole."""

    def suppress(self, found: Candidates, scores: np.ndarray) -> tuple[Candidates, np.ndarray]:
        priority = -scores if self.metric.is_distance else scores.copy()
        priority[: len(self.exemplars)] = np.inf
        kept = suppress(found, priority, self.settings.nms, overlap_over_smaller)
        return found[kept], scores[kept]


def overlap_over_smaller(
    shared: np.ndarray, area: np.ndarray, other_area: np.ndarray
) -> np.ndarray:
    return shared / np.minimum(area, other_area)
