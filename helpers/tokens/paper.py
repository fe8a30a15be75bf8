"""The paper's method, unimproved: its list of stages, and the small ones among them."""

from functools import partial

import numpy as np

from helpers.sam import masks
from helpers.sam.decoded import Candidates
from helpers.sam.scene import Scene
from helpers.tokens.metrics import Metric, as_metric
from helpers.tokens.nms import iou, suppress
from helpers.tokens.prior import mean_prior, sample_cells, update_prior
from helpers.tokens.settings import Settings
from helpers.tokens.stages import Outcome, Search, Stages


def paper_stages(settings: Settings, exemplar_areas: np.ndarray) -> Stages:
    """`partial` fills in a function's last arguments, so that it fits its stage."""
    metric = as_metric(settings.metric)
    return Stages(
        prior=partial(mean_prior, areas=exemplar_areas),
        sample=sample_cells,
        propose=partial(same_mask, number=settings.mask),
        dino=no_features,
        describe=no_features,
        standards=the_exemplars,
        score=partial(nearest_score, metric=metric, space=settings.space),
        plausible=not_empty,
        verify=partial(within_threshold, metric=metric),
        clear=accepted_cells,
        update=update_prior,
        remember=grow_the_list,
        quiet=partial(union_hardly_grows, stop_iou=settings.stop_iou),
        rank=by_quality,
        suppress=suppress,
        review=no_review,
    )


def same_mask(decoded: np.recarray, exemplars: Candidates, number: int) -> np.ndarray:
    return np.full(len(decoded), number)


def no_features(scene: Scene, candidates: Candidates) -> np.ndarray:
    return np.zeros((len(candidates), 0), np.float32)


def the_exemplars(exemplars: Candidates) -> Candidates:
    return exemplars


def nearest_score(
    candidates: Candidates, standards: Candidates, metric: Metric, space: str
) -> np.ndarray:
    return metric.nearest(candidates.vectors(space), standards.vectors(space))


def not_empty(candidates: Candidates, exemplars: Candidates) -> np.ndarray:
    return candidates.area > 0


def within_threshold(
    candidates: Candidates, scores: np.ndarray, threshold: float, metric: Metric
) -> np.ndarray:
    return metric.accepts(scores, threshold)


def accepted_cells(in_accepted_masks: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """Only what is accepted leaves the prior, so a rejected cell may be asked again."""
    return in_accepted_masks


def grow_the_list(standards: Candidates, finds: Candidates) -> Candidates:
    """Every find becomes an exemplar for the iterations after it."""
    return Candidates.join([standards, finds.without_masks()])


def union_hardly_grows(finds: Candidates, union: np.ndarray, stop_iou: float) -> bool:
    before = masks.area(union)
    after = masks.area(union | masks.union(finds.masks))
    shared = before  # the old union lies wholly inside the new one
    return bool(iou(shared, before, after) > stop_iou)


def by_quality(found: Candidates, scores: np.ndarray, is_exemplar: np.ndarray) -> np.ndarray:
    return found.quality


def no_review(search: Search, outcome: Outcome) -> Outcome:
    return outcome
