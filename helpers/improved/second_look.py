"""At the end, judge every candidate again, against a prototype of the confident finds."""

import numpy as np

from helpers.improved.finding import of_fitting_size
from helpers.improved.likeness import prototype
from helpers.sam.decoded import Candidates
from helpers.tokens.loop import accepts, distinct
from helpers.tokens.stages import Outcome, Search

CONFIDENT = 0.015  # how far above the threshold a find must score to shape the new prototype
CROWD = 20  # finds
CROWD_ALLOWANCE = 0.02  # for each factor of e beyond that many


def second_look(search: Search, outcome: Outcome, kind_to_crowds: bool) -> Outcome:
    exemplars = search.references
    confident = outcome.objects[outcome.scores >= search.settings.threshold + CONFIDENT]
    typical = prototype(Candidates.join([exemplars, confident.without_masks()]))
    standards = Candidates.join([exemplars, typical])

    groups = [step.candidates for step in outcome.history]
    fitting = [group[of_fitting_size(group, exemplars)] for group in groups]
    seen = Candidates.join([search.exemplars, *fitting])
    scores = search.stages.score(seen, standards)
    if kind_to_crowds:
        scores = scores + crowd_allowance(len(outcome.objects))

    accepted = accepts(search, seen, scores)
    accepted[: len(search.exemplars)] = True
    objects, scores = distinct(search, seen[accepted], scores[accepted])
    return Outcome(objects, scores, outcome.history)


def crowd_allowance(finds: int) -> float:
    """In a crowd, objects hide each other and score lower. So the more finds, the more we allow."""
    return CROWD_ALLOWANCE * np.log(max(finds / CROWD, 1))
