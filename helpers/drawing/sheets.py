"""Pictures side by side under their titles."""

import math
import unicodedata
from functools import cache
from importlib.metadata import distribution
from io import BytesIO

from PIL import Image, ImageDraw, ImageFont

TITLE_HEIGHT, GAP = 34, 10
# Pillow's own font has little beyond ASCII. Each of these is a package, and a file in it.
ALPHABETS = "matplotlib", "matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf"
EAST_ASIAN = "noto-cjk-sans-otc", "noto_cjk_sans_otc/NotoSansCJK-Regular.ttc"
EAST_ASIAN_WIDTHS = {"W", "F", "H"}  # Unicode's wide, full-width and half-width characters


def side_by_side(panels: dict[str, Image.Image], columns: int | None = None) -> Image.Image:
    """Panels in rows of `columns`, each under its title."""
    columns = columns or len(panels)
    rows = math.ceil(len(panels) / columns)
    width = panel_width(panels)
    height = TITLE_HEIGHT + max(panel.height for panel in panels.values())
    sheet = Image.new("RGB", (columns * width - GAP, rows * height), "white")
    for index, (title, panel) in enumerate(panels.items()):
        row, column = divmod(index, columns)
        x, y = column * width, row * height
        ImageDraw.Draw(sheet).text((x, y + 26), title, "black", _font_for(title), anchor="ls")
        sheet.paste(panel, (x, y + TITLE_HEIGHT))
    return sheet


def panel_width(panels: dict[str, Image.Image]) -> int:
    """From one panel's left edge to the next one's."""
    titles = [int(_font_for(title).getlength(title)) for title in panels]
    return GAP + max(*titles, *(panel.width for panel in panels.values()))


def as_jpeg(picture: Image.Image) -> bytes:
    file = BytesIO()
    picture.save(file, "JPEG", quality=85, subsampling=0)
    return file.getvalue()


@cache
def font(size: int = 21) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def font_file(package: str, path: str) -> str:
    return str(distribution(package).locate_file(path))


def _font_for(title: str) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    if title.isascii():
        return font()
    widths = {unicodedata.east_asian_width(character) for character in title}
    return _packaged_font(EAST_ASIAN if widths & EAST_ASIAN_WIDTHS else ALPHABETS)


@cache
def _packaged_font(source: tuple[str, str]) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_file(*source), 20)
