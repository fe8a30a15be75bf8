"""Notebook 06's picture and lab: a whole run of the paper's loop."""

from typing import Any

import ipywidgets as widgets
import numpy as np
from PIL import Image

from helpers.classroom.controls import (
    TOKENS,
    ThresholdSlider,
    calibrated,
    menu,
    slider,
    temperature_slider,
)
from helpers.classroom.lab import Lab, legend
from helpers.classroom.labels import principal_axes
from helpers.classroom.plane import Plane
from helpers.classroom.prior_labs import with_verdicts
from helpers.classroom.sam_labs import embedding_colours
from helpers.classroom.space_labs import AXES
from helpers.counting import count
from helpers.drawing.canvas import Canvas
from helpers.drawing.sheets import side_by_side
from helpers.drawing.style import ACCEPTED, EXEMPLAR, REJECTED
from helpers.result import Result
from helpers.samples import Example
from helpers.tokens.settings import SPACES, Settings

SIZE = 310, 300


def _verdict_masks(result: Result, iteration: int) -> Image.Image:
    step, canvas = result.history[iteration], Canvas(result.scene, SIZE)
    canvas.masks(step.candidates.masks[~step.accepted], REJECTED, 0.15)
    return canvas.masks(step.candidates.masks[step.accepted], ACCEPTED).image


def overview_picture(result: Result) -> Image.Image:
    """The paper's Figure 2: the stages of a run, then its tokens after the first, second and last iterations."""
    scene, history, exemplars = result.scene, result.history, result.runs[0].exemplars
    panels = {
        "1. Exemplars": Canvas(scene, SIZE).masks(exemplars.masks, EXEMPLAR).image,
        "2. Embedding, once": embedding_colours(scene, SIZE),
        "3. Prior": Canvas(scene, SIZE).heat(history[0].prior).image,
        "4. Draw prompts": with_verdicts(Canvas(scene, SIZE), history[0]).image,
        "5. Verify, update, back to 4": _verdict_masks(result, 0),
        f"6. NMS: count {result.count}": result.picture(SIZE),
    }
    tokens = np.vstack([exemplars.token, *(step.candidates.token for step in history)])
    centre, axes = tokens.mean(axis=0), principal_axes(tokens)
    for last in sorted({1, min(2, len(history)), len(history)}):
        plane = Plane.around((tokens - centre) @ axes, AXES, (SIZE[0], 270))
        for verdict, colour in [(False, REJECTED), (True, ACCEPTED)]:
            for step in history[:last]:
                plane.dots(
                    (step.candidates.token[step.accepted == verdict] - centre) @ axes, colour, 2
                )
        panels[f"Tokens after iteration {last}"] = plane.dots(
            (exemplars.token - centre) @ axes, EXEMPLAR, 6
        ).image
    return side_by_side(panels, 3)


def loop_lab(example: Example) -> Lab:
    """Plays a run. The seed fixes every draw, so stopping at iteration i shows the whole run's step i."""
    scene = example.scene.prepare()

    def draw(iterations: int, **settings: Any) -> Image.Image:
        result = count(
            scene, boxes=example.boxes, preset="paper", iterations=iterations, **settings
        )
        step, done = result.history[-1], len(result.history)
        title = (
            f"Iteration {done}: prior, prompts"
            if done == iterations
            else f"Stopped after iteration {done}"
        )
        return side_by_side(
            {
                title: with_verdicts(Canvas(scene, SIZE).heat(step.prior), step).image,
                f"{step.accepted.sum()} accepted, {(~step.accepted).sum()} rejected": _verdict_masks(
                    result, -1
                ),
                f"Count so far: {result.count}": result.picture(SIZE),
            }
        )

    # The printed TS-SS is left out: its Manhattan distances take longer than a slider may.
    method = {
        "metric": menu("metric", ["ts-ss", "cosine", "l2", "dot"]),
        "space": menu("space", SPACES),
        "token": menu("token", TOKENS),
    }
    lab = Lab(
        draw,
        legend(),
        iterations=slider("iteration", 1, 1, Settings.iterations),
        prompts=slider("prompts", 32, 1, Settings.prompts),
        temperature=temperature_slider(Settings.temperature),
        **method,
        mask=menu("mask", range(4), value=Settings.mask),
        threshold=ThresholdSlider(
            lambda: calibrated(Settings(**{name: chosen.value for name, chosen in method.items()})),
            *method.values(),
        ),
        decay=slider("decay", Settings.decay, 0, 1, 0.05),
        nms=slider("nms", Settings.nms, 0, 0.95, 0.05),
        stop_iou=slider("stop_iou", Settings.stop_iou, 0.5, 1),
        patience=slider("patience", Settings.patience, 1, 10),
        seed=slider("seed", 0, 0, 20),
    )
    play = widgets.Play(1, min=1, max=Settings.iterations, interval=900, show_repeat=False)
    widgets.jslink((play, "value"), (lab.controls["iterations"], "value"))
    lab.panel.children = (play, *lab.panel.children)
    return lab
