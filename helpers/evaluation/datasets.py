"""Labelled photos, read from a folder that the user names. Each reader returns a list of `Example`."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from glob import escape
from inspect import signature
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from scipy import io, ndimage

from helpers.files.photos import load_photo
from helpers.samples import Example, from_fsc147


def fsc147(folder: Path, split: str = "val") -> list[Example]:
    splits = json.loads((folder / "Train_Test_Val_FSC_147.json").read_bytes())
    return [from_fsc147(folder, name) for name in splits.get(split, [])]


def carpk(folder: Path, split: str = "test") -> list[Example]:
    data = folder / "data" if (folder / "data").is_dir() else folder
    return [
        _from_boxes(
            data / "Images" / f"{name}.png",
            _numbers(data / "Annotations" / f"{name}.txt", 5)[:, :4],
            "car",
        )
        for name in _lines(data / "ImageSets" / f"{split}.txt")
    ]


def shanghaitech(folder: Path, split: str = "test") -> list[Example]:
    """`folder` is a part, such as part_B, or holds part_A."""
    part = next(folder.glob("part_A*"), folder) / f"{split}_data"
    return [
        _from_points(
            part / "images" / f"{labels.stem[3:]}.jpg",
            io.loadmat(labels)["image_info"][0, 0][0, 0][0],
            "people",
        )
        for labels in sorted(part.glob("ground[-_]truth/GT_*.mat"))
    ]


def coco(folder: Path, category: str | None = None) -> list[Example]:
    """`folder` is the JSON file, or holds just one. Photos lie beside it or in images/."""
    files = [folder] if folder.is_file() else sorted(folder.glob("*.json"))
    if len(files) != 1:
        raise ValueError(
            f"{folder} holds {len(files)} JSON files. Name the one with the COCO labels."
        )
    labels, boxes, root = json.loads(files[0].read_bytes()), defaultdict(list), files[0].parent
    used = {annotation["category_id"] for annotation in labels["annotations"]}
    names = {kind["id"]: kind["name"] for kind in labels["categories"] if kind["id"] in used}
    wanted = _one_of({name: number for number, name in names.items()}, category)
    for annotation in labels["annotations"]:
        if annotation["category_id"] == wanted and not annotation.get("iscrowd"):
            x, y, width, height = map(float, annotation["bbox"])
            boxes[annotation["image_id"]].append((x, y, x + width, y + height))
    photos = {image["id"]: image["file_name"].replace("\\", "/") for image in labels["images"]}
    return [
        replace(
            _from_boxes(
                root / name if (root / name).exists() else root / "images" / name,
                boxes[number],
                names.get(wanted, ""),
            ),
            name=name,
        )
        for number, name in photos.items()
    ]


def yolo(folder: Path, category: str | None = None) -> list[Example]:
    """images/NAME.jpg with labels/NAME.txt, or the two side by side. `category` is a class number."""
    photos = _photos(folder, "**/[!.]*")
    files = [_yolo_labels(photo) for photo in photos]
    if not any(file.exists() for file in files):
        return []
    tables = [_numbers(file, 5) if file.exists() else np.zeros((0, 5)) for file in files]
    wanted = _one_of(
        {f"{number:g}": number for table in tables for number in table[:, 0]}, category
    )
    examples = []
    for photo, file, table in zip(photos, files, tables, strict=True):
        if (table[:, 1:] > 1.5).any():
            raise ValueError(
                f"{file} holds pixels, but YOLO's boxes are fractions of the photo's size."
            )
        centres, extents = np.hsplit(table[table[:, 0] == wanted, 1:], 2)
        boxes = np.hstack([centres - extents / 2, centres + extents / 2]) * np.tile(_size(photo), 2)
        examples.append(
            replace(
                _from_boxes(photo, boxes),
                name=photo.relative_to(folder).as_posix().removeprefix("images/"),
            )
        )
    return examples


def dots(folder: Path) -> list[Example]:
    """images/NAME, and dots.json, which maps each NAME to its "points"."""
    labels = json.loads((folder / "dots.json").read_bytes())
    return [
        _from_points(folder / "images" / name, entry["points"]) for name, entry in labels.items()
    ]


def label_masks(folder: Path) -> list[Example]:
    """NAME.tif beside NAME_mask.tif, or any other suffix, in which each object's pixels hold its own number."""
    examples = []
    for path in _photos(folder, "[!.]*_mask.*"):
        numbers, stem = np.asarray(Image.open(path)).astype(int), path.stem.removesuffix("_mask")
        if numbers.ndim != 2:
            raise ValueError(f"{path.name} must have one channel")
        if len(np.unique(numbers)) == 2:  # black and white: each blob is an object
            numbers = ndimage.label(numbers)[0]
        boxes = [
            (x.start, y.start, x.stop, y.stop)
            for y, x in filter(None, ndimage.find_objects(numbers))
        ]
        examples.append(
            _from_boxes(
                next(iter(_photos(folder, f"{escape(stem)}.*")), path.with_stem(stem)), boxes
            )
        )
    return examples


