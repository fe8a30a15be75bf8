import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from helpers import samples
from helpers.__main__ import main
from helpers.evaluation import figures, scoring
from helpers.evaluation.errors import count_errors, matches, point_errors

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
