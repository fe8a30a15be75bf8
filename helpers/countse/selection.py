"""From a word to soft exemplars, over any four feature maps (the paper's sections 3.2 and 3.3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from helpers.countse import clustering
from helpers.countse.settings import CountSESettings


@dataclass(frozen=True)
class Scale:
    """One feature map, and how well each cell answers to a word. Cells are numbered row by row."""

    grid: tuple[int, int]
    features: np.ndarray  # (cells, d)
    scores: np.ndarray  # (cells,)


@dataclass(frozen=True)
class Choice:
    """What became of one scale's cells. Both lists of cells start with the best."""

    top: np.ndarray  # (M,) the candidates
    in_cluster: np.ndarray  # (M,) booleans
    quota: int
    kept: np.ndarray  # the soft exemplars: at most `quota` cells


def soft_exemplars(scales: Sequence[Scale], settings: CountSESettings) -> list[Choice]:
    """At each scale: select the candidates, cluster them, and keep the largest cluster's best."""
    select = settings.parts.get("select", top_cells)
    cluster = settings.parts.get("cluster", clustering.cluster)
    top_scores = np.array([scale.scores.max() for scale in scales])  # equation 3
    if "quotas" in settings.without:
        top_scores = np.ones(len(scales))

    choices = []
    for scale, quota in zip(scales, quotas(top_scores, settings.exemplars).tolist(), strict=True):
        top = select(scale.scores, settings.top)
        in_cluster = np.ones(len(top), bool)
        if "clustering" not in settings.without:
            in_cluster = clustering.in_largest(cluster(scale.features[top], settings.eigengap))
        # Without averaging, the best cell alone stands for its scale.
        most = 1 if "averaging" in settings.without else quota
        choices.append(Choice(top, in_cluster, quota, kept=top[in_cluster][:most]))
    return choices


def text_scores(features: np.ndarray, text: np.ndarray) -> np.ndarray:
    """Equation 1: each cell's largest dot product with a token. (cells, d), (L, d) to (cells,)."""
    return (features @ text.T).max(axis=1)


def top_cells(scores: np.ndarray, top: int) -> np.ndarray:
    """Equation 2: the numbers of the `top` best cells, the best first."""
    return np.argsort(-scores, kind="stable")[:top]


def quotas(top_scores: np.ndarray, total: int) -> np.ndarray:
    """Equations 4 and 5 in whole numbers: at least 1 each, and the remainder to the best scale."""
    # A negative score would take exemplars from the other scales.
    weights = np.clip(top_scores, 1e-30, None, dtype=float)
    exact = total * weights / weights.sum()
    shares = np.floor(exact + 1e-9).astype(int)  # so that 2.9999999999 is 3
    shares = np.maximum(shares, 1)
    while shares.sum() > total:
        shares[shares.argmax()] -= 1
    shares[np.argmax(top_scores)] += total - shares.sum()
    return shares


def exemplar_tokens(maps: Sequence[Any], choices: Sequence[Choice]) -> list[Any]:
    """A token (d,) for each scale: the mean of its soft exemplars.

    The maps (cells, d) may be arrays, or tensors with gradients.
    """
    return [features[choice.kept].mean(0) for features, choice in zip(maps, choices, strict=True)]
