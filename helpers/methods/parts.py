"""The user's own functions: what each must return, and an error that names it if it doesn't."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any

import numpy as np

from helpers.methods import answers
from helpers.sam.decoded import Candidates
from helpers.tokens.stages import Outcome


class PartError(ValueError):
    """A user's function went wrong. Unlike a bad photo, that stops an experiment."""


@dataclass(frozen=True)
class Part:
    takes: str
    gives: str
    read: Callable  # from the answer and the arguments, to the answer as the method needs it


METRIC = Part("candidates, exemplars", "distances (n, m)", answers.distances)
TERM = Part("candidates, standards", "scores (n, m)", answers.likenesses)
FEATURES = Part("scene, candidates", "features (n, k)", answers.features)
OF_LOOP = {
    "prior": Part(
        "embedding, exemplars, temperature", "probabilities (rows, columns)", answers.first_prior
    ),
    "sample": Part("prior, prompts, rng", "the numbers of 1 to `prompts` cells", answers.cells),
    "propose": Part("decoded, exemplars", "mask numbers (n,) from 0 to 3", answers.mask_numbers),
    "dino": FEATURES,
    "describe": FEATURES,
    "standards": Part("exemplars", "Candidates", answers.standards),
    "score": Part("candidates, standards", "scores (n,)", answers.for_each),
    "plausible": Part("candidates, exemplars", "booleans (n,)", answers.verdicts),
    "verify": Part("candidates, scores, threshold", "booleans (n,)", answers.verdicts),
    "clear": Part("in_accepted_masks, asked", "booleans (rows, columns)", answers.grid_of_flags),
    "update": Part(
        "prior, dropped, rejected, decay", "probabilities (rows, columns)", answers.prior
    ),
    "remember": Part("standards, finds", "Candidates", answers.standards),
    "quiet": Part("finds, union", "True or False", answers.flag),
    "rank": Part("found, scores, is_exemplar", "priorities (n,)", answers.priorities),
    "suppress": Part("found, priority, limit", "the indices to keep", answers.indices),
    "review": Part("search, outcome", "an Outcome", answers.outcome),
}
OF_COUNTSE = {
    "select": Part("scores, top", "the numbers of 1 to `top` cells", answers.cells),
    "cluster": Part("features, eigengap", "cluster numbers (m,)", answers.cluster_numbers),
}
LOOP = Part("search", "an Outcome", answers.outcome)
PARTS = {"metric": METRIC, "terms": TERM, "loop": LOOP, **OF_LOOP, **OF_COUNTSE}
JUDGES = "score", "plausible", "verify", "rank", "suppress"


def split_parts(
    keywords: dict[str, Any], names: Iterable[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The plain settings, and the parts of these names, checked. None stands for the usual part."""
    plain = dict(keywords)
    parts: dict[str, Any] = {}
    for name in names:
        given = plain.pop(name, None)
        if given is None:
            continue
        if name != "terms":
            parts[name] = checked(name, given)
        elif isinstance(given, list | tuple) and given:
            parts[name] = [checked(name, term) for term in given]
        else:
            raise ValueError(
                "terms must be a list of functions, such as [*TERMS.values(), yours], "
                f"not {given!r:.60}."
            )
    return plain, parts


def checked(keyword: str, function: Any, part: Part | None = None) -> Callable:
    """The function, with each of its answers checked."""
    part = part or PARTS[keyword]
    title = f"{keyword}={name_of_function(function)}"
    if not callable(function) or not _takes(function, len(part.takes.split(","))):
        hint = " To switch an improvement off, use without=." if isinstance(function, bool) else ""
        raise PartError(
            f"{title} must be a function of ({part.takes}) that returns {part.gives}.{hint}"
        )

    @wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            answer = function(*map(_own_copy, arguments))
        except Exception as error:
            raise PartError(f"{title} raised {type(error).__name__}: {error}") from error
        try:
            return part.read(answer, *arguments)
        except answers.WrongAnswer as error:
            raise PartError(f"{title} must return {part.gives}, but {error}.") from None

    call.__name__ = name_of_function(function)
    return call


def part_that_reads(field: str, parts: Mapping[str, Any]) -> str:
    """The name of a judge of candidates whose own code names this field of theirs, or ""."""
    judges = [parts[name] for name in JUDGES if name in parts] + parts.get("terms", [])
    for judge in judges:
        function = inspect.unwrap(judge)
        code = getattr(getattr(function, "func", function), "__code__", None)
        if code and field in code.co_names:
            return name_of_function(judge)
    return ""


def name_of_function(function: Any) -> str:
    """A function's name, or anything else in words."""
    if isinstance(function, partial):
        fixed = ", ".join(f"{name}={value!r}" for name, value in function.keywords.items())
        return f"{name_of_function(function.func)}({fixed:.40})"
    return getattr(function, "__name__", None) or f"{function!s:.60}"


def _takes(function: Callable, arguments: int) -> bool:
    try:
        inspect.signature(function).bind(*range(arguments))
    except TypeError:
        return False
    except ValueError:  # some compiled functions don't tell
        pass
    return True


def _own_copy(argument: Any) -> Any:
    """A function that works in place must not change the scene, or the run's history."""
    is_data = isinstance(argument, np.ndarray | Candidates | Outcome)
    return deepcopy(argument) if is_data else argument
