"""Which labelled photos an experiment runs on."""

import itertools
import math
from collections.abc import Container, Iterable, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from helpers import samples
from helpers.evaluation.results_file import example_digest
from helpers.files.photos import name_of
from helpers.samples import Example
from helpers.samples.composed import composed

Photos = Iterable[Example] | Example | int | None
MOST_SCENES = 1000
FOLDS = 5
BOXES_PER_PHOTO = 3


def labelled_photos(photos: Photos, name: str = "photos") -> list[Example]:
    """The course's five photos for None, that many composed scenes for a number, or those given."""
    if photos is None:
        return [samples.load(sample) for sample in samples.IN_NOTEBOOKS]
    if isinstance(photos, int):
        if not 1 <= photos <= MOST_SCENES:
            raise ValueError(f"{name} must be from 1 to {MOST_SCENES} scenes, not {photos}.")
        return [composed(seed) for seed in range(photos)]
    examples = list(photos) if isinstance(photos, Iterable) else [photos]
    if not examples or not all(isinstance(example, Example) for example in examples):
        raise ValueError(
            f"{name} must be a list of samples.Example, or what helpers.datasets.read(layout, "
            f"folder) returns, or a number of composed scenes, not {photos!r:.100}."
        )
    named: dict[str, Example] = {}
    for example in map(copy, examples):  # a copy shares a scene that is open already
        if example.name == Example.name:
            example.name = Path(name_of(example.photo)).name or example.name
        example.name = unused_name(example.name, named)
        _check_labels(example)
        named[example.name] = example
    return list(named.values())


def unused_name(name: Any, taken: Container[Any]) -> Any:
    """The name itself, or else "name (2)", "name (3)" and so on."""
    numbered = (f"{name} ({number})" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)


def _check_labels(example: Example) -> None:
    form = "samples.Example(photo, boxes, points), with a point (x, y) on each object"
    if example.points is None:
        raise ValueError(
            f"{example.name} has no labels, so its true count is unknown. Give {form}."
        )
    for labels, width in [(example.boxes, 4), (example.points, 2)]:
        if np.size(labels) and np.shape(labels)[-1:] != (width,):
            raise ValueError(f"The boxes or points of {example.name} are amiss. Give {form}.")


def folds_of(examples: Sequence[Example]) -> np.ndarray:
    """A fold's number for each photo. If there are several classes, each stays in one fold."""
    classes = [example.text for example in examples]
    groups = classes if all(classes) and len(set(classes)) > 1 else list(map(identity, examples))
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    return np.array([numbers[group] % FOLDS for group in groups])


def identity(example: Example) -> str:
    """The same for a photo that is listed twice."""
    return example_digest(replace(example, boxes=[], points=[], name="", text=""))


def sources_of_exemplars(examples: Sequence[Example], boxes: int) -> list[Example]:
    """Photos evenly spaced through the list, each with up to three of its boxes, `boxes` in all."""
    needed = min(boxes, BOXES_PER_PHOTO)
    able = [example for example in examples if len(np.asarray(example.boxes)) >= needed]
    photos = math.ceil(boxes / BOXES_PER_PHOTO)
    if len(able) < photos:
        raise ValueError(
            f"{boxes} exemplars from other photos need {photos} photos with boxes, "
            f"and there are {len(able)}."
        )
    sources = []
    for number in range(photos):
        example = able[int((number + 0.5) * len(able) / photos)]
        wanted = min(BOXES_PER_PHOTO, boxes - BOXES_PER_PHOTO * number)
        sources.append(replace(example, boxes=np.asarray(example.boxes)[:wanted]))
    return sources
