"""The course's figures: an experiment run through `ablate`, kept as a CSV, and drawn from that."""

from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from helpers.evaluation.ablation import SEEDS, ablate
from helpers.evaluation.experiments import EXPERIMENTS
from helpers.evaluation.plots import as_bytes, plot_summary
from helpers.evaluation.study import MEASURED, Study
from helpers.evaluation.trained import TrainedModels
from helpers.files.export import table_as_csv
from helpers.networks.cache import cache_folder
from helpers.samples import Example

REPORTED = "reported by the paper"
REPORTED_FILE = Path(__file__).with_name("reported.csv")
WORDS = "source", "data", "series", "setting", "against", "not counted"
NEEDED = {"source", "data", "series", "setting", "not counted", "MAE", "MAE low", "NAE"}
DECIMALS = 4


def run_experiment(name: str, examples: Sequence[Example], models: TrainedModels) -> Study:
    experiment = EXPERIMENTS[name]
    methods = {label: models.resolve(each, SEEDS) for label, each in experiment.methods.items()}
    experiment = replace(experiment, methods=methods)
    cache = cache_folder() / "figures.jsonl"
    return ablate(examples, experiment.vary, cache=cache, **experiment.fixed)


def as_csv(name: str, study: Study, photos: str) -> bytes:
    """Our lines, on photos that go by this name, and then the paper's."""
    reported = pd.read_csv(REPORTED_FILE)
    reported = reported[reported.pop("figure") == name].assign(source=REPORTED)
    return table_as_csv(pd.concat([study.lines(photos), reported]).round(DECIMALS))


def read_csv(folder: Path, name: str) -> pd.DataFrame:
    path = folder / f"{name}.csv"
    try:
        return parse(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not as `figures` wrote it: {error}.") from None


def parse(content: bytes) -> pd.DataFrame:
    lines = pd.read_csv(BytesIO(content), dtype=str, keep_default_na=False)
    if missing := NEEDED - set(lines):
        raise ValueError(f"it has no column {min(missing)!r}")
    if not (lines["source"] == MEASURED).any():
        raise ValueError("it has no line that was measured here")
    numbers = [column for column in lines if column not in WORDS]
    lines[numbers] = lines[numbers].replace("", "nan").astype(float)
    return lines


def plot(name: str, lines: pd.DataFrame) -> Figure:
    experiment = EXPERIMENTS[name]
    is_ours = lines["source"] == MEASURED
    if "prompts" in lines and lines["prompts"][~is_ours].notna().any():
        lines = lines.assign(setting=lines["setting"] + lines["prompts"].map(_used))
    reported = None if is_ours.all() else lines[~is_ours]
    return plot_summary(lines[is_ours], experiment.title, experiment.axis, reported)


def pictures(name: str, lines: pd.DataFrame) -> dict[str, bytes]:
    """A figure's PNG and PDF, by their file names."""
    return {f"{name}.{kind}": as_bytes(plot(name, lines), kind) for kind in ("png", "pdf")}


def _used(prompts: float) -> str:
    return f" ({prompts:,.0f} used)"
