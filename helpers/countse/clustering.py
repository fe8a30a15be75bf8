"""Spectral clustering that finds its own number of clusters (the paper's section 3.3)."""

import warnings

import numpy as np

from helpers.tokens.metrics import TINY, cosine


def affinity(features: np.ndarray) -> np.ndarray:
    """The cosines (m, m) between features (m, d), with the negative ones set to 0."""
    return cosine(features, features).astype(float).clip(0)


def laplacian(weights: np.ndarray) -> np.ndarray:
    """I - D^-½ W D^-½, without self-loops. A node with no neighbour gets a row of zeros."""
    weights = weights * (1 - np.eye(len(weights)))
    degree = weights.sum(axis=1)
    identity = np.diag(degree > 0)  # so that a lone node is a cluster, with an eigenvalue of 0
    return identity - weights / np.sqrt(np.outer(degree, degree)).clip(TINY)


def number_of_clusters(eigenvalues: np.ndarray, eigengap: float) -> int:
    """A gap after the kth smallest eigenvalue suggests k. Of the two widest, take the larger k.

    The paper gives no rule. This is its authors' code's, and it errs towards many clusters.
    """
    gaps = np.diff(np.sort(eigenvalues))  # gaps[0] follows the first, and so suggests k = 1
    two_widest = np.argsort(-gaps, kind="stable")[:2]
    wide_enough = two_widest[gaps[two_widest] > eigengap]
    return int(wide_enough.max()) + 1 if len(wide_enough) else 1


def cluster(features: np.ndarray, eigengap: float) -> np.ndarray:
    """A cluster's number (m,) for each of the features (m, d)."""
    weights = affinity(features)
    clusters = number_of_clusters(np.linalg.eigvalsh(laplacian(weights)), eigengap)
    if clusters == 1:
        return np.zeros(len(features), int)
    from sklearn.cluster import spectral_clustering  # slow to import

    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Graph is not fully connected"
        )  # which is the easiest case
        return spectral_clustering(weights, n_clusters=clusters, random_state=0, n_init=3)


def in_largest(labels: np.ndarray) -> np.ndarray:
    """Which members (m,) are in the largest cluster. Of equally large ones, the first wins."""
    size_of_own_cluster = np.bincount(labels)[labels]  # (m,)
    return labels == labels[size_of_own_cluster.argmax()]
