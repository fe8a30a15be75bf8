"""From a word to soft exemplars, over any four feature maps (the paper's sections 3.2 and 3.3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from helpers.countse.clustering import cluster, in_largest
from helpers.countse.settings import CountSESettings


@dataclass(frozen=True)
class Scale:
    """One feature map, and how well each of its cells answers to a word. Cells are numbered row by row."""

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


def text_scores(features: np.ndarray, text: np.ndarray) -> np.ndarray:
    """Equation 1: each cell's largest dot product with a token of the text. (cells, d) and (L, d) to (cells,)."""
    return (features @ text.T).max(axis=1)


def top_cells(scores: np.ndarray, top: int) -> np.ndarray:
    """Equation 2."""
    return np.argsort(-scores, kind="stable")[:top]


def quotas(top_scores: np.ndarray, total: int) -> np.ndarray:
    """Equations 4 and 5 in whole numbers: at least 1 each, with the remainder going to the best scale."""
    weights = np.clip(
        top_scores, 1e-30, None, dtype=float
    )  # a negative score would take exemplars from the rest
    shares = np.maximum(total * weights / weights.sum() + 1e-9, 1).astype(int)
    while shares.sum() > total:
        shares[shares.argmax()] -= 1
    shares[np.argmax(top_scores)] += total - shares.sum()
    return shares


def select(scales: Sequence[Scale], settings: CountSESettings) -> list[Choice]:
    top_scores = np.array(
        [1 if "quotas" in settings.without else scale.scores.max() for scale in scales]
    )
    choices = []
    for scale, quota in zip(scales, quotas(top_scores, settings.exemplars).tolist(), strict=True):
        top = top_cells(scale.scores, settings.top)
        in_cluster = np.ones(len(top), bool)
        if "clustering" not in settings.without:
            in_cluster = in_largest(cluster(scale.features[top], settings.eigengap))
        choices.append(
            Choice(
                top,
                in_cluster,
                quota,
                top[in_cluster][: 1 if "averaging" in settings.without else quota],
            )
        )
    return choices


def exemplar_tokens(maps: Sequence[Any], choices: Sequence[Choice]) -> list[Any]:
    """A token (d,) for each scale: the mean of its soft exemplars. Maps (cells, d) may be tensors with gradients."""
    return [features[choice.kept].mean(0) for features, choice in zip(maps, choices, strict=True)]
