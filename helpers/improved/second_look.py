"""At the end, judge every candidate again, against a prototype of the confident finds."""

from collections.abc import Callable

import numpy as np

from helpers.improved.likeness import prototype
from helpers.sam.decoded import Candidates
from helpers.tokens.loop import accepts, distinct
from helpers.tokens.stages import Outcome, Search

CONFIDENT = 0.015  # how far above the threshold a find must score to shape the new prototype
CROWD = 20  # finds
CROWD_ALLOWANCE = 0.02  # for each factor of e beyond that many


def second_look(
    search: Search, outcome: Outcome, worth_a_look: Callable, allow_for_crowds: bool
) -> Outcome:
    exemplars = search.references
    confident = outcome.objects[outcome.scores >= search.settings.threshold + CONFIDENT]
    typical = prototype(Candidates.join([exemplars, confident.without_masks()]))
    standards = Candidates.join([exemplars, typical])

    groups = [step.candidates for step in outcome.history]
    worthy = [group[worth_a_look(group, exemplars)] for group in groups]
    seen = Candidates.join([search.exemplars, *worthy])
    scores = search.stages.score(seen, standards)
    if allow_for_crowds:
        scores = scores + crowd_allowance(len(outcome.objects))

    accepted = accepts(search, seen, scores)
    accepted[: len(search.exemplars)] = True  # what the user pointed at always counts
    objects, scores = distinct(search, seen[accepted], scores[accepted])
    return Outcome(objects, scores, outcome.history)


def crowd_allowance(finds: int) -> float:
    """In a crowd, objects hide each other and score lower. So the more finds, the more we allow."""
    return CROWD_ALLOWANCE * np.log(max(finds / CROWD, 1))
