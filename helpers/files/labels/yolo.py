"""YOLO's text files, as Ultralytics, Roboflow, CVAT and Label Studio lay them out."""

import os
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from helpers.files.labels import folders
from helpers.files.labels.choosing import choose_class, choose_split, usual_split
from helpers.files.labels.records import Labels, from_boxes

MOST_OVERHANG = 1.5  # a fraction beyond this is taken for pixels

Shape = tuple[str, np.ndarray]  # a class number, and x0, y0, x1, y1 as fractions


def read(folder: Path, split: str | None = None, category: str | None = None) -> Labels:
    """`folder` is an export's root, one of its splits, or its data.yaml."""
    folder = Path(os.path.normpath(folder.absolute()))
    settings_file, settings = _find_settings(folder)
    if folder.is_file():
        folder = folder.parent
    is_root = settings_file.parent == folder
    labels = Labels()
    everything = folders.photos_in(folder, "**/*")
    photos = _of_one_split(folder, everything, settings if is_root else {}, split, labels)
    photos = _in_labelled_folders(folder, photos, labels)
    if not photos:
        return labels
    shapes = {photo: _read_shapes(_label_file(photo), "kpt_shape" in settings) for photo in photos}
    objects = Counter(number for found in shapes.values() for number, _ in found)
    chosen, text = choose_class(objects, _class_names(folder, settings), category, labels)
    for photo, found in shapes.items():
        fractions = np.reshape([box for number, box in found if number in chosen], (-1, 4))
        boxes = fractions * np.tile(folders.upright_size(photo) or (1, 1), 2)
        labels.photos.append(from_boxes(photo, _name(photo, folder), boxes, text))
    labels.leave_out("label files without a photo", _orphans(photos, everything))
    return labels


def _find_settings(folder: Path) -> tuple[Path, dict[str, Any]]:
    """The YAML file that names the classes. From inside a split, it is a folder or two up."""
    places = [folder]
    while places[-1].name == "images" or usual_split(places[-1].name):
        places.append(places[-1].parent)
    files = [file for place in places for file in folders.files_in(place, "*.y*ml")]
    files.sort(key=lambda file: file.stem != "data")
    for file in [folder] if folder.is_file() else files:
        try:
            settings = yaml.load(file.read_bytes(), yaml.BaseLoader)  # which reads only text
        except yaml.YAMLError as error:
            raise ValueError(f"{file} is not YAML: {' '.join(str(error).split())}.") from None
        if isinstance(settings, dict) and settings.keys() & {"names", "nc"}:
            return file, settings
    return folder / "data.yaml", {}


def _class_names(folder: Path, settings: dict[str, Any]) -> dict[str, str]:
    names = settings.get("names")
    if not isinstance(names, list | dict):
        patterns = "*.names", "classes.txt", "*/classes.txt"
        files = [file for pattern in patterns for file in folders.files_in(folder, pattern)]
        names = folders.read_lines(files[0]) if files else []
    numbered = names.items() if isinstance(names, dict) else enumerate(names)
    return {str(number): str(name) for number, name in numbered if name}


def _of_one_split(
    folder: Path, photos: list[Path], settings: dict[str, Any], wanted: str | None, labels: Labels
) -> list[Path]:
    """Splits are told by their folders' names, unless a list or the YAML file says otherwise."""
    splits = defaultdict(list)
    for photo in photos:
        named = filter(None, map(usual_split, photo.relative_to(folder).parts[:-1]))
        splits[next(named, "")].append(photo)
    loose = splits.pop("", [])
    lists = {file.stem: file.name for file in folders.files_in(folder, "*.txt")}
    roots = [folder, folder / str(settings.get("path", ""))]
    for name, entry in (lists | settings).items():
        if split := usual_split(name):
            entries = entry if isinstance(entry, list) else [entry]
            if listed := [photo for each in entries if each for photo in _photos_at(each, roots)]:
                splits[split] = list(dict.fromkeys(listed))
    if wanted is None and len({frozenset(each) for each in splits.values()}) == 1:
        wanted = min(splits)  # a small set often names the same photos as train and as val
    split = choose_split(splits or [""], wanted)
    if not split:
        return loose
    others = ", ".join(sorted(splits.keys() - {split}))
    labels.notes.append(f"Split: {split}" + (f", and not {others}" if others else ""))
    in_a_split = set().union(*splits.values())
    unlisted = [_name(photo, folder) for photo in photos if photo not in in_a_split]
    labels.leave_out("photos in no split", unlisted)
    return splits[split]


