"""Correcting a result, and saving it."""

import csv
import shutil

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

import helpers
from helpers import samples
from helpers.classroom.count_lab import count_lab
from helpers.drawing.sheets import TITLE_HEIGHT
from helpers.evaluation import datasets
from helpers.evaluation.errors import matches
from helpers.result import Result

LEMON, GRAPEFRUIT = (600, 200), (330, 480)


@pytest.fixture(scope="module")
def result(coins):
    return helpers.count(coins.scene, boxes=coins.boxes)


def test_pycocotools_reads_the_very_masks(result, tmp_path):
    result.save(tmp_path / "labels.json")
    labels = COCO(tmp_path / "labels.json")
    assert labels.imgs[1] == {"id": 1, "file_name": "coins.png", "width": 384, "height": 303}
    for annotation, mask in zip(labels.anns.values(), result.masks, strict=True):
        y, x = np.nonzero(mask)
        assert (
            np.array_equal(labels.annToMask(annotation), mask) and annotation["area"] == mask.sum()
        )
        assert annotation["bbox"] == [x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1]
    assert len(datasets.read("coco", tmp_path)[0].points) == 24


@pytest.mark.parametrize(
    "fill", [lambda mask: mask | 255, lambda mask: mask & 0], ids=["everything", "nothing"]
)
def test_masks_that_reach_every_edge_or_none_are_saved(coins, tmp_path, fill):
    result = helpers.count(coins.scene, boxes=coins.boxes[0], iterations=0)
    objects = result.runs[0].objects
    objects.masks[:], objects.box[:] = fill(objects.masks), (0, 0, *coins.scene.mask_shape[::-1])
    result.save(tmp_path / "labels.json")
    labels = COCO(tmp_path / "labels.json")
    assert np.array_equal(
        labels.annToMask(labels.anns[1]), np.full((303, 384), objects.masks.any())
    )


@pytest.mark.parametrize(
    ("name", "cell"), [("=1+1", "'=1+1"), ("$5 <b>äpfel</b>, $6", "$5 <b>äpfel</b>, $6")]
)
def test_the_table_has_a_row_for_each_object_and_names_stay_text(
    result, coins, tmp_path, name, cell
):
    shutil.copy(coins.photo, tmp_path / "=A1.png")
    Result(helpers.Scene(tmp_path / "=A1.png"), result.settings, result.runs, name).save(
        tmp_path / "objects.csv"
    )
    rows = list(csv.DictReader((tmp_path / "objects.csv").read_text("utf-8-sig").splitlines()))
    np.testing.assert_allclose(
        [(float(row["x"]), float(row["y"])) for row in rows], result.points, atol=0.06
    )
    assert (rows[0]["photo"], rows[0]["class"]) == ("'=A1.png", cell)


def test_saving_overwrites_only_when_told(result, coins, tmp_path):
    shutil.copy(coins.photo, tmp_path / "mine.png")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        result.save(tmp_path / "mine.png")
    with pytest.raises(ValueError, match=r"\.csv or \.json"):
        result.save(tmp_path / "mine.xlsx")
    assert (tmp_path / "mine.png").read_bytes() == coins.photo.read_bytes()
    result.save(tmp_path / "mine.png", overwrite=True)
    assert Image.open(tmp_path / "mine.png").width == 1600


def test_a_negative_takes_its_like_along_and_leaves_the_limes():
    citrus = samples.load("citrus")
    before, after = (
        helpers.count(citrus.scene, boxes=citrus.boxes, negatives=marks)
        for marks in ([], [LEMON, GRAPEFRUIT])
    )
    assert after.count <= before.count - 6
    assert matches(after.points, np.array(citrus.points), 80) >= 5


def test_clicks_correct_the_count_and_can_be_undone(coins):
    lab = count_lab(coins.scene, coins.boxes[:1])
    lab.move(threshold=lab.controls["threshold"].options[-1][1])
    strict, place = lab.result.count, np.multiply((358, 268), lab.zoom) + (lab.stride, TITLE_HEIGHT)
    lab.click(*place)
    assert lab.result.count > strict and len(lab.result.runs[0].exemplars) == 2
    with_it = lab.result.count
    lab.click(*place)
    assert lab.result.count < with_it
    for expected in (with_it, strict):
        lab.panel.children[-1].click()
        assert lab.result.count == expected
