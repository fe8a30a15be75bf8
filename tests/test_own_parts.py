"""The reader's own functions, through `count`."""

import inspect
from dataclasses import fields
from functools import partial

import numpy as np
import pytest

import helpers
from helpers.improved.likeness import TERMS
from helpers.methods.parts import OF_LOOP, PartError
from helpers.tokens import loop, metrics
from helpers.tokens.stages import Stages


@pytest.fixture
def count_coins(coins):
    return partial(helpers.count, coins.scene, boxes=coins.boxes)


def test_every_stage_is_a_keyword():
    assert list(OF_LOOP) == [stage.name for stage in fields(Stages)]


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("stage", OF_LOOP)
def test_the_usual_stage_passed_as_ones_own_is_called_and_changes_nothing(
    count_coins, preset, stage
):
    if preset == "default" and stage in ("standards", "remember"):
        count_coins = partial(count_coins, without=["second look"])
    usual, calls = count_coins(preset=preset), []
    function = getattr(usual.runs[0].search.stages, stage)

    def own(*arguments):
        calls.append(stage)
        return function(*arguments)

    again = count_coins(preset=preset, threshold=usual.settings.threshold, **{stage: own})
    assert calls and np.array_equal(again.points, usual.points)


def test_a_function_is_a_distance(count_coins):
    named = count_coins(preset="paper", metric="l2")
    own = count_coins(preset="paper", metric=metrics.l2, threshold=named.settings.threshold)
    assert np.array_equal(own.points, named.points) and own.count > 20


def test_a_prior_gets_each_exemplar_and_decides_where_to_look(coins, count_coins):
    def top_left(embedding, exemplars, temperature):
        assert (exemplars.shape, temperature) == ((3, 256), 0.5)
        weights = np.zeros(embedding.shape[:2])
        weights[:16, :32] = 7
        return weights

    result = count_coins(prior=top_left, temperature=0.5)
    assert 3 < result.count < 9 and result.history[0].prior.sum() == pytest.approx(1)


def test_a_verdict_of_ones_own_holds_in_the_second_look_too(count_coins):
    assert count_coins(verify=lambda candidates, scores, threshold: scores > 2).count == 3


def test_own_features_reach_a_term_and_are_never_reused(count_coins):
    side = {"sign": 1}

    def place(scene, candidates):
        return side["sign"] * (candidates.centre[:, :1] - 128)

    def on_that_side(candidates, standards):
        return np.repeat(candidates.features > 0, len(standards), axis=1)

    for side["sign"] in (1, -1):
        terms = [*TERMS.values(), on_that_side]
        finds = count_coins(describe=place, terms=terms, threshold=0.9).points[3:]
        assert len(finds) > 8 and (side["sign"] * (finds[:, 0] - 192) > 0).all()


def test_a_function_that_works_in_place_harms_no_later_count(count_coins):
    def careless(embedding, exemplars, temperature):
        embedding *= 0
        exemplars *= 0
        return np.ones(embedding.shape[:2])

    before = count_coins()
    assert count_coins(prior=careless).count == 24
    assert np.array_equal(count_coins().scores, before.scores)


def test_countse_takes_own_parts_and_forgets_them(coins):
    def exemplars(**parts):
        return len(helpers.count(coins.scene, text="coins", **parts).runs[0].exemplars)

    def all_apart(features, eigengap):
        return -np.arange(len(features))

    def best_alone(scores, top):
        return [scores.argmax()]

    assert exemplars() == 5
    assert exemplars(select=best_alone) == exemplars(cluster=all_apart) < 5
    assert exemplars() == 5


def wrong_way_round(candidates, exemplars):
    return metrics.l2(exemplars, candidates)


def not_a_number(embedding, exemplars, temperature):
    return np.full(embedding.shape[:2], np.nan)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metric": wrong_way_round}, r"metric=wrong_way_round.*\(n, m\).*\(3, 32\).*\(32, 3\)"),
        ({"metric": metrics.cosine}, "metric=cosine.*similarity, negate it"),
        ({"metric": lambda a: a}, r"function of \(candidates, exemplars\)"),
        ({"metric": lambda a, b: a + b[:2]}, "metric=<lambda> raised ValueError"),
        ({"metric": lambda a, b: None}, "gave None"),
        ({"prior": not_a_number}, r"prior=not_a_number.*\(rows, columns\).*NaN"),
        ({"prior": lambda e, *_: e[..., 0]}, "negative"),
        ({"prior": lambda e, *_: 0 * e[..., 0]}, "all were 0"),
        ({"prior": "nearest"}, "prior=nearest must be a function"),
        ({"sample": lambda *_: [0.5]}, "not whole numbers"),
        ({"sample": lambda *_: [-1]}, "outside 0 to 3199"),
        ({"sample": lambda *_: []}, "1 to 32"),
        ({"verify": lambda _, scores, __: scores}, "booleans.*float"),
        ({"suppress": lambda *_: [0, 0]}, "twice"),
        ({"terms": [lambda a, b: a.quality]}, r"terms=<lambda>.*\(3,\)"),
        ({"terms": [lambda a, b: metrics.l2(a.pooled, b.pooled)]}, "Higher must be more alike"),
        ({"sample": lambda prior, *_: np.argwhere(prior)}, "a flat list"),
        ({"loop": lambda search: 24}, "an Outcome, but it gave"),
    ],
)
def test_a_wrong_answer_names_the_function_and_what_was_expected(count_coins, arguments, message):
    with pytest.raises(PartError, match=message):
        count_coins(threshold=0.9, **arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metric": metrics.l2}, "Give a threshold.*l2.*helpers.calibrate"),
        ({"terms": [TERMS["size"]]}, "Give a threshold.*your terms"),
        ({"terms": [TERMS["size"]], "preset": "paper"}, "terms make up the default's"),
        ({"select": lambda scores, top: [0]}, "give text too"),
        ({"plausible": lambda a, _: a.features.any(axis=1)}, "reads .features.*describe="),
        ({"terms": [*TERMS.values()], "without": "dino"}, "dino_term reads .dino"),
        ({"standards": lambda exemplars: exemplars[:1]}, "second look would overrule"),
        ({"priors": not_a_number}, "'priors' is not a setting.*prior, sample"),
    ],
)
def test_a_part_is_never_ignored_or_given_another_scores_threshold(count_coins, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        count_coins(**arguments)


def test_the_loop_reads_on_one_screen():
    assert len(inspect.getsource(loop.run).splitlines()) <= 35
