"""The lab of notebooks 00 and 12: a count that follows its controls and the reader's clicks."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from helpers.classroom.browser import Downloads
from helpers.classroom.controls import ThresholdSlider, calibrated, temperature_slider, word_box
from helpers.classroom.lab import Lab, legend, row, showing_errors, showing_work
from helpers.classroom.preparing import Preparation
from helpers.classroom.prior_labs import with_verdicts
from helpers.classroom.toggling import Corrected, Corrections, count_corrected, toggle
from helpers.counting import count
from helpers.drawing.canvas import PANEL, Canvas
from helpers.drawing.sheets import GAP, TITLE_HEIGHT, as_jpeg, side_by_side
from helpers.drawing.style import EXEMPLAR, REJECTED
from helpers.improved.run import Run
from helpers.result import Result
from helpers.sam.scene import Scene

HINT = "Click an object to take it out of the count, or to put it in."
SLIDERS = "temperature", "threshold"


def count_panels(result: Result, note: str = "") -> dict[str, Image.Image]:
    """The first prior under all the prompts, and the masks with the count."""

    def draw_prior(canvas: Canvas, run: Run) -> Canvas:
        for step in run.history[:1]:
            canvas.heat(step.prior)
        for step in run.history:
            radius = 4 if step is run.history[0] else 2
            with_verdicts(canvas, step, radius if result.tiles == 1 else 1)
        return canvas.masks(run.exemplars.masks, EXEMPLAR)

    title = f"Prior and {result.prompts_used} prompts" if result.runs else "No exemplar found"
    return {
        title: result.mosaic(PANEL, draw_prior).image,
        f"Count: {result.count}{note}": result.picture(PANEL),
    }


def corrected_picture(shown: Corrected) -> Image.Image:
    """The two panels, with a dot on each object that the reader has rejected."""
    scene, name = shown.result.scene, " ".join(shown.result.text.split())
    panels = count_panels(shown.result, f" ({name})" if name else "")
    canvas = Canvas(scene)
    _, canvas.image = panels.values()
    canvas.dots(scene.to_mask_pixels(shown.corrections.rejected_dots), REJECTED, 7)
    return side_by_side(panels)


class CountLab(Lab):
    """`result` is the count on show, with the reader's corrections."""

    def __init__(self, scene: Scene, words: Sequence[str] = (), **arguments: Any) -> None:
        if words:
            arguments["text"] = words[0]
        self.scene = scene
        self.shown = count_corrected(scene, arguments, Corrections())
        self.earlier: list[Corrections] = []  # for Undo
        self.zoom = np.divide(scene.preview(PANEL).size, scene.photo.size)
        self.answer = widgets.HTML(HINT)

        settings: Any = self.result.settings
        controls = {"text": word_box(words)} if words else {}
        controls["temperature"] = temperature_slider(settings.temperature)
        controls["threshold"] = ThresholdSlider(lambda: calibrated(settings))
        super().__init__(corrected_picture, legend(), **controls)

        self.preparation = Preparation([controls[name] for name in SLIDERS], self.problem)
        self.preparation.start(self.result.runs)
        self.downloads = Downloads(self._file)
        undo = _button("Undo click", self.undo)
        clear = _button("Clear clicks", self.clear)
        self.panel.children += (self.preparation,)
        self.messages.children += (self.answer,)
        self.children = [self.panel, row(undo, clear, self.downloads), self.messages, self.picture]
        self.picture.on_click(self.click)

    @property
    def result(self) -> Result:
        return self.shown.result

    def follow_controls(self) -> None:
        self.recount()

    def recount(self, **changes: Any) -> None:
        """Count with other arguments, such as `boxes` or `text`, and the same corrections."""
        arguments = self.shown.arguments | self.values | changes
        self._show(count_corrected(self.scene, arguments, self.shown.corrections), HINT)

    def click(self, x: float, y: float, shift: bool = False) -> None:
        """Toggle the object at this place of the picture. With Shift, add whatever is there."""
        click = np.array([x % self.stride, y - TITLE_HEIGHT]) / self.zoom  # on either panel
        if (click >= 0).all() and (click < self.scene.photo.size).all():
            before = self.shown
            with showing_work(self.problem):
                self._show(*toggle(before, click, insist=shift))
            if self.shown is not before:
                self.earlier.append(before.corrections)

    def undo(self) -> None:
        if self.earlier:
            self._correct(self.earlier[-1], "Undone.")
            self.earlier.pop()

    def clear(self) -> None:
        before = self.shown.corrections
        if before.added or before.rejected:
            self._correct(Corrections(), "Cleared. Undo brings your clicks back.")
            self.earlier.append(before)

    def _correct(self, corrections: Corrections, answer: str) -> None:
        with showing_work(self.problem):
            self._show(count_corrected(self.scene, self.shown.arguments, corrections), answer)

    def _show(self, shown: Corrected, answer: str) -> None:
        """The picture and the result change together, after all that can fail or take time."""
        picture = self.draw(shown)
        jpeg = as_jpeg(picture)
        needs_preparing = _exemplars_of(shown.result) != _exemplars_of(self.result)
        self.stride = (picture.width + GAP) // 2
        self.shown, self.picture.value = shown, jpeg
        self.answer.value = answer
        if needs_preparing:
            self.preparation.start(self.result.runs)

    def _file(self, suffix: str) -> tuple[str, bytes]:
        name = f"{Path(self.scene.name).stem or 'photo'}_count{suffix}"
        with showing_errors(self.problem):
            return name, self.result.as_file(name)


def count_lab(
    scene: Scene,
    boxes: ArrayLike | None = None,
    points: ArrayLike | None = None,
    words: Sequence[str] = (),
    **settings: Any,
) -> CountLab:
    """Sliders for the temperature and the threshold, and a box for a word if there are `words`.

    The other arguments are `count`'s.
    """
    for word in words[1:]:
        count(scene, boxes=boxes, points=points, text=word, **settings).prepare()
    lab = CountLab(scene, words, boxes=boxes, points=points, **settings)
    lab.result.prepare()
    lab.preparation.finish()
    return lab


def _exemplars_of(result: Result) -> list[Any]:
    """New exemplars mean new candidates, and perhaps new tiles."""
    return [(run.tile, run.exemplars.prompt.tolist()) for run in result.runs]


def _button(label: str, action: Callable[[], None]) -> widgets.Button:
    button = widgets.Button(description=label, layout={"width": "auto"})
    button.on_click(lambda _: action())
    return button
