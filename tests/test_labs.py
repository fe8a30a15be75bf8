from datetime import datetime

import numpy as np
import pytest
from PIL import Image

from helpers.classroom import show
from helpers.classroom.controls import positions, slider
from helpers.classroom.count_lab import OwnPhotoLab, count_lab
from helpers.classroom.lab import Lab
from helpers.drawing.sheets import side_by_side
from helpers.sam.network import PromptDecoder


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_each_slider_changes_the_picture_without_the_decoder(coins, monkeypatch, preset):
    lab = count_lab(coins.scene, coins.boxes, preset=preset)
    monkeypatch.setattr(
        PromptDecoder, "__call__", lambda *_: pytest.fail("a slider called the decoder")
    )
    for control in lab.controls.values():
        pictures = set()
        for value in positions(control, 2):
            control.value = value
            pictures.add(bytes(lab.picture.value))
        assert len(pictures) == 2


def test_an_error_in_a_callback_is_shown_as_text_and_raised():
    def draw(level):
        if level:
            raise ValueError("<b>too high</b>")
        return Image.new("RGB", (4, 4))

    lab = Lab(draw, level=slider("level", 0, 0, 1))
    with pytest.raises(ValueError, match="too high"):
        lab.controls["level"].value = 1
    assert "&lt;b&gt;too high" in lab.problem.value
    lab.controls["level"].value = 0
    assert not lab.problem.value


def test_a_bad_upload_is_named_and_loses_nothing(coins):
    lab = OwnPhotoLab(coins.scene)
    lab.board.bboxes = [
        {"x": 28, "y": 44, "width": 62, "height": 55},
        {"x": 9, "y": 9, "width": 0, "height": 0},
    ]
    with pytest.raises(ValueError):
        lab.upload.value = [
            {
                "name": "<i>.jpg",
                "type": "",
                "size": 4,
                "last_modified": datetime.now(),
                "content": memoryview(b"text"),
            }
        ]
    assert "&lt;i&gt;.jpg: it is not a picture" in lab.problem.value
    np.testing.assert_allclose(lab.boxes, [(21, 33, 68, 75)], atol=1)
    lab.go.click()
    assert lab.result.count == 24
    assert not any(control.disabled for control in lab.labs.children[0].controls.values())


def test_a_typed_name_counts_and_a_bad_one_is_shown(coins):
    own = OwnPhotoLab(coins.scene)
    own.word.value = "coins"
    own.go.click()
    [lab] = own.labs.children
    assert own.result.count == 24
    lab.controls["text"].value = "elephants"
    assert own.result.count == 0
    with pytest.raises(ValueError):
        lab.controls["text"].value = "<>"
    assert "&lt;&gt;" in lab.problem.value


def test_names_are_drawn_as_typed():
    assert side_by_side({"ä": Image.new("RGB", (50, 1))}) != side_by_side(
        {"ö": Image.new("RGB", (50, 1))}
    )
    assert show.curves(
        [0, 1], {"$\\nonsense{$ <b>": [0, 1]}, xlabel="=$x^$"
    ).width  # as mathematics, these would raise


def test_counting_without_boxes_asks_for_one(coins):
    lab = OwnPhotoLab(coins.scene)
    with pytest.raises(ValueError, match="Drag a box"):
        lab.count()
