"""Correcting a count: a false find that is pointed at goes, with those that are like it."""

import numpy as np

from helpers.improved.likeness import dino_term, embedding_term, with_prototype
from helpers.improved.run import Run
from helpers.sam.decoded import Candidates


def without_negatives(runs: list[Run], points: np.ndarray) -> list[Run]:
    """Drops the objects under the points (n, 2), and any more like those than like an exemplar."""
    negatives = Candidates.join([run.objects[run.under(points)].without_masks() for run in runs])
    if not len(negatives):
        return runs
    corrected = []
    for run in runs:
        positives = with_prototype(run.search.references)
        like_exemplars = resemblance(run.objects, positives) >= resemblance(run.objects, negatives)
        corrected.append(run.keeping(like_exemplars & ~run.under(points)))
    return corrected


def resemblance(objects: Candidates, others: Candidates) -> np.ndarray:
    """By looks alone: size and quality don't tell one kind from another."""
    return (embedding_term(objects, others) + dino_term(objects, others)).max(axis=1)
