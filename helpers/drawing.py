"""Pictures of scenes, drawn with Pillow in a few milliseconds so that they can follow a slider."""

from functools import cache
from importlib.metadata import distribution
from io import BytesIO
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont, ImageOps

from helpers.sam import masks
from helpers.sam.scene import Scene

# One meaning for each colour throughout the course, from Okabe and Ito's colour-blind-safe set.
EXEMPLAR, ACCEPTED, REJECTED = "#F0E442", "#56B4E9", "#D55E00"
PROMPT = "#009E73"  # before any verdict
HEAT = "#0B0414", "#8E3FA8", "#FFFFFF"  # low, middle, high
# Lines in plots take none of those three colours, and differ in their markers too.
LINES = [("#000000", "o"), ("#8E3FA8", "s"), ("#009E73", "^"), ("#888888", "D")]
PLOT_STYLE: Any = {"font.size": 15, "text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
TITLE_HEIGHT, GAP = 34, 10
PANEL = 470, 380  # two fit side by side on a projector
_fitted_photos: WeakKeyDictionary[Scene, dict[tuple[int, int], Image.Image]] = WeakKeyDictionary()


class Canvas:
    """A scene's photo, fitted into a width and height, to draw on. Positions are in mask pixels."""

    def __init__(self, scene: Scene, size: tuple[int, int] = PANEL) -> None:
        self.scene = scene
        self.image = _fitted(scene, size).copy()
        self.zoom = np.array(self.image.size) / scene.mask_shape[::-1]

    def heat(self, values: np.ndarray, top: float | None = None) -> Self:
        """Show a value for each cell (rows, columns), from black at 0 to white at `top` or the largest."""
        levels = (values / max(top or values.max(), 1e-300)).clip(0, 1)
        self.image = Image.blend(self.image, heat_picture(levels, self.image.size), 0.82)
        return self

    def masks(self, packed: np.ndarray, colour: str, opacity: float = 0.35) -> Self:
        """Tint and outline each of the packed masks, the small ones on top."""
        labels = np.zeros(self.scene.mask_shape, np.int32)
        occupied = packed.view(np.uint64).max(axis=-1) > 0
        for index in np.argsort(-masks.area(packed)).tolist():
            rows = slice(occupied[index].argmax(), len(labels) - occupied[index, ::-1].argmax())
            labels[rows][masks.unpack(packed[index, rows], labels.shape[1])] = index + 1
        labels = np.asarray(Image.fromarray(labels).resize(self.image.size, Image.Resampling.NEAREST))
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
            pen.point((points[:, None] * self.zoom - [(0, 0), (0, 1), (1, 0), (1, 1)]).ravel().tolist(), fill)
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


def _fitted(scene: Scene, size: tuple[int, int]) -> Image.Image:
    sizes = _fitted_photos.setdefault(scene, {})
    if size not in sizes:
        sizes[size] = ImageOps.contain(Image.fromarray(scene.pixels), size, Image.Resampling.BILINEAR)
    return sizes[size]


def side_by_side(panels: dict[str, Image.Image], columns: int | None = None) -> Image.Image:
    """Panels in rows of `columns`, each under its title."""
    columns = columns or len(panels)
    width = panel_width(panels)
    height = TITLE_HEIGHT + max(panel.height for panel in panels.values())
    sheet = Image.new("RGB", (columns * width - GAP, -(-len(panels) // columns) * height), "white")
    for index, (title, panel) in enumerate(panels.items()):
        x, y = index % columns * width, index // columns * height
        ImageDraw.Draw(sheet).text((x, y + 5), title, "black", _font_for(title))
        sheet.paste(panel, (x, y + TITLE_HEIGHT))
    return sheet


def panel_width(panels: dict[str, Image.Image]) -> int:
    """From one panel's left edge to the next one's."""
    return GAP + max(max(panel.width, int(_font_for(title).getlength(title))) for title, panel in panels.items())


def plain_ticks(axes: Any) -> None:
    """Label a Matplotlib x axis with plain numbers, even on a log scale."""
    low, high = axes.get_xlim()
    if axes.get_xscale() == "log":
        axes.xaxis.get_major_locator().set_params(subs=(1, 2, 5) if high < 50 * low else (1,))
    axes.xaxis.set_major_formatter("{x:,.10g}")
    axes.xaxis.set_minor_formatter("")


def as_jpeg(picture: Image.Image) -> bytes:
    file = BytesIO()
    picture.save(file, "JPEG", quality=85, subsampling=0)
    return file.getvalue()


def _font_for(title: str) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return font() if title.isascii() else _wide_font()


@cache
def _wide_font() -> ImageFont.FreeTypeFont:
    """Pillow's own font has little beyond ASCII. Matplotlib ships one that has more."""
    return ImageFont.truetype(
        str(distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")), 20
    )


@cache
def font(size: int = 21) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
