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
