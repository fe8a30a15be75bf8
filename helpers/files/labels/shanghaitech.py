"""ShanghaiTech: a MATLAB file for each photo, with a point on every head."""

from pathlib import Path

import numpy as np
from scipy import io

from helpers.files.labels.folders import files_in, photos_in
from helpers.files.labels.records import Labels, from_points


def read(folder: Path, split: str = "test") -> Labels:
    """`folder` is a part, such as part_B, or holds part_A."""
    part = next(folder.glob("part_A*"), folder)
    data = part / f"{split}_data"
    labels = Labels(notes=[f"Split: {split}, of {part.resolve().name}"])
    for file in files_in(data, "ground[-_]truth/GT_*.mat"):
        name = f"{file.stem.removeprefix('GT_')}.jpg"
        labels.photos.append(from_points(data / "images" / name, name, _points(file), "people"))
    labelled = {photo.path for photo in labels.photos}
    unlabelled = [path.name for path in photos_in(data, "images/*") if path not in labelled]
    labels.leave_out("photos without ground truth", unlabelled)
    labels.note(
        "Other parts, read by naming their folder", [p.name for p in folder.glob("part_B*")]
    )
    return labels


def _points(file: Path) -> np.ndarray:
    try:
        return io.loadmat(file)["image_info"][0, 0][0, 0][0]
    except (io.matlab.MatReadError, LookupError, OSError, ValueError) as error:
        raise ValueError(f"{file} is not ShanghaiTech's ground truth: {error}.") from None
