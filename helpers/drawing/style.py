"""The course's colours, and the look of its plots."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from helpers.drawing.sheets import EAST_ASIAN, font_file

# One meaning for each colour throughout the course, from Okabe and Ito's colour-blind-safe set.
EXEMPLAR, ACCEPTED, REJECTED = "#F0E442", "#56B4E9", "#D55E00"
PROMPT = "#009E73"  # before any verdict
HEAT = "#0B0414", "#8E3FA8", "#FFFFFF"  # low, middle, high
# Lines in plots take none of those three colours, and differ in their markers too.
LINES = [("#000000", "o"), ("#8E3FA8", "s"), ("#009E73", "^"), ("#888888", "D")]


@contextmanager
def plot_style() -> Iterator[None]:
    """Around making and saving a Matplotlib figure. Names are drawn as they were typed."""
    from matplotlib import rc_context

    style: Any = {
        "font.size": 15,
        "font.family": ["DejaVu Sans", _east_asian_family()],
        "text.parse_math": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
    with rc_context(style):
        yield


@cache
def _east_asian_family() -> str:
    from matplotlib import font_manager

    file = font_file(*EAST_ASIAN)
    font_manager.fontManager.addfont(file)
    return font_manager.get_font(file).family_name


def plain_ticks(axes: Any) -> None:
    """Label a Matplotlib x axis with plain numbers, even on a log scale."""
    low, high = axes.get_xlim()
    if axes.get_xscale() == "log":
        axes.xaxis.get_major_locator().set_params(subs=(1, 2, 5) if high < 50 * low else (1,))
    axes.xaxis.set_major_formatter("{x:,.10g}")
    axes.xaxis.set_minor_formatter("")
