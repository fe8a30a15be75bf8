"""Count labelled photos by several methods, with one photo in memory at a time."""

import time
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from helpers.arguments.checks import tidy_text
from helpers.counting import count
from helpers.evaluation.errors import match_radius, matches
from helpers.evaluation.results_file import FORMAT, ResultsFile, Row, example_digest, method_digest
from helpers.methods.parts import PartError
from helpers.methods.presets import AnySettings, choose_settings
from helpers.methods.thresholds import threshold_for
from helpers.networks.cache import digest
from helpers.networks.progress import progress
from helpers.result import Result
from helpers.sam.models import resolve_model
from helpers.sam.scene import Scene
from helpers.samples import Example

# `count`'s keywords, and "shots": how many of a photo's labels are exemplars. "text" may be True,
# for each photo's own name. "checkpoint" may map each seed to the model trained with it.
Method = dict[str, Any]
SHOTS = 3


class OpenPhoto:
    """An example whose scene is opened when it is first needed, and freed with this object."""

    def __init__(self, example: Example, model: str) -> None:
        self.example = copy(example)  # shares a scene that the user has opened already
        self.model = model

    @property
    def scene(self) -> Scene:
        opened = vars(self.example).get("scene")
        if opened is None or opened.model != self.model:
            self.example.scene = Scene(self.example.photo, self.model)
        return self.example.scene


def evaluate(
    examples: Sequence[Example],
    methods: Sequence[Method],
    seeds: Sequence[int],
    log: Path | None = None,
    elsewhere: Sequence[Example] = (),
    disposable: bool = False,
    thresholds: np.ndarray | None = None,
) -> list[list[Row]]:
    """For each method, a row for each photo and seed. Rows in the log aren't computed again.

    With `elsewhere`, the exemplars are those photos' boxes. A `disposable` log is a cache.
    `thresholds` (methods, photos) take the place of the methods' own.
    """
    if any(method.get("text") is True for method in methods) and not all(e.text for e in examples):
        raise ValueError(
            "These labels don't name every photo's objects. Give the name: --text apples, or "
            "text='apples' in Python. "
            "FSC-147's names are read from ImageClasses_FSC147.txt: a file name, a tab and a class "
            "on each line."
        )
    for method in methods if thresholds is None else []:
        settings_in_force(for_seed(method, seeds[0]))  # refuses a bad one before any work
    sources = " ".join(map(example_digest, elsewhere))
    rows: list[list[Row]] = [[] for _ in methods]
    results = ResultsFile(log, disposable)
    for place, photo, numbers in photo_by_photo("Counting", examples, methods):
        labels = example_digest(photo.example) if log else ""
        for number in numbers:
            method = methods[number]
            if thresholds is not None and not np.isnan(thresholds[number, place]):
                method = method | {"threshold": float(thresholds[number, place])}
            for seed in seeds:
                row = _row(photo, method, seed, elsewhere, results, labels + sources)
                rows[number].append(row)
    return rows


def photo_by_photo(
    title: str, examples: Sequence[Example], methods: Sequence[Method]
) -> Iterator[tuple[int, OpenPhoto, Iterator[int]]]:
    """Each photo's place, the photo, and the numbers of the methods to run on it.

    The photos come once for each model, since loading another takes seconds.
    """
    models = [resolve_model(method.get("model"))[0] for method in methods]
    with progress(title, len(examples) * len(methods), "run") as bar:

        def numbers_of(model: str) -> Iterator[int]:
            for number in np.flatnonzero(np.array(models) == model).tolist():
                yield number
                bar.update()

        for model in dict.fromkeys(models):
            for place, example in enumerate(examples):
                yield place, OpenPhoto(example, model), numbers_of(model)


