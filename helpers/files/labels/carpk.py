"""CARPK: a text file for each photo, with a line of x0 y0 x1 y1 class for each car."""

from pathlib import Path

from helpers.files.labels.choosing import choose_split
from helpers.files.labels.folders import files_in, read_lines, read_numbers
from helpers.files.labels.records import Labels, from_boxes

# The archive unpacks to the last of these, and the user may name any folder on the way.
PLACES = "", "data", "CARPK_devkit/data", "datasets/CARPK_devkit/data"


def read(folder: Path, split: str = "test") -> Labels:
    found = [folder / place for place in PLACES if files_in(folder / place, "ImageSets/*.txt")]
    if not found:
        raise ValueError("It holds no data/ImageSets/ with a list of photos.")
    data = found[0]
    split = choose_split([file.stem for file in files_in(data, "ImageSets/*.txt")], split)
    labels = Labels(notes=[f"Split: {split}"])
    for name in filter(None, read_lines(data / "ImageSets" / f"{split}.txt")):
        photo = data / "Images" / f"{name}.png"
        boxes = _read_boxes(data / "Annotations" / f"{name}.txt")
        labels.photos.append(from_boxes(photo, photo.name, boxes, "car"))
    return labels


def _read_boxes(file: Path) -> list[list[float]]:
    rows = read_numbers(file)
    for line, numbers in rows.items():
        if len(numbers) != 5:
            raise ValueError(f"Line {line} of {file} must have 5 numbers: x0 y0 x1 y1 class.")
    return [numbers[:4] for numbers in rows.values()]
