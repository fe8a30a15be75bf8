"""Choose each metric's threshold on FSC-147 train. `helpers/thresholds.json` is what this writes."""

import json
from collections import defaultdict
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from helpers.counting import choose_settings, count
from helpers.evaluation.ablations import LADDER, LEAVE_ONE_OUT
from helpers.evaluation.datasets import fsc147
from helpers.improved.settings import VERIFYING
from helpers.networks.progress import progress
from helpers.sam.scene import Scene
from helpers.samples import Example
from helpers.tokens.metrics import METRICS
from helpers.tokens.settings import SPACES

# Every method gets the same search: thresholds that accept these shares of the first candidates,
# and then rounds of halving the gaps on both sides of the best.
SHARES = np.array([0, 0.12, 0.3, 0.5, 0.7, 0.95])
ROUNDS, FOLDS = 4, 5
METHODS: dict[str, list[dict[str, Any]]] = {
    "paper": [{"metric": metric, "space": space} for metric in METRICS for space in SPACES]
    + [
        {"metric": metric, "token": token}
        for metric in METRICS
        if metric != "ts-ss-printed"
        for token in range(1, 5)
    ],
    "default": [
        *(
            method
            for method in [*LADDER.values(), *LEAVE_ONE_OUT.values()]
            if "preset" not in method
        ),
        *({"without": names} for size in (2, 3, 4) for names in combinations(VERIFYING[1:], size)),
        *(
            {"metric": metric, "space": space, "without": ["likeness"]}
            for metric in METRICS
            for space in SPACES
        ),
    ],
}


def train_examples(folder: Path) -> list[list[Example]]:
    """For each class, its first train image, and its second too where it has five or more."""
    by_class = defaultdict(list)
    for example in fsc147(folder, "train"):
        if not example.text:
            raise ValueError(
                f"{folder / 'ImageClasses_FSC147.txt'} is missing, or has no line for {example.name}."
            )
        by_class[example.text].append(example)
    return [examples[: 2 if len(examples) >= 5 else 1] for examples in by_class.values()]


def calibrate(folder: Path, preset: str, out: Path) -> None:
    """Add to a JSON file the thresholds with the lowest NAE, and their errors on classes held out of the choice."""
    by_class = train_examples(folder)
    examples = [example for members in by_class for example in members]
    folds = np.array([number % FOLDS for number, members in enumerate(by_class) for _ in members])
    named = {
        choose_settings(preset, threshold=0, **method).method: method for method in METHODS[preset]
    }
    methods = [{"preset": preset, **method} for method in named.values()]
    if preset == "default":  # one view of each photo is enough to set a threshold
        methods = [
            method | {"without": [*method.get("without", []), "tiles"]} for method in methods
        ]
    truth = np.array([len(np.asarray(example.points)) for example in examples])
    tried: list[dict[float, np.ndarray]] = [
        {} for _ in methods
    ]  # each threshold's relative error on each photo
    grids = _first_grids(examples[::4], methods)
    for _ in range(1 + ROUNDS):
        counts = _counts(examples, methods, grids)
        for errors, grid, rows in zip(tried, grids, counts, strict=True):
            errors.update(zip(grid, np.abs(rows - truth) / truth, strict=True))
        grids = [_halfway_from_best(errors) for errors in tried]

    table = json.loads(out.read_bytes()) if out.exists() else {}
    for name, errors in zip(named, tried, strict=True):
        relative = np.array(list(errors.values()))
        chosen_without = np.array(
            [relative[:, folds != fold].mean(axis=1).argmin() for fold in range(FOLDS)]
        )
        held_out = relative[chosen_without[folds], np.arange(len(examples))]
        table[name] = {"threshold": _best(errors), "low": min(errors), "high": max(errors)}
        table[name] |= {
            "MAE": round((held_out * truth).mean(), 1),
            "NAE": round(held_out.mean(), 3),
        }
    lines = [f" {json.dumps(name)}: {json.dumps(entry)}" for name, entry in sorted(table.items())]
    out.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _first_grids(examples: list[Example], methods: list[dict[str, Any]]) -> list[list[float]]:
    scores: dict[int, list[float]] = defaultdict(list)
    for example in examples:
        scene = Scene(example.photo)
        for row, method in enumerate(methods):
            history = count(
                scene, boxes=example.boxes, threshold=0, iterations=1, prompts=128, **method
            ).history
            scores[row].extend(score for step in history for score in step.scores)
    shares = [
        SHARES if METRICS[method.get("metric", "cosine")].is_distance else 1 - SHARES
        for method in methods
    ]
    return [[_tidy(value) for value in np.quantile(scores[row], shares[row])] for row in scores]


def _counts(
    examples: list[Example], methods: list[dict[str, Any]], grids: list[list[float]]
) -> list[np.ndarray]:
    """For each method, the counts (thresholds, photos). One scene is in memory at a time."""
    counts = [np.zeros((len(grid), len(examples))) for grid in grids]
    with progress("Calibrating", len(examples), "photo") as bar:
        for column, example in enumerate(examples):
            scene = Scene(example.photo)
            for rows, method, grid in zip(counts, methods, grids, strict=True):
                rows[:, column] = [
                    count(scene, boxes=example.boxes, threshold=t, **method).count for t in grid
                ]
            bar.update()
    return counts


def _best(errors: dict[float, np.ndarray]) -> float:
    return min(errors, key=lambda threshold: errors[threshold].mean())


def _halfway_from_best(errors: dict[float, np.ndarray]) -> list[float]:
    ordered, best = sorted(errors), _best(errors)
    place = ordered.index(best)
    return [
        _tidy((best + other) / 2)
        for other in ordered[max(place - 1, 0) : place + 2]
        if other != best
    ]


def _tidy(threshold: float) -> float:
    return float(f"{threshold:.4g}")
