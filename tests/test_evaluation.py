import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import io
from scipy.optimize import linear_sum_assignment

from helpers import samples
from helpers.__main__ import main
from helpers.evaluation import datasets, figures, scoring
from helpers.evaluation.errors import count_errors, matches, point_errors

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


def test_count_errors_by_hand():
    expected = {"MAE": 4, "RMSE": 20**0.5, "NAE": (0.5 + 0.06) / 2, "SRE": ((1 + 0.36) / 2) ** 0.5}
    assert count_errors([6, 94], [4, 100]) == pytest.approx(expected)


def test_point_errors_by_hand():
    assert point_errors([10, 0], [10, 0], [30, 0]) == pytest.approx(
        {"precision": 1, "recall": 2 / 3, "F1": 0.75}
    )


@given(st.integers(0, 12), st.integers(0, 12), st.integers(0, 1000))
def test_matching_is_one_to_one_and_as_large_as_can_be(found, labelled, seed):
    a, b = np.split(np.random.default_rng(seed).integers(0, 6, (found + labelled, 2)), [found])
    near = np.linalg.norm(a[:, None] - b, axis=2) <= 1.5
    assert matches(a, b, 1.5) == near[linear_sum_assignment(near, maximize=True)].sum()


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


@pytest.fixture
def own_folder(tmp_path, coins):
    boxes = np.tile(coins.points, 2) + (-22, -22, 22, 22)
    for name in ("a", "b"):
        photo(tmp_path / f"{name}.png")
        write(tmp_path / f"{name}.txt", yolo_lines(boxes))
    return ["evaluate", "yolo", str(tmp_path), "--out", str(tmp_path / "results.jsonl")]


def test_evaluate_names_an_unreadable_photo_and_scores_the_rest(own_folder, tmp_path, capsys):
    (tmp_path / "b.png").write_text("no photo")
    main(own_folder)
    printed = capsys.readouterr().out
    assert (
        "on 1 photos" in printed
        and "MAE 0.000" in " ".join(printed.split())
        and "F1 1.000" in " ".join(printed.split())
    )
    assert "Not counted, and not in these figures: b.png" in printed
    assert [
        row["image"] for row in scoring.read_log(tmp_path / "results.jsonl") if "error" in row
    ] == ["b.png"] * 3


def test_evaluate_resumes_after_a_cut_line_and_never_reuses_other_settings(
    own_folder, tmp_path, monkeypatch
):
    log, scored, score = tmp_path / "results.jsonl", [], scoring.score
    main(own_folder)
    log.write_bytes(log.read_bytes()[:-30])
    monkeypatch.setattr(
        scoring, "score", lambda *arguments: scored.append(arguments[0].name) or score(*arguments)
    )
    main(own_folder)
    assert scored == ["b.png"]
    assert len(list(scoring.read_log(log))) == 6
    main([*own_folder, "--set", "threshold=2", "without=dino", "--seeds", "0"])
    assert [row["count"] for row in scoring.read_log(log)] == [24] * 6 + [3] * 2


def test_evaluate_leaves_a_file_of_another_kind_alone(own_folder, tmp_path):
    (tmp_path / "results.jsonl").write_text("my notes\n")
    with pytest.raises(SystemExit, match="not a results file"):
        main(own_folder)
    assert (tmp_path / "results.jsonl").read_text() == "my notes\n"


def test_exemplars_from_another_photo(own_folder, tmp_path):
    main([*own_folder, "--elsewhere", "3", "--seeds", "0"])
    [row] = scoring.read_log(tmp_path / "results.jsonl")
    assert (row["image"], row["count"], row["matched"]) == ("a.png", 24, 24)


def test_a_results_file_of_format_1_still_opens():
    summary = scoring.summarise(
        list(scoring.read_log(Path(__file__).with_name("results_format_1.jsonl")))
    )
    assert (summary["MAE"], summary["recall"]) == (2, 0.75)


def test_intervals_cover_both_photos_and_seeds():
    def width(error):
        ends = figures.intervals(
            [
                {"seed": s, "truth": 10, "count": 10 + error(p, s)}
                for p in range(9)
                for s in range(3)
            ]
        )
        return ends["MAE high"] - ends["MAE low"]

    assert width(lambda photo, seed: 2) == pytest.approx(0)
    assert width(lambda photo, seed: photo) > 1 and width(lambda photo, seed: seed) > 1


def test_figures_are_measured_written_and_redrawn(coins, tmp_path):
    main(
        [
            "figures",
            "--every",
            "99",
            "--only",
            "table1_peers",
            "sampling_against_grid",
            "--out",
            str(tmp_path),
        ]
    )
    ours = {
        line["setting"]: line
        for line in figures.read_csv(tmp_path, "table1_peers")
        if line["source"] == figures.MEASURED
    }
    assert (ours["our default"]["MAE"], ours["the same at threshold 300"]["MAE"]) == (0, 21)
    assert all(
        0.8 * int(line["setting"]) <= line["prompts"] <= int(line["setting"])
        for line in figures.read_csv(tmp_path, "sampling_against_grid")
    )
    picture = (tmp_path / "table1_peers.png").read_bytes()
    (tmp_path / "table1_peers.png").unlink()
    main(["figures", "--replot", "--only", "table1_peers", "--out", str(tmp_path)])
    assert (tmp_path / "table1_peers.png").read_bytes() == picture
    assert (tmp_path / "table1_peers.pdf").read_bytes().startswith(b"%PDF")


def test_figures_need_no_writable_cache(coins, tmp_path, monkeypatch):
    (tmp_path / "a file").touch()
    monkeypatch.setattr(figures, "cache_folder", lambda: tmp_path / "a file")
    main(["figures", "--every", "99", "--only", "table1_peers", "--out", str(tmp_path)])
    assert figures.read_csv(tmp_path, "table1_peers")[2]["MAE"] == 0


@pytest.mark.parametrize("name", figures.experiments())
def test_committed_figures_have_the_rows_that_the_code_would_make(name):
    lines = figures.read_csv(Path(__file__).parents[1] / "figures", name)
    rows = [
        (line["series"], line["setting"]) for line in lines if line["source"] == figures.MEASURED
    ]
    assert rows == [
        (series, str(setting)) for series, setting in figures.experiments()[name].methods
    ]
