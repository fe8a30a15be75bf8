"""`python -m helpers figures`: run the ablations, write a CSV for each, and draw it from that CSV."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from helpers.drawing.style import LINES, PLOT_STYLE, plain_ticks
from helpers.evaluation.ablations import Ablation, ablations
from helpers.evaluation.countse_figures import COUNTSE, ByName
from helpers.evaluation.scoring import Row, evaluate, summarise
from helpers.networks.cache import cache_folder
from helpers.samples import Example

MEASURED, REPORTED = "measured here", "reported by the paper"
SEEDS = 0, 1, 2
WORDS = ["source", "data", "series", "setting", "not counted"]
NUMBERS = [
    "MAE",
    "MAE low",
    "MAE high",
    "RMSE",
    "NAE",
    "NAE low",
    "NAE high",
    "SRE",
    "precision",
    "recall",
    "F1",
    "prompts",
]


def experiments() -> dict[str, Ablation]:
    return ablations() | COUNTSE


def measure(
    examples: Sequence[Example],
    data: str,
    names: Sequence[str],
    folder: Path,
    by_name: ByName | None = None,
) -> None:
    """Write each named ablation's CSV. `data` says which photos these are."""
    chosen = {name: ablation for name, ablation in experiments().items() if name in names}
    methods = [method for ablation in chosen.values() for method in ablation.methods.values()]
    log = cache_folder() / "figures.jsonl"
    results = iter(
        by_name(examples, methods, SEEDS, log)
        if by_name
        else evaluate(examples, methods, SEEDS, log, disposable=True)
    )
    folder.mkdir(parents=True, exist_ok=True)
    for name, ablation in chosen.items():
        lines = []
        for (series, setting), rows in zip(ablation.methods, results, strict=False):
            failed = sorted({row["image"] for row in rows if "error" in row})
            words = (
                MEASURED,
                f"{len(examples) - len(failed)} {data}",
                series,
                setting,
                f"photos {failed}" if failed else "",
            )
            numbers = {
                key: round(value, 4) for key, value in (summarise(rows) | intervals(rows)).items()
            }
            lines.append(dict(zip(WORDS, words, strict=True)) | numbers)
        for (series, setting), figures in ablation.reported.items():
            words = REPORTED, f"all of {ablation.reported_on}", series, setting, ""
            lines.append(
                dict(zip([*WORDS, "MAE", "RMSE", "prompts"], (*words, *figures), strict=False))
            )
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, WORDS + NUMBERS, lineterminator="\n")
            writer.writeheader()
            writer.writerows(lines)


def intervals(rows: Sequence[Row], draws: int = 1000) -> dict[str, float]:
    """95% intervals of MAE and NAE, from resampling both the photos and the seeds. Rows come photo by photo."""
    pairs = [(row["count"], row["truth"]) for row in rows if "error" not in row]
    table: np.ndarray = np.array(pairs).reshape(-1, len({row["seed"] for row in rows}), 2).T
    counts, truths = table[0], table[1]  # (seeds, photos) each
    rng = np.random.default_rng(0)
    seeds, photos = (rng.multinomial(n, np.full(n, 1 / n), draws) / n for n in counts.shape)
    ends = {}
    for name, divisor, weights in [
        ("MAE", 1, photos),
        ("NAE", truths.clip(1), photos * (truths[0] > 0)),
    ]:
        means = ((seeds @ (np.abs(counts - truths) / divisor)) * weights).sum(axis=1) / weights.sum(
            axis=1
        ).clip(1e-9)
        ends[f"{name} low"], ends[f"{name} high"] = np.quantile(means, [0.025, 0.975]).tolist()
    return ends


def read_csv(folder: Path, name: str) -> list[Row]:
    with (folder / f"{name}.csv").open(newline="", encoding="utf-8-sig") as file:
        try:
            return [
                line | {key: float(line[key] or "nan") for key in NUMBERS}
                for line in csv.DictReader(file)
            ]
        except (KeyError, ValueError) as error:
            raise ValueError(f"{file.name} is not as `figures` wrote it: {error!r}.") from None


@rc_context(PLOT_STYLE)
def plot(folder: Path, name: str) -> Figure:
    """Our figures with their intervals, and the paper's in a panel of their own: the photos differ."""
    ablation, lines = experiments()[name], read_csv(folder, name)
    ours, theirs = (
        [line for line in lines if line["source"] == source] for source in (MEASURED, REPORTED)
    )
    height = 4.8 if ablation.axis else 2.2 + 0.33 * max(len(ours), len(theirs), 3)
    figure = Figure(figsize=(14 if theirs else 11, height), layout="constrained")
    figure.suptitle(ablation.title, fontweight="bold")
    parts: Any = figure.subfigures(1, 2, width_ratios=(5, 3)) if theirs else [figure.subfigures()]
    parts[0].suptitle(f"Measured here on {ours[0]['data']}, with 95% intervals", fontsize=13)
    for axes, error in zip(
        parts[0].subplots(1, 2, sharey=not ablation.axis), ("MAE", "NAE"), strict=True
    ):
        (_sweep if ablation.axis else _bars)(axes, ours, error, ablation)
    if ablation.axis:
        figure.legend(
            *axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False
        )
    if theirs:
        parts[1].suptitle(f"Reported by the paper, on {ablation.reported_on}", fontsize=13)
        parts[1].set_facecolor("#EEEEEE")
        _bars(parts[1].subplots(), theirs, "MAE", ablation, colour="#999999")
    return figure


def save_plots(folder: Path, names: Sequence[str]) -> None:
    for name in names:
        figure = plot(folder, name)
        figure.savefig(folder / f"{name}.png", dpi=100)
        figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})


def _bars(
    axes: Axes, lines: list[Row], error: str, ablation: Ablation, colour: str = "#C9A3D6"
) -> None:
    with_prompts = any(len(figures) > 2 for figures in ablation.reported.values())
    labels = [
        line["setting"] + (f" ({line['prompts']:,.0f} used)" if with_prompts else "")
        for line in lines
    ]
    values, lows, highs = _columns(lines, error)
    axes.barh(labels, values, color=colour)
    axes.hlines(labels, lows, highs, color="black")
    for place, (value, end) in enumerate(zip(values, np.fmax(values, highs), strict=True)):
        axes.annotate(
            f" {value:.{2 if error == 'MAE' else 3}f}", (end, place), va="center", fontsize=13
        )
    axes.set(
        xlabel=error,
        ylim=(len(lines) - 0.4, -0.6),
        xlim=(0, 1.3 * np.fmax(values, highs).max() or 1),
    )


def _sweep(axes: Axes, lines: list[Row], error: str, ablation: Ablation) -> None:
    for series, (colour, marker) in zip(
        dict.fromkeys(line["series"] for line in lines), LINES, strict=False
    ):
        members = [line for line in lines if line["series"] == series]
        x, (values, lows, highs) = (
            [float(line["setting"]) for line in members],
            _columns(members, error),
        )
        axes.plot(x, values, color=colour, marker=marker, linewidth=2, label=series)
        axes.fill_between(x, lows, highs, color=colour, alpha=0.15, linewidth=0)
    axes.set(
        xlabel=ablation.axis,
        ylabel=error,
        ylim=(0, None),
        xscale="log" if max(x) > 10 * min(x) else "linear",
    )
    plain_ticks(axes)


def _columns(lines: list[Row], error: str) -> np.ndarray:
    return np.array([[line[error + end] for line in lines] for end in ("", " low", " high")])
