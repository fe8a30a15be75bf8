"""The lab of notebooks 00 and 12: a count that follows its sliders, its word and the reader's corrections."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

import ipywidgets as widgets
import numpy as np
from jupyter_bbox_widget import BBoxWidget
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from helpers.arguments.prompts import tidy_points
from helpers.classroom.controls import ThresholdSlider, calibrated, temperature_slider, word_box
from helpers.classroom.lab import Lab, legend, showing_errors
from helpers.classroom.prior_labs import with_verdicts
from helpers.counting import count
from helpers.drawing.canvas import PANEL, Canvas
from helpers.drawing.sheets import TITLE_HEIGHT, as_jpeg, panel_width, side_by_side
from helpers.drawing.style import EXEMPLAR, REJECTED
from helpers.improved.run import Run
from helpers.result import Result
from helpers.sam.scene import Scene


def count_panels(result: Result, note: str = "") -> dict[str, Image.Image]:
    """The first prior under all the prompts, and the masks with the count."""

    def draw_prior(canvas: Canvas, run: Run) -> Canvas:
        for step in run.history[:1]:
            canvas.heat(step.prior)
        for step in run.history:
            with_verdicts(
                canvas, step, 1 if result.tiles > 1 else 4 if step is run.history[0] else 2
            )
        return canvas.masks(run.exemplars.masks, EXEMPLAR)

    title = f"Prior and {result.prompts_used} prompts" if result.runs else "No exemplar found"
    return {
        title: result.mosaic(PANEL, draw_prior).image,
        f"Count: {result.count}{note}": result.picture(PANEL),
    }


class CountLab(Lab):
    """The count on show is `result`. A click on a find marks it as false, and one elsewhere adds an exemplar."""

    def __init__(self, scene: Scene, words: Sequence[str], **arguments: Any) -> None:
        self.scene, self.arguments = scene, arguments
        self.text: str | None = None
        self.marks: list[tuple[str, np.ndarray]] = []
        self.firsts = [count(scene, text=word, **arguments) for word in words] or [
            count(scene, **arguments)
        ]
        settings, undo = (
            self.firsts[0].settings,
            widgets.Button(description="Undo click", layout={"width": "110px"}),
        )
        super().__init__(
            self._draw,
            legend() + " &nbsp; Click a false find, or a missed object.",
            **({"text": word_box(words)} if words else {}),
            temperature=temperature_slider(settings.temperature),
            threshold=ThresholdSlider(lambda: calibrated(settings)),
        )
        undo.on_click(lambda _: self._mark(self.marks[:-1]))
        self.panel.children += (undo,)
        self.on_click(self._correct)

    def prepare(self) -> None:
        """The sliders sleep until every cell is decoded."""
        for control in self.controls.values():
            control.disabled = True
        for result in self.firsts:
            result.prepare()
        for control in self.controls.values():
            control.disabled = False
        if (
            "text" in self.controls
        ):  # a new word may need new tiles, and a slider must not wait for them
            self.controls["text"].observe(self._prepare_word, "value")

    def _prepare_word(self, change: Any) -> None:
        with showing_errors(self.problem):
            self.problem.value = "Preparing the sliders…"
            self.result.prepare()

    def _draw(self, **moved: Any) -> Image.Image:
        if moved.get("text") != self.text:  # they were about another word
            self.marks = []
        marked: dict[str, Any] = {
            name: np.vstack(
                [
                    tidy_points(name, self.arguments.get(name), self.scene.photo.size),
                    *(point for kind, point in self.marks if kind == name),
                ]
            )
            for name in ("points", "negatives")
        }
        self.result: Result = count(self.scene, **self.arguments | moved | marked)
        self.text = moved.get("text")
        panels = count_panels(self.result)
        canvas = Canvas(self.scene)
        canvas.image, self.stride = list(panels.values())[1], panel_width(panels)
        canvas.dots(marked["negatives"] * self.scene.scale, REJECTED, 7)
        self.zoom = canvas.zoom * self.scene.scale
        return side_by_side(panels)

    def _correct(self, x: float, y: float) -> dict[str, Any]:
        point = np.array([[x % self.stride, y - TITLE_HEIGHT]]) / self.zoom
        if (point >= 0).all() and (point < self.scene.photo.size).all():
            if any(run.under(point).any() for run in self.result.runs):
                self._mark([*self.marks, ("negatives", point[0])])
            else:
                self._mark([*self.marks, ("points", self._nearest_cell(point))])
        return {}

    def _nearest_cell(self, point: np.ndarray) -> np.ndarray:
        """A cell's centre is decoded already, so the new count comes at once."""
        cells = self.scene.cell_centres / self.scene.scale
        for run in self.result.runs:
            if run.tile.owns(point).all():
                cells = run.in_photo(run.scene.cell_centres)
                cells = cells[run.tile.owns(cells)]
        return cells[np.linalg.norm(cells - point, axis=1).argmin()]

    def _mark(self, marks: list[tuple[str, np.ndarray]]) -> None:
        self.marks, self.drawn = marks, None
        self.redraw()


