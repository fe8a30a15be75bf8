"""`python -m helpers bench --only labs`: how soon each lab's picture follows its controls."""

from functools import partial

import numpy as np

from helpers import samples
from helpers.benchmarks.clock import timed
from helpers.classroom import labs
from helpers.classroom.controls import positions
from helpers.classroom.lab import Lab
from helpers.countse.pyramid import scales_of
from helpers.samples.composed import composed, training_scenes


def bench_labs() -> str:
    """A Markdown table of every lab in the notebooks."""
    coins, citrus, pile, pencils, rocks = map(samples.load, samples.IN_NOTEBOOKS)
    walk, words, crowd = (
        np.arange(22),
        ["limes", "grapefruit", "elephants"],
        composed(0, 500, (1200, 900)),
    )
    makers = {
        "00 count": lambda: labs.count_lab(coins.scene, coins.boxes),
        "01 prompt": lambda: labs.prompt_lab(citrus.scene, 1000),
        # The notebook computes the attention beforehand, and any values take as long to draw.
        "01 attention": lambda: labs.attention_lab(
            citrus.scene, walk, np.ones((len(walk), 5, *citrus.scene.grid))
        ),
        "02 prior": lambda: labs.prior_lab(coins),
        "03 sampling": lambda: labs.sampling_lab(coins),
        "04 plane": labs.plane_lab,
        "04 threshold": lambda: labs.threshold_lab(pile),
        "05 spaces": lambda: labs.space_lab(pile, rocks, pencils),
        "06 loop": lambda: labs.loop_lab(pile),
        "07 ablations": lambda: labs.ablation_lab(pile, pencils, citrus),
        "08 improvements": lambda: labs.improvement_lab(pile, pencils, citrus),
        "09 selection": lambda: labs.selection_lab(
            citrus.scene, partial(scales_of, citrus.scene.patches), words
        ),
        "10 clusters": lambda: labs.cluster_lab(
            citrus.scene, partial(scales_of, citrus.scene.patches), words
        ),
        "11 training": lambda: labs.training_lab(coins, coins.text, training_scenes()),
        "12 by name": lambda: labs.count_lab(citrus.scene, words=words),
        "00 count, on 500 composed coins": lambda: labs.count_lab(crowd.scene, crowd.boxes),
    }
    lines = [
        "| Lab | Slowest control, 95th percentile | With every budget at its largest |",
        "|---|---|---|",
    ]
    for name, make in makers.items():
        lab = make()
        usual = time_lab(lab)
        budgets = {
            key: control.max
            for key, control in lab.controls.items()
            if key.startswith(("prompts", "iteration"))
        }
        lab.move(**budgets)
        lines.append(
            f"| {name} | {usual:.0f} ms | {f'{time_lab(lab):.0f} ms' if budgets else ''} |"
        )
    return "\n".join(lines)


def time_lab(lab: Lab) -> float:
    """Milliseconds from a new value to the encoded picture: the worst control's 95th percentile."""
    percentiles = []
    for control in lab.controls.values():
        original = control.value
        values = positions(control, 20)
        times = [
            timed(partial(setattr, control, "value", value))[0]
            for value in values * (20 // len(values))
        ]
        percentiles.append(1000 * np.percentile(times, 95))
        control.value = original
    return float(max(percentiles))
