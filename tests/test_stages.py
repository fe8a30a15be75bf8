"""A hand-made case for each of the default's improvements, with it and without it. No network."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from handmade import squares

from helpers.methods.presets import loop_settings, stages_for
from helpers.sam import masks
from helpers.sam.decoded import record_type
from helpers.tokens.loop import accepts, distinct
from helpers.tokens.stages import Outcome, Search, Step

EXEMPLAR = squares((0, 0, 8), pooled=[[1, 0]], dino=[[1, 0]])


def search(*without):
    settings = loop_settings("default", {"without": without, "threshold": 0.9})
    return Search(stages_for(settings, EXEMPLAR.area), settings, None, EXEMPLAR, EXEMPLAR, None)


def score(candidates, *without):
    stages = search(*without).stages
    return stages.score(candidates, stages.standards(EXEMPLAR.without_masks()))


def test_best_mask_takes_the_object_and_not_the_heap():
    decoded = np.zeros(1, record_type(64)).view(np.recarray)
    decoded.area, decoded.quality, decoded.pooled = [5000, 4, 64, 900], 1, 1
    exemplar = replace(EXEMPLAR, pooled=np.ones((1, 256)))
    assert search().stages.propose(decoded, exemplar).tolist() == [2]
    assert search("best mask").stages.propose(decoded, exemplar).tolist() == [0]
    sizes = squares((20, 0, 2), (30, 0, 9), (50, 0, 20))
    assert accepts(search(), sizes, np.ones(3)).tolist() == [False, True, False]
    assert accepts(search("best mask"), sizes, np.ones(3)).all()


def test_clearing_drops_asked_cells_and_goes_on_for_one_small_find():
    accepted, asked = np.array([True, False, False]), np.array([False, True, False])
    assert search().stages.clear(accepted, asked).tolist() == [True, True, False]
    assert search("clearing").stages.clear(accepted, asked).tolist() == [True, False, False]
    union, find = masks.union(squares((0, 0, 60)).masks), squares((100, 0, 5))
    assert not search().stages.quiet(find, union) and search("clearing").stages.quiet(find, union)


def test_clearing_favours_either_of_two_unlike_exemplars_over_their_mean():
    embedding, exemplars = np.array([[[1.0, 0], [0, 1], [1, 1]]]), np.eye(2)
    for without, best in [((), 0), (("clearing",), 2)]:
        stages = stages_for(search(*without).settings, np.ones(2))
        assert stages.prior(embedding, exemplars, 0.1).argmax() == best


def test_containment_drops_a_part_and_keeps_the_users_own_exemplar():
    found = squares((0, 0, 8), (0, 0, 3), quality=[0.5, 1])
    assert distinct(search(), found, np.array([0.9, 1]))[0].area.tolist() == [64]
    assert len(distinct(search("containment"), found, np.array([0.9, 1]))[0]) == 2


def test_likeness_keeps_its_list_where_the_paper_grows_it():
    standards, find = EXEMPLAR.without_masks(), squares((20, 0, 8))
    assert len(search().stages.remember(standards, find)) == 1
    assert len(search("likeness").stages.remember(standards, find)) == 2


@pytest.mark.parametrize(
    ("term", "flawed"),
    [
        ("quality", {"quality": [0.2]}),
        ("size", {"area": [64 / np.e**8]}),
        ("dino", {"dino": [[0.2, 0.96**0.5]]}),
    ],
)
def test_each_term_alone_sees_its_flaw(term, flawed):
    candidate = replace(EXEMPLAR, **{name: np.array(value) for name, value in flawed.items()})
    expected = 1 - 0.1 * np.log(64) / 4 if term == "size" else 0.8
    assert score(candidate) == pytest.approx(expected)
    assert score(candidate, term) == pytest.approx(1)


def test_only_the_dino_stage_asks_the_second_encoder():
    scene = SimpleNamespace(dino=np.ones((1, 384)), mean_under=lambda _, values: values)
    assert search().stages.dino(scene, EXEMPLAR).shape == (1, 384)
    assert search("dino").stages.dino(scene, EXEMPLAR).shape == (1, 0)


def reviewed(angles, *without):
    """The count after one iteration that saw candidates at these angles from the exemplar."""
    vectors = np.column_stack([np.cos(np.radians(angles)), np.sin(np.radians(angles))])
    places = [(10 * (n % 25), 10 + 10 * (n // 25), 8) for n in range(len(angles))]
    seen = squares(*places, pooled=vectors, dino=vectors)
    scores, begun = score(seen, *without), search(*without)
    accepted = accepts(begun, seen, scores)
    found = type(seen).join([EXEMPLAR, seen[accepted]])
    history = [Step(None, None, seen, scores, accepted)]
    outcome = Outcome(found, np.r_[1, scores[accepted]], history)
    begun = replace(begun, references=EXEMPLAR.without_masks())
    return len(begun.stages.review(begun, outcome).objects)


def test_a_second_look_accepts_what_is_like_the_confident_finds():
    assert reviewed([30, 30, 30, 50]) == 5
    assert reviewed([30, 30, 30, 50], "second look") == 4


def test_a_crowd_is_judged_more_kindly():
    assert reviewed([0] * 80 + [40]) == 82
    assert reviewed([0] * 80 + [40], "crowd") == 81
    assert reviewed([0] * 10 + [40]) == 11
