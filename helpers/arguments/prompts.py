"""The user's boxes and points, checked and tidied."""

import numpy as np
from numpy.typing import ArrayLike

MAX_EXEMPLARS = 1000


def tidy_prompts(
    boxes: ArrayLike | None, points: ArrayLike | None, size: tuple[int, int], at_least: int = 1
) -> np.ndarray:
    """Prompts (n, 4) in a photo of this size: boxes x0, y0, x1, y1, then points as x, y, x, y."""
    clicks = np.tile(tidy_points("points", points, size), 2)
    prompts = np.concatenate([_tidy_boxes(boxes, size), clicks])
    if not at_least <= len(prompts) <= MAX_EXEMPLARS:
        raise ValueError(
            f"Give 1 to {MAX_EXEMPLARS} exemplars, not {len(prompts)}: boxes=[(x0, y0, x1, y1)] "
            'or points=[(x, y)]. Or name the objects: text="apples".'
        )
    return prompts


def tidy_points(name: str, points: ArrayLike | None, size: tuple[int, int]) -> np.ndarray:
    rows = _rows(name, points, "(x, y)")
    outside = rows[(rows != rows.clip(0, size)).any(axis=1)]
    if len(outside):
        raise _lies_outside(name, outside[0], size)
    return rows


def _tidy_boxes(boxes: ArrayLike | None, size: tuple[int, int]) -> np.ndarray:
    """Each from its top left corner, and cut to the photo."""
    given = _rows("boxes", boxes, "(x0, y0, x1, y1)")
    corners = np.sort(given.reshape(-1, 2, 2), axis=1)
    flat = given[(corners[:, 1] - corners[:, 0] < 1).any(axis=1)]
    if len(flat):
        raise ValueError(
            f"boxes holds {flat[0].tolist()}, which has no area to speak of. "
            "A box is (x0, y0, x1, y1), in pixels."
        )
    clipped = corners.clip(0, size)
    outside = given[(clipped[:, 0] == clipped[:, 1]).any(axis=1)]
    if len(outside):
        raise _lies_outside("boxes", outside[0], size)
    return clipped.reshape(-1, 4)


def _lies_outside(name: str, row: np.ndarray, size: tuple[int, int]) -> ValueError:
    photo = f"the photo of {size[0]}×{size[1]} pixels"
    return ValueError(f"{name} holds {row.tolist()}, which lies outside {photo}.")


def _rows(name: str, values: ArrayLike | None, form: str) -> np.ndarray:
    width = form.count(",") + 1
    problem = f"{name} must be a list of {form} in finite numbers, not {values!r:.200}."
    try:
        rows = np.atleast_2d(np.asarray([] if values is None else values, float))
    except (TypeError, ValueError):
        raise ValueError(problem) from None
    if rows.size and (rows.shape[1:] != (width,) or not np.isfinite(rows).all()):
        raise ValueError(problem)
    return rows.reshape(-1, width)
