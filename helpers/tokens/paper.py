"""The paper's method, unimproved, as stages of the loop."""

from typing import TYPE_CHECKING

import numpy as np

from helpers.sam import masks
from helpers.sam.decoded import Candidates
from helpers.sam.scene import Scene
from helpers.tokens.loop import Step
from helpers.tokens.metrics import METRICS
from helpers.tokens.nms import iou, suppress
from helpers.tokens.prior import mean_embedding, prior_from, similarity_map, update_prior

if TYPE_CHECKING:
    from helpers.tokens.settings import Settings


class PaperStages:
    """The stages of one run. `references` are all the exemplars, and `exemplars` those that lie in this scene."""

    def __init__(
        self, scene: Scene, exemplars: Candidates, references: Candidates, settings: "Settings"
    ) -> None:
        self.scene, self.exemplars, self.references, self.settings = (
            scene,
            exemplars,
            references,
            settings,
        )
        self.metric = METRICS[settings.metric]
        self.exemplar_list = references.vectors(settings.space)
        self.union = masks.union(exemplars.masks)
        self.quiet_iterations = 0

    def start(self) -> np.ndarray:
        """The first prior, less the exemplars, which need no finding."""
        prior = prior_from(self.similarity(), self.settings.temperature)
        return update_prior(prior, self.cells_of(self.exemplars.masks), np.array(False), decay=1)

    def similarity(self) -> np.ndarray:
        return similarity_map(self.scene.embedding, mean_embedding(self.references))

    def propose(self, cells: np.ndarray) -> Candidates:
        return Candidates.pick(
            self.scene.decode_cells(cells), self.settings.mask, self.settings.token
        )

    @staticmethod
    def describe(scene: Scene, candidates: Candidates) -> Candidates:
        """A place to add features. The paper needs none beyond the decoder's."""
        return candidates

    def score(self, candidates: Candidates) -> np.ndarray:
        return self.metric.nearest(candidates.vectors(self.settings.space), self.exemplar_list)

    def verify(self, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
        scores = self.score(candidates)
        return scores, self.metric.accepts(scores, self.settings.threshold) & (candidates.area > 0)

    def update(self, step: Step) -> np.ndarray:
        """Accepted masks leave the prior, and rejected ones become less likely."""
        accepted, rejected = (
            step.candidates.masks[step.accepted],
            step.candidates.masks[~step.accepted],
        )
        return update_prior(
            step.prior, self.cells_of(accepted), self.cells_of(rejected), self.settings.decay
        )

    def remember(self, finds: Candidates) -> None:
        """Finds join the exemplar list, and the union of masks that early stopping watches."""
        self.exemplar_list = np.concatenate(
            [self.exemplar_list, finds.vectors(self.settings.space)]
        )
        before, self.union = self.union, self.union | masks.union(finds.masks)
        self.quiet_iterations = self.quiet_iterations + 1 if self.is_quiet(finds, before) else 0

    def is_quiet(self, finds: Candidates, union_before: np.ndarray) -> bool:
        before = masks.area(union_before)
        return bool(iou(before, before, masks.area(self.union)) > self.settings.stop_iou)

    def finished(self) -> bool:
        return self.quiet_iterations >= self.settings.patience

    def suppress(self, found: Candidates, scores: np.ndarray) -> tuple[Candidates, np.ndarray]:
        kept = suppress(found, found.quality, self.settings.nms)
        return found[kept], scores[kept]

    def cells_of(self, packed: np.ndarray) -> np.ndarray:
        """The cells (rows, columns) inside any of these masks."""
        return masks.cells_inside(masks.union(packed), self.scene.grid)
