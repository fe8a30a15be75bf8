"""A results file: a line for each photo, method and seed, so that a run can resume."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from helpers.files.photos import load_photo
from helpers.networks.cache import digest, file_digest
from helpers.sam.models import resolve_model
from helpers.samples import Example

FORMAT = 1
START = b'{"format": '  # of every line
# All that decides a count or its score. Drawing, the labs and the commands don't.
COUNTING_CODE = (
    "arguments/*.py",
    "counting.py",
    "countse/*.py",
    "evaluation/errors.py",
    "evaluation/scoring.py",
    "files/photos.py",
    "files/pixels.py",
    "files/tiff.py",
    "hosts/*.py",
    "improved/*.py",
    "methods/*.py",
    "networks/*.py",
    "sam/*.py",
    "tokens/*.py",
)
Row = dict[str, Any]


class ResultsFile:
    """Rows are only ever appended. A `disposable` file is a cache, so any trouble is a miss."""

    def __init__(self, path: Path | None, disposable: bool = False) -> None:
        self.path = path
        self.disposable = disposable
        self.done: dict[str, Row] = {}
        if path:
            rows = read_results(path, disposable)
            self.done = {row["key"]: row for row in rows if "error" not in row}
            self._append(b"")  # fails now if it can't be written, and not after the first photo

    def add(self, row: Row) -> None:
        self.done[row["key"]] = row
        # A file name that isn't UTF-8 is kept as JSON's own escapes.
        line = json.dumps(row, ensure_ascii=False, default=str)
        self._append(line.encode(errors="backslashreplace") + b"\n")

    def _append(self, line: bytes) -> None:
        assert self.path
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a+b") as file:
                file.seek(max(file.tell() - 1, 0))
                was_cut_short = file.read(1) not in (b"", b"\n")
                file.write(b"\n" + line if was_cut_short else line)
        except OSError as error:
            if not self.disposable:
                raise OSError(f"Cannot write {self.path}: {error.strerror}.") from error


def read_results(path: Path, disposable: bool = False) -> Iterator[Row]:
    """The whole rows. A file of another kind is refused, so that we never append to it."""
    if not path.exists():
        return
    with path.open("rb") as lines:
        for line in lines:
            # A power cut may leave NULs, and an editor a byte-order mark.
            line = line.strip(b"\0 \r\n").removeprefix(b"\xef\xbb\xbf")
            if not (disposable or line.startswith(START) or START.startswith(line)):
                raise ValueError(f"{path} is not a results file. Name another.")
            with suppress(ValueError):  # cut short by an interruption
                row = json.loads(line)
                if isinstance(row, dict) and "key" in row:
                    yield row


def example_digest(example: Example) -> str:
    """Changes with the photo, its name and its labels."""
    parts = [np.asarray(labels, float).tobytes() for labels in (example.boxes, example.points)]
    with suppress(OSError, ValueError):  # then counting fails too, and names the cause
        if isinstance(example.photo, str | os.PathLike):
            parts.append(Path(example.photo).expanduser().read_bytes())
        else:
            parts.append(load_photo(example.photo).tobytes())
    return digest(ascii((example.name, example.text)).encode(), *parts)


def method_digest(method: dict[str, Any], settings: object) -> str:
    """Changes with the settings, the weights and the code."""
    weights = [resolve_model(method.get("model"))[1]]
    if checkpoint := method.get("checkpoint"):
        weights += map(file_digest, sorted(Path(checkpoint).expanduser().glob("*.safetensors")))
    described = method.get("shots"), method.get("text"), settings, weights, code_digest()
    return digest(ascii(described).encode())


@cache
def code_digest() -> str:
    package = Path(__file__).parents[1]
    files = [path for pattern in COUNTING_CODE for path in sorted(package.glob(pattern))]
    return digest(*(path.read_bytes() for path in files))
