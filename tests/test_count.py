"""`count` on real photos, through real weights."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import helpers
from helpers import samples
from helpers.evaluation.errors import matches
from helpers.methods.thresholds import calibration_for, threshold_for
from helpers.sam import masks
from helpers.tokens.metrics import METRICS
from helpers.tokens.settings import SPACES, Settings


@pytest.fixture
def count_coins(coins):
    return lambda **arguments: helpers.count(coins.scene, **{"boxes": coins.boxes} | arguments)


@pytest.mark.parametrize(
    "exemplars", [{}, {"boxes": None, "points": (45, 54)}, {"points": [(45, 54), (335, 44)]}]
)
@pytest.mark.parametrize("seed", range(3))
def test_each_coin_is_found_once(coins, count_coins, exemplars, seed):
    result = count_coins(seed=seed, **exemplars)
    distances = np.linalg.norm(result.points[:, None] - np.array(coins.points), axis=2)
    assert result.count == len(result.scores) == 24
    assert sorted(distances.argmin(axis=1)) == list(range(24))
    assert distances.min(axis=1).max() < 10  # half a coin's radius


def test_the_papers_method_counts_the_coins_roughly(count_coins):
    assert abs(count_coins(preset="paper").count - 24) <= 4


def test_the_printed_threshold_finds_nothing_but_the_exemplars(count_coins):
    assert count_coins(preset="paper", threshold=300).count == 3


def test_masks_are_full_size_and_lie_under_the_points(count_coins):
    result = count_coins()
    assert np.asarray(result.masks[:2]).shape == (2, 303, 384)
    for mask, point in zip(result.masks, result.points, strict=True):
        np.testing.assert_allclose(
            np.argwhere(mask).mean(axis=0)[::-1] + 0.5, point, atol=1.5
        )  # a mask pixel


def test_a_large_portrait_photo_answers_in_its_own_pixels(coins):
    photo = coins.scene.photo.rotate(90, expand=True).resize((3030, 3840))
    result = helpers.count(photo, points=[(540, 3390)])
    truth = np.array([(10 * y, 3840 - 10 * x) for x, y in coins.points])
    assert abs(result.count - 24) <= 1
    assert np.median(np.linalg.norm(result.points[:, None] - truth, axis=2).min(axis=1)) < 30
    assert result.masks[0].shape == (3840, 3030)


def test_a_cmyk_jpeg_shifted_by_two_pixels_gives_the_same_count(coins, tmp_path):
    coins.scene.photo.crop((2, 2, 384, 303)).convert("CMYK").save(
        tmp_path / "coins.jpg", quality=90
    )
    assert helpers.count(tmp_path / "coins.jpg", boxes=np.subtract(coins.boxes, 2)).count == 24


def test_exemplars_of_two_unlike_kinds_count_both():
    citrus, grapefruit = samples.load("citrus"), (195, 270, 625, 690)
    result = helpers.count(citrus.scene, boxes=[citrus.boxes[0], grapefruit])
    assert matches(result.points, np.array(citrus.points), 80) >= 4
    assert matches(result.points, np.array([(410, 480), (1060, 460)]), 80) == 2


def test_a_count_does_not_depend_on_the_counts_before_it(coins):
    used, fresh = helpers.Scene(coins.photo), helpers.Scene(coins.photo)
    helpers.count(used, boxes=coins.boxes[:1])
    helpers.count(used, boxes=coins.boxes, prompts=4096, iterations=1)
    first, second = (
        helpers.count(scene, boxes=coins.boxes, temperature=1) for scene in (used, fresh)
    )
    assert np.array_equal(first.scores, second.scores) and np.array_equal(
        first.points, second.points
    )


def test_the_papers_history_shows_the_update(coins, count_coins):
    history = count_coins(preset="paper", decay=0.25).history
    for step, following in pairwise(history):
        inside = masks.cells_inside(step.candidates.masks, coins.scene.grid)
        accepted, rejected = inside[step.accepted].any(0), inside[~step.accepted].any(0)
        expected = step.prior * np.where(accepted, 0, np.where(rejected, 0.25, 1))
        np.testing.assert_allclose(following.prior, expected / expected.sum())
    assert len(history) > 1


def test_the_papers_exemplar_list_grows(count_coins):
    result = count_coins(preset="paper")
    first, second = result.history[:2]
    grown = np.vstack([result.runs[0].exemplars.token, first.candidates.token[first.accepted]])
    assert len(grown) > 3
    np.testing.assert_allclose(
        second.scores, METRICS["ts-ss"].nearest(second.candidates.token, grown)
    )


def test_early_stopping_waits_for_its_patience(count_coins):
    assert len(count_coins(preset="paper", threshold=0, patience=3).history) == 3
    assert len(count_coins(preset="paper", stop_iou=1, iterations=9).history) == 9


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_coldest_temperature_counts_as_a_cold_one_does(count_coins, preset):
    coldest, cold = (count_coins(preset=preset, temperature=t).count for t in (1e-6, 1e-3))
    assert coldest == cold and abs(cold - 24) <= (0 if preset == "default" else 4)


def test_a_run_that_would_never_end_is_refused(count_coins):
    with pytest.raises(ValueError, match="65,536 prompts.*stop_iou"):
        count_coins(preset="paper", iterations=4096, prompts=4096, stop_iou=1)
    assert count_coins(preset="paper", iterations=4096).count == count_coins(preset="paper").count


def test_settings_are_plain_data_whose_threshold_follows_the_metric():
    assert (
        threshold_for(Settings()) > 1000 > 1 > threshold_for(replace(Settings(), metric="cosine"))
    )


def test_the_seed_decides_the_prompts(count_coins):
    first, again, other = (count_coins(seed=seed).history[0].cells.tolist() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("metric", METRICS)
def test_each_metric_accepts_less_at_its_strict_end(count_coins, preset, space, metric):
    method = {"preset": preset, "space": space, "metric": metric, "iterations": 1}
    ends = calibration_for(count_coins(**method).settings)
    low, high = (
        count_coins(threshold=ends[end], **method).history[0].accepted.sum()
        for end in ("low", "high")
    )
    assert ends["low"] <= ends["threshold"] <= ends["high"]
    assert low < high if METRICS[metric].is_distance else low > high


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize(
    "settings", [{"temperature": 1e-6}, {"temperature": 1e6}, {"iterations": 0}, {"prompts": 4096}]
)
def test_extreme_settings_give_a_result(count_coins, preset, settings):
    assert count_coins(preset=preset, **settings).count >= 3


@pytest.mark.parametrize(
    ("untidy", "tidy"),
    [
        ((68, 75, 21, 33), (21, 33, 68, 75)),
        ([(21, 75, 68, 33)], (21, 33, 68, 75)),
        ([(333, 245, 400, 350)], (333, 245, 384, 303)),
    ],
)
def test_an_untidy_box_counts_like_the_tidy_one(count_coins, untidy, tidy):
    assert np.array_equal(count_coins(boxes=untidy).points, count_coins(boxes=[tidy]).points)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"boxes": [(5, 5, 5, 50)]}, "boxes.*no area"),
        ({"boxes": [(500, 5, 600, 50)]}, "boxes.*outside the photo of 384×303"),
        ({"boxes": [(1, 2, 3)]}, "boxes must be"),
        ({"boxes": [(1, 2, 30, 40), (1, 2)]}, "boxes must be"),
        ({"boxes": [(1, 2, 30, np.nan)]}, "boxes must be"),
        ({"boxes": []}, "exemplars, not 0"),
        ({"points": np.ones((2000, 2))}, "1000 exemplars"),
        ({"points": [(-1, 5)]}, "points.*outside"),
        ({"negatives": [(5, 999)]}, "negatives.*outside"),
        ({"points": "coin"}, "points must be"),
        ({"temperature": 0}, "temperature.*not 0"),
        ({"temperature": np.nan}, "temperature.*not nan"),
        ({"threshold": "high"}, "threshold.*not 'high'"),
        ({"prompts": 2.5}, "prompts must be a whole number"),
        ({"seed": -1}, "seed"),
        ({"metric": "hamming"}, "metric.*cosine"),
        ({"preset": "best"}, "preset.*paper"),
        ({"space": "token", "token": 2}, "Give a threshold.*token 2"),
        ({"temprature": 1}, "'temprature' is not a setting.*temperature"),
        ({"model": "huge"}, "model cannot be given with a Scene"),
    ],
)
def test_bad_arguments_are_named(count_coins, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        count_coins(**arguments)
