"""Correcting a count: by `negatives`, and by clicks in a lab."""

import csv
import gc
import json
import weakref
from io import BytesIO

import numpy as np
import pytest
from ipywidgets import Widget
from PIL import Image, ImageDraw

import helpers
from helpers import labs, samples
from helpers.classroom import count_lab
from helpers.classroom.browser import LARGEST_UPLOAD
from helpers.drawing.sheets import TITLE_HEIGHT, as_jpeg
from helpers.sam.scene import _decoder_for

LEMON, GRAPEFRUIT = (600, 200), (330, 480)
CITRUS_GAPS = [(746, 183), (545, 640), (260, 320)]
LAST_COIN, FIRST_COIN = (358, 268), (45, 54)


@pytest.fixture(scope="module")
def citrus():
    return samples.load("citrus")


@pytest.fixture
def own(coins):
    """With a box around the first coin."""
    own = labs.OwnPhotoLab(coins.scene)
    tell(own.board, "add", (np.array(coins.boxes[0]) / (384, 303, 384, 303)).tolist())
    return own


def tell(widget, event, *arguments):
    """As the browser would."""
    widget.handlers[event](*arguments)


def upload(own, name, content):
    tell(own.tools, "piece", 0, memoryview(content))
    tell(own.tools, "upload", name, len(content))


def click(lab, place, shift=False):
    lab.click(*np.multiply(place, lab.zoom) + (lab.stride, TITLE_HEIGHT), shift)


def is_counted(result, place):
    return any(run.under(np.array([place], float)).any() for run in result.runs)


def shows_its_result(lab):
    return lab.picture.value == as_jpeg(count_lab.corrected_picture(lab.shown))


def test_a_negative_takes_its_like_along_and_leaves_the_limes(citrus):
    before = helpers.count(citrus.scene, boxes=citrus.boxes)
    after = helpers.count(citrus.scene, boxes=citrus.boxes, negatives=[LEMON, GRAPEFRUIT])
    assert after.count <= before.count - 6
    assert sum(is_counted(after, lime) for lime in citrus.points) >= 5


def test_every_object_goes_with_one_click_and_comes_back_with_its_like(citrus):
    lab = count_lab.CountLab(citrus.scene, boxes=citrus.boxes)
    dots = lab.result.points
    for dot in dots:
        click(lab, dot)
        assert not is_counted(lab.result, dot)
        click(lab, dot)
        np.testing.assert_array_equal(lab.result.points, dots)


def test_one_that_went_with_another_can_be_added_alone(citrus):
    lab = count_lab.CountLab(citrus.scene, boxes=citrus.boxes)
    dots = lab.result.points
    click(lab, LEMON)
    other = [dot for dot in dots if not is_counted(lab.result, dot)][-1]
    click(lab, other)
    assert is_counted(lab.result, other) and not is_counted(lab.result, LEMON)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_missed_object_is_added_goes_again_and_undo_retraces_that(coins, preset):
    lab = labs.count_lab(coins.scene, coins.boxes[:1], preset=preset)
    steps = lab.controls["threshold"].options
    lab.move(threshold=steps[-1] if preset == "default" else steps[0])
    strict = lab.result.count
    click(lab, LAST_COIN)
    assert is_counted(lab.result, LAST_COIN) and len(lab.result.runs[0].exemplars) == 2
    with_it = lab.result.count
    click(lab, LAST_COIN)
    assert lab.result.count == strict < with_it
    for expected in (with_it, strict, strict):
        lab.undo()
        assert lab.result.count == expected


def test_the_last_exemplar_toggles_alone(coins):
    lab = labs.count_lab(coins.scene, coins.boxes[:1])
    for expected in (23, 24):
        click(lab, FIRST_COIN)
        assert lab.result.count == expected


def test_a_click_can_count_what_a_name_did_not_find(coins):
    lab = count_lab.CountLab(coins.scene, ["elephants"])
    for place, is_empty in [((190, 90), True), (FIRST_COIN, False), (FIRST_COIN, True)]:
        click(lab, place)
        assert (lab.result.count == 0) == is_empty


def test_gaps_and_background_add_nothing_and_say_so(citrus, coins):
    for example, places in [(citrus, CITRUS_GAPS), (coins, [(190, 90), (10, 10), (74, 125)])]:
        lab = count_lab.CountLab(example.scene, boxes=example.boxes)
        before = lab.result
        for place in places:
            lab.answer.value = ""
            click(lab, place)
            assert lab.result is before and lab.answer.value.startswith("Nothing added")


def test_shift_adds_what_a_plain_click_is_refused(citrus):
    lab = count_lab.CountLab(citrus.scene, boxes=citrus.boxes)
    click(lab, CITRUS_GAPS[0], shift=True)
    assert is_counted(lab.result, CITRUS_GAPS[0])


def test_a_doughnut_is_toggled_by_its_dot_and_its_hole_adds_nothing():
    photo = Image.new("RGB", (640, 110), "#d8e4ee")
    centres = [(x, 55) for x in range(60, 640, 104)]
    for centre in centres:
        ImageDraw.Draw(photo).circle(centre, 44, outline="#b06a2c", width=22)
    lab = count_lab.CountLab(helpers.Scene(photo), boxes=[(16, 11, 104, 99)])
    assert lab.result.count == len(centres)
    dot = lab.result.points[-1]
    for expected in (False, True):
        click(lab, dot)
        assert is_counted(lab.result, dot) == expected
        for hole in centres:
            click(lab, hole)
            assert lab.answer.value.startswith("Nothing added")


