"""The course's photos, with exemplar boxes and model-labelled points. CREDITS.md has the makers."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from helpers.files.labels import fsc147
from helpers.files.labels.records import LabelledPhoto
from helpers.files.photos import PhotoSource
from helpers.sam.scene import Scene

FOLDER = Path(__file__).parent
IN_NOTEBOOKS = "coins", "citrus", "pile", "pencils", "rocks"


@dataclass(eq=False, repr=False)
class Example:
    """A photo, boxes around a few of its objects and, if they are known, a point on each."""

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
    """An image of the reader's own copy of FSC-147, with three official boxes and its labels."""
    return as_example(fsc147.read_one(Path(folder).expanduser(), name))


def as_example(photo: LabelledPhoto) -> Example:
    return Example(photo.path, photo.boxes, photo.points, photo.name, photo.text)


def _labels() -> dict[str, dict]:
    return json.loads((FOLDER / "labels.json").read_text())
