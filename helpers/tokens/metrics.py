"""Ways to compare vectors (section 3.2). Each maps a (n, d) and b (m, d) to scores (n, m)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

EXTRA_ANGLE = np.pi / 18  # 10°, so that parallel vectors span a triangle
TINY = 1e-12  # keeps a vector of zeros from dividing by 0


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a @ b.T


def cosine(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    lengths = _length(a)[:, None] * _length(b)
    return (dot(a, b) / np.maximum(lengths, TINY)).clip(-1, 1)


def l2(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    squared = _length(a)[:, None] ** 2 + _length(b) ** 2 - 2 * dot(a, b)
    return np.sqrt(np.maximum(squared, 0))  # rounding can take it just below 0


def ts_ss(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Triangle area times sector area, as Heidarian and Dinneen (2016) define them."""
    angle = np.arccos(cosine(a, b)) + EXTRA_ANGLE
    magnitude_difference = np.abs(_length(a)[:, None] - _length(b))
    return _triangle_times_sector(a, b, angle, l2(a, b) + magnitude_difference)


def ts_ss_printed(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """TS-SS as the counting paper prints it: with the Manhattan distance, and no extra 10°."""
    from scipy.spatial.distance import cdist  # slow to import, and needed only here

    return _triangle_times_sector(
        a, b, np.arccos(cosine(a, b)), l2(a, b) + cdist(a, b, "cityblock")
    )


def _triangle_times_sector(
    a: np.ndarray, b: np.ndarray, angle: np.ndarray, radius: np.ndarray
) -> np.ndarray:
    # Past a right angle the sine falls, to 0 and below, and opposite vectors would pass as alike.
    triangle = _length(a)[:, None] * _length(b) * np.sin(np.minimum(angle, np.pi / 2)) / 2
    sector = radius**2 * angle / 2
    return triangle * sector


def directions(vectors: np.ndarray) -> np.ndarray:
    """The vectors (n, d), each at length 1."""
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(TINY)


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("nd,nd->n", vectors, vectors))


@dataclass(frozen=True)
class Metric:
    compare: Callable[[np.ndarray, np.ndarray], np.ndarray]
    is_distance: bool  # then a lower threshold is stricter; for a similarity, a higher one is

    def nearest(self, vectors: np.ndarray, exemplars: np.ndarray) -> np.ndarray:
        """Each vector's score (n,) against the exemplar that it resembles most."""
        if not len(vectors):  # a tile may hold no exemplar
            return np.zeros(0, np.float32)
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


def as_metric(metric: str | Callable) -> Metric:
    """A name in METRICS, or a function of your own, which is a distance."""
    return METRICS[metric] if isinstance(metric, str) else Metric(metric, is_distance=True)
