"""Notebook 05's picture and lab: candidates' vectors, flattened by PCA and linked to the photo."""

import numpy as np
from PIL import Image, ImageDraw

from helpers.classroom.controls import TOKENS, menu, photo_menu, slider
from helpers.classroom.lab import Lab, legend
from helpers.classroom.labels import Labelled, auc, labelled, owners, principal_axes
from helpers.classroom.plane import Plane
from helpers.drawing.canvas import Canvas
from helpers.drawing.sheets import TITLE_HEIGHT, side_by_side
from helpers.drawing.style import ACCEPTED, EXEMPLAR, PROMPT, REJECTED
from helpers.samples import Example
from helpers.tokens.metrics import METRICS

SPACES = "token", "embedding", "cell"
AXES = "first component", "second component"


def separability(data: Labelled, space: str) -> float:
    """The AUC of the cosine to the nearest exemplar, in all 256 dimensions."""
    return auc(METRICS["cosine"].nearest(*data.vectors(space)), data.positive)


def _scatter(
    data: Labelled, space: str, size: tuple[int, int] = (440, 380)
) -> tuple[str, Plane, np.ndarray]:
    """A title, the PCA plot, and the candidates' places in it."""
    vectors = np.vstack(data.vectors(space))
    flat = (vectors - vectors.mean(axis=0)) @ principal_axes(vectors)
    places, exemplars = np.split(flat, [len(data.candidates)])
    plane = _dots(Plane.around(flat, AXES, size), places, data.positive)
    return (
        f"{space}: AUC {separability(data, space):.2f}",
        plane.dots(exemplars, EXEMPLAR, 7),
        places,
    )


def scatter_picture(places: np.ndarray, positive: np.ndarray, title: str) -> Image.Image:
    return side_by_side({title: _dots(Plane.around(places, AXES), places, positive).image})


def _dots(plane: Plane, places: np.ndarray, positive: np.ndarray) -> Plane:
    radius = 3 if len(places) > 50 else 7
    return plane.dots(places[~positive], REJECTED, radius).dots(places[positive], ACCEPTED, radius)


def spaces_picture(example: Example, *spaces: str) -> Image.Image:
    """A row of the paper's Figure 5: labelled prompts on the photo, and their vectors in each space."""
    data, size = labelled(example), (960 // (len(spaces) + 1) - 10, 310)
    canvas, places = Canvas(example.scene, size), data.candidates.prompt[:, :2]
    canvas.dots(places[~data.positive], REJECTED, 2.5).dots(places[data.positive], ACCEPTED, 2.5)
    plots = {
        title: plane.image for title, plane, _ in (_scatter(data, space, size) for space in spaces)
    }
    return side_by_side({example.name: canvas.masks(data.exemplars.masks, EXEMPLAR).image, **plots})


def space_lab(*examples: Example) -> Lab:
    """Pick a point in the plot to see its mask."""
    sets = {}
    for photo, example in enumerate(examples):
        owner = owners(example)
        sets.update({(photo, token): labelled(example, token, owner) for token in range(5)})
    plots = {(*key, space): _scatter(data, space) for key, data in sets.items() for space in SPACES}

    def draw(photo: int, space: str, token: int, point: int) -> Image.Image:
        data, (title, plane, places) = sets[photo, token], plots[photo, token, space]
        point = min(point, len(places) - 1)
        plot = plane.image.copy()
        ImageDraw.Draw(plot).circle(
            plane.pixels(places[point]).tolist(), 10, outline="black", width=3
        )
        kind, colour = ("positive", ACCEPTED) if data.positive[point] else ("negative", REJECTED)
        canvas = Canvas(examples[photo].scene).masks(data.exemplars.masks, EXEMPLAR, 0)
        canvas.masks(data.candidates.masks[[point]], colour, 0.5).dots(
            data.candidates.prompt[[point], :2], PROMPT, 5
        )
        return side_by_side({title: plot, f"Point {point} is a {kind}": canvas.image})

    def aim(x: float, y: float) -> dict[str, int]:
        _, plane, places = plots[
            controls["photo"].value, controls["token"].value, controls["space"].value
        ]
        return {
            "point": int(
                np.linalg.norm(plane.pixels(places) - (x, y - TITLE_HEIGHT), axis=1).argmin()
            )
        }

    controls = {
        "photo": photo_menu(examples),
        "space": menu("space", SPACES),
        "token": menu("token", TOKENS),
        "point": slider(
            "point",
            int(sets[0, 0].positive.argmax()),
            0,
            max(len(data.positive) for data in sets.values()) - 1,
        ),
    }
    return Lab(
        draw, legend("exemplar", "positive", "negative") + " &nbsp; Click in the plot.", **controls
    ).on_click(aim)
