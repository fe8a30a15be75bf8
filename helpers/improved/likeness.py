"""The default's score: the plain mean of a list of terms, each near 1 for a true object.

A term compares n candidates with m standards, and gives (n, m).
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from helpers.sam.decoded import Candidates
from helpers.sam.scene import Scene
from helpers.tokens.metrics import cosine, directions

SIZE_PENALTY = 0.1  # for each factor of e in area, on the scale of a cosine


def mean_of_terms(
    candidates: Candidates, standards: Candidates, terms: Sequence[Callable]
) -> np.ndarray:
    """Each candidate's score (n,) against the standard that it resembles most."""
    total = sum(term(candidates, standards) for term in terms)  # (n, m)
    return np.max(total, axis=1) / len(terms)


def embedding_term(candidates: Candidates, standards: Candidates) -> np.ndarray:
    """Is it made of the same stuff, in SAM's eyes?"""
    return cosine(candidates.pooled, standards.pooled)


def quality_term(candidates: Candidates, standards: Candidates) -> np.ndarray:
    """Does SAM take the mask for one whole object? That is the same against every standard."""
    return np.repeat(candidates.quality[:, None], len(standards), axis=1)


def size_term(candidates: Candidates, standards: Candidates) -> np.ndarray:
    return size_likeness(candidates.area, standards.area)


def dino_term(candidates: Candidates, standards: Candidates) -> np.ndarray:
    """Ask a second encoder, which knows kinds of thing better than SAM does."""
    return cosine(candidates.dino, standards.dino)


# By the improvement that brings each. Without likeness itself, there are no terms at all.
TERMS = {"likeness": embedding_term, "quality": quality_term, "size": size_term, "dino": dino_term}


def size_likeness(area: np.ndarray, other_area: np.ndarray) -> np.ndarray:
    """1 for equal areas, and less the more they differ: (n,) and (m,) to (n, m)."""
    log_area = np.log(np.maximum(area, 1))  # a mask may be empty
    return 1 - SIZE_PENALTY * np.abs(log_area[:, None] - np.log(other_area))


def dino_under_masks(scene: Scene, candidates: Candidates) -> np.ndarray:
    return scene.mean_under(candidates, scene.dino)


def with_prototype(exemplars: Candidates) -> Candidates:
    """The standards: each exemplar, so that unlike kinds can be counted, and their prototype."""
    return Candidates.join([exemplars, prototype(exemplars)])


def prototype(group: Candidates) -> Candidates:
    """One typical member: the group's mean directions, and the geometric mean of its sizes."""
    sides = np.maximum(group.box[:, 2:] - group.box[:, :2], 1).astype(float)  # (m, 2)
    width, height = geometric_mean(sides)[0]
    return replace(
        group[:1].without_masks(),
        pooled=directions(group.pooled).mean(axis=0, keepdims=True),
        dino=directions(group.dino).mean(axis=0, keepdims=True),
        features=group.features.mean(axis=0, keepdims=True),
        token=group.token.mean(axis=0, keepdims=True),
        quality=group.quality.mean(keepdims=True),
        area=geometric_mean(group.area),
        box=np.array([[0, 0, width, height]]),  # it has a size, but no place
    )


def geometric_mean(values: np.ndarray) -> np.ndarray:
    return np.exp(np.log(values).mean(axis=0, keepdims=True))


def keep_the_list(standards: Candidates, finds: Candidates) -> Candidates:
    """Finds never become standards, so one false find can't start a chain."""
    return standards
