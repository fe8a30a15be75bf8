"""Finding and opening the files of a data set."""

import glob
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np
from PIL import Image

from helpers.files.labels.records import LabelledPhoto
from helpers.files.photos import read_header
from helpers.files.pixels import TURNS

Size = tuple[int, int]
MOST_OUTSIDE = 1 / 4  # of a photo's labels. Public sets have a few strays


def files_in(folder: Path, pattern: str) -> list[Path]:
    """The matching files, but for hidden ones such as Jupyter's checkpoints and macOS's copies."""
    # Unlike pathlib's, this glob skips hidden folders and follows links.
    names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    paths = [folder / name for name in names if "__MACOSX" not in name]
    return sorted(path for path in paths if not path.is_dir())


def photos_in(folder: Path, pattern: str) -> list[Path]:
    return list(filter(is_photo, files_in(folder, pattern)))


def is_photo(path: Path) -> bool:
    return Image.registered_extensions().get(path.suffix.lower()) in Image.OPEN


def find_photo(name: str, folders: Sequence[Path]) -> tuple[Path, str]:
    """The photo that a label file names, and as much of the name as holds on this machine.

    Tools write the path that a photo had on their own disk or server. If nothing is found, the
    path is the one that was expected, and counting it will say so.
    """
    name = name.replace("\\", "/")
    for ending in _endings(name):
        for folder in folders:
            if (folder / ending).is_file():
                return folder / ending, ending
    return folders[-1] / name, name


def _endings(name: str) -> Iterator[str]:
    for spelling in name, unquote(name):
        parts = PurePosixPath(spelling).parts
        for start in range(len(parts)):
            yield str(PurePosixPath(*parts[start:]))
    yield re.sub("^[0-9a-f]{8}-", "", PurePosixPath(name).name)  # Label Studio's mark on uploads


def upright_size(photo: Path) -> Size | None:
    """None for a photo that can't be read: counting it will name the cause."""
    try:
        (width, height), orientation = read_header(photo)
    except (OSError, ValueError):
        return None
    is_on_its_side, _, _ = TURNS.get(orientation, TURNS[1])
    return (height, width) if is_on_its_side else (width, height)


def check_same_size(photo: Path, labelled: Size | None) -> None:
    size = upright_size(photo) if labelled else None
    if size and labelled and size != labelled:
        raise ValueError(
            f"{photo.name} is {size[0]}×{size[1]} pixels, but its labels are for a picture of "
            f"{labelled[0]}×{labelled[1]}. Use the photo as it was labelled, not turned or resized."
        )


def check_labels_fit(photo: LabelledPhoto) -> None:
    """Where a file states no size, labels in other units show only by where they lie."""
    size = upright_size(photo.path)
    if not size or not len(photo.points):
        return
    is_outside = ((photo.points < -1) | (photo.points > np.add(size, 1))).any(axis=1)
    are_fractions = len(photo.points) > 1 and photo.points.max() <= 1
    if is_outside.mean() > MOST_OUTSIDE or are_fractions:
        cause = "are fractions" if are_fractions else f"lie outside it, {is_outside.sum()} of them"
        raise ValueError(
            f"{photo.name} is {size[0]}×{size[1]} pixels, but its labels {cause}. "
            "They must be in pixels of the photo as it is, not turned or resized."
        )


def stated_size(entry: dict[str, Any]) -> Size | None:
    """The width and height in a JSON object. Tools that don't know them write 0 or null."""
    width, height = (int(float(entry.get(side) or 0)) for side in ("width", "height"))
    return (width, height) if width and height else None


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not JSON: {error}.") from None


def read_lines(path: Path) -> list[str]:
    try:
        return [line.strip() for line in path.read_text("utf-8-sig").splitlines()]
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not text in UTF-8. Save it in that encoding.") from None


def read_numbers(path: Path) -> dict[int, list[float]]:
    """The numbers on each line that isn't blank, by the line's own number."""
    rows = {}
    for number, line in enumerate(read_lines(path), 1):
        try:
            if line:
                rows[number] = [float(word) for word in line.split()]
        except ValueError:
            raise ValueError(
                f"Line {number} of {path} must be numbers with spaces between, not {line!r:.80}."
            ) from None
    return rows
