"""95% confidence intervals, and the rules of `claims.yaml` that turn checks into a verdict."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
from scipy.special import stdtrit  # Student's quantiles; scipy.stats is slow to import


def half_width(values: pd.Series, n: int | None = None) -> float:
    """Of Student's 95% interval for the mean; with `n`, as it would be with that many values."""
    n = n or int(values.count())
    return float(stdtrit(n - 1, 0.975) * values.std() / n**0.5)


def means(frame: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """A row for each group: every other column's mean, and its half-width as `<column>_ci`."""
    groups = frame.groupby(by, sort=False)
    return groups.mean().join(groups.agg(half_width).add_suffix("_ci")).reset_index()


def over_seeds(rows: pd.DataFrame, *by: str, unit: str | None = None) -> pd.DataFrame:
    """Mean scores, with intervals over seeds and, added in quadrature, within a run.

    That is a run's own `_ci`, or else its interval over the sessions or instances in the column `unit`.
    """
    if unit:
        runs = means(rows[[*by, "seed", *_scores(rows, by)]], [*by, "seed"]).set_index([*by, "seed"])
        rows = runs.fillna(rows.groupby([*by, "seed"]).first().filter(regex="_ci$")).reset_index()
    table = means(rows[[*by, *_scores(rows, by)]], list(by)).set_index(list(by))
    for interval in table.filter(regex="_ci$").columns.intersection(rows.columns):
        within = rows.groupby(list(by))[interval].mean().reindex(table.index)
        table[interval] = (table[interval] ** 2).add(within**2, fill_value=0) ** 0.5
    return table.reset_index()


def differences(rows: pd.DataFrame, pairs: list[tuple[str, str]], unit: str | None = None) -> pd.DataFrame:
    """A row for each pair of methods: the first's scores less the second's, paired by seed and any `unit`."""
    wide = rows.set_index(["method", "seed", *filter(None, [unit])])[_scores(rows, ())].sort_index()
    paired = [(wide.loc[one] - wide.loc[other]).assign(method=f"{one} − {other}") for one, other in pairs]
    return over_seeds(pd.concat(paired).reset_index(), "method", unit=unit)


def _scores(rows: pd.DataFrame, keys: tuple[str, ...]) -> list[str]:
    return [name for name in rows.select_dtypes(float) if name not in keys and not name.endswith("_ci")]


class Check(NamedTuple):
    finding: str  # our value, in words
    passed: bool
    contrary: bool = False  # clearly the opposite of the claim


def verdict(rule: str, checks: Sequence[Check]) -> str:
    if rule == "untestable":
        return "not testable"
    passed = sum(bool(check.passed) for check in checks)
    partly = {
        "beats": passed and not any(check.contrary for check in checks),
        "reaches": 2 * passed >= len(checks),
        "holds": passed,
    }[rule]
    return "replicated" if passed == len(checks) > 0 else "partly" if passed and partly else "not replicated"


def differs(label: str, differences: pd.Series, sign: int, spec: str) -> Check:
    """Whether the interval of paired `differences` lies on the side of 0 that `sign` claims."""
    mean, half = differences.mean(), half_width(differences)
    return Check(f"{label} {mean:+{spec}} ± {half:{spec}}", sign * mean > half, sign * mean < -half)


def reaches(
    label: str, ours: tuple[float, float], theirs: tuple[float, float], sign: int, spec: str
) -> Check:
    """Whether our figure is as good as the paper's, within the error of both. `sign` is -1 if less is better.

    `ours` is a mean and its half-width, and `theirs` a mean and its standard error.
    """
    (mean, half), (published, error) = ours, theirs
    allowed = math.hypot(half, 1.96 * error)
    return Check(f"{label} {mean:{spec}} ± {half:{spec}}", sign * (mean - published) >= -allowed)


def binomial_error(share: float, n: int) -> float:
    return math.sqrt(share * (1 - share) / n)