def _row(
    photo: OpenPhoto,
    method: Method,
    seed: int,
    elsewhere: Sequence[Example],
    results: ResultsFile,
    labels_digest: str,
) -> Row:
    seeded = for_seed(method, seed)
    settings = settings_in_force(seeded)
    head = {"image": photo.example.name, "seed": seed}
    # Nothing tells for sure that a user's function, and all that it calls, is unchanged.
    own_code = getattr(settings, "parts", None) or callable(method.get("metric"))
    if own_code or results.path is None:
        return head | score(photo, seeded, elsewhere)
    key = digest(f"{labels_digest} {method_digest(seeded, settings)} {seed}".encode())
    if key not in results.done:
        shown = {name: value for name, value in seeded.items() if name != "seed"}
        head = {"format": FORMAT, "key": key, **head, "settings": shown}
        results.add(head | score(photo, seeded, elsewhere))
    return results.done[key]


def for_seed(method: Method, seed: int) -> Method:
    """The method, with the seed if it draws anything."""
    checkpoint = method.get("checkpoint")
    if isinstance(checkpoint, Mapping):
        return method | {"checkpoint": checkpoint[seed]}
    return method | {"seed": seed} if hasattr(settings_of(method), "seed") else method


def settings_of(method: Method) -> AnySettings:
    shots = method.get("shots", SHOTS)
    if not isinstance(shots, int | np.integer) or shots < 1:
        raise ValueError(f"shots must be a whole number of at least 1, not {shots!r}.")
    if method.get("text") not in (None, True):
        tidy_text(method["text"])
    return choose_settings(**_less(method, "shots", "text", "model"))


def settings_in_force(method: Method) -> AnySettings:
    settings: Any = settings_of(method)
    if getattr(settings, "threshold", 0) is None:
        return replace(settings, threshold=threshold_for(settings))
    return settings


def count_example(photo: OpenPhoto, method: Method, elsewhere: Sequence[Example] = ()) -> Result:
    """Count by name, or from other photos' boxes, or from the photo's own first labels."""
    example, scene = photo.example, photo.scene
    keywords = _less(method, "shots", "text", "model")
    if text := method.get("text"):
        return count(scene, text=example.text if text is True else text, **keywords)
    if elsewhere:
        return count(scene, elsewhere=[(e.scene, e.boxes) for e in elsewhere], **keywords)
    shots = method.get("shots", SHOTS)
    if len(boxes := _boxes(example)[:shots]):
        return count(scene, boxes=boxes, **keywords)
    if len(clicks := _points(example)[:shots]):
        return count(scene, points=clicks.clip(0, scene.photo.size), **keywords)
    raise ValueError("It has no labels to take exemplars from.")


def score(photo: OpenPhoto, method: Method, elsewhere: Sequence[Example] = ()) -> Row:
    """The count of one photo and how many of its points are right, or why it has none."""
    start, labels = time.perf_counter(), _points(photo.example)
    try:
        result = count_example(photo, method, elsewhere)
    except (ConnectionError, PartError):
        raise  # no fault of this photo
    except (OSError, ValueError) as error:
        return {"truth": len(labels), "error": str(error)}

    boxes = _boxes(photo.example)[: method.get("shots", SHOTS)]
    if elsewhere:
        boxes = np.vstack([_boxes(example) for example in elsewhere])
    elif not len(boxes) and not method.get("text"):  # clicks: SAM's masks tell their size
        boxes = np.vstack([run.in_photo(run.exemplars.box) for run in result.runs])
    radius = match_radius(boxes, labels, result.scene.photo.size)
    return {
        "truth": len(labels),
        "count": result.count,
        "matched": matches(result.points, labels, radius),
        "prompts": result.prompts_used,
        "tiles": result.tiles,
        "seconds": round(time.perf_counter() - start, 3),
    }


def _boxes(example: Example) -> np.ndarray:
    return np.reshape(np.asarray(example.boxes, float), (-1, 4))


def _points(example: Example) -> np.ndarray:
    return np.reshape(np.asarray(example.points, float), (-1, 2))


def _less(method: Method, *names: str) -> Method:
    return {name: value for name, value in method.items() if name not in names}
