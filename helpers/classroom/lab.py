"""A lab: controls above a picture, and a function from their values to that picture."""

import html
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import ipywidgets as widgets
from PIL import Image

from helpers.classroom.browser import Picture
from helpers.drawing.sheets import as_jpeg
from helpers.drawing.style import ACCEPTED, EXEMPLAR, REJECTED
from helpers.networks.progress import progress_shown_by


def legend(
    exemplar: str = "exemplar", accepted: str = "accepted", rejected: str = "rejected"
) -> str:
    meanings = [(EXEMPLAR, exemplar), (ACCEPTED, accepted), (REJECTED, rejected)]
    dot = "<span style='color:{}; text-shadow:0 0 1px black; font-size:20px'>●</span> {}"
    return " &nbsp; ".join(dot.format(colour, meaning) for colour, meaning in meanings if meaning)


class Lab(widgets.VBox):
    """Calls `draw` with each control's value by keyword, and swaps the picture in place.

    While the kernel is busy the browser keeps only a control's newest value, so frames never queue.
    """

    def __init__(
        self, draw: Callable[..., Image.Image], note: str = "", **controls: widgets.ValueWidget
    ) -> None:
        self.draw, self.controls = draw, controls
        self.drawn: dict[str, Any] | None = None
        self.moving = False
        self.aim: Callable[[float, float], dict[str, Any]] | None = None
        self.picture = Picture()
        self.problem = widgets.HTML()
        self.messages = message_area(self.problem)
        self.panel = row(*controls.values(), widgets.HTML(note))
        super().__init__([self.panel, self.messages, self.picture])
        for control in controls.values():
            control.observe(self.redraw, "value")
        self.redraw()

    @property
    def values(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def redraw(self, change: Any = None) -> None:
        if self.values != self.drawn and not self.moving:
            self.drawn = self.values
            with showing_work(self.problem):
                self.follow_controls()

    def follow_controls(self) -> None:
        self.picture.value = as_jpeg(self.draw(**self.values))

    def move(self, **values: Any) -> None:
        """Set several controls, and draw once."""
        self.moving = True
        try:
            for name, value in values.items():
                self.controls[name].value = value
        finally:
            self.moving = False
        self.redraw()

    def on_click(self, aim: Callable[[float, float], dict[str, Any]]) -> Self:
        """Let a click move the controls. `aim` maps the picture's x and y to their new values."""
        self.aim = aim
        self.picture.on_click(self.click)
        return self

    def click(self, x: float, y: float, shift: bool = False) -> None:
        with showing_errors(self.problem):
            values = self.aim(x, y) if self.aim else {}
        self.move(**values)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """The widget, and its first picture for readers without a kernel."""
        bundle = super()._repr_mimebundle_(**options)
        return {
            **bundle,
            "image/jpeg": bytes(self.picture.value),
            "text/plain": f"Lab({', '.join(self.controls)})",
        }


def row(*parts: widgets.Widget) -> widgets.HBox:
    """It wraps in a narrow window, where ipywidgets would squeeze its parts."""
    return widgets.HBox(parts, layout={"flex_flow": "row wrap", "align_items": "center"})


def message_area(*lines: widgets.HTML) -> widgets.VBox:
    """Room for two lines is always kept, so that a message never shifts the picture below."""
    area = widgets.VBox(lines, layout={"height": "42px", "overflow": "hidden auto"})
    return area.add_class("lab-message")


@contextmanager
def showing_errors(place: widgets.HTML) -> Iterator[None]:
    """Jupyter hides a callback's error in its log. Show it to the reader, and still raise it."""
    try:
        yield
    except (Exception, KeyboardInterrupt) as error:
        is_interrupt = isinstance(error, KeyboardInterrupt)
        message = "Interrupted. The picture is as it was." if is_interrupt else str(error)
        text = html.escape(message or repr(error))
        place.value = f"<b role='alert' style='color:{REJECTED}'>{text}</b>"
        raise


@contextmanager
def showing_work(place: widgets.HTML, meanwhile: str = "") -> Iterator[None]:
    """Shows progress bars while the work lasts, and afterwards nothing or its error."""

    def show(line: str) -> None:
        place.value = html.escape(line or meanwhile)

    show("")
    with showing_errors(place), progress_shown_by(show):
        yield
    place.value = ""
