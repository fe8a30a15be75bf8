"""The labs of notebooks 02 and 03: the prior, and drawing prompts from it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from helpers.classroom.controls import menu, slider, temperature_slider
from helpers.classroom.lab import Lab, legend
from helpers.classroom.labels import exemplars_of, owners
from helpers.counting import count
from helpers.drawing.canvas import Canvas
from helpers.drawing.sheets import side_by_side
from helpers.drawing.style import ACCEPTED, EXEMPLAR, PROMPT, REJECTED
from helpers.improved.grid import grid_cells
from helpers.methods.answers import numbers
from helpers.methods.parts import Part, checked
from helpers.sam import masks
from helpers.sam.scene import Scene
from helpers.samples import Example
from helpers.tokens.prior import mean_prior, similarity_map
from helpers.tokens.settings import Settings
from helpers.tokens.stages import Step

POOL = Part(
    "embedding, mask",
    "a vector (d,)",
    lambda answer, embedding, _: numbers(answer, embedding.shape[2:]),
)
COSINES = Part(
    "embedding, vector",
    "similarities (rows, columns)",
    lambda answer, embedding, _: numbers(answer, embedding.shape[:2]),
)
MANY_DOTS = 200


def prior_lab(
    example: Example,
    pool: Callable | None = None,
    cosines: Callable = similarity_map,
    prior: Callable | None = None,
) -> Lab:
    """The similarity map and the prior, for all the exemplars or one, by the reader's functions."""
    scene, exemplars = example.scene, exemplars_of(example)
    on_object = owners(example) >= 0
    vectors = exemplars.pooled
    if pool:
        shares = masks.coverage(exemplars.masks, scene.grid) / masks.CELL**2
        vectors = np.stack([checked("pool", pool, POOL)(scene.embedding, m) for m in shares])
    cosines = checked("cosines", cosines, COSINES)

    def draw(temperature: float, exemplar: int) -> Image.Image:
        chosen = slice(exemplar - 1, exemplar) if exemplar else slice(None)
        areas = exemplars.area[chosen]
        similarity = cosines(scene.embedding, np.average(vectors[chosen], axis=0, weights=areas))
        make_prior = checked("prior", prior or partial(mean_prior, areas=areas))
        probabilities = make_prior(scene.embedding, vectors[chosen], temperature)
        left = Canvas(scene).heat(similarity, 1).masks(exemplars.masks[chosen], EXEMPLAR, 0)
        share = probabilities.ravel()[on_object].sum()
        return side_by_side(
            {
                "Cosine: 0 (black) to 1 (white)": left.image,
                f"Prior: {share:.0%} of it on objects": Canvas(scene).heat(probabilities).image,
            }
        )

    choices = {"all": 0} | {f"number {n} alone": n for n in range(1, len(exemplars) + 1)}
    return Lab(
        draw,
        legend("exemplar", "", ""),
        temperature=temperature_slider(Settings.temperature),
        exemplar=menu("exemplar", choices),
    )


def with_verdicts(canvas: Canvas, step: Step, radius: float = 4) -> Canvas:
    """Adds a dot for each of the step's prompts, in the colour of its verdict."""
    places = canvas.scene.cell_centres[step.cells]
    canvas.dots(places[~step.accepted], REJECTED, radius)
    return canvas.dots(places[step.accepted], ACCEPTED, radius)


def update_picture(scene: Scene, step: Step, after: np.ndarray) -> Image.Image:
    """The paper's Figure 3: a prior with boxes around the masks drawn from it, and the next."""
    panels = {}
    for title, prior in [("Before", step.prior), ("After the update", after)]:
        canvas = Canvas(scene).heat(prior).boxes(step.candidates.box[~step.accepted], REJECTED)
        panels[title] = canvas.boxes(step.candidates.box[step.accepted], ACCEPTED).image
    return side_by_side(panels)


def sampling_lab(example: Example, **parts: Any) -> Lab:
    """The paper's draws up to an iteration, beside an even grid. `parts` go to `count`."""
    scene, owner = example.scene, owners(example)
    run = partial(count, scene, boxes=example.boxes, preset="paper", stop_iou=1, **parts)

    def reached(cells: np.ndarray) -> str:
        return f"{len(cells)} prompts reach {len(set(owner[cells]) - {-1})} objects"

    def draw(prompts: int, decay: float, seed: int, iteration: int) -> Image.Image:
        history = run(prompts=prompts, decay=decay, seed=seed, iterations=iteration).history
        drawn = np.concatenate([step.cells for step in history])
        grid = grid_cells(scene.grid, len(drawn))
        radius = 4 if len(drawn) < MANY_DOTS else 2
        sampled = Canvas(scene).heat(history[-1].prior)
        sampled.dots(scene.cell_centres[drawn], PROMPT, radius)
        even = Canvas(scene).dots(scene.cell_centres[grid], PROMPT, radius)
        return side_by_side(
            {
                f"Sampled: {reached(drawn)}": with_verdicts(sampled, history[-1]).image,
                f"Grid: {reached(grid)}": even.image,
            }
        )

    return Lab(
        draw,
        legend("", "accepted now", "rejected now (green: earlier, or on the grid)"),
        prompts=slider("prompts", 12, 1, 128),
        decay=slider("decay", Settings.decay, 0, 1, 0.05),
        seed=slider("seed", 0, 0, 20),
        iteration=slider("iteration", 3, 1, 16),
    )
