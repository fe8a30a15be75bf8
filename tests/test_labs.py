import numpy as np
import pytest
from PIL import Image

import helpers
from helpers import labs
from helpers.classroom.controls import ThresholdSlider, menu, positions, slider, steps
from helpers.classroom.count_lab import CountLab
from helpers.drawing.sheets import side_by_side
from helpers.networks.progress import Bar, progress_shown_by
from helpers.sam.network import PromptDecoder

DOT = Image.new("RGB", (4, 4))


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_each_slider_changes_the_picture_without_the_decoder(coins, monkeypatch, preset):
    lab = labs.count_lab(coins.scene, coins.boxes, preset=preset)
    monkeypatch.setattr(PromptDecoder, "__call__", lambda *_: pytest.fail("the decoder was called"))
    monkeypatch.setattr(helpers.Result, "as_file", lambda *_: pytest.fail("a file was made"))
    for control in lab.controls.values():
        pictures = set()
        for value in positions(control, 2):
            control.value = value
            pictures.add(lab.picture.value)
        assert len(pictures) == 2


def test_a_lab_runs_the_readers_own_metric(coins):
    def l1(candidates, exemplars):
        return np.abs(candidates[:, None] - exemplars).sum(axis=2)

    settings = {"preset": "paper", "metric": l1, "threshold": 150, "iterations": 2}
    lab = labs.count_lab(coins.scene, coins.boxes, **settings)
    assert lab.controls["threshold"].value == 150
    expected = helpers.count(coins.scene, boxes=coins.boxes, **settings)
    np.testing.assert_array_equal(lab.result.scores, expected.scores)


def test_a_typed_number_applies_even_beyond_the_slider(coins):
    lab = labs.count_lab(coins.scene, coins.boxes, preset="paper")
    lab.controls["threshold"].readout.value = 300
    lab.controls["temperature"].readout.value = 0.2
    assert (lab.result.settings.threshold, lab.result.settings.temperature) == (300, 0.2)
    assert lab.controls["threshold"].handle.value == 0
    lab.controls["temperature"].readout.value = -1
    assert lab.result.settings.temperature == lab.controls["temperature"].readout.value == 1e-6


def test_a_threshold_follows_its_menu_and_the_lab_draws_once():
    drawn = []
    scale = menu("scale", [1, 100])
    threshold = ThresholdSlider(lambda: (True, *np.multiply(scale.value, [1, 2, 4])), scale)
    labs.Lab(lambda **values: drawn.append(values) or DOT, scale=scale, threshold=threshold)
    threshold.handle.value = 0
    scale.value = 100
    assert [values["threshold"] for values in drawn] == [2, 1, 200]
    assert (threshold.readout.value, threshold.handle.value) == (200, 30)


def test_a_slider_over_fixed_steps_shows_its_value_and_takes_no_typing():
    control = steps("λ", [0, 0.5, 2])
    control.value = positions(control, 2)[-1]
    assert control.description == "λ = 2" and not control.readout


def test_an_error_in_a_callback_is_shown_as_text_and_raised():
    def draw(level):
        if level:
            raise ValueError("<b>too high</b>")
        return DOT

    lab = labs.Lab(draw, level=slider("level", 0, 0, 1))
    with pytest.raises(ValueError, match="too high"):
        lab.controls["level"].value = 1
    assert "&lt;b&gt;too high" in lab.problem.value
    lab.controls["level"].value = 0
    assert not lab.problem.value


def test_an_interrupted_preparation_says_so_and_can_go_on(coins):
    def interrupt_once():
        if not preparation.stopped:
            raise KeyboardInterrupt

    lab = CountLab(coins.scene, boxes=coins.boxes)
    preparation, threshold = lab.preparation, lab.controls["threshold"]
    assert threshold.disabled and preparation.status.startswith("Preparing the sliders")
    preparation.decoding.appendleft(interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        preparation.finish()
    assert preparation.stopped and "stopped" in preparation.status
    preparation.finish()
    assert not (threshold.disabled or preparation.status or lab.problem.value)


def test_a_lab_takes_over_the_progress_bar_and_it_ends_empty(capsys):
    lines = []
    with progress_shown_by(lines.append):
        Bar(desc="Decoding", total=2, disable=False).close()
    assert lines[0].startswith("Decoding") and lines[-1] == ""
    assert not capsys.readouterr().err


@pytest.mark.parametrize("pair", ["äö", "苹果", "蘋菓", "りん", "ｶﾀ", "사과", "яб"])
def test_names_are_drawn_as_typed(pair):
    """A font draws the same box for every character that it lacks."""
    first, second = (side_by_side({letter: Image.new("RGB", (50, 1))}) for letter in pair)
    assert first != second


def test_plots_take_names_as_text():
    # As mathematics, these would raise.
    assert helpers.show.curves([0, 1], {"$\\nonsense{$ <b>": [0, 1]}, xlabel="=$x^$").width


def test_counting_without_boxes_asks_for_one(coins):
    own = labs.OwnPhotoLab(coins.scene)
    with pytest.raises(ValueError, match="Drag a box"):
        own.tools.handlers["count"](" ")
