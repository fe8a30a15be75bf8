"""Dots: images/NAME, and dots.json, which maps each NAME to its "points"."""

from pathlib import Path

from helpers.files.labels.folders import check_same_size, photos_in, read_json, stated_size
from helpers.files.labels.records import Labels, from_points


def read(folder: Path) -> Labels:
    labels = Labels()
    entries = read_json(folder / "dots.json")
    for name, entry in entries.items():
        photo = folder / "images" / name
        check_same_size(photo, stated_size(entry))
        labels.photos.append(from_points(photo, name, entry["points"]))
    unlabelled = [path.name for path in photos_in(folder, "images/*") if path.name not in entries]
    labels.leave_out("photos that dots.json doesn't name", unlabelled)
    return labels
