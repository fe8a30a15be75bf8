import os
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from label_files import photo, write, yolo_lines
from scipy.optimize import linear_sum_assignment

from helpers import samples
from helpers.__main__ import main
from helpers.evaluation import results_file, scoring
from helpers.evaluation.errors import count_errors, matches, point_errors
from helpers.evaluation.results_file import read_results
from helpers.evaluation.summary import summarise

COINS = samples.load("coins")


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
    with pytest.raises(SystemExit, match="1 of 2 photos"):
        main(own_folder)
    printed = capsys.readouterr().out
    assert (
        "on 1 photos" in printed
        and "MAE 0.000" in " ".join(printed.split())
        and "F1 1.000" in " ".join(printed.split())
    )
    assert "Not counted, and not in these figures: b.png" in printed
    assert [row["image"] for row in read_results(tmp_path / "results.jsonl") if "error" in row] == [
        "b.png"
    ] * 3


def test_evaluate_resumes_after_a_cut_line_and_never_reuses_other_settings(
    own_folder, tmp_path, monkeypatch
):
    log, scored, score = tmp_path / "results.jsonl", [], scoring.score
    main(own_folder)
    log.write_bytes(log.read_bytes()[:-30])
    monkeypatch.setattr(
        scoring,
        "score",
        lambda *arguments: scored.append(arguments[0].example.name) or score(*arguments),
    )
    main(own_folder)
    assert scored == ["b.png"]
    assert len(list(read_results(log))) == 6
    main([*own_folder, "--set", "threshold=2", "without=dino", "--seeds", "0"])
    assert [row["count"] for row in read_results(log)] == [24] * 6 + [3] * 2


def test_evaluate_leaves_a_file_of_another_kind_alone(own_folder, tmp_path):
    (tmp_path / "results.jsonl").write_text("my notes\n")
    with pytest.raises(SystemExit, match="not a results file"):
        main(own_folder)
    assert (tmp_path / "results.jsonl").read_text() == "my notes\n"


def test_exemplars_from_another_photo(own_folder, tmp_path):
    main([*own_folder, "--elsewhere", "3", "--seeds", "0"])
    [row] = read_results(tmp_path / "results.jsonl")
    assert (row["image"], row["count"], row["matched"]) == ("a.png", 24, 24)


def test_a_results_file_of_format_1_still_opens():
    summary = summarise(list(read_results(Path(__file__).with_name("results_format_1.jsonl"))))
    assert (summary["MAE"], summary["recall"]) == (2, 0.75)


def test_evaluate_resumes_after_a_tail_of_nuls(own_folder, tmp_path):
    log = tmp_path / "results.jsonl"
    main([*own_folder, "--seeds", "0"])
    log.write_bytes(log.read_bytes() + bytes(4096))
    main(own_folder)
    assert [row["seed"] for row in read_results(log)] == [0, 0, 1, 2, 1, 2]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a file's name must be Unicode")
def test_a_file_name_that_is_not_utf_8_is_counted_and_resumed(own_folder, tmp_path):
    name = os.fsdecode(b"caf\xe9")
    for suffix in (".png", ".txt"):
        (tmp_path / f"b{suffix}").rename(tmp_path / f"{name}{suffix}")
    main(own_folder), main(own_folder)
    rows = list(read_results(tmp_path / "results.jsonl"))
    assert [(row["image"], row["count"]) for row in rows[3:]] == [(f"{name}.png", 24)] * 3


def test_all_the_code_that_a_result_depends_on_is_there_to_hash():
    package = Path(scoring.__file__).parents[1]
    assert all(any(package.glob(pattern)) for pattern in results_file.COUNTING_CODE)