def test_a_click_that_cannot_flip_its_object_changes_nothing_and_says_so(coins):
    lab = count_lab.CountLab(coins.scene, boxes=coins.boxes, negatives=[LAST_COIN])
    before = lab.result
    click(lab, LAST_COIN)
    assert lab.result is before and "rejected" in lab.answer.value


def test_a_rejected_kind_stays_out_when_the_clicked_one_is_no_longer_found(citrus):
    lab = count_lab.CountLab(citrus.scene, boxes=citrus.boxes)
    dots, scores = lab.result.points, lab.result.scores
    for weakest in np.argsort(scores)[:3]:
        click(lab, dots[weakest])
        gone = [dot for dot in dots if not is_counted(lab.result, dot)]
        lab.move(threshold=scores[weakest] + 0.005)
        assert not any(is_counted(lab.result, dot) for dot in gone)
        lab.undo()
        lab.move(threshold=lab.controls["threshold"].options[30])


def test_corrections_last_through_counts_boxes_sliders_and_words(own):
    tell(own.tools, "count", "")
    click(own.lab, LAST_COIN)
    tell(own.board, "add", [246 / 384, 95 / 303, 297 / 384, 145 / 303])
    own.lab.move(temperature=0.2)
    for word in ("", "", "coins", ""):
        tell(own.tools, "count", word)
        assert own.result.count and not is_counted(own.result, LAST_COIN)
        assert own.result.text == word and own.result.settings.temperature == 0.2
    before = own.result
    with pytest.raises(ValueError):
        tell(own.tools, "count", "<>")
    assert own.result is before and shows_its_result(own.lab)
    assert "&lt;&gt;" in own.problem.value
    own.lab.clear()
    assert own.result.count == 24


def test_clicks_still_work_after_a_refused_word(coins):
    lab = labs.count_lab(coins.scene, words=["coins"])
    with pytest.raises(ValueError):
        lab.controls["text"].value = "<>"
    click(lab, LAST_COIN)
    assert not is_counted(lab.result, LAST_COIN) and lab.result.text == "coins"
    lab.controls["text"].value = "Coins"
    assert not is_counted(lab.result, LAST_COIN) and not lab.problem.value


@pytest.mark.parametrize("stage", ["count_corrected", "as_jpeg"])
def test_an_interrupt_leaves_the_result_that_the_picture_shows(coins, monkeypatch, stage):
    def interrupt(*_):
        raise KeyboardInterrupt

    lab = labs.count_lab(coins.scene, coins.boxes)
    monkeypatch.setattr(count_lab, stage, interrupt)
    with pytest.raises(KeyboardInterrupt):
        lab.move(threshold=0.99)
    assert lab.result.count == 24 and shows_its_result(lab)
    assert "Interrupted" in lab.problem.value


def test_downloads_hold_the_corrected_count_and_no_old_name(own, coins):
    tell(own.tools, "count", "coins")
    upload(own, "mine.png", coins.photo.read_bytes())
    assert (own.tools.word, len(own.boxes)) == ("", 0)
    with pytest.raises(ValueError, match="Press Count first"):
        own.result.save("never.csv")
    tell(own.board, "add", [21 / 384, 33 / 303, 68 / 384, 75 / 303])
    tell(own.tools, "count", "")
    click(own.lab, FIRST_COIN)
    name, table = own.lab.downloads.make(".csv")
    rows = list(csv.DictReader(table.decode("utf-8-sig").splitlines()))
    assert name == "mine_count.csv" and [row["class"] for row in rows] == ["object"] * 23
    assert len(json.loads(own.lab.downloads.make(".json")[1])["annotations"]) == 23


def test_a_bad_upload_is_named_and_loses_nothing(own):
    tell(own.tools, "count", "")
    before = own.result
    with pytest.raises(ValueError):
        upload(own, "<i>.jpg", b"text")
    assert "&lt;i&gt;.jpg" in own.problem.value
    with pytest.raises(ValueError, match="too large"):
        tell(own.tools, "upload", "huge.tif", LARGEST_UPLOAD + 1)
    with pytest.raises(ValueError, match="did not arrive whole"):
        tell(own.tools, "upload", "cut.jpg", 100)
    assert own.result is before
    np.testing.assert_allclose(own.boxes, [(21, 33, 68, 75)])


def test_an_upload_frees_the_old_lab_its_scene_its_widgets_and_the_file(own, coins):
    def alive(kind):
        return sum(issubclass(type(thing), kind) for thing in gc.get_objects())

    totals, replaced = [], []
    for _ in range(3):
        content = np.frombuffer(coins.photo.read_bytes(), np.uint8)
        _decoder_for.cache_clear()  # it may keep one scene, but never more
        upload(own, "mine.png", content)
        assert not any(reference() for reference in replaced[:-1])
        tell(own.tools, "count", "coins")
        click(own.lab, LAST_COIN)
        replaced = [weakref.ref(thing) for thing in (own.lab, own.scene, content)]
        del content
        gc.collect()
        assert replaced[-1]() is None
        totals.append((alive(Widget), alive(BytesIO)))
    assert totals[1] == totals[2]
