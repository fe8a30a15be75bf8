"""Clean masks, and saving them."""

import csv
import shutil

import numpy as np
import pytest
from handmade import candidates_of, full_disk
from hypothesis import given
from hypothesis.extra.numpy import arrays
from PIL import Image
from pycocotools.coco import COCO
from scipy import ndimage

import helpers
from helpers import samples
from helpers.evaluation import datasets
from helpers.files.writing import write_whole
from helpers.result import Result
from helpers.sam import masks
from helpers.sam.cleaning import cleaned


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


def test_each_box_fits_its_coin_and_all_files_agree(result, tmp_path):
    result.save(tmp_path / "coins.csv")
    rows = list(csv.DictReader((tmp_path / "coins.csv").read_text("utf-8-sig").splitlines()))
    for row, mask in zip(rows, result.masks, strict=True):
        x0, y0, x1, y1, area = (int(row[name]) for name in ("x0", "y0", "x1", "y1", "area"))
        assert ndimage.label(mask)[1] == 1
        assert area == mask.sum() == mask[y0:y1, x0:x1].sum() > 0.7 * (x1 - x0) * (y1 - y0)
        assert mask[int(float(row["y"])), int(float(row["x"]))] and row["class"] == "object"


@pytest.mark.parametrize("method", [{}, {"preset": "paper"}, {"boxes": None, "text": "pencils"}])
@pytest.mark.parametrize("name", ["pencils", "pile"])
def test_every_dot_lies_on_its_object(name, method):
    example = samples.load(name)
    found = helpers.count(example.scene, **{"boxes": example.boxes} | method)
    assert all(mask[int(y), int(x)] for (x, y), mask in zip(found.points, found.masks, strict=True))


@given(arrays(bool, (12, 12)).filter(np.any))
def test_a_cleaned_mask_keeps_its_largest_piece_and_agrees_with_its_box_area_and_dot(pixels):
    clean = cleaned(candidates_of([pixels]))
    mask, pieces = masks.unpack(clean.masks[0], 12), ndimage.label(pixels)[0]
    assert not (mask & ~pixels).any() and mask[pieces == np.bincount(pieces[pixels]).argmax()].all()
    again = candidates_of([mask])
    assert (clean.area, clean.box.tolist()) == (again.area, again.box.tolist())
    assert mask[tuple(clean.centre[0, ::-1].astype(int))]


def test_a_speck_goes_a_half_hidden_object_keeps_both_ends_and_a_ring_keeps_its_hole():
    specked, crossed, ring = np.zeros((3, 40, 40), bool)
    specked[:10, :10] = specked[30:32, 30:32] = crossed[:5, :12] = crossed[:5, 16:24] = True
    ring[5:35, 5:35], ring[11:29, 11:29] = True, False
    clean = cleaned(candidates_of([specked, crossed, ring]))
    assert clean.box.tolist() == [[0, 0, 10, 10], [0, 0, 24, 5], [5, 5, 35, 35]]
    assert clean.area.tolist() == [100, 100, ring.sum()] and clean.centre[0].tolist() == [5, 5]
    x, y = clean.centre[2].astype(int)
    assert ring[y - 1 : y + 2, x - 1 : x + 2].all()


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.png"])
def test_the_old_file_survives_a_full_disk(result, tmp_path, name):
    (tmp_path / name).write_text("earlier work")
    with full_disk(), pytest.raises(OSError, match=f"Cannot write .*{name}"):
        result.save(tmp_path / name, overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier work"]


def test_several_files_are_written_together_or_not_at_all(tmp_path):
    with full_disk(), pytest.raises(OSError, match="large"):
        write_whole({tmp_path / "small": b"1", tmp_path / "large": bytes(10_000)})
    assert not list(tmp_path.iterdir())


def test_overwriting_keeps_a_link_a_link_and_a_private_file_private(tmp_path):
    (tmp_path / "file").touch(0o600)
    (tmp_path / "link").symlink_to(tmp_path / "file")
    write_whole({tmp_path / "link": b"new"}, overwrite=True)
    assert (tmp_path / "link").is_symlink() and (tmp_path / "file").read_bytes() == b"new"
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o600
