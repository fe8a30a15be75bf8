"""Three improvements to finding objects: best mask, clearing and containment."""

import numpy as np

from helpers.improved.likeness import size_likeness
from helpers.sam import masks
from helpers.sam.decoded import Candidates
from helpers.tokens.metrics import Metric, cosine
from helpers.tokens.nms import suppress
from helpers.tokens.prior import prior_from

SMALLEST = 1 / 8  # an object's least area, over the smallest exemplar's
LARGEST = 4  # its greatest, over the largest exemplar's
SINGLE_MASK_BONUS = 0.15  # or a part that happens to resemble an exemplar would beat SAM's choice


# Best mask


def best_mask(decoded: np.recarray, exemplars: Candidates) -> np.ndarray:
    """Of each prompt's four masks, the one most like an exemplar: not a part, and not the heap."""
    # In float64, a mask's merit doesn't depend on which others are computed with it.
    vectors = decoded.pooled.reshape(4 * len(decoded), -1).astype(np.float64)
    likeness = cosine(vectors, exemplars.pooled)  # (4n, m)
    likeness += size_likeness(decoded.area.ravel(), exemplars.area)
    merit = likeness.max(axis=1).reshape(-1, 4)  # (n, 4)
    merit += decoded.quality
    merit += of_fitting_size(decoded, exemplars)  # 1 or 0, which usually outweighs the rest
    merit[:, 0] += SINGLE_MASK_BONUS
    return merit.argmax(axis=1)


def of_fitting_size(candidates: Candidates | np.recarray, exemplars: Candidates) -> np.ndarray:
    large_enough = candidates.area >= SMALLEST * exemplars.area.min()
    small_enough = candidates.area <= LARGEST * exemplars.area.max()
    return large_enough & small_enough


# Clearing


def nearest_prior(embedding: np.ndarray, exemplars: np.ndarray, temperature: float) -> np.ndarray:
    """Each cell goes by its nearest exemplar: the mean of two unlike kinds may resemble neither."""
    rows, columns, width = embedding.shape
    cosines = cosine(embedding.reshape(-1, width), exemplars)  # (cells, m)
    return prior_from(cosines.max(axis=1).reshape(rows, columns), temperature)


def accepted_or_asked(in_accepted_masks: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """A cell always gives the same answer, so never ask about it twice."""
    return in_accepted_masks | asked


def no_new_object(finds: Candidates, union: np.ndarray) -> bool:
    """Go on while new objects come, however small they are beside all the earlier ones."""
    is_new = masks.area(finds.masks & union) < finds.area / 2  # under half was found before
    return not is_new.any()


# Containment


def by_score(
    found: Candidates, scores: np.ndarray, is_exemplar: np.ndarray, metric: Metric
) -> np.ndarray:
    """The user's own exemplars come first, and then the finds that are most like them."""
    likeness = -scores if metric.is_distance else scores
    return np.where(is_exemplar, np.inf, likeness)


def suppress_parts(found: Candidates, priority: np.ndarray, limit: float) -> np.ndarray:
    """Measure overlap against the smaller mask, so that a part never counts beside its whole."""
    return suppress(found, priority, limit, overlap_over_smaller)


def overlap_over_smaller(
    shared: np.ndarray, area: np.ndarray, other_area: np.ndarray
) -> np.ndarray:
    return shared / np.minimum(area, other_area)
