import os
import sys

import numpy as np
import pytest
import tifffile
from label_files import photo, write, yolo_lines
from PIL import Image, ImageFilter
from pycocotools import mask as rle
from scipy import io

import helpers
from helpers import samples
from helpers.__main__ import main
from helpers.evaluation import datasets

BOXES = np.array([[21, 33, 68, 75], [246, 95, 297, 145], [92, 244, 136, 289]])
CENTRES = (BOXES[:, :2] + BOXES[:, 2:]) / 2
COINS = samples.load("coins")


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


def report(capsys, layout, folder, **options):
    examples = datasets.read_and_report(layout, folder, **options)
    return examples, capsys.readouterr().out


def assert_one_photo(layout, folder, boxes=BOXES, **options):
    [example] = datasets.read(layout, folder, **options)
    assert example.photo.is_file()
    np.testing.assert_allclose(example.boxes, boxes)
    return example


@pytest.mark.parametrize("inside", ["", "datasets/CARPK_devkit", "datasets/CARPK_devkit/data"])
def test_carpk_as_it_unpacks(tmp_path, inside):
    make_carpk(tmp_path / "datasets/CARPK_devkit")
    assert_one_photo("carpk", tmp_path / inside)
    with pytest.raises(ValueError, match="--split: it has test"):
        datasets.read("carpk", tmp_path / inside, split="val")


def painted(values, ground=0, boxes=BOXES):
    mask = np.full((303, 384, *np.shape(ground)), ground, np.uint8)
    for value, (x0, y0, x1, y1) in zip(values, boxes, strict=False):
        mask[y0:y1, x0:x1] = value
    return mask


def with_mask(folder, mask, name="a_mask.png"):
    photo(folder / "a.png")
    (mask if isinstance(mask, Image.Image) else Image.fromarray(mask)).save(folder / name)
    return folder


@pytest.mark.parametrize(
    ("values", "ground", "name"),
    [
        ([1, 1, 1], 2, "a_Simple Segmentation.tiff"),
        ([2, 2, 2], 1, "a_mask.png"),
        ([0, 0, 0], 255, "a_mask.tif"),
        ([1, 2, 3], 0, "a_Object Identities.png"),
        ([0, 1, 2], 255, "a_mask.png"),
        ([2, 3, 4], 1, "a_cp_masks.png"),
        ([0, 0, 0], (255, 255, 255), "a_mask.bmp"),
        ([(0, 0, 9), (0, 9, 0), (9, 0, 0)], (0, 0, 0), "a_mask.png"),
        ([(0, 0, 0, 255)] * 3, (0, 0, 0, 0), "a_mask.png"),
    ],
)
def test_a_mask_s_ground_is_what_surrounds_the_objects(tmp_path, values, ground, name):
    assert_one_photo("masks", with_mask(tmp_path, painted(values, ground), name))


def test_imagej_s_inverted_and_32_bit_masks(tmp_path):
    photo(tmp_path / "a.png")
    mask = painted([255] * 3)
    for values in mask, np.where(mask, 1, np.nan).astype("f4"):
        tifffile.imwrite(tmp_path / "a_mask.tif", values, photometric="miniswhite")
        assert_one_photo("masks", tmp_path)


def test_objects_may_cover_most_of_a_mask_and_its_edge(tmp_path):
    mask = np.zeros((303, 384), np.uint8)
    mask[100], mask[:, 200] = 255, 255
    assert len(datasets.read("masks", with_mask(tmp_path, mask))[0].points) == 4


def test_a_mask_of_classes_needs_a_category(tmp_path):
    boxes = np.vstack([BOXES, BOXES[0] + (200, 0, 200, 0)])
    with_mask(tmp_path, painted([1, 1, 1, 3], 2, boxes))
    with pytest.raises(ValueError, match="classes.*values are 1, 2, 3.*--category"):
        datasets.read("masks", tmp_path)
    assert_one_photo("masks", tmp_path, category="1")
    with pytest.raises(ValueError, match="No mask has objects of --category 7"):
        datasets.read("masks", tmp_path, category="7")
    with_mask(tmp_path, painted([1, 1, 1, 3], 0, boxes))
    assert len(datasets.read("masks", tmp_path, category="each")[0].points) == 2


WHITE_ON_BLACK = painted([255] * 3)


