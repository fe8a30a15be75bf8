"""FSC-147: a point on every object, and boxes around three."""

import csv
from functools import lru_cache
from pathlib import Path

import numpy as np

from helpers.files.labels.choosing import choose_split
from helpers.files.labels.folders import read_json, read_lines
from helpers.files.labels.records import LabelledPhoto, Labels, from_points

EXEMPLARS = 3  # some images have more, but published scores use three


def read(folder: Path, split: str = "val") -> Labels:
    splits = read_json(folder / "Train_Test_Val_FSC_147.json")
    split = choose_split(splits, split)
    return Labels([read_one(folder, name) for name in splits[split]], [f"Split: {split}"])


def read_one(folder: Path, name: str) -> LabelledPhoto:
    annotation = _annotations(folder).get(name)
    if annotation is None:
        raise ValueError(f"FSC-147 in {folder} has no image {name!r}. Names look like '190.jpg'.")
    path = folder / "images_384_VarV2" / name
    points = from_points(path, name, annotation["points"]).points
    corners = np.array(annotation["box_examples_coordinates"][:EXEMPLARS], float)
    boxes = np.hstack([corners.min(axis=1), corners.max(axis=1)])
    return LabelledPhoto(path, name, boxes, points, _classes(folder).get(name, ""))


@lru_cache(maxsize=1)
def _annotations(folder: Path) -> dict[str, dict]:
    return read_json(folder / "annotation_FSC147_384.json")


@lru_cache(maxsize=1)
def _classes(folder: Path) -> dict[str, str]:
    file = folder / "ImageClasses_FSC147.txt"  # only counting by name and calibrating need it
    rows = csv.reader(read_lines(file) if file.exists() else [], delimiter="\t")
    return {row[0].strip(): row[1].strip() for row in rows if len(row) > 1}