def count_lab(
    scene: Scene,
    boxes: ArrayLike | None = None,
    points: ArrayLike | None = None,
    prepare: bool = True,
    words: Sequence[str] = (),
    **settings: Any,
) -> CountLab:
    """Sliders for the temperature and the threshold, and a text box if there are `words`. The rest is `count`'s."""
    lab = CountLab(scene, words, boxes=boxes, points=points, **settings)
    if prepare:
        lab.prepare()
    return lab


class OwnPhotoLab(widgets.VBox):
    """Upload a photo, draw boxes on it or name its objects, and press Count. The count on show is `result`."""

    def __init__(self, scene: Scene) -> None:
        self.upload = widgets.FileUpload(
            accept="image/*,.heic,.heif,.tif,.tiff",
            description="Upload a photo",
            layout={"width": "190px"},
        )
        self.clear, self.go = (
            widgets.Button(description="Clear boxes"),
            widgets.Button(description="Count"),
        )
        self.word = widgets.Text(placeholder="or name the objects", layout={"width": "190px"})
        self.go.button_style = "primary"
        self.board = BBoxWidget(classes=[""], colors=[EXEMPLAR], hide_buttons=True)
        self.problem, self.progress, self.labs = widgets.HTML(), widgets.Output(), widgets.VBox()
        no_class_menu = widgets.HTML("<style>.one-class .classes {display: none}</style>")
        self.frame = widgets.VBox([self.board, no_class_menu]).add_class("one-class")
        buttons = widgets.HBox([self.upload, self.clear, self.word, self.go])
        super().__init__([buttons, self.problem, self.frame, self.progress, self.labs])
        self.upload.observe(self._read_upload, "value")
        self.clear.on_click(lambda _: self.board.set_trait("bboxes", []))
        self.go.on_click(lambda _: self.count())
        self.show(scene)

    def show(self, scene: Scene) -> None:
        self.scene, self.preview = (
            scene,
            ImageOps.contain(Image.fromarray(scene.pixels), (640, 400)),
        )
        self.frame.layout.width = f"{self.preview.width}px"
        self.board.bboxes, self.board.image_bytes, self.labs.children = (
            [],
            as_jpeg(self.preview),
            [],
        )

    @property
    def result(self) -> Result | None:
        return self.labs.children[0].result if self.labs.children else None

    @property
    def boxes(self) -> np.ndarray:
        """The boxes drawn (n, 4), in the photo's pixels. A stray click leaves a tiny one, which is dropped."""
        drawn = [
            box for box in self.board.bboxes if min(abs(box["width"]), abs(box["height"])) >= 3
        ]
        corners = [
            (box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"]) for box in drawn
        ]
        return np.reshape(corners, (-1, 4)) * np.tile(
            np.divide(self.scene.photo.size, self.preview.size), 2
        )

    def count(self) -> None:
        """Show the first count at once, then prepare the scene and enable the sliders."""
        with showing_errors(self.problem):
            words = [self.word.value] if self.word.value.strip() else []
            if not (len(self.boxes) or words):
                raise ValueError(
                    "Drag a box around at least one object first, or name the objects."
                )
            self.problem.value, self.go.disabled = "Counting…", True
            self.progress.__enter__()  # not `with`: an Output swallows errors
            try:
                lab = count_lab(self.scene, self.boxes, prepare=False, words=words)
                self.labs.children, self.problem.value = [lab], "Preparing the sliders…"
                lab.prepare()
            finally:
                self.progress.__exit__(None, None, None)
                self.go.disabled = False

    def _read_upload(self, change: Any) -> None:
        with showing_errors(self.problem):
            for upload in self.upload.value:
                file = BytesIO(upload["content"])
                file.name = upload["name"]
                self.show(Scene(file))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        still = side_by_side({"Run this cell to upload a photo and draw boxes": self.preview})
        return {
            **super()._repr_mimebundle_(**options),
            "image/jpeg": as_jpeg(still),
            "text/plain": "OwnPhotoLab()",
        }
