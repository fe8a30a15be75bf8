"""COCO JSON, as COCO itself, CVAT, Label Studio, Roboflow and `Result.save` write it."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as rle
from scipy import ndimage

from helpers.files.labels import folders
from helpers.files.labels.choosing import choose_class, choose_split, usual_split
from helpers.files.labels.records import Labels, from_boxes
from helpers.files.photos import read_header
from helpers.files.pixels import TURNS, check_size

CROWDS = "count", "skip"
FRAMES = "upright", "stored"
MANY = 3  # so many masks in a photo are not its one crowd, and so many pieces are not one object
SPECK = 0.1  # of the largest piece's area
SLACK = 2  # pixels by which a box may overhang its picture

Entry = dict[str, Any]


def read(
    folder: Path,
    split: str | None = None,
    category: str | None = None,
    crowds: str | None = None,
    frame: str | None = None,
) -> Labels:
    """`folder` is the JSON file, or an export's root."""
    for option, value, allowed in ("crowds", crowds, CROWDS), ("frame", frame, FRAMES):
        if value not in (None, *allowed):
            raise ValueError(f"{option} must be {' or '.join(allowed)}, not {value!r}.")
    file = _choose_file(folder, split)
    content = folders.read_json(file)
    if not isinstance(content, dict) or not {"images", "annotations"} <= content.keys():
        raise ValueError(f"{file} has no images and annotations. Export the labels as COCO.")
    labels = Labels(notes=[f"File: {file}"])
    annotations, text = _of_one_class(content, category, labels)
    by_photo = defaultdict(list)
    for annotation in _without_crowds(annotations, content, crowds, labels):
        by_photo[str(annotation["image_id"])].append(_box(annotation))

    places, turned = _places_of_photos(file), []
    for image in content["images"]:
        path, name = folders.find_photo(image["file_name"], places)
        boxes = np.reshape(by_photo.pop(str(image["id"]), []), (-1, 4))
        if len(boxes) and _is_in_stored_frame(path, folders.stated_size(image), boxes, frame):
            boxes = _turn_upright(boxes, *read_header(path))
            turned.append(name)
        labels.photos.append(from_boxes(path, name, boxes, text))
    _check_distinct(content["images"], labels)
    labels.note("Photos beside these that the file doesn't list, not read", _unlisted(labels))
    labels.note("Photos whose labels were turned upright with them", turned)
    orphans = [f"image_id {number}" for number, boxes in by_photo.items() for _ in boxes]
    labels.leave_out("labels of images that the file doesn't list", orphans)
    return labels


def _choose_file(folder: Path, split: str | None) -> Path:
    if folder.is_file():
        files = [folder]
    else:
        files = folders.files_in(folder, "*.json") + [
            file
            for file in folders.files_in(folder, "*/*.json")
            if file.parent.name == "annotations" or usual_split(file.parent.name)
        ]
    # COCO's own captions and key points lie beside its instances.
    files = [file for file in files if file.name.startswith("instances_")] or files
    by_split = {_split_of(file): file for file in files}
    if not files or len(by_split) < len(files):
        raise ValueError(f"It holds {len(files)} JSON files. Name the one with the COCO labels.")
    return by_split[choose_split(by_split, split)]


def _split_of(file: Path) -> str:
    """Roboflow names the folder after the split, and COCO and CVAT the file."""
    parent = file.absolute().parent.name
    is_in_split = file.name.startswith("_annotations") or usual_split(parent)
    return parent if is_in_split else file.stem.removeprefix("instances_")


def _places_of_photos(file: Path) -> list[Path]:
    split, beside = _split_of(file), file.absolute().parent
    roots = [beside.parent, beside] if beside.name == "annotations" else [beside]
    of_split = [place for root in roots for place in (root / "images" / split, root / split)]
    return [*of_split, *roots, roots[0] / "images"]


def _check_distinct(images: list[Entry], labels: Labels) -> None:
    if len({str(image["id"]) for image in images}) < len(images):
        raise ValueError("Two of its images have the same id.")
    written: dict[Path, str] = {}
    repeated = []
    for image, photo in zip(images, labels.photos, strict=True):
        if photo.path in written:
            repeated.append(photo.name)
        if written.setdefault(photo.path, image["file_name"]) != image["file_name"]:
            raise ValueError(
                f"{photo.path} could be {written[photo.path]} or {image['file_name']}. "
                "Put the photos in the folders that the labels name."
            )
    labels.note("Photos that are listed again, and read once for each listing", repeated)


def _unlisted(labels: Labels) -> list[str]:
    listed = {photo.path for photo in labels.photos}
    places = sorted({path.parent for path in listed if path.is_file()})
    beside = [path for place in places for path in folders.photos_in(place, "*")]
    return [path.name for path in beside if path not in listed]


