"""Which labelled photos an experiment runs on."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from helpers import samples
from helpers.evaluation.results_file import example_digest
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
    for example in examples:
        if example.points is None:
            raise ValueError(
                f"{example.name} has no labels, so its true count is unknown. "
                "Give a point on each object: samples.Example(photo, boxes, points)."
            )
    return examples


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
