import json
import shutil

import numpy as np
import pytest
from PIL import Image
from scipy import io

from helpers import samples
from helpers.__main__ import main
from helpers.evaluation import datasets

BOXES = np.array([[21, 33, 68, 75], [246, 95, 297, 145], [92, 244, 136, 289]])
CENTRES = (BOXES[:, :2] + BOXES[:, 2:]) / 2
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


def make_fsc147(folder):
    corners = [[[x0, y0], [x0, y1], [x1, y1], [x1, y0]] for x0, y0, x1, y1 in BOXES.tolist()]
    entry = {"points": CENTRES.tolist(), "box_examples_coordinates": corners + corners[:1]}
    write(folder / "annotation_FSC147_384.json", {"a.png": entry})
    write(folder / "Train_Test_Val_FSC_147.json", {"val": ["a.png"], "test": []})
    photo(folder / "images_384_VarV2/a.png")


def make_carpk(folder):
    write(folder / "data/ImageSets/test.txt", "a\n\n")
    write(
        folder / "data/Annotations/a.txt",
        "".join(f"{x0} {y0} {x1} {y1} 1\n" for x0, y0, x1, y1 in BOXES),
    )
    photo(folder / "data/Images/a.png")


def make_shanghaitech(folder):
    photo(folder / "part_A/test_data/images/IMG_1.jpg")
    (folder / "part_A/test_data/ground-truth").mkdir()
    cell = np.array([[{"location": CENTRES, "number": 3}]], object)
    io.savemat(folder / "part_A/test_data/ground-truth/GT_IMG_1.mat", {"image_info": cell})


def make_coco(folder):
    annotations = [
        {
            "image_id": 7,
            "category_id": 2,
            "bbox": [*box[:2].tolist(), *(box[2:] - box[:2]).tolist()],
        }
        for box in BOXES
    ]
    annotations.append({"image_id": 7, "category_id": 2, "bbox": [0, 0, 9, 9], "iscrowd": 1})
    categories = [{"id": 0, "name": "unused"}, {"id": 2, "name": "coin"}]
    write(
        folder / "labels.json",
        {
            "images": [{"id": 7, "file_name": "a.png"}],
            "annotations": annotations,
            "categories": categories,
        },
    )
    photo(folder / "images/a.png")


def make_yolo(folder):
    write(folder / "labels/a.txt", yolo_lines(BOXES) + "\n")
    photo(folder / "images/a.PNG")


def make_dots(folder):
    write(folder / "dots.json", {"a.png": {"points": CENTRES.tolist()}})
    photo(folder / "images/a.png")


def make_masks(folder):
    labels = np.zeros((303, 384), np.uint16)
    for number, (x0, y0, x1, y1) in zip((1, 2, 300), BOXES, strict=True):
        labels[y0:y1, x0:x1] = number
    Image.fromarray(labels).save(folder / "a_mask.png")
    photo(folder / "a.png")


@pytest.mark.parametrize("layout", datasets.READERS)
def test_each_layout_is_read(layout, tmp_path):
    globals()[f"make_{layout}"](tmp_path)
    [example] = datasets.read(layout, tmp_path)
    np.testing.assert_allclose(example.points, CENTRES)
    np.testing.assert_allclose(example.boxes, [] if layout in ("dots", "shanghaitech") else BOXES)
    assert example.scene.photo.size == (384, 303)


@pytest.mark.parametrize("layout", datasets.READERS)
def test_the_wrong_folder_is_named(layout, tmp_path):
    with pytest.raises(SystemExit, match=tmp_path.name):
        main(["evaluate", layout, str(tmp_path)])


def test_layouts_as_other_tools_save_them(tmp_path):
    make_yolo(tmp_path / "export" / "train")
    np.testing.assert_allclose(datasets.read("yolo", tmp_path / "export")[0].boxes, BOXES)
    make_masks(tmp_path)
    Image.fromarray(np.asarray(Image.open(tmp_path / "a_mask.png")) > 0).save(
        tmp_path / "a_mask.tif"
    )
    (tmp_path / "a_mask.png").rename(tmp_path / "._a_mask.png")
    [example] = datasets.read("masks", tmp_path)
    assert example.name == "a.png" and np.array_equal(example.boxes, BOXES)


def test_several_categories_need_a_choice_and_bad_lines_are_named(tmp_path):
    photo(tmp_path / "a.png")
    write(tmp_path / "a.txt", yolo_lines(BOXES[:2], 0) + yolo_lines(BOXES[2:], 4))
    with pytest.raises(ValueError, match="--category.*0, 4"):
        datasets.read("yolo", tmp_path)
    np.testing.assert_allclose(datasets.read("yolo", tmp_path, category="4")[0].boxes, BOXES[2:])
    write(tmp_path / "a.txt", "0 0.5 0.5 0.1\n")
    with pytest.raises(ValueError, match="a.txt must have 5 numbers"):
        datasets.read("yolo", tmp_path)


@pytest.mark.parametrize("label", [None, "n/a", float("inf")])
def test_a_label_that_is_no_number_is_refused(tmp_path, label):
    write(tmp_path / "dots.json", {"a.png": {"points": [[1, 2], [3, label]]}})
    with pytest.raises(ValueError, match="not a finite number|n/a"):
        datasets.read("dots", tmp_path)


def test_class_names_are_read_as_a_spreadsheet_saves_them(tmp_path):
    make_fsc147(tmp_path)
    write(tmp_path / "ImageClasses_FSC147.txt", '"a.png"\t"bottle caps"\tchecked\n\n')
    assert datasets.read("fsc147", tmp_path)[0].text == "bottle caps"
