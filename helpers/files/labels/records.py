"""What every reader returns, in the upright photo's pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

NAMES_SHOWN = 5


@dataclass
class LabelledPhoto:
    path: Path
    name: str
    boxes: np.ndarray  # (m, 4): x0, y0, x1, y1 of some or all objects, or of none
    points: np.ndarray  # (n, 2): x, y of every object
    text: str = ""  # what the objects are called

    def __post_init__(self) -> None:
        if not (np.isfinite(self.boxes).all() and np.isfinite(self.points).all()):
            raise ValueError(f"A label of {self.name} is not a finite number.")


@dataclass
class Labels:
    photos: list[LabelledPhoto] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # how the files were understood
    left_out: list[str] = field(default_factory=list)  # what they hold that `photos` doesn't

    def leave_out(self, what: str, names: Sequence[str]) -> None:
        if names:
            self.left_out.append(f"{what}: {listed(names)}")

    def note(self, what: str, names: Sequence[str]) -> None:
        if names:
            self.notes.append(f"{what}: {listed(names)}")


def from_boxes(path: Path, name: str, labels: ArrayLike, text: str = "") -> LabelledPhoto:
    boxes = np.reshape(labels, (-1, 4)).astype(float)
    return LabelledPhoto(path, name, boxes, (boxes[:, :2] + boxes[:, 2:]) / 2, text)


def from_points(path: Path, name: str, labels: ArrayLike, text: str = "") -> LabelledPhoto:
    points = np.asarray(labels, float)
    if points.size and points.shape[1:] != (2,):
        raise ValueError(f"The points of {name} must be a list of [x, y].")
    return LabelledPhoto(path, name, np.zeros(0), points.reshape(-1, 2), text)


def listed(names: Sequence[str]) -> str:
    """How many there are, and the first few different names."""
    different = list(dict.fromkeys(names))
    more = ", …" if len(different) > NAMES_SHOWN else ""
    return f"{len(names)} ({', '.join(different[:NAMES_SHOWN])}{more})"
