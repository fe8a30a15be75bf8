"""Photos and labels on disk, for the tests of the readers and of `evaluate`."""

import json
import shutil

import numpy as np

from helpers import samples

COINS = samples.load("coins")


def write(path, text):
    """As Windows' Notepad saves it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        text if isinstance(text, str) else json.dumps(text), "utf-8-sig", newline="\r\n"
    )


def photo(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(COINS.photo, path)


def yolo_lines(boxes, category=0):
    rows = np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]]) / (
        384,
        303,
        384,
        303,
    )
    return "".join(f"{category} {' '.join(map(str, row))} \n" for row in rows.tolist())
