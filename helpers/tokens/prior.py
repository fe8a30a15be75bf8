"""Where to look: a probability for each cell, drawn from and then updated (the paper's section 3.1)."""

import numpy as np

from helpers.sam.decoded import Candidates
from helpers.tokens.metrics import cosine


def mean_embedding(exemplars: Candidates) -> np.ndarray:
    """The mean embedding (256,) under all the exemplars' masks together."""
    return np.average(exemplars.pooled, axis=0, weights=exemplars.area).astype(np.float32)


def similarity_map(embedding: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """The cosine (rows, columns) between each cell of the embedding and one vector (256,)."""
    cells = embedding.reshape(-1, embedding.shape[-1])
    return cosine(cells, vector[None]).reshape(embedding.shape[:2])


def prior_from(similarity: np.ndarray, temperature: float) -> np.ndarray:
    """softmax(ReLU(similarity) / temperature) over all cells: the paper's equation 1."""
    rectified = np.maximum(similarity, 0).astype(np.float64)
    weights = np.exp((rectified - rectified.max()) / temperature)
    return weights / weights.sum()


def sample_cells(prior: np.ndarray, prompts: int, rng: np.random.Generator) -> np.ndarray:
    """Multinomial draws without replacement: the numbers of `prompts` cells, or of all that have mass.

    Each cell waits an exponential time with its probability as the rate, and the first to finish win.
    Unlike drawing one by one, a small change in the prior then changes only a few of the cells.
    """
    waits = rng.exponential(size=prior.size)
    possible = np.flatnonzero(prior)
    log_times = np.log(waits[possible]) - np.log(prior.ravel()[possible])
    first = (
        np.argpartition(log_times, prompts)[:prompts]
        if prompts < len(possible)
        else np.arange(len(possible))
    )
    return possible[first[np.argsort(log_times[first])]]


def update_prior(
    prior: np.ndarray, accepted: np.ndarray, rejected: np.ndarray, decay: float
) -> np.ndarray:
    """Zero the accepted cells and multiply the rejected ones by `decay`. Both are booleans like `prior`."""
    weights = np.where(accepted, 0, np.where(rejected, decay * prior, prior))
    return weights / weights.sum() if weights.any() else weights
