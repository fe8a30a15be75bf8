"""The default method: the paper's stages, with those that we improved swapped in."""

from dataclasses import replace
from functools import partial

import numpy as np

from helpers.improved import finding, likeness
from helpers.improved.second_look import second_look
from helpers.improved.settings import ImprovedSettings, switched_off
from helpers.tokens.metrics import as_metric
from helpers.tokens.paper import paper_stages
from helpers.tokens.stages import Stages


def default_stages(settings: ImprovedSettings, exemplar_areas: np.ndarray) -> Stages:
    stages = paper_stages(settings, exemplar_areas)
    off = switched_off(settings)
    if "best mask" not in off:
        stages = replace(stages, propose=finding.best_mask, plausible=finding.of_fitting_size)
    if "clearing" not in off:
        stages = replace(
            stages,
            prior=finding.nearest_prior,
            clear=finding.accepted_or_asked,
            quiet=finding.no_new_object,
        )
    if "containment" not in off:
        rank = partial(finding.by_score, metric=as_metric(settings.metric))
        stages = replace(stages, rank=rank, suppress=finding.suppress_parts)
    if "likeness" not in off:
        usual_terms = [term for name, term in likeness.TERMS.items() if name not in off]
        stages = replace(
            stages,
            standards=likeness.with_prototype,
            score=partial(likeness.mean_of_terms, terms=settings.parts.get("terms", usual_terms)),
            remember=likeness.keep_the_list,
        )
    if "dino" not in off:
        stages = replace(stages, dino=likeness.dino_under_masks)
    if "second look" not in off:
        review = partial(
            second_look,
            worth_a_look=settings.parts.get("plausible", finding.of_fitting_size),
            allow_for_crowds="crowd" not in off,
        )
        stages = replace(stages, review=review)
    return stages
