"""What `ablate` returns: every count, a summary with paired differences, and their plot."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from helpers.evaluation.plots import as_bytes, plot_summary
from helpers.evaluation.summary import interval, summarise
from helpers.files.export import table_as_csv
from helpers.files.writing import write_whole

MEASURED = "measured here"
COLUMNS = ["threshold", "count", "truth", "matched", "prompts_used", "tiles", "error"]


class Study:
    """`table` has a row for each setting, photo and seed, and `summary` one for each setting.

    A photo that any setting could not count is in `not_counted`, and in no setting's summary.
    """

    def __init__(self, table: pd.DataFrame, varied: list[str], seeds: int) -> None:
        columns = dict.fromkeys(["photo", "seed", *varied, *COLUMNS])
        self.table = table.reindex(columns=list(columns))
        self.varied = varied

        failed = self.table.dropna(subset="error")
        self.not_counted = dict(zip(failed["photo"], failed["error"], strict=True))
        runs = dict(list(self.table.groupby(varied, sort=False)))
        is_whole = np.all([run["error"].isna() for run in runs.values()], axis=0)
        counted = is_whole.reshape(-1, seeds).all(axis=1)  # (photos,)
        if not counted.any():
            name, cause = next(iter(self.not_counted.items()))
            raise ValueError(f"No photo could be counted in every way. {name}: {cause}")
        self.photos = int(counted.sum())
        runs = {labels: run[counted.repeat(seeds)] for labels, run in runs.items()}

        first = self.table[varied[0]].iloc[0]
        lines = []
        for labels, run in runs.items():
            baseline = runs[first, *labels[1:]]
            line = dict(zip(varied, labels, strict=True)) | _figures(run, baseline, seeds)
            lines.append(line)
        self.summary = pd.DataFrame(lines).set_index(varied)

    def lines(self, photos: str = "photos") -> pd.DataFrame:
        """The summary as it is plotted and saved. The last name that is varied is the setting."""
        labels = self.summary.index.to_frame(index=False)
        named = pd.DataFrame({name: [_in_words(v, name) for v in labels[name]] for name in labels})
        series, compared = named.iloc[:, :-1], named.iloc[:, 0].to_numpy()
        words = {
            "source": MEASURED,
            "data": f"{self.photos} {photos.removesuffix('s') if self.photos == 1 else photos}",
            "series": [", ".join(row) for row in series.to_numpy()],
            "setting": labels.iloc[:, -1].map(_in_words),
            "against": np.where(compared == compared[0], "", compared[0]),
            "not counted": f"photos {sorted(self.not_counted)}" if self.not_counted else "",
        }
        numbers = self.summary.reset_index(drop=True).rename(columns={"prompts_used": "prompts"})
        return pd.concat([pd.DataFrame(words), numbers], axis=1)

    def plot(self) -> Figure:
        settings = self.summary.index.get_level_values(-1).unique()
        is_sweep = pd.api.types.is_numeric_dtype(settings) and len(settings) > 2
        axis = self.varied[-1] if is_sweep else ""
        return plot_summary(self.lines(), f"Varying {' and '.join(self.varied)}", axis)

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write table.csv, summary.csv, plot.png and plot.pdf into this folder."""
        folder = Path(folder).expanduser()
        if folder.suffix.lower() in (".csv", ".pdf", ".png"):
            raise ValueError(f"A study is saved as four files, so name a folder, not {folder}.")
        figure = self.plot()
        files = {
            "table.csv": table_as_csv(self.table),
            "summary.csv": table_as_csv(self.summary.reset_index()),
            "plot.png": as_bytes(figure, "png"),
            "plot.pdf": as_bytes(figure, "pdf"),
        }
        write_whole({folder / name: content for name, content in files.items()}, overwrite)

    def __repr__(self) -> str:
        left_out = f", not counted: {self.not_counted}" if self.not_counted else ""
        return f"Study({', '.join(self.varied)} on {self.photos} photos{left_out})"

    def _repr_png_(self) -> bytes:
        return as_bytes(self.plot(), "png")


def _figures(run: pd.DataFrame, baseline: pd.DataFrame, seeds: int) -> dict[str, float]:
    """One setting's errors, and their changes from the baseline's, photo by photo."""
    figures = summarise(run.assign(prompts=run["prompts_used"]))
    figures["prompts_used"] = figures.pop("prompts")
    for name in ("MAE", "NAE"):
        errors = _errors(run, name, seeds)
        changes = errors - _errors(baseline, name, seeds)
        figures[f"{name} low"], figures[f"{name} high"] = interval(errors)
        figures[f"{name} change"] = changes.mean() if changes.size else np.nan
        figures[f"{name} change low"], figures[f"{name} change high"] = interval(changes)
    return figures


def _errors(run: pd.DataFrame, name: str, seeds: int) -> np.ndarray:
    """Absolute errors (photos, seeds). For NAE, relative ones, of the photos with objects."""
    errors = (run["count"] - run["truth"]).abs()
    if name == "NAE":
        errors = (errors / run["truth"])[run["truth"] > 0]
    return errors.to_numpy(float).reshape(-1, seeds)


def _in_words(label: Any, name: str = "") -> str:
    """A bare number says little, so it follows the name if one is given."""
    if isinstance(label, str):
        return label
    return f"{name} {label:g}".strip() if isinstance(label, float) else f"{name} {label}".strip()
