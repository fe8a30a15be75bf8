"""A result as files: a picture, a table of its objects, or COCO JSON with their masks."""

import csv
import json
from collections.abc import Iterator
from io import BytesIO, StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from helpers.result import Result

COLUMNS = "photo", "class", "object", "x", "y", "score", "x0", "y0", "x1", "y1", "area"


def save(result: "Result", path: Path, overwrite: bool) -> None:
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".json", ".png", ".jpg", ".jpeg"):
        raise ValueError(f"Cannot save {path}: its name must end in .png, .jpg, .csv or .json.")
    if path.exists() and not overwrite:
        raise FileExistsError(
            f"{path} exists already. Choose another name, or pass overwrite=True."
        )
    content = (
        _csv(result)
        if suffix == ".csv"
        else _coco(result)
        if suffix == ".json"
        else _picture(result, suffix)
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _picture(result: "Result", suffix: str) -> bytes:
    file = BytesIO()
    result.captioned((1600, 1600)).save(file, Image.registered_extensions()[suffix], quality=92)
    return file.getvalue()


def _csv(result: "Result") -> bytes:
    file = StringIO()
    writer, words = csv.writer(file), [_as_text(result.scene.name), _as_text(result.text)]
    writer.writerow(COLUMNS)
    for number, (point, entry) in enumerate(
        zip(result.points, _annotations(result), strict=True), 1
    ):
        x, y, width, height = entry["bbox"]
        writer.writerow(
            [
                *words,
                number,
                *(f"{value:.1f}" for value in point),
                entry["score"],
                x,
                y,
                x + width,
                y + height,
                entry["area"],
            ]
        )
    return file.getvalue().encode(
        "utf-8-sig", errors="replace"
    )  # without the mark, Excel garbles accents


def _as_text(words: str) -> str:
    """A spreadsheet would run what looks like a formula. It takes a leading apostrophe to mean text."""
    return f"'{words}" if words.lstrip().startswith(("=", "+", "-", "@")) else words


def _coco(result: "Result") -> bytes:
    width, height = result.scene.photo.size
    labels = {
        "info": {"description": "Model-labelled by counting-course", "format": 1},
        "images": [{"id": 1, "file_name": result.scene.name, "width": width, "height": height}],
        "categories": [{"id": 1, "name": result.text or "object"}],
        "annotations": list(_annotations(result)),
    }
    return json.dumps(labels).encode()


def _annotations(result: "Result") -> Iterator[dict[str, Any]]:
    from pycocotools import mask as rle

    width, height = result.scene.photo.size
    for index, score in enumerate(result.scores.tolist()):
        # Only the part around the object is enlarged, so the time doesn't grow with objects × megapixels.
        (x0, y0), part = result.masks.part(index)
        columns, rows = np.nonzero(np.diff(part.T, axis=1, prepend=False, append=False))
        places, times = np.unique((x0 + columns) * height + y0 + rows, return_counts=True)
        runs = np.diff([0, *places[(times == 1) & (places < width * height)], width * height])
        mask = rle.frPyObjects({"size": [height, width], "counts": runs.tolist()}, height, width)
        yield {
            "id": index + 1,
            "image_id": 1,
            "category_id": 1,
            "iscrowd": 0,
            "score": float(f"{score:.5g}"),
            "bbox": rle.toBbox(mask).astype(int).tolist(),
            "area": int(part.sum()),
            "segmentation": mask | {"counts": mask["counts"].decode()},
        }
