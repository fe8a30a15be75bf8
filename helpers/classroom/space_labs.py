"""Notebook 05's picture and lab: candidates' vectors, flattened by PCA and linked to the photo."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from helpers.classroom.controls import TOKENS, menu, photo_menu, slider
from helpers.classroom.lab import Lab, legend
from helpers.classroom.labels import Labelled, auc, labelled, owners, principal_components
from helpers.classroom.plane import Plane
from helpers.classroom.show import panel_size
from helpers.drawing.canvas import Canvas
from helpers.drawing.sheets import TITLE_HEIGHT, side_by_side
from helpers.drawing.style import ACCEPTED, EXEMPLAR, PROMPT, REJECTED
from helpers.methods.answers import numbers
from helpers.methods.parts import Part, checked
from helpers.samples import Example
from helpers.tokens.metrics import METRICS

SPACES = "token", "embedding", "cell"
AXES = "first component", "second component"
PROJECT = Part(
    "vectors", "places (n, 2)", lambda answer, vectors: numbers(answer, (len(vectors), 2))
)
MEASURE = Part("scores, positive", "one number", lambda answer, *_: float(numbers(answer, ())))


@dataclass(frozen=True)
class Scatter:
    title: str
    plane: Plane
    places: np.ndarray  # (n, 2) of the candidates


def separability(data: Labelled, space: str, measure: Callable = auc) -> float:
    """The AUC of the cosine to the nearest exemplar, in all 256 dimensions."""
    if data.positive.all() or not data.positive.any():
        return np.nan
    return measure(METRICS["cosine"].nearest(*data.vectors(space)), data.positive)


def _scatter(
    data: Labelled,
    space: str,
    size: tuple[int, int] = (440, 380),
    project: Callable = principal_components,
    measure: Callable = auc,
) -> Scatter:
    flat = project(np.vstack(data.vectors(space)))
    places, exemplars = np.split(flat, [len(data.candidates)])
    plane = _dots(Plane.around(flat, AXES, size), places, data.positive)
    title = f"{space}: AUC {separability(data, space, measure):.2f}"
    return Scatter(title, plane.dots(exemplars, EXEMPLAR, 7), places)


def scatter_picture(places: np.ndarray, positive: np.ndarray, title: str) -> Image.Image:
    return side_by_side({title: _dots(Plane.around(places, AXES), places, positive).image})


def _dots(plane: Plane, places: np.ndarray, positive: np.ndarray) -> Plane:
    radius = 3 if len(places) > 50 else 7
    return plane.dots(places[~positive], REJECTED, radius).dots(places[positive], ACCEPTED, radius)


def spaces_picture(example: Example, *spaces: str) -> Image.Image:
    """A row of the paper's Figure 5: labelled prompts on the photo, and their vectors."""
    data = labelled(example)
    size = panel_size(len(spaces) + 1)[0], 310
    canvas, places = Canvas(example.scene, size), data.candidates.prompt[:, :2]
    canvas.dots(places[~data.positive], REJECTED, 2.5).dots(places[data.positive], ACCEPTED, 2.5)
    panels = {example.name: canvas.masks(data.exemplars.masks, EXEMPLAR).image}
    for space in spaces:
        scatter = _scatter(data, space, size)
        panels[scatter.title] = scatter.plane.image
    return side_by_side(panels)


def space_lab(
    *examples: Example, project: Callable = principal_components, measure: Callable = auc
) -> Lab:
    """Pick a point in the plot to see its mask. The reader's functions make the plot and title."""
    project, measure = checked("project", project, PROJECT), checked("measure", measure, MEASURE)
    sets: dict[tuple[int, int], Labelled] = {}
    plots: dict[tuple[int, int, str], Scatter] = {}
    for photo, example in enumerate(examples):
        owner = owners(example)
        for token in TOKENS.values():
            sets[photo, token] = data = labelled(example, token, owner)
            for space in SPACES:
                if token and space != "token":  # the same for every token
                    plots[photo, token, space] = plots[photo, 0, space]
                else:
                    plots[photo, token, space] = _scatter(data, space, (440, 380), project, measure)

    def draw(photo: int, space: str, token: int, point: int) -> Image.Image:
        data, scatter = sets[photo, token], plots[photo, token, space]
        point = min(point, len(scatter.places) - 1)
        plot = scatter.plane.image.copy()
        place = scatter.plane.pixels(scatter.places[point]).tolist()
        ImageDraw.Draw(plot).circle(place, 10, outline="black", width=3)
        kind, colour = ("positive", ACCEPTED) if data.positive[point] else ("negative", REJECTED)
        canvas = Canvas(examples[photo].scene).masks(data.exemplars.masks, EXEMPLAR, 0)
        canvas.masks(data.candidates.masks[[point]], colour, 0.5)
        canvas.dots(data.candidates.prompt[[point], :2], PROMPT, 5)
        return side_by_side({scatter.title: plot, f"Point {point} is a {kind}": canvas.image})

    def aim(x: float, y: float) -> dict[str, int]:
        scatter = plots[controls["photo"].value, controls["token"].value, controls["space"].value]
        if x > scatter.plane.image.width:  # on the photo
            return {}
        gaps = scatter.plane.pixels(scatter.places) - (x, y - TITLE_HEIGHT)
        return {"point": int(np.linalg.norm(gaps, axis=1).argmin())}

    most_points = max(len(data.positive) for data in sets.values())
    controls = {
        "photo": photo_menu(examples),
        "space": menu("space", SPACES),
        "token": menu("token", TOKENS),
        "point": slider("point", int(sets[0, 0].positive.argmax()), 0, most_points - 1),
    }
    note = legend("exemplar", "positive", "negative") + " &nbsp; Click in the plot."
    return Lab(draw, note, **controls).on_click(aim)
