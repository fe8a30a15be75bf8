"""The user's boxes and points, checked and tidied."""

import numpy as np
from numpy.typing import ArrayLike

MAX_EXEMPLARS = 1000


def tidy_prompts(
    boxes: ArrayLike | None, points: ArrayLike | None, size: tuple[int, int], at_least: int = 1
) -> np.ndarray:
    """Prompts (n, 4) in a photo of this width and height: boxes x0, y0, x1, y1, then points as x, y, x, y."""
    photo = f"the photo of {size[0]}×{size[1]} pixels"
    given = _rows("boxes", boxes, "(x0, y0, x1, y1)")
    corners = np.sort(given.reshape(-1, 2, 2), axis=1)
    clipped = corners.clip(0, size)
    for box in given[(corners[:, 1] - corners[:, 0] < 1).any(axis=1)]:
        raise ValueError(
            f"boxes holds {box.tolist()}, which has no area to speak of. A box is (x0, y0, x1, y1), in pixels."
        )
    for box in given[(clipped[:, 0] == clipped[:, 1]).any(axis=1)]:
        raise ValueError(f"boxes holds {box.tolist()}, which lies outside {photo}.")
    prompts = np.concatenate(
        [clipped.reshape(-1, 4), np.tile(tidy_points("points", points, size), 2)]
    )
    if not at_least <= len(prompts) <= MAX_EXEMPLARS:
        raise ValueError(
            f"Give 1 to {MAX_EXEMPLARS} exemplars, not {len(prompts)}: boxes=[(x0, y0, x1, y1)] or points=[(x, y)]."
            ' Or name the objects: text="apples".'
        )
    return prompts


def tidy_points(name: str, points: ArrayLike | None, size: tuple[int, int]) -> np.ndarray:
    rows = _rows(name, points, "(x, y)")
    for point in rows[(rows != rows.clip(0, size)).any(axis=1)]:
        raise ValueError(
            f"{name} holds {point.tolist()}, which lies outside the photo of {size[0]}×{size[1]} pixels."
        )
    return rows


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
