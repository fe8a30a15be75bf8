"""Where to look: a probability for each cell, drawn from and then updated (section 3.1)."""

import numpy as np

from helpers.tokens.metrics import cosine

# In float64, exp(x) rounds to 0 below x = -745. Much colder, and most cells could never be drawn.
COLDEST = 1 / 600


def mean_prior(
    embedding: np.ndarray, exemplars: np.ndarray, temperature: float, areas: np.ndarray
) -> np.ndarray:
    """The paper's prior (rows, columns), from the embedding and the exemplars' vectors (m, d)."""
    similarity = similarity_map(embedding, mean_embedding(exemplars, areas))
    return prior_from(similarity, temperature)


def mean_embedding(exemplars: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """The mean (d,) under all the exemplars' masks, from each one's own mean (m, d) and area."""
    return np.average(exemplars, axis=0, weights=areas).astype(np.float32)


def similarity_map(embedding: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """The cosine (rows, columns) between each cell of the embedding and one vector (d,)."""
    cells = embedding.reshape(-1, embedding.shape[-1])
    return cosine(cells, vector[None]).reshape(embedding.shape[:2])


def prior_from(similarity: np.ndarray, temperature: float) -> np.ndarray:
    """softmax(ReLU(similarity) / temperature) over all cells: the paper's equation 1."""
    rectified = np.maximum(similarity, 0).astype(np.float64)
    weights = np.exp((rectified - rectified.max()) / max(temperature, COLDEST))
    return weights / weights.sum()


def sample_cells(prior: np.ndarray, prompts: int, rng: np.random.Generator) -> np.ndarray:
    """Draws without replacement: the numbers of `prompts` cells, or of all that have mass.

    Each cell waits an exponential time with its probability as the rate, and the first to finish
    win. Unlike drawing one by one, a small change in the prior then changes only a few cells.
    """
    waits = rng.exponential(size=prior.size)
    possible = np.flatnonzero(prior)
    # The times are wait / probability. That would overflow for a tiny one, so compare logarithms.
    log_times = np.log(waits[possible]) - np.log(prior.ravel()[possible])
    return possible[np.argsort(log_times)[:prompts]]


def update_prior(
    prior: np.ndarray, dropped: np.ndarray, rejected: np.ndarray, decay: float
) -> np.ndarray:
    """Zero the dropped cells, and multiply the rejected ones by `decay`. Both are booleans."""
    weights = np.where(rejected, decay * prior, prior)
    weights = np.where(dropped, 0, weights)
    return weights / weights.sum() if weights.any() else weights
