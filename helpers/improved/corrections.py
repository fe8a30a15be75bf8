"""Correcting a count: a false find that is pointed at goes, with those that are like it."""

from dataclasses import replace

import numpy as np

from helpers.improved.likeness import dino_term, embedding_term, with_prototype
from helpers.improved.run import Run
from helpers.sam.decoded import Candidates

TIE = 1e-5  # resemblances this close differ only by rounding, and the object stays


def without_negatives(runs: list[Run], points: np.ndarray) -> list[Run]:
    """Drops the objects under the points (n, 2), and any more like those than like an exemplar."""
    negatives = Candidates.join([run.objects[run.under(points)].without_masks() for run in runs])
    return without_their_like(runs, points, negatives)


def without_their_like(runs: list[Run], points: np.ndarray, negatives: Candidates) -> list[Run]:
    """The same for `negatives` that were seen at these points, even if they aren't found now."""
    if not len(negatives) or not runs:
        return runs
    positives = with_prototype(trusted_exemplars(runs, points))
    corrected = []
    for run in runs:
        lead = resemblance(run.objects, positives) - resemblance(run.objects, negatives)
        stays = (lead >= -TIE) | run.is_exemplar
        corrected.append(run.keeping(stays & ~run.under(points)))
    return corrected


def trusted_exemplars(runs: list[Run], points: np.ndarray) -> Candidates:
    """The exemplars that aren't under a point. If all are, there is nothing else to go by."""
    exemplars = runs[0].search.references
    is_trusted = np.ones(len(exemplars), bool)
    for run in runs:
        is_rejected = replace(run, objects=run.exemplars).under(points)
        for embedding in run.exemplars.pooled[is_rejected]:
            is_trusted &= (exemplars.pooled != embedding).any(axis=1)
    return exemplars[is_trusted] if is_trusted.any() else exemplars


def resemblance(objects: Candidates, others: Candidates) -> np.ndarray:
    """By looks alone: size and quality don't tell one kind from another."""
    return (embedding_term(objects, others) + dino_term(objects, others)).max(axis=1)
