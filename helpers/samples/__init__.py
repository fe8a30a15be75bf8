"""The course's photos, each with exemplar boxes and model-labelled points. CREDITS.md names their makers."""

import csv
import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from helpers.files.photos import PhotoSource
from helpers.sam.scene import Scene

FOLDER = Path(__file__).parent
IN_NOTEBOOKS = "coins", "citrus", "pile", "pencils", "rocks"


@dataclass(eq=False, repr=False)
class Example:
    """A photo, boxes around a few of its objects and, if they are known, a point on every one of them."""

    photo: PhotoSource
    boxes: ArrayLike
    points: ArrayLike | None = None
    name: str = "your photo"
    text: str = ""  # what the objects are called

    @cached_property
    def scene(self) -> Scene:
        return Scene(self.photo)

    def fractions(self, size: tuple[int, int]) -> np.ndarray:
        """The points (n, 2), as fractions of this width and height."""
        return np.reshape(np.asarray(self.points, float), (-1, 2)) / size

    def __repr__(self) -> str:
        return f"Example({self.name!r})"


def names() -> list[str]:
    return list(_labels())


def load(name: str) -> Example:
    if name not in _labels():
        raise ValueError(f"There is no sample {name!r}. The samples are: {', '.join(names())}.")
    labels = _labels()[name]
    return Example(
        FOLDER / labels["file"], labels["boxes"], labels.get("points"), name, labels["objects"]
    )


def from_fsc147(folder: str | Path, name: str) -> Example:
    """An image of the reader's own copy of FSC-147, with its first three official boxes and its labels."""
    folder = Path(folder).expanduser()
    annotation = _fsc147_annotations(folder).get(name)
    if annotation is None:
        raise ValueError(f"FSC-147 in {folder} has no image {name!r}. Names look like '190.jpg'.")
    corners = np.array(annotation["box_examples_coordinates"][:3], float)
    boxes = np.hstack([corners.min(axis=1), corners.max(axis=1)])
    return Example(
        folder / "images_384_VarV2" / name,
        boxes,
        annotation["points"],
        name,
        _fsc147_classes(folder).get(name, ""),
    )


@lru_cache(maxsize=1)
def _fsc147_annotations(folder: Path) -> dict[str, dict]:
    return json.loads((folder / "annotation_FSC147_384.json").read_bytes())


@lru_cache(maxsize=1)
def _fsc147_classes(folder: Path) -> dict[str, str]:
    file = folder / "ImageClasses_FSC147.txt"  # only counting by name and calibrating need it
    lines = file.read_text("utf-8-sig").splitlines() if file.exists() else []
    return {
        row[0].strip(): row[1].strip() for row in csv.reader(lines, delimiter="\t") if len(row) > 1
    }


def _labels() -> dict[str, dict]:
    return json.loads((FOLDER / "labels.json").read_text())
