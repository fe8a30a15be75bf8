"""The last lab of notebook 00: the reader's own photo, boxes and name."""

import gc
from io import BytesIO
from typing import Any

import ipywidgets as widgets
import numpy as np

from helpers.classroom.browser import LARGEST_UPLOAD, Board, PhotoTools, close_all
from helpers.classroom.count_lab import CountLab
from helpers.classroom.lab import message_area, showing_work
from helpers.drawing.sheets import as_jpeg, side_by_side
from helpers.result import Result
from helpers.sam.scene import Scene

BOARD = 640, 400  # the width and height that the photo is fitted into


class OwnPhotoLab(widgets.VBox):
    """Upload a photo, draw boxes on it or name its objects, and press Count."""

    def __init__(self, scene: Scene) -> None:
        self.lab: CountLab | None = None  # one for each photo, so corrections last as long as it
        self.tools = PhotoTools(upload=self._upload, clear=self._clear_boxes, count=self._count)
        self.board = Board()
        self.problem = widgets.HTML()
        self.status = widgets.HTML()
        self.below = widgets.VBox()
        messages = message_area(self.problem, self.status)
        super().__init__([self.tools, messages, self.board, self.below])
        self.add_class("own-photo")
        self.show(scene)

    @property
    def result(self) -> Result:
        """The count on show, with the reader's corrections."""
        if self.lab is None:
            raise ValueError("Press Count first: this photo has not been counted yet.")
        return self.lab.result

    @property
    def boxes(self) -> np.ndarray:
        """The boxes drawn (n, 4), in the photo's pixels."""
        return np.reshape(self.board.boxes, (-1, 4)) * np.tile(self.scene.photo.size, 2)

    def show(self, scene: Scene) -> None:
        """Start afresh with this photo: no boxes, no name and no corrections."""
        preview = as_jpeg(scene.preview(BOARD))
        old = self.lab
        self.scene, self.lab, self.board.value = scene, None, preview
        self.below.children = []
        self.status.value = ""
        self.tools.word = ""
        self.tools.photo_number += 1
        self._clear_boxes()
        if old is not None:
            close_all(old)
            del old
            gc.collect()  # a lab and its callbacks form a cycle, which Python is slow to notice

    def _upload(self, file: BytesIO, size: int) -> None:
        with showing_work(self.problem, "Reading the photo…"):
            if size > LARGEST_UPLOAD:
                limit = f"{LARGEST_UPLOAD / 10**6:.0f} MB"
                raise ValueError(f"{file.name} is too large: an upload may have {limit} at most.")
            if len(file.getvalue()) != size:
                raise ValueError(f"{file.name} did not arrive whole. Upload it again.")
            self.show(Scene(file))

    def _clear_boxes(self) -> None:
        self.board.boxes = []

    def _count(self, word: str) -> None:
        self.tools.word = word
        self.status.value = ""
        text = word if word.strip() else None
        with showing_work(self.problem, "Counting…"):
            if not len(self.boxes) and text is None:
                raise ValueError("Drag a box around an object first, or name the objects.")
            if self.lab is None:
                self.lab = CountLab(self.scene, boxes=self.boxes, text=text)
            else:
                self.lab.recount(boxes=self.boxes, text=text)
            self.below.children = [self.lab]
        self.status.value = "Done. The count is below the photo."

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        title = "Run this cell to upload a photo and draw boxes"
        return {
            **super()._repr_mimebundle_(**options),
            "image/jpeg": as_jpeg(side_by_side({title: self.scene.preview(BOARD)})),
            "text/plain": "OwnPhotoLab()",
        }