@pytest.mark.parametrize(
    ("mask", "name", "cause"),
    [
        (WHITE_ON_BLACK, "a_mask.jpg", "JPEG"),
        (Image.fromarray(WHITE_ON_BLACK).filter(ImageFilter.BLUR), "a_mask.png", "blurred"),
        (WHITE_ON_BLACK.astype("f4") / 300, "a_mask.tif", "probabilities"),
        (WHITE_ON_BLACK[::2, ::2], "a_mask.png", "384×303 pixels.*192×152"),
        (painted([1], 2, [(0, 0, 192, 303)]), "a_mask.png", "ground.*--category"),
    ],
)
def test_a_mask_that_would_be_misread_is_refused(tmp_path, mask, name, cause):
    with pytest.raises(ValueError, match=cause):
        datasets.read("masks", with_mask(tmp_path, mask, name))


def coco_file(path, name="a.png", boxes=BOXES, size=(384, 303), more=()):
    annotations = [{"bbox": [x0, y0, x1 - x0, y1 - y0]} for x0, y0, x1, y1 in boxes.tolist()]
    content = {
        "images": [{"id": 1, "file_name": name, "width": size[0], "height": size[1]}],
        "categories": [{"id": 0, "name": "coin"}, {"id": 1, "name": "coin"}],
        "annotations": [{"image_id": 1, "category_id": 1} | a for a in [*annotations, *more]],
    }
    write(path, content)


@pytest.mark.parametrize(
    ("file", "name", "place"),
    [
        ("annotations/instances_default.json", "a.png", "images/default/a.png"),
        ("annotations/instances_Train.json", "day 1/a.png", "images/Train/day 1/a.png"),
        ("annotations/instances_val2017.json", "a.png", "val2017/a.png"),
        ("valid/_annotations.coco.json", "a.png", "valid/a.png"),
        ("result.json", "..\\..\\media\\upload\\1\\0a1b2c3d-a.png", "images/0a1b2c3d-a.png"),
        ("result.json", "/data/upload/1/0a1b2c3d-a.png", "images/a.png"),
        ("result.json", "/data/local-files/?d=set/my%20a.png", "images/my a.png"),
    ],
)
def test_coco_photos_are_found_where_tools_put_them(tmp_path, file, name, place):
    coco_file(tmp_path / file, name)
    photo(tmp_path / place)
    for given in tmp_path, (tmp_path / file).parent, tmp_path / file:
        assert assert_one_photo("coco", given).text == "coin"


def test_coco_splits_are_chosen_and_never_mixed(tmp_path):
    for split, boxes in ("train2017", BOXES[:1]), ("val2017", BOXES):
        coco_file(tmp_path / f"annotations/instances_{split}.json", boxes=boxes)
        write(tmp_path / f"annotations/captions_{split}.json", {})
        photo(tmp_path / split / "a.png")
    with pytest.raises(ValueError, match="--split: it has train2017, val2017"):
        datasets.read("coco", tmp_path)
    assert assert_one_photo("coco", tmp_path, split="val").photo.parent.name == "val2017"


def brushed(boxes, **fields):
    mask = painted([1] * len(boxes), 0, boxes)
    changes = np.flatnonzero(np.diff(mask.ravel("F"))) + 1
    counts = np.diff([0, *changes, mask.size]).tolist()
    box = rle.toBbox(rle.encode(np.asfortranarray(mask))).tolist()
    return {
        "iscrowd": 1,
        "bbox": box,
        "segmentation": {"size": [303, 384], "counts": counts},
    } | fields


@pytest.mark.parametrize("fields", [{"attributes": {"occluded": False}}, {}])
def test_cvat_s_brushed_masks_are_objects_and_a_real_crowd_is_reported(tmp_path, capsys, fields):
    masks = [brushed([box], **fields) for box in BOXES]
    coco_file(tmp_path / "a.json", boxes=BOXES[:0], more=[*masks, brushed(BOXES, **fields)])
    [example], printed = report(capsys, "coco", tmp_path)
    np.testing.assert_allclose(example.boxes, BOXES)
    assert "Left out: crowds (--crowds count takes each for one object): 1 (a.png)" in printed
    assert len(datasets.read("coco", tmp_path, crowds="count")[0].points) == 4


def test_no_coco_label_is_dropped_in_silence(tmp_path):
    photo(tmp_path / "a.png")
    for more, cause in (brushed(BOXES[:1]), "crowds"), ({"image_id": 9, "bbox": [1] * 4}, "id 9"):
        coco_file(tmp_path / "a.json", more=[more])
        with pytest.warns(UserWarning, match=f"Left out.*{cause}"):
            assert_one_photo("coco", tmp_path)


