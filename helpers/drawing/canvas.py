"""Masks, dots, boxes and heat maps on a scene's photo."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Self

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageOps

from helpers.drawing.style import HEAT
from helpers.sam import masks
from helpers.sam.scene import Scene

PANEL = 470, 380  # two fit side by side on a projector


class Canvas:
    """A scene's photo, fitted into a width and height, to draw on. Positions are in mask pixels."""

    def __init__(self, scene: Scene, size: tuple[int, int] = PANEL) -> None:
        self.scene = scene
        self.image = scene.preview(size)

    @property
    def zoom(self) -> np.ndarray:
        """The picture's pixels per mask pixel, in x and y."""
        return np.array(self.image.size) / self.scene.mask_shape[::-1]

    @contextmanager
    def tile(
        self, scene: Scene, region: Sequence[float], keep: Sequence[float] | None = None
    ) -> Iterator[Self]:
        """A canvas for the scene of a region of the photo. What is drawn within `keep` stays."""
        zoom = np.tile(np.divide(self.image.size, self.scene.photo.size), 2)
        x0, y0, x1, y1 = np.round(zoom * region).astype(int).tolist()
        left, top, right, bottom = np.round(zoom * (keep or region)).astype(int).tolist()
        part = copy(self)
        part.scene, part.image = scene, self.image.crop((x0, y0, x1, y1))
        yield part
        kept = part.image.crop((left - x0, top - y0, right - x0, bottom - y0))
        self.image.paste(kept, (left, top))

    def heat(self, values: np.ndarray, top: float | None = None) -> Self:
        """A value for each cell (rows, columns): black at 0, and white at `top` or the largest."""
        levels = (values / max(top or values.max(), 1e-300)).clip(0, 1)
        self.image = Image.blend(self.image, heat_picture(levels, self.image.size), 0.82)
        return self

    def masks(self, packed: np.ndarray, colour: str, opacity: float = 0.35) -> Self:
        """Tint and outline each of the packed masks, the small ones on top."""
        if not len(packed):
            return self
        labels = np.zeros(self.scene.mask_shape, np.int32)
        occupied = packed.view(np.uint64).max(axis=-1) > 0
        for index in np.argsort(-masks.area(packed)).tolist():
            rows = slice(occupied[index].argmax(), len(labels) - occupied[index, ::-1].argmax())
            labels[rows][masks.unpack(packed[index, rows], labels.shape[1])] = index + 1
        labels = np.asarray(
            Image.fromarray(labels).resize(self.image.size, Image.Resampling.NEAREST)
        )
        edge = np.zeros(labels.shape, bool)
        for along, across in [(labels, edge), (labels.T, edge.T)]:
            changes = along[1:] != along[:-1]
            across[1:] |= changes
            across[:-1] |= changes
        alpha = np.maximum(edge * np.uint8(255), (labels > 0) * np.uint8(255 * opacity))
        self.image.paste(ImageColor.getrgb(colour), mask=Image.fromarray(alpha))
        return self

    def dots(self, points: np.ndarray, colour: str, radius: float = 3) -> Self:
        pen, fill = ImageDraw.Draw(self.image), ImageColor.getrgb(colour)
        if radius <= 1:  # thousands of circles would take too long
            pen.point(
                (points[:, None] * self.zoom - [(0, 0), (0, 1), (1, 0), (1, 1)]).ravel().tolist(),
                fill,
            )
            return self
        for x, y in (points * self.zoom).tolist():
            pen.circle((x, y), radius, fill, (0, 0, 0))
        return self

    def lines(self, ends: np.ndarray, colour: str) -> Self:
        pen = ImageDraw.Draw(self.image)
        for line in (ends * np.tile(self.zoom, 2)).tolist():
            pen.line(line, colour, 2)
        return self

    def boxes(self, boxes: np.ndarray, colour: str) -> Self:
        pen = ImageDraw.Draw(self.image)
        for box in (boxes * np.tile(self.zoom, 2)).tolist():
            pen.rectangle(box, outline="black", width=5)
            pen.rectangle(box, outline=colour, width=4)
        return self


def heat_picture(levels: np.ndarray, size: tuple[int, int]) -> Image.Image:
    """Levels (rows, columns) from 0 to 1, as blocks of colour."""
    low, middle, high = HEAT
    cells = ImageOps.colorize(Image.fromarray((255 * levels).astype(np.uint8)), low, high, middle)
    return cells.resize(size, Image.Resampling.NEAREST)
