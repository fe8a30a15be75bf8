"""Spectral clustering that finds its own number of clusters (the paper's section 3.3)."""

import warnings

import numpy as np

from helpers.tokens.metrics import cosine


def affinity(features: np.ndarray) -> np.ndarray:
    """The cosines (m, m) between features (m, d), with the negative ones set to 0."""
    return cosine(features, features).astype(float).clip(0)


def laplacian(weights: np.ndarray) -> np.ndarray:
    """I - D^-½ W D^-½, without self-loops. A node with no neighbour is a cluster, and gets a row of zeros."""
    weights = weights * (1 - np.eye(len(weights)))
    degree = weights.sum(axis=1)
    return np.diag(degree > 0) - weights / np.sqrt(np.outer(degree, degree)).clip(1e-12)


def number_of_clusters(eigenvalues: np.ndarray, eigengap: float) -> int:
    """A gap after the kth smallest eigenvalue suggests k. Of the two widest above `eigengap`, take the larger k."""
    gaps = np.diff(np.sort(eigenvalues))
    return max(
        (int(k) + 1 for k in np.argsort(-gaps, kind="stable")[:2] if gaps[k] > eigengap), default=1
    )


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
    """Which members (m,) are in the largest cluster. Of equally large ones, the one that comes first wins."""
    return labels == labels[np.bincount(labels)[labels].argmax()]
