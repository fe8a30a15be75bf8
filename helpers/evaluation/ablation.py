"""`helpers.ablate`: count the same photos in several ways, and compare them."""

import os
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from helpers.evaluation.calibration import ThresholdSearch, run_searches
from helpers.evaluation.photos import Photos, folds_of, identity, labelled_photos, unused_name
from helpers.evaluation.scoring import Method, evaluate, for_seed, settings_in_force, settings_of
from helpers.evaluation.study import Study
from helpers.methods.parts import name_of_function
from helpers.methods.thresholds import calibration_for
from helpers.networks.cache import cache_folder
from helpers.samples import Example
from helpers.tokens.settings import Settings

SEEDS = 0, 1, 2
MOST_VARIANTS = 200
# Varying one of these changes what a score means, so each value needs a threshold of its own.
RESCALING = {"metric", "space", "token", "model", "score", "terms", "dino"}
# These may change it too. Variants that differ only in other settings share one threshold.
DECIDING = RESCALING | {"method", "preset", "without", "describe", "standards"}


def ablate(
    photos: Photos = None,
    vary: Mapping[str, Any] | None = None,
    *,
    seeds: Iterable[int] = SEEDS,
    calibrate_on: Photos = None,
    cache: str | os.PathLike[str] | None = None,
    **fixed: Any,
) -> Study:
    """Count every photo with every combination of the values in `vary`, at each seed.

    `photos` are a list of `samples.Example`, or a number of composed scenes, or by default the
    course's five. `vary` maps any keyword of `count` to a list of values, or to a dict of them by
    name. Under "method", each value is itself a dict of keywords. Other keywords are the same for
    all. Differences are taken against the first value of the first name in `vary`.

    Where thresholds are needed, they are chosen on `calibrate_on`, or else for each photo on the
    others. `cache` is a file in which counts are kept, so that a long study can resume.
    """
    examples = labelled_photos(photos)
    choices = _choices(vary, fixed)
    seeds = list(dict.fromkeys(seeds)) if isinstance(seeds, Iterable) else []
    if not seeds:
        raise ValueError("seeds must be a list of whole numbers, such as [0, 1, 2].")
    variants = [dict(zip(choices, labels, strict=True)) for labels in product(*choices.values())]
    methods = [_method(variant, choices, fixed) for variant in variants]
    _refuse_unfair_rows(methods, examples, choices, fixed)

    thresholds = None
    if _needs_thresholds(methods, choices, seeds[0]) or calibrate_on is not None:
        thresholds = _thresholds(examples, variants, choices, fixed, calibrate_on, seeds[0])
    log = Path(cache).expanduser() if cache else None
    is_ours = log is not None and log.is_relative_to(cache_folder())  # any other is the user's
    rows = evaluate(examples, methods, seeds, log, disposable=is_ours, thresholds=thresholds)

    tables = []
    for number, variant in enumerate(variants):
        table = pd.DataFrame(rows[number])
        table = table.rename(columns={"image": "photo", "prompts": "prompts_used"})
        if thresholds is not None:
            table["threshold"] = thresholds[number].repeat(len(seeds))
        else:
            settings = settings_in_force(for_seed(methods[number], seeds[0]))
            table["threshold"] = getattr(settings, "threshold", np.nan)
        tables.append(table.assign(**variant))
    return Study(pd.concat(tables, ignore_index=True), list(choices), len(seeds))


def _choices(vary: Mapping[str, Any] | None, fixed: Method) -> dict[str, dict[Any, Any]]:
    """For each name that is varied, its values by their labels."""
    if not isinstance(vary, Mapping) or not vary:
        raise ValueError('vary must say what to compare, such as {"temperature": [0.03, 0.2]}.')
    choices = {}
    for name, values in vary.items():
        if name in fixed:
            raise ValueError(f"{name} is both varied and fixed. Leave one of them out.")
        if isinstance(values, Iterable) and not isinstance(values, str | Mapping):
            values = _by_label(values)
        if not isinstance(values, Mapping) or not values:
            raise ValueError(f"vary[{name!r}] must be a list of values, not {values!r:.100}.")
        choices[name] = dict(values)
    if (variants := np.prod([len(values) for values in choices.values()])) > MOST_VARIANTS:
        raise ValueError(f"vary makes {variants} combinations, and the limit is {MOST_VARIANTS}.")
    return choices


def _by_label(values: Iterable[Any]) -> dict[Any, Any]:
    labelled: dict[Any, Any] = {}
    for value in values:
        labelled[unused_name(_label(value), labelled)] = value  # two lambdas need two names
    return labelled


