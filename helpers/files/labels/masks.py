"""Masks: a picture beside each photo, in which a pixel's value says what it belongs to."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import ndimage

from helpers.files.labels.folders import check_same_size, photos_in
from helpers.files.labels.records import Labels, from_boxes
from helpers.files.photos import load_values

# Ours, Cellpose's and ilastik's.
ENDING = re.compile("_(mask|(cp_)?masks|simple segmentation|object identities)$", re.IGNORECASE)
JPEG_START = b"\xff\xd8\xff"
EACH = "each"  # as a category: each value is one object, however scattered
MOST_PIECES = 1.5  # per value, on average. With more, the values are classes and not objects
NEIGHBOURS = np.ones((3, 3))  # pixels that share a corner touch, as in ImageJ's Analyze Particles
VALUES_SHOWN = 8
TRANSPARENT = -1  # in place of a colour, since the objects may be black

Region = tuple[slice, slice]


def read(folder: Path, category: str | None = None) -> Labels:
    """`category` is the value that the objects have, or "each"."""
    photos: dict[str, list[Path]] = defaultdict(list)
    masks: dict[str, list[Path]] = defaultdict(list)
    for path in photos_in(folder, "*"):
        group = masks if ENDING.search(path.stem) else photos
        group[ENDING.sub("", path.stem)].append(path)
    labels, readings = Labels(), defaultdict(list)
    for stem, [mask, *other_masks] in masks.items():
        photo, *other_photos = photos.pop(stem, [mask.with_stem(stem)])
        if other_masks or other_photos:
            names = ", ".join(path.name for path in (photo, *other_photos, mask, *other_masks))
            raise ValueError(f"Keep one photo and one mask of {names}.")
        values, is_colour = _read_values(mask)
        check_same_size(photo, (values.shape[1], values.shape[0]))
        regions, reading = _find_objects(values, is_colour, category, mask)
        boxes = [(x.start, y.start, x.stop, y.stop) for y, x in regions]
        labels.photos.append(from_boxes(photo, photo.name, boxes))
        readings[reading].append(mask.name)
    if category and masks and not any(len(photo.points) for photo in labels.photos):
        raise ValueError(f"No mask has objects of --category {category}.")
    for reading, mask_names in readings.items():
        labels.note(f"Masks in which {reading}", mask_names)
    labels.leave_out("photos without a mask", [p.name for each in photos.values() for p in each])
    deeper = [path.name for path in photos_in(folder, "*/**/*") if ENDING.search(path.stem)]
    labels.leave_out("masks in folders within this one", deeper)
    return labels


def _read_values(mask: Path) -> tuple[np.ndarray, bool]:
    """One number for each pixel (H, W), and whether it stands for a colour."""
    with mask.open("rb") as file:
        is_jpeg = file.read(len(JPEG_START)) == JPEG_START
    if is_jpeg or mask.suffix.lower() == ".h5":
        cause = "JPEG, whose compression changes its values and adds specks" if is_jpeg else "HDF5"
        raise ValueError(f"{mask.name} is saved as {cause}. Export the mask as PNG or TIFF.")
    bands = load_values(mask)
    if bands.dtype.kind == "f":
        bands = np.nan_to_num(bands)  # ImageJ's ground, in 32 bits
        if (bands % 1).any():
            raise ValueError(
                f"{mask.name} holds fractions, as a map of probabilities does. "
                "Export a segmentation, whose values are whole numbers."
            )
    if bands.shape[2] in (2, 4) and (bands[..., -1] == bands[0, 0, -1]).all():
        bands = bands[..., :-1]  # an alpha that says nothing
    if (bands == bands[..., :1]).all():
        return bands[..., 0].astype(np.int64), False
    if bands.dtype != np.uint8 or bands.shape[2] > 4:
        raise ValueError(f"{mask.name} must have one channel, or colours of 8 bits.")
    colours = np.zeros(bands.shape[:2], np.int64)
    has_alpha = bands.shape[2] in (2, 4)
    for band in np.moveaxis(bands[..., :-1] if has_alpha else bands, 2, 0):
        colours = colours * 256 + band
    if has_alpha:
        colours[bands[..., -1] == 0] = TRANSPARENT
    return colours, True


def _find_objects(
    values: np.ndarray, is_colour: bool, category: str | None, mask: Path
) -> tuple[list[Region], str]:
    """Where each object is, and in words how the mask was understood."""
    present = np.unique(values)
    names = {value: f"#{value:06x}" if is_colour else str(value) for value in present.tolist()}
    if is_colour and TRANSPARENT in names:
        names[TRANSPARENT] = "transparent"
    if category not in (None, EACH):
        wanted = [value for value, name in names.items() if name == str(category).lower()]
        return _blobs(np.isin(values, wanted)), f"each blob of {category} is an object"

    shown = ", ".join(list(names.values())[:VALUES_SHOWN])
    more = ", …" if len(names) > VALUES_SHOWN else ""
    advice = (
        f"Its values are {shown}{more}. Give the objects' value with --category, "
        f"or --category {EACH} if each value is one object."
    )
    ground = TRANSPARENT if is_colour and TRANSPARENT in names else _ground(values, len(names))
    if ground is None and category is None:
        raise ValueError(f"It is unclear what is the ground in {mask.name}. {advice}")
    ground = ground or 0
    on_ground = f"on a ground of {names.get(ground, ground)}"
    if len(names) <= 2 and category is None:
        objects = _blobs(values != ground)
        if _holds_the_objects(objects, values == ground):
            raise ValueError(
                f"In {mask.name} one large blob with many holes lies {on_ground}. It may be a dish "
                f"whose holes are the objects. {advice}"
            )
        return objects, f"each blob is an object, {on_ground}"

    ranks = np.searchsorted(present, values) + 1
    regions = dict(zip(names, ndimage.find_objects(ranks), strict=True))
    regions.pop(ground, None)
    pieces = 0
    for value, region in regions.items():
        pieces += len(_blobs(values[region] == value))
        if category is None and pieces > MOST_PIECES * len(regions):
            raise ValueError(
                f"In {mask.name} a value covers many separate blobs, so the values seem to be "
                f"classes, or the greys of a blurred or compressed picture. {advice}"
            )
    scattered = ", some of them in several pieces" if pieces > len(regions) else ""
    return list(regions.values()), f"each value is an object{scattered}, {on_ground}"


def _ground(values: np.ndarray, different: int) -> int | None:
    """The value that surrounds the objects. ilastik's is 1 or 2, and ImageJ's may be 255."""
    edges = values[0], values[-1], values[:, 0], values[:, -1]
    whole = slice(0, values.shape[0]), slice(0, values.shape[1])
    on_every_edge = set.intersection(*(set(edge.tolist()) for edge in edges))
    spanning = [value for value in on_every_edge if whole in _blobs(values == value)]
    if len(spanning) == 1:
        return spanning[0]
    # The objects cut the ground apart. It is 0 by custom, unless that may be a mask in negative.
    is_zero_usual = (np.hstack(edges) == 0).mean() > 1 / 2
    return 0 if is_zero_usual or (different > 2 and (values == 0).any()) else None


def _holds_the_objects(objects: list[Region], is_ground: np.ndarray) -> bool:
    """Whether an "object" spans most of the picture, and cuts the ground into several pieces."""
    height, width = is_ground.shape
    spans = [min((y.stop - y.start) / height, (x.stop - x.start) / width) for y, x in objects]
    return max(spans, default=0) > 1 / 2 and len(_blobs(is_ground)) > 2


def _blobs(is_object: np.ndarray) -> list[Region]:
    return ndimage.find_objects(ndimage.label(is_object, NEIGHBOURS)[0])
