"""Checks of what a user's function returned. Each takes the answer, and then the arguments."""

from collections.abc import Sized
from typing import Any

import numpy as np

from helpers.sam.decoded import Candidates
from helpers.tokens.stages import Outcome

BACKWARDS = "it finds each exemplar more like another than like itself."


class WrongAnswer(Exception):
    """Its text goes on from "… must return this, but"."""


def for_each(answer: Any, candidates: Sized, *_: Any) -> np.ndarray:
    return numbers(answer, (len(candidates),))


def for_each_pair(answer: Any, candidates: Sized, others: Sized) -> np.ndarray:
    return numbers(answer, (len(candidates), len(others)))


def distances(answer: Any, candidates: np.ndarray, exemplars: np.ndarray) -> np.ndarray:
    table = for_each_pair(answer, candidates, exemplars)
    if np.array_equal(candidates, exemplars) and _is_backwards(table):
        raise WrongAnswer(f"{BACKWARDS} Lower must be more alike: if it is a similarity, negate it")
    return table


def likenesses(answer: Any, candidates: Candidates, standards: Candidates) -> np.ndarray:
    table = for_each_pair(answer, candidates, standards)
    n = len(candidates)
    if np.array_equal(candidates.pooled, standards.pooled[:n]) and _is_backwards(-table[:, :n]):
        raise WrongAnswer(f"{BACKWARDS} Higher must be more alike: try 1 minus your distance")
    return table


def _is_backwards(gaps: np.ndarray) -> bool:
    """Whether, of the exemplars against themselves (m, m), each is nearer to another."""
    if len(gaps) < 2 or np.allclose(gaps, gaps[:, :1]):
        return False
    to_others = np.where(np.eye(len(gaps), dtype=bool), np.inf, gaps)
    return bool((gaps.diagonal() > to_others.min(axis=1)).all())


def priorities(answer: Any, found: Sized, *_: Any) -> np.ndarray:
    return numbers(answer, (len(found),), allow_infinity=True)


def features(answer: Any, scene: Any, candidates: Sized) -> np.ndarray:
    shape = _array(answer).shape
    width = shape[1] if len(shape) == 2 else 1
    return numbers(answer, (len(candidates), width))


def prior(answer: Any, grid: np.ndarray, *_: Any) -> np.ndarray:
    weights = numbers(answer, grid.shape[:2]).astype(float)
    if (weights < 0).any():
        raise WrongAnswer("some were negative")
    return weights / weights.sum() if weights.any() else weights


def first_prior(answer: Any, embedding: np.ndarray, *_: Any) -> np.ndarray:
    weights = prior(answer, embedding)
    if not weights.any():
        raise WrongAnswer("all were 0")
    return weights


def verdicts(answer: Any, candidates: Sized, *_: Any) -> np.ndarray:
    return _booleans(answer, (len(candidates),))


def grid_of_flags(answer: Any, grid: np.ndarray, *_: Any) -> np.ndarray:
    return _booleans(answer, grid.shape)


def flag(answer: Any, *_: Any) -> bool:
    return bool(_booleans(answer, ()))


def mask_numbers(answer: Any, decoded: Sized, *_: Any) -> np.ndarray:
    return _whole_numbers(answer, len(decoded), below=4)


def cluster_numbers(answer: Any, members: Sized, *_: Any) -> np.ndarray:
    """Any whole numbers will do, such as scikit-learn's -1 for noise."""
    labels = _whole_numbers(answer, len(members))
    return np.unique(labels, return_inverse=True)[1]


def indices(answer: Any, among: Sized, *_: Any) -> np.ndarray:
    chosen = _whole_numbers(answer, _flat_length(answer), below=len(among))
    if len(np.unique(chosen)) < len(chosen):
        raise WrongAnswer("it gave one of them twice")
    return chosen


def cells(answer: Any, grid: np.ndarray, most: int, *_: Any) -> np.ndarray:
    chosen = _whole_numbers(answer, _flat_length(answer), below=grid.size)
    if not 1 <= len(chosen) <= most:
        raise WrongAnswer(f"it gave {len(chosen)}, where 1 to {most} were expected")
    return chosen


def standards(answer: Any, *_: Any) -> Candidates:
    if not isinstance(answer, Candidates) or not len(answer):
        raise WrongAnswer(f"it gave {'none' if isinstance(answer, Candidates) else _kind(answer)}")
    return answer.without_masks()


def outcome(answer: Any, *_: Any) -> Outcome:
    if not isinstance(answer, Outcome):
        raise WrongAnswer(f"it gave {_kind(answer)}")
    for_each(answer.scores, answer.objects)
    return answer


def _array(answer: Any, shape: tuple[int, ...] | None = None) -> np.ndarray:
    try:
        array = np.asarray(answer)
    except (TypeError, ValueError, RuntimeError) as error:
        raise WrongAnswer(f"it gave {_kind(answer)} that is no array ({error})") from None
    if array.dtype.kind not in "biuf":
        raise WrongAnswer(f"it gave {_kind(answer)}")
    if shape is not None and array.shape != shape:
        raise WrongAnswer(f"it gave shape {array.shape}, where {shape} was expected")
    return array


def numbers(answer: Any, shape: tuple[int, ...], allow_infinity: bool = False) -> np.ndarray:
    array = _array(answer, shape)
    if np.isnan(array).any():
        raise WrongAnswer("it gave NaN")
    if np.isinf(array).any() and not allow_infinity:
        raise WrongAnswer("it gave infinity")
    return array if array.dtype.kind == "f" else array.astype(float)


def _booleans(answer: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = _array(answer, shape)
    if array.size and array.dtype != bool:
        raise WrongAnswer(f"it gave {array.dtype}")
    return array.astype(bool)


def _whole_numbers(answer: Any, length: int, below: int | None = None) -> np.ndarray:
    array = _array(answer, (length,))
    if array.size and array.dtype.kind not in "iu":
        raise WrongAnswer(f"it gave {array.dtype}, not whole numbers")
    if below is not None and len(outside := array[(array < 0) | (array >= below)]):
        raise WrongAnswer(f"it gave {outside[0]}, which is outside 0 to {below - 1}")
    return array.astype(int)


def _flat_length(answer: Any) -> int:
    array = _array(answer)
    if array.ndim != 1:
        raise WrongAnswer(f"it gave shape {array.shape}, where a flat list was expected")
    return len(array)


def _kind(answer: Any) -> str:
    return "None" if answer is None else f"a {type(answer).__name__}"
