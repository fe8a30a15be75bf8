"""`helpers.calibrate`: the threshold with the lowest NAE. Every method gets the same search."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from helpers.evaluation.photos import Photos, labelled_photos
from helpers.evaluation.scoring import Method, OpenPhoto, count_example, photo_by_photo, settings_of
from helpers.methods.parts import PartError
from helpers.result import Result
from helpers.samples import Example
from helpers.tokens.metrics import as_metric
from helpers.tokens.settings import Settings

# The search starts with thresholds that accept these shares of the first candidates.
# Then, in each round, it halves the gaps on both sides of the best.
SHARES = np.array([0, 0.12, 0.3, 0.5, 0.7, 0.95])
ROUNDS = 4
SURVEYED_PHOTOS = 15  # about as many give those first candidates
FIRST_DRAW = {"threshold": 0, "iterations": 1, "prompts": 128}


@dataclass
class ThresholdSearch:
    method: Method
    places: list[int]  # of the photos that it may look at
    errors: dict[float, dict[int, float]] = field(default_factory=dict)  # relative, on each photo

    @property
    def best(self) -> float:
        """Of equally good thresholds the middle one, which is furthest from where errors begin."""
        nae = {threshold: np.mean([*errors.values()]) for threshold, errors in self.errors.items()}
        ties = sorted(threshold for threshold in nae if nae[threshold] == min(nae.values()))
        return ties[len(ties) // 2]

    def next_thresholds(self) -> list[float]:
        ordered, best = sorted(self.errors), self.best
        place = ordered.index(best)
        neighbours = ordered[max(place - 1, 0) : place + 2]
        halfway = {_tidy((best + other) / 2) for other in neighbours}
        return sorted(halfway - self.errors.keys())


def calibrate(photos: Photos = None, **method: Any) -> float:
    """The threshold at which `count`, with these keywords, has the lowest NAE on these photos.

    `photos` are as for `ablate`. Score it on others: on these, it flatters itself.
    """
    if method.get("threshold") is not None:
        raise ValueError("calibrate finds the threshold, so leave that out.")
    examples = labelled_photos(photos)
    search = ThresholdSearch(method, list(range(len(examples))))
    run_searches(examples, [search])
    return search.best


def run_searches(examples: Sequence[Example], searches: Sequence[ThresholdSearch]) -> None:
    """Fills in each search's errors. They run together, so that a round opens each photo once."""
    truths = [np.size(np.asarray(example.points)) // 2 for example in examples]
    for search in searches:
        search.places = [place for place in search.places if truths[place]]  # NAE needs objects
        if not search.places:
            raise ValueError("A threshold needs photos with labelled objects, and none has any.")
    methods = [search.method for search in searches]
    grids = _first_thresholds(examples, searches)
    for round_number in range(1 + ROUNDS):
        title = f"Calibrating, round {round_number + 1} of {1 + ROUNDS}"
        for place, photo, numbers in photo_by_photo(title, examples, methods):
            for number in numbers:
                search = searches[number]
                for threshold in grids[number] if place in search.places else []:
                    found = _count(photo, search.method | {"threshold": threshold}).count
                    error = abs(found - truths[place]) / truths[place]
                    search.errors.setdefault(threshold, {})[place] = error
        grids = [search.next_thresholds() for search in searches]


def _first_thresholds(
    examples: Sequence[Example], searches: Sequence[ThresholdSearch]
) -> list[list[float]]:
    shares = [_shares_below(search.method) for search in searches]
    scores: list[list[float]] = [[] for _ in searches]
    methods = [search.method for search in searches]
    for place, photo, numbers in photo_by_photo("Surveying the scores", examples, methods):
        for number in numbers:
            places = searches[number].places
            if place in places[:: max(1, len(places) // SURVEYED_PHOTOS)]:
                for step in _count(photo, methods[number] | FIRST_DRAW).history:
                    scores[number].extend(step.scores)
    if not all(scores):
        raise ValueError("A method found no candidates in these photos, so it has no threshold.")
    quantiles = [np.quantile(scores[number], shares[number]) for number in range(len(searches))]
    return [sorted(set(map(_tidy, values))) for values in quantiles]


def _shares_below(method: Method) -> np.ndarray:
    settings = settings_of(method)
    if not isinstance(settings, Settings):
        raise ValueError('Only the presets "default", "paper" and "grid" can be calibrated.')
    return SHARES if as_metric(settings.metric).is_distance else 1 - SHARES


def _count(photo: OpenPhoto, method: Method) -> Result:
    try:
        return count_example(photo, method)
    except PartError:
        raise
    except ValueError as error:
        raise ValueError(f"Cannot calibrate on {photo.example.name}. {error}") from error


def _tidy(threshold: float) -> float:
    return float(f"{threshold:.4g}")
