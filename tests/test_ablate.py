"""`ablate`, `calibrate` and the commands that stand on them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from handmade import full_disk
from PIL import Image
from scipy.spatial.distance import cdist

import helpers
from helpers import samples
from helpers.__main__ import main
from helpers.benchmarks.ablation import bench_ablation
from helpers.evaluation import ablation, figures, scoring
from helpers.evaluation.experiments import EXPERIMENTS
from helpers.evaluation.photos import folds_of, labelled_photos
from helpers.evaluation.summary import interval

COMMITTED = Path(__file__).parents[1] / "figures"


def l1(candidates, exemplars):
    return cdist(candidates, exemplars, "cityblock")


@pytest.fixture(scope="module")
def photos(coins):
    pencils = samples.load("pencils")
    pencils.scene.prepare()
    return [coins, pencils]


@pytest.fixture(scope="module")
def study(photos):
    vary = {"metric": ["ts-ss", l1], "temperature": [0.03, 0.066, 0.2]}
    return helpers.ablate(photos, vary, preset="paper", seeds=[0, 1])


def test_each_row_is_what_count_gives(study, photos):
    assert len(study.table) == 2 * 3 * 2 * 2
    for row in study.table.to_dict("records"):
        [photo] = [photo for photo in photos if photo.name == row["photo"]]
        settings = {name: row[name] for name in ("temperature", "seed", "threshold")}
        settings["metric"] = {"l1": l1}.get(row["metric"], row["metric"])
        result = helpers.count(photo.scene, boxes=photo.boxes, preset="paper", **settings)
        assert (row["count"], row["truth"]) == (result.count, len(photo.points))


def test_each_metrics_threshold_comes_from_the_other_photos(study, photos):
    used = study.table.query("photo == 'coins'").groupby("metric")["threshold"].unique()
    for name, metric in {"ts-ss": "ts-ss", "l1": l1}.items():
        assert list(used[name]) == [helpers.calibrate(photos[1:], preset="paper", metric=metric)]


def test_a_calibrated_threshold_counts_its_own_photo_well(coins):
    for method in ({"preset": "paper", "metric": l1}, {"preset": "paper", "metric": "dot"}, {}):
        threshold = helpers.calibrate([coins], **method)
        found = helpers.count(coins.scene, boxes=coins.boxes, threshold=threshold, **method).count
        assert abs(found - 24) <= (8 if method.get("metric") == "dot" else 1)


def test_differences_are_paired_at_the_same_other_settings(study):
    rows = study.table.assign(error=lambda t: abs(t["count"] - t["truth"]))
    errors = rows.groupby(["metric", "temperature"])["error"].mean()
    for temperature in (0.03, 0.2):
        change = errors["l1", temperature] - errors["ts-ss", temperature]
        assert study.summary.loc[("l1", temperature), "MAE change"] == pytest.approx(change)
    assert not study.summary.loc["ts-ss"].filter(like="change").any(axis=None)


def test_an_interval_covers_photos_and_seeds_and_mostly_holds_the_true_mean():
    assert interval(np.full((9, 3), 2.0)) == pytest.approx((2, 2))
    for values in np.indices((9, 3)):
        assert np.ptp(interval(values)) > 1
    rng = np.random.default_rng(0)
    ends = np.array([interval(rng.normal(size=(5, 1))) for _ in range(200)])
    assert 0.88 < ((ends[:, 0] < 0) & (ends[:, 1] > 0)).mean() < 0.99


def test_an_edited_function_is_run_again_even_with_a_cache(coins, tmp_path):
    limit = [2.0]

    def verify(candidates, scores, threshold):
        return scores > limit[0]

    counts = []
    for limit[0] in (2.0, 0.88):
        study = helpers.ablate([coins], {"verify": [verify]}, seeds=[0], cache=tmp_path / "rows")
        counts += study.table["count"].tolist()
    assert counts == [3, 24]


def test_a_cache_that_is_another_file_of_the_readers_is_left_alone(coins, tmp_path):
    (tmp_path / "mine.csv").write_text("a,b\n")
    with pytest.raises(ValueError, match="not a results file"):
        helpers.ablate([coins], {"nms": [0.3]}, cache=tmp_path / "mine.csv")
    assert (tmp_path / "mine.csv").read_text() == "a,b\n"


def test_a_detector_keeps_its_threshold_beside_a_method_that_needs_one(photos):
    methods = {"owl": {"preset": "owl", "text": True}, "l1": {"preset": "paper", "metric": l1}}
    table = helpers.ablate(photos, {"method": methods}, seeds=[0]).table
    assert table["threshold"].tolist()[:2] == [0.125, 0.125] and table["count"].notna().all()


def test_a_cache_tells_photos_in_memory_apart(coins, tmp_path):
    flipped = coins.scene.photo.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    examples = [replace(coins, photo=photo) for photo in (coins.scene.photo, flipped)]
    assert len({scoring.example_digest(example) for example in examples}) == 2


def test_the_model_can_be_varied(coins, monkeypatch):
    opened = []
    monkeypatch.setattr(scoring, "Scene", lambda _, model: opened.append(model) or coins.scene)
    helpers.ablate([coins], {"model": ["base", "huge"]}, threshold=0.88, seeds=[0])
    assert set(opened) == {"facebook/sam-vit-huge"}  # the base model's scene is open already


def test_a_study_saves_whole_keeps_names_as_text_and_overwrites_nothing(coins, tmp_path):
    study = helpers.ablate([replace(coins, name="=1+1")], {"nms": {"$x^$": 0.3, "@b": 0.9}})
    with full_disk(), pytest.raises(OSError):
        study.save(tmp_path)
    assert not list(tmp_path.iterdir())
    study.save(tmp_path)
    table = pd.read_csv(tmp_path / "table.csv")
    assert (set(table["photo"]), set(table["nms"])) == ({"'=1+1"}, {"$x^$", "'@b"})
    assert (tmp_path / "plot.png").read_bytes() == study._repr_png_()
    with pytest.raises(FileExistsError, match="overwrite=True"):
        study.save(tmp_path)


def test_an_unreadable_photo_is_named_and_left_out_of_every_setting(coins, tmp_path):
    gone = replace(coins, photo=tmp_path / "gone.png", name="gone")
    study = helpers.ablate([gone, coins], {"temperature": [0.03, 0.2]})
    assert "no such file" in study.not_counted["gone"] and "gone" in repr(study)
    assert study.photos == 1 and study.summary["MAE"].tolist() == [0, 0]


def test_photos_without_a_name_go_by_their_files(coins):
    mine = samples.Example(coins.photo, coins.boxes, coins.points)
    assert [each.name for each in labelled_photos([mine, mine])] == ["coins.png", "coins.png (2)"]


@pytest.mark.filterwarnings("error:Glyph")
def test_a_chinese_name_is_plotted(coins):
    assert helpers.ablate([coins], {"nms": {"硬币": 0.3, "b": 0.9}}, seeds=[0])._repr_png_()


def test_a_number_gives_that_many_labelled_scenes_whose_classes_stay_in_one_fold():
    scenes = labelled_photos(20)
    assert len({np.asarray(scene.photo).tobytes() for scene in scenes}) == 20
    assert len(set(zip([scene.text for scene in scenes], folds_of(scenes), strict=True))) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "vary must say"),
        ({"vary": {"metric": "cosine"}}, "must be a list"),
        ({"vary": {"temprature": [1]}}, "'temprature' is not a setting"),
        ({"vary": {"temperature": [1, -1]}}, "temperature must be"),
        ({"vary": {"seed": [1]}}, "seeds="),
        ({"vary": {"nms": [0.1]}, "nms": 0.2}, "both varied and fixed"),
        ({"vary": {"metric": ["l2", "dot"]}, "threshold": 3}, "One threshold"),
        ({"vary": {"preset": ["paper", "default"]}, "threshold": 0.9}, "One threshold"),
        ({"vary": {"metric": ["l2", "dot"], "threshold": [0.8]}}, "One threshold"),
        ({"vary": {"method": [{}, {"seed": 1}]}}, "seeds="),
        ({"vary": {"method": [{}, {"shots": 9}]}}, "at most 3"),
        ({"vary": {"shots": [3, 5]}}, "at most 3"),
        ({"vary": {"method": [{"nms": 0.1}], "nms": [0.2]}}, "set by a method"),
        (
            {
                "vary": {"nms": [0.1]},
                "photos": [samples.Example("a.png", [(1, 2)], [(1, 2, 3, 4)])],
            },
            "amiss",
        ),
        ({"vary": {"metric": ["l2", "dot"]}}, "two or more photos"),
        ({"vary": {"metric": ["l2"]}, "calibrate_on": [samples.load("coins")]}, "also scored"),
        ({"vary": {"prior": [lambda *_: 1]}}, "prior=<lambda> must return"),
        ({"vary": {"nms": [0.1]}, "photos": "my_folder"}, "datasets.read"),
        ({"vary": {"nms": [0.1]}, "photos": [samples.Example("a.png", [])]}, "no labels"),
        ({"vary": {"prompts": range(1, 999)}}, "limit is 200"),
    ],
)
def test_bad_studies_are_named(coins, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        helpers.ablate(**{"photos": [coins]} | arguments)


def test_the_benchmark_times_both_presets(coins, monkeypatch):
    monkeypatch.setattr(samples, "IN_NOTEBOOKS", ["coins"])
    monkeypatch.setattr("helpers.benchmarks.ablation.REPEATS", 1)
    cells = [line.split(" | ")[1:3] for line in bench_ablation().splitlines()[2:]]
    assert np.shape(cells) == (2, 2) and all(float(cell[:-2]) > 0 for cell in np.ravel(cells))


def test_the_calibrate_command_adds_to_its_file_and_leaves_others_alone(
    photos, fsc147_of, tmp_path, monkeypatch
):
    monkeypatch.setattr("helpers.commands.calibrate.methods_of", lambda _: [{"metric": "cosine"}])
    folder = fsc147_of([replace(photo, photo=photo.scene.photo) for photo in photos])
    out = tmp_path / "thresholds.json"
    words = ["calibrate", "--fsc147", str(folder), "--preset", "paper", "--out", str(out)]
    out.write_text('{"notes": "mine"}')
    with pytest.raises(SystemExit, match="not a file of thresholds"):
        main(words)
    out.write_text('{"earlier": {"threshold": 1}}')
    main(words)
    table = json.loads(out.read_bytes())
    expected = helpers.calibrate(photos, preset="paper", metric="cosine")
    assert table["earlier"] and table["paper, cosine, token 0"]["threshold"] == expected


def ours(folder, name):
    lines = figures.read_csv(folder, name)
    return lines[lines["source"] == figures.MEASURED].set_index("setting")


def test_figures_are_measured_written_and_redrawn(coins, tmp_path):
    names = ["table1_peers", "sampling_against_grid"]
    main(["figures", "--every", "99", "--only", *names, "--out", str(tmp_path)])
    errors = ours(tmp_path, "table1_peers")["MAE"]
    assert (errors["our default"], errors["the same at threshold 300"]) == (0, 21)
    used = ours(tmp_path, "sampling_against_grid")["prompts"]
    assert (used / used.index.astype(int) / 8).between(0.8, 1).all()
    picture = (tmp_path / "table1_peers.png").read_bytes()
    (tmp_path / "table1_peers.png").unlink()
    main(["figures", "--replot", "--only", "table1_peers", "--out", str(tmp_path)])
    assert (tmp_path / "table1_peers.png").read_bytes() == picture
    assert (tmp_path / "table1_peers.pdf").read_bytes().startswith(b"%PDF")


def test_a_readers_figures_replace_neither_the_courses_nor_their_own_unasked(
    coins, fsc147_of, tmp_path, monkeypatch
):
    shutil.copytree(COMMITTED, tmp_path / "figures", ignore=lambda *_: ["fsc147", "samples"])
    monkeypatch.chdir(tmp_path)
    folder = fsc147_of([replace(coins, photo=coins.scene.photo)])
    words = ["figures", "--fsc147", str(folder), "--only", "table1_peers"]
    main(words), main(words)  # the second finds the very same files there
    assert ours(Path("figures/fsc147"), "table1_peers").loc["our default", "MAE"] == 0
    with pytest.raises(SystemExit, match="--overwrite"):
        main([*words, "--out", "figures"])
    assert ours(Path("figures"), "table1_peers").equals(ours(COMMITTED, "table1_peers"))
    main([*words, "--out", "figures", "--overwrite"])
    assert ours(Path("figures"), "table1_peers").loc["our default", "MAE"] == 0


def test_figures_need_no_writable_cache(coins, tmp_path, monkeypatch):
    (tmp_path / "a file").touch()
    for module in (figures, ablation):
        monkeypatch.setattr(module, "cache_folder", lambda: tmp_path / "a file")
    main(["figures", "--every", "99", "--only", "table1_peers", "--out", str(tmp_path)])
    assert ours(tmp_path, "table1_peers").loc["our default", "MAE"] == 0


def test_a_figure_that_lacks_its_photos_is_a_failure(tmp_path):
    with pytest.raises(SystemExit, match="countse_cars needs --carpk or --yolo"):
        main(["figures", "--only", "countse_cars", "--out", str(tmp_path)])
    with pytest.raises(SystemExit, match="None of these figures uses --yolo"):
        main(["figures", "--fsc147", "a", "--yolo", "b", "--out", str(tmp_path)])


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_committed_figures_have_the_rows_that_the_code_would_make(name):
    vary = list(EXPERIMENTS[name].vary.values())
    settings = [f"{label:g}" if isinstance(label, float) else str(label) for label in vary[-1]]
    series = len(vary[0]) if len(vary) > 1 else 1
    assert list(ours(COMMITTED, name).index) == series * settings