@pytest.mark.parametrize(
    ("orientation", "turn"), [(6, "ROTATE_90"), (8, "ROTATE_270"), (7, "TRANSVERSE")]
)
def test_coco_labels_with_width_and_height_swapped(tmp_path, orientation, turn):
    def as_stored(boxes):
        masks = [Image.fromarray(painted([1], 0, [box])) for box in boxes]
        return np.array([mask.transpose(Image.Transpose[turn]).getbbox() for mask in masks])

    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.open(COINS.photo).transpose(Image.Transpose[turn]).save(tmp_path / "a.jpg", exif=exif)
    wide = np.vstack([BOXES, (340, 10, 380, 50)])
    for written in as_stored(wide), wide:  # only one frame has room for these
        coco_file(tmp_path / "a.json", "a.jpg", written, (303, 384))
        assert_one_photo("coco", tmp_path, wide)
    middle = BOXES[1:]
    for frame, written in ("stored", as_stored(middle)), ("upright", middle):
        coco_file(tmp_path / "a.json", "a.jpg", written, (303, 384))
        with pytest.raises(ValueError, match="swapped.*--frame"):
            datasets.read("coco", tmp_path)
        assert_one_photo("coco", tmp_path, middle, frame=frame)


@pytest.mark.parametrize("size", [(303, 384), (768, 606)])
def test_coco_labels_for_another_size_are_refused(tmp_path, size):
    photo(tmp_path / "a.png")
    coco_file(tmp_path / "a.json", size=size)
    with pytest.raises(ValueError, match=f"a.png is 384×303.*{size[0]}×{size[1]}"):
        datasets.read("coco", tmp_path)


def test_a_saved_result_of_an_open_image_reads_back(coins, tmp_path):
    photo(tmp_path / "mine.png")
    result = helpers.count(Image.open(tmp_path / "mine.png"), boxes=coins.boxes)
    result.save(tmp_path / "x.json")
    [example] = datasets.read("coco", tmp_path)
    assert (example.photo, len(example.points)) == (tmp_path / "mine.png", 24)


def test_roboflow_s_splits_and_names(tmp_path, capsys):
    splits = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n"
    write(tmp_path / "data.yaml", splits + "nc: 2\nnames: ['coin', no]\n")
    for split in "train", "valid", "test":
        photo(tmp_path / split / "images/a.png")
        photo(tmp_path / split / "images/.ipynb_checkpoints/a-checkpoint.png")
        boxes = BOXES if split == "valid" else BOXES[:1]
        write(tmp_path / split / "labels/a.txt", yolo_lines(boxes) + yolo_lines(BOXES[:2], 1))
    with pytest.raises(ValueError, match="--split: it has test, train, val"):
        datasets.read("yolo", tmp_path, category="0")
    with pytest.raises(ValueError, match="--category.*0 coin, 1 no"):
        datasets.read("yolo", tmp_path, split="val")
    for folder, split in (
        ("", "val"),
        ("data.yaml", "valid"),
        ("valid", None),
        ("valid/images", None),
    ):
        for category in "0", "coin":
            example = assert_one_photo("yolo", tmp_path / folder, split=split, category=category)
            assert example.text == "coin"
    _, printed = report(capsys, "yolo", tmp_path, split="val", category="coin")
    assert "1 photo with 3 objects" in printed and "not read: 1 no (2)" in printed
    assert "Split: val, and not test, train" in printed


@pytest.mark.parametrize(
    ("photos", "files"),
    [
        ("images/{}", {"a.yaml": "path: /gone\nval: images/val\nnames:\n  0: coin"}),
        (
            "images/{}",
            {"data.yaml": "val: v.txt\nnames: [coin]", "v.txt": "data/images/val/val.png"},
        ),
        ("obj_{}_data", {"obj.names": "coin\n", "train.txt": "data/obj_train_data/train.png"}),
        (
            "images",
            {"classes.txt": "coin", "val.txt": "./images/val.png", "train.txt": "train.png"},
        ),
    ],
)
def test_other_tools_yolo_splits(tmp_path, photos, files):
    for split, boxes in ("train", BOXES[:1]), ("val", BOXES):
        photo(tmp_path / photos.format(split) / f"{split}.png")
        labels = photos.format(split).replace("images", "labels")
        write(tmp_path / labels / f"{split}.txt", yolo_lines(boxes))
    for name, text in files.items():
        write(tmp_path / name, text)
    with pytest.raises(ValueError, match="--split: it has train, val"):
        datasets.read("yolo", tmp_path)
    assert assert_one_photo("yolo", tmp_path, split="val").text == "coin"


