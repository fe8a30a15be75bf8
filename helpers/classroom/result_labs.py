"""The pictures and labs of notebooks 07 and 08: the ablations, and what they do to single photos."""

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
from helpers.evaluation.ablations import Method, ablations, default_without
from helpers.evaluation.scoring import split_shots
from helpers.files.course import FIGURES
from helpers.improved.settings import FINDING, VERIFYING
from helpers.result import Result
from helpers.samples import Example


def figure(name: str) -> Image.Image:
    """An ablation's plot, drawn from its committed CSV."""
    return as_picture(figures.plot(FIGURES, name))


def measured(name: str) -> dict[str, dict[str, float]]:
    """Our rows of an ablation's committed CSV, by setting."""
    lines = [line for line in figures.read_csv(FIGURES, name) if line["source"] == figures.MEASURED]
    return {
        f"{line['series']} {line['setting']}".strip(): {key: line[key] for key in figures.NUMBERS}
        for line in lines
    }


def _run(example: Example, method: Method) -> Result:
    shots, settings = split_shots(method)
    return count(example.scene, boxes=np.reshape(example.boxes, (-1, 4))[:shots], **settings)


def _prepare(examples: tuple[Example, ...]) -> list[int]:
    """Prepares the scenes, and their tiles if any, and returns the true counts."""
    for example in examples:
        example.scene.prepare()
        _run(example, {}).prepare()
    return [len(object_points(example)) for example in examples]


def ablation_lab(*examples: Example) -> Lab:
    """Any row of an ablation, run on one photo, beside that photo's result by the paper's method."""
    truths, experiments = _prepare(examples), ablations()
    papers = [_run(example, {"preset": "paper"}) for example in examples]
    pictures = [result.picture(PANEL) for result in papers]

    def draw(ablation: str, row: float, photo: int) -> Image.Image:
        # The printed TS-SS is left out: its Manhattan distances take longer than a slider may.
        rows = [
            item
            for item in experiments[ablation].methods.items()
            if item[1].get("metric") != "ts-ss-printed"
        ]
        (series, setting), method = rows[round(row * (len(rows) - 1))]
        result = _run(examples[photo], method)
        title = f"{series} {setting}: {result.count}".strip().replace("×", "x")
        return side_by_side(
            {
                f"The paper's method: {papers[photo].count} of {truths[photo]}": pictures[photo],
                title: result.picture(PANEL),
            }
        )

    row = slider("row: first to last", 1.0, 0, 1, 0.05)
    row.readout = False
    return Lab(
        draw,
        legend(rejected=""),
        ablation=menu("ablation", list(experiments)),
        row=row,
        photo=photo_menu(examples),
    )


def improvement_lab(*examples: Example) -> Lab:
    """Each improvement on or off."""
    truths = _prepare(examples)

    def draw(photo: int, **switches: bool) -> Image.Image:
        result = _run(
            examples[photo],
            default_without(*(name for name, is_on in switches.items() if not is_on)),
        )
        return side_by_side(count_panels(result, f" of {truths[photo]}"))

    return Lab(
        draw,
        legend(),
        photo=photo_menu(examples),
        **{name: switch(name) for name in (*FINDING, *VERIFYING)},
    )
