"""Exercises that check themselves. Each is a function, known by its name, with cases and a hint."""

from collections.abc import Callable
from typing import Any

import numpy as np

# Name: (hint, [(arguments, answer), ...]). Lists become arrays.
EXERCISES: dict[str, tuple[str, list[tuple[tuple, Any]]]] = {
    "cell_of": (
        "A cell is 16 pixels wide. The row comes from y, and comes first.",
        [((40, 100), (6, 2)), ((15, 16), (1, 0)), ((1023, 0), (0, 63))],
    ),
    "mask_from": (
        "Sum classifier times features over the channels, and keep what is above 0: these are "
        "logits.",
        [(([1, -1], [[[0.2, 0], [3, 1]], [[0, 1], [1, 2]]]), [[True, False], [True, False]])],
    ),
    "mask_iou": (
        "Divide the pixels in both masks by the pixels in either. Shared pixels count once.",
        [
            (([True, True, False, False], [False, True, True, False]), 1 / 3),
            (([True, False], [True, False]), 1),
        ],
    ),
    "odds": (
        "The softmax's denominator cancels, and ReLU acts before the temperature.",
        [((0.9, 0.8, 0.1), np.e), ((0.2, -0.5, 0.2), np.e), ((-0.1, -0.9, 0.066), 1)],
    ),
    "masked_mean": (
        "Divide by the mask's total weight, not by the number of cells.",
        [
            (([[[4, 0], [0, 4]], [[9, 9], [9, 9]]], [[1, 1], [0, 0]]), [2, 2]),
            (([[[3, 0], [0, 3]]], [[1, 0.5]]), [2, 1]),
        ],
    ),
    "effective_cells": (
        "Use natural logarithms, and leave out the cells whose probability is 0.",
        [
            (([0.25, 0.25, 0.25, 0.25],), 4),
            (([0.5, 0.5, 0, 0],), 2),
            (([0.5, 0.25, 0.25],), 8**0.5),
        ],
    ),
    "chance_missed": (
        "Every one of the draws must miss, and they are independent.",
        [((0.5, 3), 0.125), ((0.01, 128), 0.27625)],
    ),
    "after_rejections": (
        "Multiply the region's share by decay each time. The rest keeps its mass, and then the "
        "two must sum to 1.",
        [((0.5, 0.5, 1), 1 / 3), ((0.9, 0.5, 2), 9 / 13), ((0.3, 1, 5), 0.3)],
    ),
    "expected_objects": (
        "Add up, over the objects, the chance that each is hit at least once.",
        [(([0.5, 0.5], 2), 1.5), (([0.9, 0.1], 3), 1.27), (([0.2], 1), 0.2)],
    ),
    "distance_from": (
        "The law of cosines gives the square of the distance.",
        [((3, 4, 0), 5), ((2, 2, 0.5), 2), ((1, 3, -1), 4)],
    ),
    "rescaled_threshold": (
        "The triangle's area grows with the square of the factor, and so does the sector's.",
        [((300, 2), 4800), ((10_000, 0.1), 1)],
    ),
    "best_threshold": (
        "Try each distance as the threshold, accepting what is at or below it. F1 = 2 hits / "
        "(accepted + positives).",
        [
            (([1, 2, 3, 4, 5], [True, True, False, True, False]), 4),
            (([6, 5, 4, 3, 2, 1], [True, False, False, False, True, True]), 2),
        ],
    ),
    "variance_shown": (
        "Centre the vectors first. Variances are the squares of the singular values.",
        [(([[3, 5], [-1, 5], [1, 6], [1, 4]], 1), 0.8), (([[1, 1], [2, 2], [4, 4]], 1), 1)],
    ),
    "pair_auc": (
        "Compare every positive with every negative. A tie counts half.",
        [(([3, 2], [1, 2]), 0.875), (([1], [2, 3, 0]), 1 / 3)],
    ),
    "neighbour_accuracy": (
        "A vector is its own nearest neighbour: set the diagonal of the distances to infinity.",
        [(([[0, 0], [1, 0], [3, 0], [9, 0]], [True, True, False, False]), 0.75)],
    ),
    "overlap_over_smaller": (
        "Divide the shared pixels by the area of whichever mask is smaller.",
        [
            (([True, False, False], [True, True, True]), 1),
            (([True, True, True, False], [False, False, True, True]), 0.5),
        ],
    ),
    "stops_after": (
        "The quiet iterations must come in a row: a lively one resets the tally. Count "
        "iterations from 1.",
        [
            (([0.5, 0.99, 0.8, 0.97, 0.99, 0.99], 2), 5),
            (([0.99, 0.5, 0.99], 2), 3),
            (([0.96, 0.5], 1), 1),
        ],
    ),
    "keep": (
        "Go down by quality, and compare only with masks that were kept: a removed mask removes "
        "nothing.",
        [
            (([[1, 0.6, 0], [0.6, 1, 0.6], [0, 0.6, 1]], [0.9, 0.8, 0.7], 0.5), [0, 2]),
            (([[1, 0.6, 0], [0.6, 1, 0.1], [0, 0.1, 1]], [0.1, 0.8, 0.9], 0.5), [2, 1]),
        ],
    ),
    "nae": (
        "Divide each photo's error by its own true count, and then take the mean.",
        [(([12, 90], [10, 100]), 0.15), (([0, 5, 6], [1, 5, 3]), 2 / 3)],
    ),
    "f1_from": (
        "F1 is the harmonic mean of precision and recall, not their plain mean.",
        [((10, 10, 30), 0.5), ((8, 10, 10), 0.8)],
    ),
    "best_constant": (
        "Moving the answer up by 1 adds 1 for each photo below it, and saves 1 for each photo "
        "above it.",
        [(([8, 10, 12, 20, 900],), 12), (([50, 1, 7],), 7)],
    ),
    "size_term": (
        "Half the area must score the same as twice the area. Use natural logarithms.",
        [((200, 100), 0.93069), ((50, 100), 0.93069), ((7, 7), 1)],
    ),
    "prototype_of": (
        "Scale each vector to length 1 first, or long vectors get more votes.",
        [(([[10, 0], [0, 1]],), [0.5, 0.5]), (([[3, 4], [6, 8]],), [0.6, 0.8])],
    ),
    "tiles_needed": (
        "The first tile covers its whole side. Each further one adds its side less the overlap.",
        [((100, 50, 10), 3), ((90, 50, 10), 2), ((50, 50, 10), 1)],
    ),
    "cell_scores": (
        "Take each cell's dot product with every token, and keep the largest, not the mean.",
        [(([[1, 0], [0, 2], [-1, -1]], [[1, 0], [0, 1]]), [1, 2, -1])],
    ),
    "shares_of": (
        "Round each share down, and give all that is left over to the scale with the best score.",
        [(([3, 3, 4], 9), [2, 2, 5]), (([5, 2, 2, 1], 18), [11, 3, 3, 1])],
    ),
    "cells_in": (
        "A map of stride s has a cell for each s×s pixels. Round each side up.",
        [((800, 1200, 8), 15_000), ((800, 1200, 64), 247)],
    ),
    "clipped_cosines": (
        "Scale each row to length 1 first, and set negative cosines to 0.",
        [(([[2, 0], [3, 4], [-1, 0]],), [[1, 0.6, 0], [0.6, 1, 0], [0, 0, 1]])],
    ),
    "widest_gap": (
        "Sort the eigenvalues first. A gap after the kth smallest means k clusters.",
        [(([0, 1.1, 0.05, 1.0],), 2), (([1.2, 0, 0.9, 1.0],), 1)],
    ),
    "largest_cluster": (
        "Find the commonest label, and return the positions that hold it.",
        [(([0, 1, 1, 2, 1],), [1, 2, 4]), (([2, 0, 2],), [0, 2])],
    ),
    "focal_if_yes": (
        "Multiply -ln p by 0.25, and by the square of what is still missing, 1 - p.",
        [((0.5,), 0.043322), ((0.9,), 0.0002634)],
    ),
    "cheapest_total": (
        "Each row gets a column of its own. Taking each row's cheapest free column in turn "
        "isn't always best.",
        [(([[1, 2], [2, 9]],), 4), (([[4, 1, 3], [2, 0, 5], [3, 2, 2]],), 5)],
    ),
    "count_confident": (
        "A query counts if its best token's probability is above the confidence. These are logits.",
        [(([[-2, 0], [-0.5, -3], [-1, -1]], 0.35), 2), (([[0.3], [2]], 0.5), 2)],
    ),
    "times_covered": (
        "A tile that starts at s covers from s up to, but not including, s + side.",
        [((230, [0, 110, 200, 220], 160), 3), ((160, [0, 110], 160), 1)],
    ),
    "presence_threshold": (
        "Absent names must fall below it, so take that quantile of their scores. NumPy's "
        "default quantile will do.",
        [(([0.1, 0.2, 0.3, 0.4, 0.5, 0.6], 0.8), 0.5), (([0.3, 0.1, 0.2], 1), 0.3)],
    ),
}


def check(function: Callable) -> None:
    """Tell the reader how their function does."""
    if function.__name__ not in EXERCISES:
        raise ValueError(
            f"There is no exercise {function.__name__!r}: keep the function's name as it was given."
        )
    print(mistake(function.__name__, function) or "Correct.")


def mistake(name: str, function: Callable) -> str:
    """The first case that the function gets wrong, with a hint. Empty if there is none."""
    hint, cases = EXERCISES[name]
    for arguments, expected in cases:
        answer = function(
            *(np.array(value) if isinstance(value, list) else value for value in arguments)
        )
        if answer is None or answer is ...:
            return f"Your turn: make {name} return its answer."
        if np.shape(answer) != np.shape(expected) or not np.allclose(answer, expected, rtol=1e-3):
            shown = np.round(expected, 4) if isinstance(expected, float) else expected
            call = f"{name}({', '.join(map(repr, arguments))})"
            return f"Not yet. {call} gave {answer}, not {shown}.\nHint: {hint}"
    return ""
