"""From rows to figures: errors, and the intervals of errors and of paired differences."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from helpers.evaluation.errors import count_errors, point_errors
from helpers.evaluation.results_file import Row

DRAWS = 4000
CONFIDENCE = 0.95


def summarise(rows: Sequence[Row] | pd.DataFrame) -> dict[str, float]:
    """Each error over the photos, averaged over the seeds. Rows that failed are left out."""
    table = pd.DataFrame(rows)
    if "count" not in table or table["count"].isna().all():
        first = table.iloc[0]
        raise ValueError(f"No photo could be counted. {first['image']}: {first['error']}")
    by_seed = []
    for _, run in table.dropna(subset="count").groupby("seed"):
        errors = count_errors(run["count"], run["truth"])
        errors |= point_errors(run["matched"], run["count"], run["truth"])
        by_seed.append(errors | {"prompts": run["prompts"].mean()})
    return pd.DataFrame(by_seed).mean().to_dict()


def report(rows: Sequence[Row]) -> str:
    """The errors in words, and every photo that could not be counted."""
    failed = {row["image"]: row["error"] for row in rows if "error" in row}
    counted = {row["image"] for row in rows} - failed.keys()
    seeds = sorted({row["seed"] for row in rows})
    lines = [f"Measured here on {len(counted)} photos, as the mean of seeds {seeds}:"]
    lines += [f"  {name:<10}{value:9.3f}" for name, value in summarise(rows).items()]
    for name, cause in failed.items():
        lines.append(f"Not counted, and not in these figures: {name}. {cause}")
    return "\n".join(lines)


def interval(values: np.ndarray) -> tuple[float, float]:
    """The 95% interval of the mean of values (photos, seeds), from resampling both."""
    photos, seeds = values.shape
    if photos < 2:
        return np.nan, np.nan
    rng = np.random.default_rng(0)
    photo_weights = rng.multinomial(photos, np.full(photos, 1 / photos), DRAWS) / photos
    seed_weights = rng.multinomial(seeds, np.full(seeds, 1 / seeds), DRAWS) / seeds
    means = ((photo_weights @ values) * seed_weights).sum(axis=1)  # (draws,)
    # With few photos resampling gives too narrow an interval, so reach as far as Student's t does.
    reach = stats.t.ppf((1 + CONFIDENCE) / 2, photos - 1) * np.sqrt(photos / (photos - 1))
    low, high = np.quantile(means, stats.norm.cdf([-reach, reach]))
    return float(low), float(high)
