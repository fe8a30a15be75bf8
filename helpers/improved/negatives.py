"""Correcting a count: the reader points at a false find, and it goes, with those that are like it."""

import numpy as np

from helpers.improved.likeness import prototype
from helpers.result import Run
from helpers.sam import masks
from helpers.sam.decoded import Candidates
from helpers.tokens.metrics import cosine


def without_negatives(runs: list[Run], points: np.ndarray, exemplars: Candidates) -> list[Run]:
    """Drops the objects under the points (n, 2), and any that is more like one of those than like the exemplars."""
    marked = [under(run, points) for run in runs]
    negatives = Candidates.join([run.objects[mark] for run, mark in zip(runs, marked, strict=True)])
    if not len(negatives):
        return runs
    positives = Candidates.join([exemplars, prototype(exemplars)])
    return [
        run.keeping(
            ~mark & (_likeness(run.objects, positives) >= _likeness(run.objects, negatives))
        )
        for run, mark in zip(runs, marked, strict=True)
    ]


def under(run: Run, points: np.ndarray) -> np.ndarray:
    """Which of the run's objects hold one of the points."""
    inside = points[((points >= run.tile.region[:2]) & (points <= run.tile.region[2:])).all(axis=1)]
    return np.any(
        masks.contain(run.objects.masks, (inside - run.tile.region[:2]) * run.scene.scale), axis=1
    )


def _likeness(objects: Candidates, others: Candidates) -> np.ndarray:
    return (cosine(objects.pooled, others.pooled) + cosine(objects.extra, others.extra)).max(axis=1)
