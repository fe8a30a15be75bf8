"""A study's plot, drawn from its summary: errors, paired differences, and a paper's own figures."""

from io import BytesIO
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from helpers.drawing.style import LINES, plain_ticks, plot_style

BAR, REPORTED_BAR, REPORTED_GROUND = "#C9A3D6", "#999999", "#EEEEEE"
CHANGE = "NAE change"
SMALL_TYPE = 13
PLOTTED_SHARE = 0.74  # of a panel's width. The rest holds the values


@plot_style()
def plot_summary(
    lines: pd.DataFrame, title: str, axis: str = "", reported: pd.DataFrame | None = None
) -> Figure:
    """With an `axis`, the settings are numbers along it, and each series is a curve.

    The paper's figures get a panel of their own, since its photos differ.
    """
    rows = max(len(lines), 0 if reported is None else len(reported), 3)
    size = 12.5 if reported is None else 16.5, 4.8 if axis else 2.4 + 0.33 * rows
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(title, fontsize=19)
    parts: Any = figure.subfigures(1, 2, width_ratios=(7, 3)) if reported is not None else None
    ours: Any = figure.subfigures() if parts is None else parts[0]

    subtitle = f"Measured here on {lines['data'].iloc[0]}"
    if lines["MAE low"].notna().any():
        subtitle += ", with 95% intervals"
    if not_counted := lines["not counted"].iloc[0]:
        subtitle += f". Not counted: {not_counted:.70}"
    ours.suptitle(subtitle, fontsize=SMALL_TYPE)
    is_paired = "against" in lines and any(lines["against"])
    figures = ["MAE", "NAE", CHANGE] if is_paired else ["MAE", "NAE"]
    panels = ours.subplots(1, len(figures), sharey=not axis)
    for axes, name in zip(panels, figures, strict=True):
        if axis:
            _curves(axes, lines, name, axis)
        elif name == CHANGE:
            _changes(axes, lines)
        else:
            _bars(axes, lines, name, BAR)
    if axis and lines["series"].iloc[0]:
        handles, labels = panels[0].get_lines(), lines["series"].unique()
        figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False)

    if reported is not None:
        where = reported["data"].iloc[0].removeprefix("all of ")
        parts[1].suptitle(f"Reported by the paper, on {where}", fontsize=SMALL_TYPE)
        parts[1].set_facecolor(REPORTED_GROUND)
        _bars(parts[1].subplots(), reported, "MAE", REPORTED_BAR)
    return figure


@plot_style()
def as_bytes(figure: Figure, kind: str) -> bytes:
    """A "png" or a "pdf". The same figure gives the same bytes."""
    file = BytesIO()
    undated = {"CreationDate": None} if kind == "pdf" else None
    figure.savefig(file, format=kind, dpi=100, metadata=undated)
    return file.getvalue()


def _bars(axes: Axes, lines: pd.DataFrame, name: str, colour: str) -> None:
    values, lows, highs = _with_interval(lines, name)
    places = np.arange(len(lines))
    axes.barh(places, values, color=colour, tick_label=_names(lines))
    axes.hlines(places, lows, highs, color="black")
    axes.set_xlim(0, np.nanmax([0, *values, *highs]) or 1)
    _print_values(axes, [f"{value:.{2 if name == 'MAE' else 3}f}" for value in values])
    axes.set(xlabel=name, ylim=(len(lines) - 0.4, -0.6))


def _changes(axes: Axes, lines: pd.DataFrame) -> None:
    values, lows, highs = _with_interval(lines, CHANGE)
    places = np.arange(len(lines))
    compared = (lines["against"] != "").to_numpy()
    axes.axvline(0, color="grey")
    axes.hlines(places[compared], lows[compared], highs[compared], color="black")
    axes.plot(values[compared], places[compared], "o", color=LINES[1][0], markersize=9)
    _print_values(axes, np.where(compared, [f"{value:+.3f}" for value in values], "").tolist())
    axes.set(xlabel=_change_label(lines))


def _print_values(axes: Axes, texts: list[str]) -> None:
    """In a column at the panel's right: at a whisker's end, a value would seem to be that end's."""
    left, right = axes.get_xlim()
    axes.set_xlim(left, left + (right - left) / PLOTTED_SHARE)
    where = axes.get_yaxis_transform()
    for place, text in enumerate(texts):
        axes.text(0.96, place, text, transform=where, ha="right", va="center", size=SMALL_TYPE)


def _curves(axes: Axes, lines: pd.DataFrame, name: str, axis: str) -> None:
    x = lines["setting"].astype(float)
    by_series = lines.assign(x=x).groupby("series", sort=False)
    for number, ((_, series), look) in enumerate(zip(by_series, cycle(LINES), strict=False)):
        colour, marker = look
        dashes = ["-", "--", ":"][number // len(LINES) % 3]
        series = series.sort_values("x")
        values, lows, highs = _with_interval(series, name)
        axes.plot(series["x"], values, dashes, color=colour, marker=marker, linewidth=2)
        axes.fill_between(series["x"], lows, highs, color=colour, alpha=0.15, linewidth=0)
    is_wide = x.min() > 0 and x.max() > 10 * x.min()
    axes.set(xlabel=axis, xscale="log" if is_wide else "linear")
    if name == CHANGE:
        axes.axhline(0, color="grey", zorder=0)
        axes.set(ylabel=_change_label(lines))
    else:
        axes.set(ylabel=name, ylim=(0, None))
    plain_ticks(axes)


def _change_label(lines: pd.DataFrame) -> str:
    return f"Paired change in NAE\nfrom {lines['against'].max():.28}"


def _names(lines: pd.DataFrame) -> list[str]:
    pairs = zip(lines["series"], lines["setting"], strict=True)
    return [f"{series}, {setting}" if series else setting for series, setting in pairs]


def _with_interval(lines: pd.DataFrame, name: str) -> np.ndarray:
    return lines.reindex(columns=[name, f"{name} low", f"{name} high"]).to_numpy(float).T