def _of_one_class(content: Entry, category: str | None, labels: Labels) -> tuple[list[Entry], str]:
    kinds = [kind for kind in content.get("categories", []) if kind.get("name") not in (None, "")]
    names = {str(kind["id"]): str(kind["name"]).strip() for kind in kinds}
    objects = Counter(str(each["category_id"]) for each in content["annotations"])
    if category in objects and category in map(names.get, objects):  # a name that is a numeral
        category = next(number for number in objects if names.get(number) == category)
    chosen, text = choose_class(objects, names, category, labels)
    return [each for each in content["annotations"] if str(each["category_id"]) in chosen], text


def _without_crowds(
    annotations: list[Entry], content: Entry, crowds: str | None, labels: Labels
) -> list[Entry]:
    """COCO sets `iscrowd` on one mask of many objects, but CVAT on every brushed mask."""
    marked = [each for each in annotations if int(each.get("iscrowd") or 0)]
    masks = Counter(each["image_id"] for each in marked if _is_mask(each))
    marks_every_mask = max(masks.values(), default=0) >= MANY

    def is_crowd(annotation: Entry) -> bool:
        if crowds:
            return crowds == "skip"
        is_from_cvat = "attributes" in annotation
        if _is_mask(annotation) and (is_from_cvat or marks_every_mask):
            return _pieces(annotation) >= MANY
        return not is_from_cvat

    names = {str(image["id"]): image["file_name"] for image in content["images"]}
    skipped = {id(each) for each in marked if is_crowd(each)}
    photos_of: dict[bool, list[str]] = {True: [], False: []}
    for each in marked:
        photos_of[id(each) in skipped].append(names.get(str(each["image_id"]), "no photo"))
    labels.note("Marked iscrowd, but one object each (--crowds skip drops them)", photos_of[False])
    labels.leave_out("crowds (--crowds count takes each for one object)", photos_of[True])
    return [each for each in annotations if id(each) not in skipped]


def _is_mask(annotation: Entry) -> bool:
    return isinstance(annotation.get("segmentation"), dict)


def _encoded(annotation: Entry) -> Any:
    mask = annotation["segmentation"]
    height, width = mask["size"]
    check_size(width, height)
    return rle.frPyObjects(mask, height, width) if isinstance(mask["counts"], list) else mask


def _pieces(annotation: Entry) -> int:
    mask = _encoded(annotation)
    x, y, width, height = rle.toBbox(mask).astype(int)
    pieces, _ = ndimage.label(rle.decode(mask)[y : y + height, x : x + width], np.ones((3, 3)))
    areas = np.bincount(pieces.ravel())[1:]
    return int((areas >= SPECK * areas.max(initial=0)).sum())


def _box(annotation: Entry) -> list[float]:
    if annotation.get("bbox"):
        numbers = annotation["bbox"]
    elif _is_mask(annotation):
        numbers = rle.toBbox(_encoded(annotation))
    elif annotation.get("segmentation"):
        corners = np.hstack(annotation["segmentation"]).reshape(-1, 2)
        return [*corners.min(axis=0), *corners.max(axis=0)]
    else:
        numbers = []
    try:
        x, y, width, height = map(float, numbers)
    except (TypeError, ValueError):
        raise ValueError(
            f"A bbox of image {annotation['image_id']} must be 4 numbers, not {numbers!r:.80}."
        ) from None
    return [x, y, x + width, y + height]


def _is_in_stored_frame(
    photo: Path, stated: folders.Size | None, boxes: np.ndarray, frame: str | None
) -> bool:
    """Whether the boxes were drawn on the pixels as stored, before the photo's EXIF turn."""
    upright = folders.upright_size(photo)
    if upright is None:
        return False
    stored, orientation = read_header(photo)
    if stated != stored:
        folders.check_same_size(photo, stated)
    if frame or stated != stored or stored == upright:
        return frame == "stored" and orientation != 1
    # The stated size doesn't settle it: Label Studio gives the stored size with upright boxes.
    reach = boxes[:, 2:].max(axis=0) - SLACK
    fits_stored, fits_upright = (reach <= stored).all(), (reach <= upright).all()
    if fits_stored == fits_upright:
        raise ValueError(
            f"{photo.name} is {upright[0]}×{upright[1]} pixels once its EXIF tag has turned it "
            f"upright, but the labels give its width and height swapped, {stored[0]}×{stored[1]}. "
            "Say how it was shown for labelling: --frame upright or --frame stored."
        )
    return bool(fits_stored)


def _turn_upright(boxes: np.ndarray, stored: folders.Size, orientation: int) -> np.ndarray:
    swap, flip_x, flip_y = TURNS.get(orientation, TURNS[1])
    corners, size = boxes.reshape(-1, 2, 2), np.array(stored)
    if swap:
        corners, size = corners[..., ::-1], size[::-1]
    corners = np.where([flip_x, flip_y], size - corners, corners)
    return np.sort(corners, axis=1).reshape(-1, 4)
