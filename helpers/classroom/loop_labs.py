"""Notebook 06's picture and lab: a whole run of the paper's loop."""

from typing import Any

import ipywidgets as widgets
import numpy as np
from PIL import Image

from helpers.classroom import controls
from helpers.classroom.controls import ThresholdSlider, calibrated, menu, slider
from helpers.classroom.lab import Lab, legend
from helpers.classroom.labels import principal_components
from helpers.classroom.plane import Plane
from helpers.classroom.prior_labs import with_verdicts
from helpers.classroom.sam_labs import embedding_colours
from helpers.classroom.space_labs import AXES
from helpers.counting import count
from helpers.drawing.canvas import Canvas
from helpers.drawing.sheets import side_by_side
from helpers.drawing.style import ACCEPTED, EXEMPLAR, REJECTED
from helpers.methods.presets import loop_settings
from helpers.result import Result
from helpers.samples import Example
from helpers.tokens.settings import SPACES, Settings

SIZE = 310, 300
# The printed TS-SS is left out: its Manhattan distances take longer than a slider may.
QUICK_METRICS = "ts-ss", "cosine", "l2", "dot"
OWN_SCORE = {"metric", "space", "token", "threshold", "score"}


def _verdict_masks(result: Result, iteration: int) -> Image.Image:
    step, canvas = result.history[iteration], Canvas(result.scene, SIZE)
    canvas.masks(step.candidates.masks[~step.accepted], REJECTED, 0.15)
    return canvas.masks(step.candidates.masks[step.accepted], ACCEPTED).image


def overview_picture(result: Result) -> Image.Image:
    """The paper's Figure 2: a run's stages, then its tokens after iterations 1, 2 and the last."""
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
    flat = principal_components(tokens)
    of_exemplars, of_candidates = np.split(flat, [len(exemplars)])
    for last in sorted({1, min(2, len(history)), len(history)}):
        accepted = np.concatenate([step.accepted for step in history[:last]])
        so_far = of_candidates[: len(accepted)]
        plane = Plane.around(flat, AXES, (SIZE[0], 270))
        plane.dots(so_far[~accepted], REJECTED, 2).dots(so_far[accepted], ACCEPTED, 2)
        panels[f"Tokens after iteration {last}"] = plane.dots(of_exemplars, EXEMPLAR, 6).image
    return side_by_side(panels, 3)


def loop_lab(example: Example, **given: Any) -> Lab:
    """Plays a run. The seed fixes every draw, so stopping at iteration i shows its step i.

    Keywords go to `count`, such as the reader's own `loop`, or a `metric` and its `threshold`.
    """
    scene = example.scene.prepare()
    first = loop_settings("paper", given)

    def draw(iterations: int, **moved: Any) -> Image.Image:
        settings: dict[str, Any] = given | moved | {"iterations": iterations}
        result = count(scene, boxes=example.boxes, preset="paper", **settings)
        if not result.history:
            return side_by_side({f"No prompt was drawn: {result.count}": result.picture(SIZE)})
        step, done = result.history[-1], len(result.history)
        stopped = done < iterations
        title = (
            f"Stopped after iteration {done}" if stopped else f"Iteration {done}: prior, prompts"
        )
        verdicts = f"{step.accepted.sum()} accepted, {(~step.accepted).sum()} rejected"
        return side_by_side(
            {
                title: with_verdicts(Canvas(scene, SIZE).heat(step.prior), step).image,
                verdicts: _verdict_masks(result, -1),
                f"Count so far: {result.count}": result.picture(SIZE),
            }
        )

    menus = {}
    if not OWN_SCORE & given.keys():  # a threshold of the reader's holds for one score alone
        menus = {
            "metric": menu("metric", QUICK_METRICS),
            "space": menu("space", SPACES),
            "token": menu("token", controls.TOKENS),
        }

    def ends() -> tuple[bool, float, float, float]:
        chosen = {name: control.value for name, control in menus.items()}
        return calibrated(loop_settings("paper", given | chosen))

    lab = Lab(
        draw,
        legend(),
        iterations=slider("iteration", 1, 1, first.iterations),
        prompts=slider(
            "prompts", given.get("prompts", 32), 1, max(first.prompts, Settings.prompts)
        ),
        temperature=controls.temperature_slider(first.temperature),
        **menus,
        mask=menu("mask", range(4), value=first.mask),
        threshold=ThresholdSlider(ends, *menus.values()),
        decay=slider("decay", float(first.decay), 0, 1, 0.05),
        nms=slider("nms", float(first.nms), 0, 0.95, 0.05),
        stop_iou=slider("stop_iou", float(first.stop_iou), 0.5, 1),
        patience=slider("patience", first.patience, 1, 10),
        seed=slider("seed", first.seed, 0, 20),
    )
    play = widgets.Play(1, min=1, max=first.iterations, interval=900, show_repeat=False)
    widgets.jslink((play, "value"), (lab.controls["iterations"], "value"))
    lab.panel.children = (play, *lab.panel.children)
    return lab
