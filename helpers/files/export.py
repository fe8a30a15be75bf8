"""Counted objects as a table, or as COCO labels with their masks."""

import csv
import json
from collections.abc import Iterable
from dataclasses import dataclass
from io import StringIO
from typing import Any

import numpy as np

COCO_FORMAT = 1
COLUMNS = "photo", "class", "object", "x", "y", "score", "x0", "y0", "x1", "y1", "area"


@dataclass(frozen=True)
class Counted:
    """One object, in the photo's pixels. Its mask covers only a rectangle, from `corner` on."""

    point: np.ndarray
    score: float
    corner: np.ndarray
    mask: np.ndarray


def as_csv(photo: str, size: tuple[int, int], kind: str, objects: Iterable[Counted]) -> bytes:
    file = StringIO()
    writer = csv.writer(file)
    writer.writerow(COLUMNS)
    for number, each in enumerate(objects, 1):
        entry = _annotation(number, each, size)
        x0, y0, width, height = entry["bbox"]
        box = x0, y0, x0 + width, y0 + height
        x, y = (f"{value:.1f}" for value in each.point)
        names = _as_text(photo), _as_text(kind)
        writer.writerow([*names, number, x, y, entry["score"], *box, entry["area"]])
    # Without the byte-order mark, Excel garbles accents.
    return file.getvalue().encode("utf-8-sig", errors="replace")


def table_as_csv(table: Any) -> bytes:
    """A pandas DataFrame, in which words stay words."""
    safe = table.map(lambda value: _as_text(value) if isinstance(value, str) else value)
    return safe.to_csv(index=False, lineterminator="\n").encode("utf-8-sig", errors="replace")


def as_coco(photo: str, size: tuple[int, int], kind: str, objects: Iterable[Counted]) -> bytes:
    width, height = size
    labels = {
        "info": {"description": "Model-labelled by counting-course", "format": COCO_FORMAT},
        "images": [{"id": 1, "file_name": photo, "width": width, "height": height}],
        "categories": [{"id": 1, "name": kind}],
        "annotations": [_annotation(number, each, size) for number, each in enumerate(objects, 1)],
    }
    return json.dumps(labels).encode()


def _as_text(words: str) -> str:
    """A spreadsheet would run what looks like a formula. A leading apostrophe means text."""
    return f"'{words}" if words.lstrip().startswith(("=", "+", "-", "@")) else words


def _annotation(number: int, counted: Counted, size: tuple[int, int]) -> dict[str, Any]:
    from pycocotools import mask as rle

    width, height = size
    runs = {"size": [height, width], "counts": _run_lengths(counted, size)}
    encoded = rle.frPyObjects(runs, height, width)
    return {
        "id": number,
        "image_id": 1,
        "category_id": 1,
        "iscrowd": 0,
        "score": float(f"{counted.score:.5g}"),
        "bbox": rle.toBbox(encoded).astype(int).tolist(),
        "area": int(counted.mask.sum()),
        "segmentation": encoded | {"counts": encoded["counts"].decode()},
    }


def _run_lengths(counted: Counted, size: tuple[int, int]) -> list[int]:
    """COCO's runs down the photo's columns, found without ever making a mask of its whole size."""
    width, height = size
    x0, y0 = counted.corner
    columns, rows = np.nonzero(np.diff(counted.mask.T, axis=1, prepend=False, append=False))
    changes, times = np.unique((x0 + columns) * height + y0 + rows, return_counts=True)
    # A run that ends at the foot of a column and starts again at the head of the next is one run.
    changes = changes[(times == 1) & (changes < width * height)]
    return np.diff([0, *changes, width * height]).tolist()
