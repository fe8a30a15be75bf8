"""`python -m helpers bench --only ablation`: a study that replays prepared photos."""

from functools import partial

import numpy as np

from helpers import samples
from helpers.benchmarks.clock import timed
from helpers.counting import count
from helpers.evaluation.ablation import ablate

TEMPERATURES = 0.03, 0.066, 0.2, 1.0
REPEATS = 5
TARGET = 2  # seconds


def bench_ablation() -> str:
    """A Markdown table. Each time is the median of a few studies."""
    photos = [samples.load(name) for name in samples.IN_NOTEBOOKS]
    for photo in photos:
        count(photo.scene, boxes=photo.boxes).prepare()
    lines = [
        "| 4 temperatures × 3 seeds × 5 prepared photos | Default | Paper | Target |",
        "|---|---|---|---|",
    ]
    for name, given in {"Read from the disk": None, "Open in the kernel": photos}.items():
        cells = []
        for preset in ("default", "paper"):
            study = partial(ablate, given, {"temperature": TEMPERATURES}, preset=preset)
            cells.append(f"{np.median([timed(study)[0] for _ in range(REPEATS)]):.2f} s")
        lines.append(f"| {name} | {' | '.join(cells)} | {TARGET} s |")
    return "\n".join(lines)
