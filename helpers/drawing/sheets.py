"""Pictures side by side under their titles."""

from functools import cache
from importlib.metadata import distribution
from io import BytesIO

from PIL import Image, ImageDraw, ImageFont

TITLE_HEIGHT, GAP = 34, 10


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
    return GAP + max(
        max(panel.width, int(_font_for(title).getlength(title))) for title, panel in panels.items()
    )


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
        str(distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")),
        20,
    )


@cache
def font(size: int = 21) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