def _label(value: Any) -> Any:
    if isinstance(value, int | float | np.number):
        return value
    if isinstance(value, Mapping):
        return ", ".join(f"{name}={_label(each)}" for name, each in value.items()) or "usual"
    if isinstance(value, list | tuple):
        return ", ".join(str(_label(each)) for each in value) or "nothing"
    return "usual" if value is None else name_of_function(value)


def _method(variant: dict[str, Any], choices: dict[str, dict[Any, Any]], fixed: Method) -> Method:
    values = {name: choices[name][label] for name, label in variant.items()}
    keywords = values.pop("method", {})
    if not isinstance(keywords, Mapping):
        raise ValueError(f"Each method in vary must be a dict of keywords, not {keywords!r:.100}.")
    if clash := values.keys() & keywords:
        raise ValueError(f"{min(clash)} is both varied and set by a method. Leave one of them out.")
    method = fixed | dict(keywords) | values
    return {name: value for name, value in method.items() if value is not None}


def _refuse_unfair_rows(
    methods: Sequence[Method], examples: Sequence[Example], varied: Container[str], fixed: Method
) -> None:
    if any("seed" in method for method in methods):
        raise ValueError("Choose seeds with seeds=[0, 1, 2].")

    scales = set()
    for method in methods if "threshold" in varied or "threshold" in fixed else []:
        settings = settings_of(method)
        if isinstance(settings, Settings) and settings.threshold is not None:
            token = settings.token if settings.space == "token" else None
            scales.add((method.get("metric", settings.metric), settings.space, token))
    if len(scales) > 1:
        raise ValueError("One threshold can't suit several metrics or spaces, so leave it out.")

    if len({method.get("shots") for method in methods}) > 1:
        most = max(len(np.asarray(e.boxes)) or len(np.asarray(e.points)) for e in examples)
        if any(method.get("text") and "shots" in method for method in methods):
            raise ValueError("Counting by name takes no exemplars, so shots would change nothing.")
        if any(method.get("shots", 0) > most for method in methods):
            raise ValueError(f"shots can be at most {most}: no photo has more exemplars than that.")


def _needs_thresholds(methods: Sequence[Method], varied: Iterable[str], seed: int) -> bool:
    """If one method needs a threshold all get one, since those from elsewhere would be unfair."""
    rescaled = bool(RESCALING.intersection(varied))
    needs: list[bool] = []
    for method in methods:
        settings = settings_of(for_seed(method, seed))
        if isinstance(settings, Settings) and settings.threshold is None:
            needs.append(rescaled or calibration_for(settings) is None)
    return any(needs)


def _thresholds(
    examples: list[Example],
    variants: list[dict[str, Any]],
    choices: dict[str, dict[Any, Any]],
    fixed: Method,
    calibrate_on: Photos,
    seed: int,
) -> np.ndarray:
    """A threshold (variants, photos) that has never seen the photo that it is used on."""
    pool, folds, allowed = _held_out(examples, calibrate_on)
    thresholds = np.full((len(variants), len(examples)), np.nan)
    searches: dict[tuple, list[ThresholdSearch]] = {}
    keys: dict[int, tuple] = {}
    for number, variant in enumerate(variants):
        method = _method(variant, choices, fixed)
        settings = settings_of(for_seed(method, seed))
        if not isinstance(settings, Settings) or settings.threshold is not None:
            thresholds[number] = getattr(settings, "threshold", np.nan)  # a checkpoint has none
            continue
        deciding = {name: label for name, label in variant.items() if name in DECIDING}
        keys[number] = tuple(deciding.items())
        shared = _method(deciding, choices, fixed)
        searches[keys[number]] = [ThresholdSearch(shared, places) for places in allowed]
    run_searches(pool, [search for by_fold in searches.values() for search in by_fold])
    for number, key in keys.items():
        thresholds[number] = [searches[key][fold].best for fold in folds]
    return thresholds


def _held_out(
    examples: list[Example], calibrate_on: Photos
) -> tuple[list[Example], np.ndarray, list[list[int]]]:
    """The photos to calibrate on, each example's fold, and those that each fold may look at."""
    if calibrate_on is not None:
        pool = labelled_photos(calibrate_on, "calibrate_on")
        if set(map(identity, pool)) & set(map(identity, examples)):
            raise ValueError("calibrate_on holds a photo that is also scored. Give other photos.")
        return pool, np.zeros(len(examples), int), [list(range(len(pool)))]
    folds = folds_of(examples)
    if not folds.any():
        raise ValueError(
            "These methods need thresholds, which must come from other photos than the one that "
            "is scored. Give two or more photos, or others as calibrate_on."
        )
    others = [np.flatnonzero(folds != fold).tolist() for fold in range(folds.max() + 1)]
    return examples, folds, others
