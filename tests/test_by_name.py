"""Counting by a word, through real weights."""

import numpy as np
import pytest
import torch
from transformers import OwlViTProcessor

import helpers
from helpers import samples
from helpers.evaluation.errors import matches
from helpers.improved.by_name import typical_boxes
from helpers.networks import owl


def test_a_word_gives_each_coin_once_with_its_mask_however_it_is_typed(coins):
    results = [
        helpers.count(coins.scene, text=text)
        for text in ("coin", "Coin", "coin.", " coin ", "COIN .\n")
    ]
    assert (
        results[0].count
        == matches(results[0].points, np.array(coins.points), 10)
        == len(results[0].masks)
        == 24
    )
    assert all(np.array_equal(result.points, results[0].points) for result in results)


@pytest.mark.parametrize(
    ("photo", "text"), [("coins", "elephants"), ("pencils", "apples"), ("pile", "cars")]
)
def test_a_name_that_is_not_there_gives_an_empty_result_that_still_works(photo, text, tmp_path):
    result = helpers.count(samples.load(photo).scene, text=text)
    assert (result.count, result.points.shape, len(result.masks), result.history) == (
        0,
        (0, 2),
        0,
        [],
    )
    for name in ("a.png", "a.csv", "a.json"):
        result.save(tmp_path / name)
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 1


def test_presence_can_be_overruled(coins):
    assert helpers.count(coins.scene, text="elephants", presence=0).count > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"text": ""}, "text must name"),
        ({"text": " . "}, "text must name"),
        ({"text": ["coins"]}, "text must be a string"),
        ({"text": "small round shiny old silver coins " * 3}, "text is too long.*at most 10"),
        ({"text": "coin " * 10**5}, "text is too long"),
        ({"preset": "owl", "points": (45, 54)}, "by text alone"),
        ({"text": "coins", "preset": "paper", "checkpoint": "x"}, "not both"),
    ],
)
def test_bad_text_is_named(coins, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        helpers.count(coins.scene, **arguments)


def test_heaps_and_repeats_are_not_exemplars():
    singles = np.array([[0, 0, 10, 10], [20, 0, 30, 11], [40, 0, 49, 10]])
    chosen = typical_boxes(np.vstack([[0, 0, 50, 12], singles, singles[:1]]).astype(float))
    assert sorted(chosen.tolist()) == singles.tolist()


@torch.no_grad()
def test_a_scale_equals_the_stock_detector(coins, monkeypatch):
    monkeypatch.setenv("HELPERS_PRECISION", "float32")
    model, _ = owl.load_owl()
    inputs = OwlViTProcessor.from_pretrained(owl.MODEL, revision=owl.REVISION)(
        text=["a photo of a coin"], images=coins.scene.photo, return_tensors="pt"
    )
    stock, ours = model(**inputs.to(model.device)), owl._encode_photo(coins.scene.photo, 24, 24)
    logits = (ours["embedding"] @ owl.embed_text("coin") + ours["shift"]) * ours["gain"]
    assert np.abs(logits - stock.logits.ravel().cpu().numpy()).mean() < 0.05
    centres = ours["box"].reshape(-1, 2, 2).mean(axis=1)
    assert np.median(np.abs(centres - stock.pred_boxes[0, :, :2].cpu().numpy())) < 1e-3