def test_yolo_polygons_scores_and_key_points(tmp_path):
    photo(tmp_path / "a.png")
    lines = yolo_lines(BOXES).splitlines()
    x0, y0, x1, y1 = BOXES[0] / (384, 303, 384, 303)
    write(tmp_path / "a.txt", f"0 {x0} {y1} {x1} {y1} {x1} {y0}\n{lines[1]}0.9\n{lines[2]}")
    assert_one_photo("yolo", tmp_path)
    write(tmp_path / "data.yaml", "kpt_shape: [1, 2]\nnames: [coin]")
    write(tmp_path / "a.txt", "\n".join(line + "0.1 0.1" for line in lines))
    assert_one_photo("yolo", tmp_path)


@pytest.fixture
def with_gaps(tmp_path, coins):
    """A labelled photo whose name isn't UTF-8, and every kind of gap."""
    name = os.fsdecode(b"caf\xe9") if sys.platform == "linux" else "café"
    for path in "images/a.png", f"images/{name}.png", "runs/plot.png":
        photo(tmp_path / path)
    for stem in "a", "gone":
        boxes = np.tile(coins.points, 2) + (-22, -22, 22, 22)
        write(tmp_path / f"labels/{stem}.txt", yolo_lines(boxes))
    return ["evaluate", "yolo", str(tmp_path), "--seeds", "0", "--out", str(tmp_path / "out.jsonl")]


def test_evaluate_first_says_what_it_read_and_left_out(with_gaps, capsys):
    main(with_gaps)
    before, after = capsys.readouterr().out.split("Measured here")
    assert "Read 1 photo with 24 objects" in before and "Class: 0" in before
    assert "label files without a photo: 1 (gone.txt)" in before
    assert "folders without labels: 1 (runs/plot.png)" in before
    assert "no exemplar to count by: 1 (caf" in before
    assert "MAE 0.000" in " ".join(after.split())


def test_empty_photos_are_kept_where_no_exemplar_is_needed(with_gaps, tmp_path, capsys):
    examples, printed = report(capsys, "yolo", tmp_path)
    assert [len(example.points) for example in examples] == [24, 0]
    assert "Photos labelled as empty: 1" in printed


def test_evaluate_fails_after_its_report_if_a_photo_was_not_counted(with_gaps, tmp_path, capsys):
    (tmp_path / "images/gone.png").write_text("no photo")
    with pytest.raises(SystemExit, match="1 of 2 photos could not be counted"):
        main(with_gaps)
    assert "MAE 0.000" in " ".join(capsys.readouterr().out.split())


def dish_mask():
    """Three dark objects in a white dish, and darkness around the dish."""
    mask = np.pad(np.full((293, 374), 255, np.uint8), 5)
    for x0, y0, x1, y1 in BOXES:
        mask[y0:y1, x0:x1] = 0
    return mask


def test_a_dish_is_not_taken_for_the_one_object(tmp_path):
    photo(tmp_path / "a.png")
    Image.fromarray(dish_mask()).save(tmp_path / "a_mask.png")
    with pytest.raises(ValueError, match="dish.*--category"):
        datasets.read("masks", tmp_path)


def test_a_mask_in_a_tiff_of_jpeg_is_refused(tmp_path):
    photo(tmp_path / "a.png")
    tifffile.imwrite(tmp_path / "a_mask.tif", dish_mask(), compression="jpeg")
    with pytest.raises(ValueError, match="JPEG"):
        datasets.read("masks", tmp_path, category="0")


@pytest.mark.parametrize("colour", ["#FF0000", "#000000"])
def test_objects_on_a_transparent_ground_are_chosen_by_their_colour(tmp_path, colour):
    photo(tmp_path / "a.png")
    mask = Image.new("RGBA", (384, 303))
    for box in BOXES.tolist():
        mask.paste(colour, box)
    mask.save(tmp_path / "a_mask.png")
    for category in (None, colour):
        assert np.array_equal(datasets.read("masks", tmp_path, category=category)[0].boxes, BOXES)


@pytest.mark.parametrize(("factor", "cause"), [(3, "lie outside"), (1 / 400, "fractions")])
def test_points_in_other_units_are_refused(tmp_path, factor, cause):
    photo(tmp_path / "images/a.png")
    write(tmp_path / "dots.json", {"a.png": {"points": (factor * CENTRES).tolist()}})
    with pytest.raises(ValueError, match=f"a.png is 384×303.*{cause}"):
        datasets.read("dots", tmp_path)
