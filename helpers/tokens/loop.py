"""The counting loop (the paper's Figure 2). What each stage does is up to the method."""

import numpy as np

from helpers.sam import masks
from helpers.sam.decoded import Candidates
from helpers.tokens.prior import update_prior
from helpers.tokens.stages import Outcome, Search, Step

MOST_PROMPTS = 65_536  # 32 times the paper's budget. Their history takes about 0.7 GB


def run(search: Search) -> Outcome:
    stages, settings, scene = search.stages, search.settings, search.scene
    rng = np.random.default_rng(settings.seed)
    prior = first_prior(search)
    standards = stages.standards(search.references)
    found = [search.exemplars]
    found_scores = [stages.score(search.exemplars, standards)]
    union = masks.union(search.exemplars.masks)
    history: list[Step] = []
    quiet = 0  # iterations in a row that found nothing much

    while len(history) < settings.iterations and quiet < settings.patience and prior.any():
        refuse_an_endless_run(len(history) * settings.prompts)
        cells = stages.sample(prior, settings.prompts, rng)
        candidates = search.candidates_at(cells)
        scores = stages.score(candidates, standards)
        accepted = accepts(search, candidates, scores)
        history.append(Step(prior, cells, candidates, scores, accepted))

        finds, rejects = candidates[accepted], candidates[~accepted]
        dropped = stages.clear(scene.cells_under(finds), scene.cells_numbered(cells))
        prior = stages.update(prior, dropped, scene.cells_under(rejects), settings.decay)
        standards = stages.remember(standards, finds)
        quiet = quiet + 1 if stages.quiet(finds, union) else 0
        union = union | masks.union(finds.masks)
        found.append(finds)
        found_scores.append(scores[accepted])

    objects, scores = distinct(search, Candidates.join(found), np.concatenate(found_scores))
    return stages.review(search, Outcome(objects, scores, history))


def first_prior(search: Search) -> np.ndarray:
    """The prior, less the exemplars, which need no finding."""
    stages, scene = search.stages, search.scene
    prior = stages.prior(scene.embedding, search.references.pooled, search.settings.temperature)
    no_cells = np.zeros(scene.grid, bool)
    dropped = stages.clear(scene.cells_under(search.exemplars), no_cells)
    return update_prior(prior, dropped, no_cells, decay=1)  # only zeroes them, and rescales


def accepts(search: Search, candidates: Candidates, scores: np.ndarray) -> np.ndarray:
    """Which candidates (n,) are both plausible and verified."""
    plausible = search.stages.plausible(candidates, search.references)
    return plausible & search.stages.verify(candidates, scores, search.settings.threshold)


def distinct(
    search: Search, found: Candidates, scores: np.ndarray
) -> tuple[Candidates, np.ndarray]:
    """Each object once, and its score. `found` starts with the exemplars."""
    is_exemplar = np.arange(len(found)) < len(search.exemplars)
    priority = search.stages.rank(found, scores, is_exemplar)
    kept = search.stages.suppress(found, priority, search.settings.nms)
    return found[kept], scores[kept]


def refuse_an_endless_run(prompts_so_far: int) -> None:
    if prompts_so_far >= MOST_PROMPTS:
        raise ValueError(
            f"This run has not ended after {MOST_PROMPTS:,} prompts, which is the limit. "
            "Lower iterations or prompts, or let it stop early with a lower stop_iou or patience."
        )
