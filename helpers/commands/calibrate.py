"""Choose each method's threshold on FSC-147 train, and add them to a JSON file."""

import json
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from itertools import combinations, product
from pathlib import Path

import numpy as np

from helpers.evaluation import datasets
from helpers.evaluation.calibration import ThresholdSearch, run_searches
from helpers.evaluation.experiments import LADDER, LEAVE_ONE_OUT
from helpers.evaluation.photos import folds_of
from helpers.evaluation.scoring import Method
from helpers.files.writing import write_whole
from helpers.improved.settings import VERIFYING
from helpers.methods.presets import loop_settings
from helpers.methods.thresholds import method_name
from helpers.samples import Example
from helpers.tokens.metrics import METRICS
from helpers.tokens.settings import SPACES

LARGE_CLASS = 5  # images. Such a class gives two, and the others one


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--fsc147", metavar="DIR", type=Path, required=True)
    parser.add_argument("--preset", choices=["default", "paper"], default="default")
    parser.add_argument("--out", metavar="FILE", type=Path, default="thresholds.json")


def run(arguments: Namespace) -> None:
    out = arguments.out.expanduser()
    _read(out)  # refuses a file of another kind before the work
    examples = train_examples(arguments.fsc147.expanduser())
    searches = {}
    for method in methods_of(arguments.preset):
        name = method_name(loop_settings(arguments.preset, method))
        places = list(range(len(examples)))
        searches[name] = ThresholdSearch({"preset": arguments.preset, **method}, places)
    run_searches(examples, list(searches.values()))

    table = _read(out) | {name: _entry(search, examples) for name, search in searches.items()}
    lines = [f" {json.dumps(name)}: {json.dumps(entry)}" for name, entry in sorted(table.items())]
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    write_whole({out: text.encode()}, overwrite=True)
    print(text)


def methods_of(preset: str) -> list[Method]:
    comparisons = [{"metric": metric, "space": space} for metric, space in product(METRICS, SPACES)]
    if preset == "paper":
        quick = [metric for metric in METRICS if metric != "ts-ss-printed"]
        return comparisons + [{"metric": m, "token": t} for m, t in product(quick, (1, 2, 3, 4))]
    methods = [each for each in (LADDER | LEAVE_ONE_OUT).values() if "preset" not in each]
    for size in (2, 3, 4):
        methods += [{"without": names} for names in combinations(VERIFYING[1:], size)]
    methods += [comparison | {"without": ["likeness"]} for comparison in comparisons]
    # One view of each photo is enough to set a threshold.
    return [method | {"without": [*method["without"], "tiles"]} for method in methods]


def train_examples(folder: Path) -> list[Example]:
    by_class = defaultdict(list)
    for example in datasets.read("fsc147", folder, split="train"):
        if not example.text:
            names = folder / "ImageClasses_FSC147.txt"
            raise ValueError(f"{names} is missing, or has no line for {example.name}.")
        by_class[example.text].append(example)
    chosen = []
    for members in by_class.values():
        chosen += members[: 2 if len(members) >= LARGE_CLASS else 1]
    return chosen


def _entry(search: ThresholdSearch, examples: list[Example]) -> dict[str, float]:
    """The best threshold, the range tried, and the errors on classes held out of the choice."""
    entry = {"threshold": search.best, "low": min(search.errors), "high": max(search.errors)}
    scored = [examples[place] for place in search.places]
    folds = folds_of(scored)
    if not folds.any():
        return entry
    errors = np.array([[*on_photos.values()] for on_photos in search.errors.values()])
    held_out = np.zeros(len(scored))
    for fold in np.unique(folds):
        preferred = errors[:, folds != fold].mean(axis=1).argmin()
        held_out[folds == fold] = errors[preferred, folds == fold]
    truths = [len(np.asarray(example.points)) for example in scored]
    return entry | {"MAE": round((held_out * truths).mean(), 1), "NAE": round(held_out.mean(), 3)}


def _read(path: Path) -> dict[str, dict[str, float]]:
    try:
        table = json.loads(path.read_bytes()) if path.exists() else {}
        if all(entry.get("threshold") is not None for entry in table.values()):
            return table
    except (AttributeError, ValueError):
        pass
    raise ValueError(f"{path} is not a file of thresholds. Name another with --out.")
