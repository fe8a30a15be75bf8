"""A plot drawn with Pillow, for labs: Matplotlib alone would use up a slider's 100 ms."""

from collections.abc import Callable
from typing import Self

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from PIL import Image, ImageColor, ImageDraw

from helpers.drawing.sheets import font

LEFT, BOTTOM, EDGE = 66, 50, 6


class Plane:
    """Labelled axes from the corner `low` (x, y) to the corner `high`."""

    def __init__(
        self,
        low: ArrayLike,
        high: ArrayLike,
        labels: tuple[str, str],
        size: tuple[int, int] = (440, 380),
    ) -> None:
        self.low, span = np.asarray(low, float), np.maximum(np.subtract(high, low), 1e-9)
        self.origin, self.inner = (
            np.array([LEFT, size[1] - BOTTOM]),
            (size[0] - LEFT - EDGE, size[1] - BOTTOM - EDGE),
        )
        self.zoom = self.inner / span * (1, -1)
        self.image = Image.new("RGB", size, "white")
        self.pen = ImageDraw.Draw(self.image, "RGBA")
        self.pen.rectangle((LEFT, EDGE, size[0] - EDGE, size[1] - BOTTOM), outline="grey")
        for axis in (0, 1):
            for tick in MaxNLocator(5).tick_values(self.low[axis], self.low[axis] + span[axis]):
                if 0 <= tick - self.low[axis] <= 0.96 * span[axis]:
                    x, y = self.pixels(np.where([axis == 0, axis == 1], tick, self.low))
                    place, anchor = ((x, y + 5), "mt") if axis == 0 else ((x - 5, y), "rm")
                    self.pen.text(place, f"{round(tick, 9) + 0:g}", "black", font(15), anchor)
        self.pen.text((LEFT + self.inner[0] / 2, size[1] - 3), labels[0], "black", font(18), "md")
        upright = Image.new("RGB", (self.inner[1], 22), "white")
        ImageDraw.Draw(upright).text((upright.width / 2, 0), labels[1], "black", font(18), "ma")
        self.image.paste(upright.transpose(Image.Transpose.ROTATE_90), (0, EDGE))

    @classmethod
    def around(
        cls, points: np.ndarray, labels: tuple[str, str], size: tuple[int, int] = (440, 380)
    ) -> Self:
        margin = 0.05 * np.ptp(points, axis=0)
        return cls(points.min(axis=0) - margin, points.max(axis=0) + margin, labels, size)

    def pixels(self, points: ArrayLike) -> np.ndarray:
        return (points - self.low) * self.zoom + self.origin

    def region(self, contains: Callable[[np.ndarray], np.ndarray], colour: str) -> Self:
        """Tint the points (n, 2) for which `contains` is true."""
        rows, columns = np.indices(self.inner[::-1])
        points = (
            np.stack([columns + LEFT, rows + EDGE], axis=-1) - self.origin
        ) / self.zoom + self.low
        inside = contains(points.reshape(-1, 2)).reshape(rows.shape)
        self.image.paste(
            ImageColor.getrgb(colour), (LEFT, EDGE), Image.fromarray(inside * np.uint8(110))
        )
        return self

    def polygon(self, corners: ArrayLike, colour: str) -> Self:
        self.pen.polygon(
            self.pixels(corners).ravel().tolist(), (*ImageColor.getrgb(colour), 110), colour
        )
        return self

    def line(self, points: ArrayLike, colour: str = "black") -> Self:
        self.pen.line(self.pixels(points).ravel().tolist(), colour, 3)
        return self

    def dots(
        self, points: ArrayLike, colour: str | None, radius: float = 3, label: str = ""
    ) -> Self:
        for x, y in self.pixels(np.reshape(points, (-1, 2))).tolist():
            self.pen.circle(
                (x, y), radius, colour, "black" if radius > 4 else None, 1 if colour else 3
            )
            if label:
                self.pen.text((x + 10, y - 4), label, "black", font(), "ld")
        return self
