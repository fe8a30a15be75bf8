"""What a click does to a count: it takes an object out, or puts one in."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from helpers.arguments.prompts import tidy_points
from helpers.counting import count
from helpers.improved.corrections import without_their_like
from helpers.improved.missed import NoObject, point_on_missed
from helpers.improved.run import Run
from helpers.result import Result
from helpers.sam.decoded import Candidates
from helpers.sam.scene import Scene


@dataclass(frozen=True)
class Corrections:
    """They belong to the photo, and so hold for any boxes, word and settings."""

    added: tuple[np.ndarray, ...] = ()  # points (2,), which become exemplars
    rejected: tuple[Run, ...] = ()  # each holds one object, as it was when it was clicked

    @property
    def rejected_dots(self) -> np.ndarray:
        return np.reshape([dot_of(each) for each in self.rejected], (-1, 2))


@dataclass(frozen=True)
class Corrected:
    """A result, and all that it came from."""

    result: Result
    arguments: dict[str, Any]  # of `count`
    corrections: Corrections


def count_corrected(scene: Scene, arguments: dict[str, Any], corrections: Corrections) -> Corrected:
    given = tidy_points("points", arguments.get("points"), scene.photo.size)
    with_added: dict[str, Any] = {**arguments, "points": np.vstack([given, *corrections.added])}
    result = count(scene, **with_added)
    if corrections.rejected:
        negatives = Candidates.join([each.objects.without_masks() for each in corrections.rejected])
        runs = without_their_like(result.runs, corrections.rejected_dots, negatives)
        result = Result(scene, result.settings, runs, result.text)
    return Corrected(result, arguments, corrections)


def toggle(before: Corrected, click: np.ndarray, insist: bool = False) -> tuple[Corrected, str]:
    """The count after a click (2,) on the photo, and a sentence that says what happened."""
    counted = objects_under(before.result.runs, click)
    rejected = [each for each in before.corrections.rejected if each.under(click[None])[0]]
    # Where masks overlap, the smallest is painted on top.
    chosen = min(counted + rejected, key=lambda each: each.objects.area[0], default=None)
    if chosen is None:
        verb, attempts = "added", ways_to_add(before, click, insist)
    elif chosen in rejected:
        verb, attempts = "restored", ways_to_restore(before, chosen)
    else:
        verb, attempts = "removed", ways_to_remove(before.corrections, chosen)

    place = click if chosen is None else dot_of(chosen)
    should_be_counted = chosen not in counted
    try:
        for corrections in attempts:
            after = count_corrected(before.result.scene, before.arguments, corrections)
            if bool(objects_under(after.result.runs, place)) == should_be_counted:
                change = f"{before.result.count} → {after.result.count}"
                return after, f"{verb.capitalize()}: {change}. Click it again to take that back."
    except NoObject as reason:
        advice = "" if insist or chosen else " If it is an object, hold Shift and click."
        return before, f"Nothing {verb}: {reason}.{advice}"
    return before, f"Nothing {verb}: that object overlaps another, or one that was rejected."


def ways_to_add(before: Corrected, click: np.ndarray, insist: bool) -> Iterator[Corrections]:
    point = point_on_missed(before.result.scene, before.result.runs, click, insist)
    yield replace(before.corrections, added=(*before.corrections.added, point))


def ways_to_restore(before: Corrected, chosen: Run) -> Iterator[Corrections]:
    others = tuple(each for each in before.corrections.rejected if each is not chosen)
    forgiven = replace(before.corrections, rejected=others)
    yield forgiven
    # A stricter threshold, or another rejection, may still keep it out.
    yield from ways_to_add(replace(before, corrections=forgiven), dot_of(chosen), insist=True)


def ways_to_remove(corrections: Corrections, chosen: Run) -> Iterator[Corrections]:
    others = tuple(point for point in corrections.added if not was_added_by(point, chosen))
    withdrawn = replace(corrections, added=others)
    if len(others) < len(corrections.added):
        yield withdrawn
    yield replace(withdrawn, rejected=(*corrections.rejected, chosen))


def was_added_by(point: np.ndarray, chosen: Run) -> bool:
    """A prompt may lie just beside the mask that it gives."""
    prompt = chosen.in_photo(chosen.objects.prompt[0, :2])
    return bool(chosen.under(point[None])[0]) or np.allclose(prompt, point)


def objects_under(runs: list[Run], place: np.ndarray) -> list[Run]:
    """A run of one object for each that holds this place (2,)."""
    return [
        replace(run.keeping(np.array([number])), history=[])
        for run in runs
        for number in np.flatnonzero(run.under(place[None]))
    ]


def dot_of(one: Run) -> np.ndarray:
    return one.in_photo(one.objects.centre[0])
