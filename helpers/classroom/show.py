"""The notebooks' static pictures, plots and tables."""

import inspect
from collections.abc import Mapping
from io import BytesIO
from pkgutil import resolve_name
from typing import Any

import numpy as np
from IPython import display
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import Image

from helpers.drawing.canvas import Canvas
from helpers.drawing.sheets import side_by_side
from helpers.drawing.style import ACCEPTED, EXEMPLAR, HEAT, LINES, PROMPT, plain_ticks, plot_style
from helpers.result import Result
from helpers.sam import masks as packed
from helpers.sam.scene import Scene
from helpers.samples import Example


def source(*shown: Any) -> display.Code:
    """The source of functions or classes in `helpers`. Each may be given by its dotted name."""
    found = [resolve_name(each) if isinstance(each, str) else each for each in shown]
    return display.Code("\n\n".join(map(inspect.getsource, found)), language="python")


def panel_size(columns: int) -> tuple[int, int]:
    return 960 // max(columns, 2) - 10, 380


def examples(*shown: Example, columns: int = 3) -> Image.Image:
    """Photos with their exemplar boxes and their labelled points."""
    panels = {}
    for example in shown:
        scale = example.scene.scale
        canvas = Canvas(example.scene, panel_size(min(columns, len(shown))))
        canvas.boxes(
            np.sort(np.reshape(example.boxes, (-1, 2, 2)) * scale, axis=1).reshape(-1, 4), EXEMPLAR
        )
        points = np.reshape([] if example.points is None else example.points, (-1, 2))
        panels[example.name + (f": {len(points)} labels" if len(points) else "")] = canvas.dots(
            points * scale, "white"
        ).image
    return side_by_side(panels, min(columns, len(shown)))


def results(shown: Mapping[str, Result], columns: int = 2) -> Image.Image:
    return side_by_side(
        {title: result.picture(panel_size(columns)) for title, result in shown.items()}, columns
    )


def maps(
    scene: Scene,
    values: Mapping[str, ArrayLike],
    prompts: np.ndarray | None = None,
    columns: int = 0,
) -> Image.Image:
    """A number for each cell, over the photo: black is 0 and white is each map's largest."""
    columns, dots = columns or len(values), scene.cell_centres[[] if prompts is None else prompts]
    panels = {
        title: Canvas(scene, panel_size(columns))
        .heat(np.asarray(cells, float))
        .dots(dots, PROMPT, 4)
        .image
        for title, cells in values.items()
    }
    return side_by_side(panels, columns)


def masks(
    scene: Scene, pixels: Mapping[str, ArrayLike], prompts: np.ndarray | None = None
) -> Image.Image:
    """Boolean masks (height, width) or stacks of them, at SAM's mask resolution, over the photo."""
    height, width = scene.mask_shape
    panels, dots = {}, scene.cell_centres[[] if prompts is None else prompts]
    for title, mask in pixels.items():
        stack = packed.pack(np.asarray(mask)[..., :height, :width].reshape(-1, height, width))
        panels[title] = (
            Canvas(scene, panel_size(len(pixels)))
            .masks(stack, ACCEPTED, 0.5)
            .dots(dots, PROMPT, 4)
            .image
        )
    return side_by_side(panels)


@plot_style()
def grids(values: Mapping[str, ArrayLike]) -> Image.Image:
    """Small tables of numbers, as on a blackboard."""
    figure = Figure(figsize=(3.2 * len(values), 3.7), layout="constrained")
    colours = LinearSegmentedColormap.from_list("heat", HEAT)
    for axes, (title, grid) in zip(
        figure.subplots(1, len(values), squeeze=False)[0], values.items(), strict=True
    ):
        grid = np.atleast_2d(np.asarray(grid, float))
        axes.pcolormesh(
            grid[::-1],
            cmap=colours,
            vmin=0,
            vmax=max(grid.max(), 1e-9),
            edgecolor="grey",
            linewidth=0.5,
        )
        axes.set(title=title, xticks=[], yticks=[], aspect="equal")
        for (row, column), value in np.ndenumerate(grid[::-1]):
            ink = "black" if value > 0.7 * grid.max() else "white"
            axes.text(
                column + 0.5,
                row + 0.5,
                f"{round(value, 2) + 0:g}",
                color=ink,
                ha="center",
                va="center",
            )
    return as_picture(figure)


@plot_style()
def curves(
    x: ArrayLike,
    lines: Mapping[str, ArrayLike],
    marks: Mapping[str, float] | None = None,
    **axes_settings: Any,
) -> Image.Image:
    """Lines over x. One of (runs, len(x)) shows its mean and range. `marks` are upright lines."""
    figure = Figure(figsize=(9.6, 4), layout="constrained")
    axes = figure.subplots()
    for (label, line), (colour, marker) in zip(lines.items(), LINES, strict=False):
        runs = np.atleast_2d(np.asarray(line, float))
        axes.plot(
            x,
            runs.mean(axis=0),
            color=colour,
            marker=marker,
            markersize=5,
            linewidth=2,
            label=label,
        )
        axes.fill_between(
            x, runs.min(axis=0), runs.max(axis=0), color=colour, alpha=0.15, linewidth=0
        )
    for (label, place), dashes in zip((marks or {}).items(), [":", "--", "-."], strict=False):
        axes.axvline(place, color="grey", linestyle=dashes, linewidth=2, label=label)
    axes.set(**axes_settings)
    plain_ticks(axes)
    figure.legend(loc="outside right upper", frameon=False, title="measured here")
    return as_picture(figure)


def table(rows: Mapping[str, Mapping[str, float]], digits: int = 2) -> None:
    """Print measured figures, given by row and then by column."""
    columns, first = list(next(iter(rows.values()))), max(map(len, [*rows, "measured here"]))
    print("measured here".ljust(first), *(f"{name:>12}" for name in columns))
    for name, row in rows.items():
        print(
            name.ljust(first),
            *(f"≈{row[column]:,.{digits}f}".rjust(max(12, len(column))) for column in columns),
        )


def as_picture(figure: Figure) -> Image.Image:
    file = BytesIO()
    figure.savefig(file, format="png", dpi=100)
    return Image.open(file).convert("RGB")