READERS: dict[str, Callable[..., list[Example]]] = {
    "fsc147": fsc147,
    "carpk": carpk,
    "shanghaitech": shanghaitech,
    "coco": coco,
    "yolo": yolo,
    "dots": dots,
    "masks": label_masks,
}


def read(layout: str, folder: str | Path, **options: str | None) -> list[Example]:
    """The examples of a data set, or an error that says why there are none."""
    reader, given = (
        READERS[layout],
        {name: value for name, value in options.items() if value is not None},
    )
    if unknown := given.keys() - signature(reader).parameters.keys():
        raise ValueError(f"The {layout} layout has no {unknown.pop()}.")
    try:
        examples = reader(Path(folder).expanduser(), **given)
        for example in examples:
            if not all(
                np.isfinite(np.asarray(labels, float)).all()
                for labels in (example.boxes, example.points)
            ):
                raise ValueError(f"A label of {example.name} is not a finite number")
    except (AttributeError, KeyError, IndexError, TypeError, ValueError) as error:
        raise ValueError(f"Cannot read {folder} in the {layout} layout: {error!r}.") from error
    if not examples:
        raise ValueError(
            f"There are no labelled photos in {folder}, read as {layout} {given or ''}."
        )
    return examples


def _photos(folder: Path, pattern: str) -> list[Path]:
    formats = Image.registered_extensions()
    return [
        path
        for path in sorted(folder.glob(pattern))
        if formats.get(path.suffix.lower()) in Image.OPEN
    ]


def _yolo_labels(photo: Path) -> Path:
    """As YOLO finds them: the last folder named images becomes labels. Or else they lie beside the photo."""
    beside = photo.absolute().with_suffix(".txt")
    return (
        beside
        if beside.exists()
        else Path("/labels/".join(beside.as_posix().rsplit("/images/", 1)))
    )


def _from_boxes(photo: Path, labels: ArrayLike, text: str = "") -> Example:
    boxes = np.reshape(labels, (-1, 4)).astype(float)
    return Example(photo, boxes, (boxes[:, :2] + boxes[:, 2:]) / 2, photo.name, text)


def _from_points(photo: Path, labels: ArrayLike, text: str = "") -> Example:
    return Example(photo, [], np.reshape(labels, (len(np.asarray(labels)), 2)), photo.name, text)


def _size(photo: Path) -> tuple[int, int]:
    try:
        return load_photo(photo).size
    except (OSError, ValueError):
        return 1, 1  # `evaluate` will name the photo and the cause


def _one_of(categories: dict[str, float], wanted: str | None) -> float | None:
    if wanted is None and len(categories) <= 1:
        return next(iter(categories.values()), None)
    if wanted not in categories:
        raise ValueError(
            f"Choose one category with --category: the labels have {', '.join(sorted(categories))}."
        )
    return categories[wanted]


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]


def _numbers(path: Path, columns: int) -> np.ndarray:
    try:
        return np.array([line.split() for line in _lines(path)], float).reshape(
            len(_lines(path)), columns
        )
    except ValueError as error:
        raise ValueError(f"{path} must have {columns} numbers on each line: {error}.") from None
