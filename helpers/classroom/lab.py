"""A lab: controls above a picture, as a thin shell over a function from their values to that picture."""

import html
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import ipywidgets as widgets
from ipyevents import Event
from PIL import Image

from helpers.drawing.sheets import as_jpeg
from helpers.drawing.style import ACCEPTED, EXEMPLAR, REJECTED


def legend(
    exemplar: str = "exemplar", accepted: str = "accepted", rejected: str = "rejected"
) -> str:
    meanings = [(EXEMPLAR, exemplar), (ACCEPTED, accepted), (REJECTED, rejected)]
    dot = "<span style='color:{}; text-shadow:0 0 1px black; font-size:20px'>●</span> {}"
    return " &nbsp; ".join(dot.format(colour, meaning) for colour, meaning in meanings if meaning)


class Lab(widgets.VBox):
    """Calls `draw` with each control's value by keyword, and swaps the picture in place.

    While the kernel is busy the browser keeps only a control's newest value, so frames never queue up.
    """

    def __init__(
        self, draw: Callable[..., Image.Image], note: str = "", **controls: widgets.ValueWidget
    ) -> None:
        self.draw, self.controls = draw, controls
        self.drawn: dict[str, Any] | None = None
        self.moving = False
        self.picture = widgets.Image(
            format="jpeg", layout={"max_width": "100%", "align_self": "flex-start"}
        )
        self.picture.add_class("lab-picture")
        self.problem = widgets.HTML()
        self.panel = widgets.HBox(
            [*controls.values(), widgets.HTML(note)], layout={"flex_flow": "row wrap"}
        )
        super().__init__([self.panel, self.picture, self.problem])
        for control in controls.values():
            control.observe(self.redraw, "value")
        self.redraw()

    def redraw(self, change: Any = None) -> None:
        values = {name: control.value for name, control in self.controls.items()}
        if values != self.drawn and not self.moving:
            self.drawn = values
            with showing_errors(self.problem):
                self.picture.value = as_jpeg(self.draw(**values))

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
        self.click = lambda x, y: self.move(**aim(x, y))
        self.clicks = Event(source=self.picture, watched_events=["click"])
        self.clicks.on_dom_event(lambda event: self.click(event["dataX"], event["dataY"]))
        return self

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """The widget, and its first picture for readers without a kernel."""
        bundle = super()._repr_mimebundle_(**options)
        return {
            **bundle,
            "image/jpeg": bytes(self.picture.value),
            "text/plain": f"Lab({', '.join(self.controls)})",
        }


@contextmanager
def showing_errors(place: widgets.HTML) -> Iterator[None]:
    """Jupyter hides a callback's error in its log. Show it to the reader, and still raise it."""
    try:
        yield
    except Exception as error:
        place.value = (
            f"<b role='alert' style='color:{REJECTED}'>{html.escape(str(error) or repr(error))}</b>"
        )
        raise
    place.value = ""
