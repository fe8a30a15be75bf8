"""Ways to compare vectors (the paper's section 3.2). Each maps a (n, d) and b (m, d) to scores (n, m)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a @ b.T


def cosine(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (dot(a, b) / np.maximum(_length(a)[:, None] * _length(b), 1e-12)).clip(-1, 1)


def l2(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(_length(a)[:, None] ** 2 + _length(b) ** 2 - 2 * dot(a, b), 0))


def ts_ss(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Triangle area times sector area, as Heidarian and Dinneen (2016) define them."""
    angle = (
        np.arccos(cosine(a, b)) + np.pi / 18
    )  # an extra 10°, so that parallel vectors span a triangle
    magnitude_difference = np.abs(_length(a)[:, None] - _length(b))
    return _triangle_times_sector(a, b, angle, l2(a, b) + magnitude_difference)


def ts_ss_printed(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """TS-SS as the counting paper prints it: with the Manhattan distance, and without the extra 10°."""
    from scipy.spatial.distance import cdist  # slow to import, and needed only here

    return _triangle_times_sector(
        a, b, np.arccos(cosine(a, b)), l2(a, b) + cdist(a, b, "cityblock")
    )


def _triangle_times_sector(
    a: np.ndarray, b: np.ndarray, angle: np.ndarray, radius: np.ndarray
) -> np.ndarray:
    # Past a right angle the sine falls, to zero and below, and opposite vectors would pass as alike.
    triangle = _length(a)[:, None] * _length(b) * np.sin(np.minimum(angle, np.pi / 2)) / 2
    sector = radius**2 * angle / 2
    return triangle * sector


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("nd,nd->n", vectors, vectors))


@dataclass(frozen=True)
class Metric:
    compare: Callable[[np.ndarray, np.ndarray], np.ndarray]
    is_distance: bool  # then a lower threshold is stricter; for a similarity, a higher one is

    def nearest(self, vectors: np.ndarray, exemplars: np.ndarray) -> np.ndarray:
        """Each vector's score (n,) against the exemplar that it resembles most."""
        scores = self.compare(vectors, exemplars)
        return scores.min(axis=1) if self.is_distance else scores.max(axis=1)

    def accepts(self, scores: np.ndarray, threshold: float) -> np.ndarray:
        return scores <= threshold if self.is_distance else scores >= threshold


METRICS = {
    "ts-ss": Metric(ts_ss, is_distance=True),
    "ts-ss-printed": Metric(ts_ss_printed, is_distance=True),
    "cosine": Metric(cosine, is_distance=False),
    "l2": Metric(l2, is_distance=True),
    "dot": Metric(dot, is_distance=False),
}
