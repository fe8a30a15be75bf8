"""The labs of notebooks 02 and 03: the prior, and drawing prompts from it."""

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
from helpers.sam.scene import Scene
from helpers.samples import Example
from helpers.tokens.loop import Step
from helpers.tokens.prior import mean_embedding, prior_from, similarity_map
from helpers.tokens.settings import Settings


def prior_lab(example: Example) -> Lab:
    """The similarity map and the prior, for all the exemplars or one."""
    scene, exemplars, on_object = example.scene, exemplars_of(example), owners(example) >= 0

    def draw(temperature: float, exemplar: int) -> Image.Image:
        chosen = exemplars[exemplar - 1 : exemplar] if exemplar else exemplars
        similarity = similarity_map(scene.embedding, mean_embedding(chosen.pooled, chosen.area))
        prior = prior_from(similarity, temperature)
        return side_by_side(
            {
                "Cosine: 0 (black) to 1 (white)": Canvas(scene)
                .heat(similarity, 1)
                .masks(chosen.masks, EXEMPLAR, 0)
                .image,
                f"Prior: {prior.ravel()[on_object].sum():.0%} of it on objects": Canvas(scene)
                .heat(prior)
                .image,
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
    return canvas.dots(places[~step.accepted], REJECTED, radius).dots(
        places[step.accepted], ACCEPTED, radius
    )


def update_picture(scene: Scene, step: Step, after: np.ndarray) -> Image.Image:
    """The paper's Figure 3: a prior with boxes around the masks drawn from it, and the next prior."""
    panels = {}
    for title, prior in [("Before", step.prior), ("After the update", after)]:
        canvas = Canvas(scene).heat(prior).boxes(step.candidates.box[~step.accepted], REJECTED)
        panels[title] = canvas.boxes(step.candidates.box[step.accepted], ACCEPTED).image
    return side_by_side(panels)


def sampling_lab(example: Example) -> Lab:
    """The paper's draws up to an iteration, beside an even grid with the same budget."""
    scene, owner = example.scene, owners(example)

    def reached(cells: np.ndarray) -> str:
        return f"{len(cells)} prompts reach {len(set(owner[cells]) - {-1})} objects"

    def draw(prompts: int, decay: float, seed: int, iteration: int) -> Image.Image:
        settings: dict[str, Any] = {
            "prompts": prompts,
            "decay": decay,
            "seed": seed,
            "iterations": iteration,
            "stop_iou": 1,
        }
        history = count(scene, boxes=example.boxes, preset="paper", **settings).history
        drawn = np.concatenate([step.cells for step in history])
        sampled = (
            Canvas(scene)
            .heat(history[-1].prior)
            .dots(scene.cell_centres[drawn], PROMPT, 4 if len(drawn) < 200 else 2)
        )
        grid = grid_cells(scene.grid, len(drawn))
        even = Canvas(scene).dots(scene.cell_centres[grid], PROMPT, 4 if len(drawn) < 200 else 2)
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
