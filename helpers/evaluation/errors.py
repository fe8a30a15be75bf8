"""How wrong a counter is: in its counts, and in its points, where mistakes can't cancel."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial import KDTree


def count_errors(counts: ArrayLike, truths: ArrayLike) -> dict[str, float]:
    """MAE, RMSE, NAE and SRE. The last two divide by the true count, so skip empty photos."""
    truth = np.asarray(truths, float)
    error = np.abs(np.asarray(counts) - truth)
    occupied = truth > 0
    relative = error[occupied] / truth[occupied] if occupied.any() else np.array([np.nan])
    weighted = error[occupied] * relative if occupied.any() else relative
    return {
        "MAE": float(error.mean()),
        "RMSE": float(np.sqrt((error**2).mean())),
        "NAE": float(relative.mean()),
        "SRE": float(np.sqrt(weighted.mean())),
    }


def match_radius(boxes: np.ndarray, labelled: np.ndarray, size: tuple[int, int]) -> float:
    """Half the exemplars' mean diagonal. Without any, the usual gap between nearest labels."""
    if len(boxes):
        return np.linalg.norm(boxes[:, 2:] - boxes[:, :2], axis=1).mean() / 2
    return (
        np.median(KDTree(labelled).query(labelled, k=2)[0][:, 1])
        if len(labelled) > 1
        else max(size) / 4
    )


def matches(found: np.ndarray, labelled: np.ndarray, radius: float) -> int:
    """The most pairs of a found and a labelled point within the radius, using no point twice."""
    pairs = KDTree(found).sparse_distance_matrix(KDTree(labelled), radius, output_type="ndarray")
    near = csr_array(
        (np.ones(len(pairs)), (pairs["i"], pairs["j"])), shape=(len(found), len(labelled))
    )
    return int((maximum_bipartite_matching(near) >= 0).sum())


def point_errors(matched: ArrayLike, counts: ArrayLike, truths: ArrayLike) -> dict[str, float]:
    """Precision, recall and F1 of each photo, averaged. With nothing to get wrong, they are 1."""
    hits, found, truth = (np.asarray(values, float) for values in (matched, counts, truths))
    totals = {"precision": found, "recall": truth, "F1": (found + truth) / 2}
    return {
        name: float(np.where(total > 0, hits / np.maximum(total, 0.5), 1).mean())
        for name, total in totals.items()
    }
