"""The pictures and labs of notebooks 07 and 08: the ablations, and what they do to one photo."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from helpers.classroom.controls import menu, photo_menu, slider, switch
from helpers.classroom.count_lab import count_panels
from helpers.classroom.lab import Lab, legend
from helpers.classroom.labels import object_points
from helpers.classroom.show import as_picture
from helpers.counting import count
from helpers.drawing.canvas import PANEL
from helpers.drawing.sheets import side_by_side
from helpers.evaluation import figures
from helpers.evaluation.experiments import OF_TOKENS, PAPER, Experiment, default_without
from helpers.evaluation.scoring import SHOTS, Method
from helpers.files.course import FIGURES
from helpers.improved.settings import FINDING, VERIFYING
from helpers.result import Result
from helpers.samples import Example


def figure(name: str) -> Image.Image:
    """An ablation's plot, drawn from its committed CSV."""
    return as_picture(figures.plot(name, figures.read_csv(FIGURES, name)))


def measured(name: str) -> dict[str, dict[str, float]]:
    """Our rows of an ablation's committed CSV, by setting."""
    lines = figures.read_csv(FIGURES, name)
    ours = lines[lines["source"] == figures.MEASURED]
    return ours.set_index((ours["series"] + " " + ours["setting"]).str.strip()).to_dict("index")


def _run(example: Example, method: Method) -> Result:
    settings = dict(method)
    boxes = np.reshape(example.boxes, (-1, 4))[: settings.pop("shots", SHOTS)]
    return count(example.scene, boxes=boxes, **settings)


def _prepare(examples: Sequence[Example]) -> list[int]:
    """Prepares the scenes, and their tiles if any, and returns the true counts."""
    for example in examples:
        example.scene.prepare()
        _run(example, {}).prepare()
    return [len(object_points(example)) for example in examples]


def _rows(experiment: Experiment) -> list[tuple[str, Method]]:
    # The printed TS-SS is left out: its Manhattan distances take longer than a slider may.
    rows = [row for row in experiment.methods.items() if row[1].get("metric") != "ts-ss-printed"]
    for setting, values in experiment.sweep.items():
        rows = [
            (f"{name}, {setting} {value:g}", method | {setting: value})
            for name, method in rows
            for value in sorted(values)
        ]
    return rows


def ablation_lab(*examples: Example) -> Lab:
    """Any row of an ablation, run on one photo, beside its result by the paper's method."""
    truths = _prepare(examples)
    papers = [_run(example, PAPER) for example in examples]
    pictures = [result.picture(PANEL) for result in papers]

    def draw(ablation: str, row: float, photo: int) -> Image.Image:
        rows = _rows(OF_TOKENS[ablation])
        name, method = rows[round(row * (len(rows) - 1))]
        result = _run(examples[photo], method)
        return side_by_side(
            {
                f"The paper's method: {papers[photo].count} of {truths[photo]}": pictures[photo],
                f"{name}: {result.count}": result.picture(PANEL),
            }
        )

    row = slider("row: first to last", 1.0, 0, 1, 0.05)
    row.readout = False
    return Lab(
        draw,
        legend(rejected=""),
        ablation=menu("ablation", list(OF_TOKENS)),
        row=row,
        photo=photo_menu(examples),
    )


def improvement_lab(*examples: Example, switches: Sequence[str] = (*FINDING, *VERIFYING)) -> Lab:
    """Each of these improvements on or off."""
    truths = _prepare(examples)

    def draw(photo: int, **is_on: bool) -> Image.Image:
        off = [name for name in switches if not is_on[name]]
        result = _run(examples[photo], default_without(*off))
        return side_by_side(count_panels(result, f" of {truths[photo]}"))

    boxes = {name: switch(name) for name in switches}
    return Lab(draw, legend(), photo=photo_menu(examples), **boxes)