def _photos_at(entry: str, roots: list[Path]) -> list[Path]:
    """The photos in a folder, or in a text file's list."""
    entry = entry.replace("\\", "/")
    for spelling in entry.removeprefix("../"), entry:  # Roboflow's ../ leads nowhere
        for root in roots:
            place = Path(os.path.normpath(root / spelling))
            if place.is_dir():
                return folders.photos_in(place, "**/*")
            if place.is_file() and place.suffix == ".txt":
                # train.txt may instead hold the labels of train.jpg.
                names = [line for line in folders.read_lines(place) if folders.is_photo(Path(line))]
                near = [place.parent, place.parent / "images"]
                return [folders.find_photo(name, near)[0] for name in names]
    return []


def _in_labelled_folders(folder: Path, photos: list[Path], labels: Labels) -> list[Path]:
    """To YOLO a photo with no label file is empty. A whole folder of them was never labelled."""
    labelled = {photo.parent for photo in photos if _label_file(photo).exists()}
    kept = [photo for photo in photos if photo.parent in labelled]
    unlabelled = [_name(photo, folder) for photo in photos if photo.parent not in labelled]
    empty = [_name(photo, folder) for photo in kept if not _label_file(photo).exists()]
    labels.leave_out("photos in folders without labels", unlabelled)
    labels.note("Photos without a label file, which YOLO takes for empty", empty)
    if len(labelled) > 1:
        labels.note("Folders read together", sorted(_name(each, folder) for each in labelled))
    return kept


def _label_file(photo: Path) -> Path:
    """It lies beside the photo, or else the last folder named images becomes labels."""
    beside = photo.with_suffix(".txt")
    if beside.exists():
        return beside
    return Path("/labels/".join(beside.as_posix().rsplit("/images/", 1)))


def _orphans(photos: list[Path], all_photos: list[Path]) -> list[str]:
    """The files beside these photos' labels that hold labels too, but belong to no photo."""
    used = {_label_file(photo) for photo in photos + all_photos}
    orphans = []
    for place in sorted({_label_file(photo).parent for photo in photos}):
        for file in folders.files_in(place, "*.txt"):
            with suppress(ValueError):  # a list of classes, or a README
                if file not in used and folders.read_numbers(file):
                    orphans.append(file.name)
    return orphans


def _read_shapes(file: Path, has_key_points: bool) -> list[Shape]:
    shapes = []
    for line, (kind, *numbers) in (folders.read_numbers(file) if file.exists() else {}).items():
        where = f"Line {line} of {file}"
        # After a box may come its confidence, its track's number, or its key points.
        is_box = len(numbers) in (4, 5) or (has_key_points and len(numbers) > 4)
        is_polygon = len(numbers) >= 6 and len(numbers) % 2 == 0
        if not (is_box or is_polygon) or kind < 0 or not kind.is_integer():
            raise ValueError(
                f"{where} must have 5 numbers, a class and a box, or else a class and a polygon."
            )
        pairs = np.reshape(numbers[:4] if is_box else numbers, (-1, 2))
        if (pairs > MOST_OVERHANG).any():
            raise ValueError(f"{where} holds pixels, but YOLO's are fractions of the photo's size.")
        if is_box:
            centre, extent = pairs
            pairs = np.array([centre - extent / 2, centre + extent / 2])
        shapes.append((str(int(kind)), np.hstack([pairs.min(axis=0), pairs.max(axis=0)])))
    return shapes


def _name(path: Path, folder: Path) -> str:
    inside = path.relative_to(folder) if path.is_relative_to(folder) else path
    return inside.as_posix().removeprefix("images/")
