"""The widgets that ipywidgets lacks. Each has its other half in a script in this folder."""

from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import traitlets
from anywidget import AnyWidget

LARGEST_UPLOAD = 200 * 10**6  # bytes


def script(name: str) -> str:
    """Given a path, anywidget would keep every widget for ever, in case the file changes."""
    return Path(__file__).with_name(name).read_text("utf-8")


class Messenger(AnyWidget):
    """Calls a handler for each event from the browser, and then tells the browser that it has.

    Events arrive in order, even while the kernel is busy. Changes of a widget's value may not.
    """

    _css = script("browser.css")

    def __init__(self, **handlers: Callable[..., None]) -> None:
        super().__init__()
        self.handlers = handlers
        self.on_msg(self._receive)

    def _receive(self, _: Any, message: dict[str, Any], buffers: list[memoryview]) -> None:
        try:
            self.handlers[message["event"]](*message.get("arguments", []), *buffers)
        finally:
            self.send({"handled": message["event"]})


class Picture(Messenger):
    """A JPEG. A click calls its handler with x and y in its pixels, and whether Shift is down."""

    _esm = script("picture.js")
    value = traitlets.Bytes().tag(sync=True)
    takes_clicks = traitlets.Bool(False).tag(sync=True)

    def on_click(self, handler: Callable[[float, float, bool], None]) -> None:
        self.handlers["click"] = handler
        self.takes_clicks = True


class Board(Messenger):
    """A JPEG to drag boxes on: x0, y0, x1, y1, as fractions of its width and height."""

    _esm = script("board.js")
    value = traitlets.Bytes().tag(sync=True)
    boxes: Any = traitlets.List().tag(sync=True)

    def __init__(self) -> None:
        super().__init__(add=self._add, remove=self._remove)

    def _add(self, box: list[float]) -> None:
        self.boxes = [*self.boxes, box]

    def _remove(self, box: list[float]) -> None:
        self.boxes = [other for other in self.boxes if other != box]


class PhotoTools(Messenger):
    """Upload, Clear boxes, a name and Count.

    A file comes in pieces, since Jupyter drops a message of over 10 MB without a word.
    """

    _esm = script("photo_tools.js")
    word = traitlets.Unicode().tag(sync=True)  # the last one that was sent
    photo_number = traitlets.Int().tag(sync=True)  # a new one empties the name's box
    largest_upload = traitlets.Int(LARGEST_UPLOAD).tag(sync=True)

    def __init__(self, upload: Callable[[BytesIO, int], None], **handlers: Any) -> None:
        super().__init__(piece=self._keep, upload=self._join, **handlers)
        self.on_upload = upload
        self.pieces: list[memoryview] = []

    def _keep(self, start: int, piece: memoryview) -> None:
        self.pieces = [*self.pieces, piece] if start else [piece]

    def _join(self, name: str, size: int) -> None:
        file = BytesIO(b"".join(self.pieces))
        file.name = name
        self.pieces = []
        self.on_upload(file, size)


class Downloads(Messenger):
    """A button for each kind of file. A file is made only when it is asked for."""

    _esm = script("downloads.js")
    suffixes = traitlets.Dict({"picture": ".png", "CSV": ".csv", "COCO": ".json"}).tag(sync=True)

    def __init__(self, make: Callable[[str], tuple[str, bytes]]) -> None:
        """`make` takes a suffix, and returns the file's name and content."""
        super().__init__(download=self._deliver)
        self.make = make

    def _deliver(self, suffix: str, asker: str) -> None:
        name, content = self.make(suffix)
        self.send({"name": name, "asker": asker}, [content])


def close_all(widget: widgets.Widget) -> None:
    """ipywidgets keeps a widget, and all that its callbacks hold, until it is closed."""
    parts = [getattr(widget, name, None) for name in ("layout", "style")]
    for part in [*getattr(widget, "children", ()), *filter(None, parts)]:
        close_all(part)
    widget.close()
