"""Means with 95% confidence intervals."""

import pandas as pd
from scipy import stats


def half_width(values: pd.Series, n: int | None = None) -> float:
    """Of Student's 95% interval for the mean; with `n`, as it would be with that many values."""
    n = n or int(values.count())
    return float(stats.t.ppf(0.975, n - 1) * values.std() / n**0.5)


def means(frame: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """A row for each group: every other column's mean, and its half-width as `<column>_ci`."""
    groups = frame.groupby(by, sort=False)
    return groups.mean().join(groups.agg(half_width).add_suffix("_ci")).reset_index()
