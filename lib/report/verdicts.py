"""The rules of `claims.yaml`, which turn checks into a verdict."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from lib.report.intervals import half_width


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


def reaches(label: str, mean: float, half: float, theirs: float, sign: int, spec: str) -> Check:
    """Whether our interval reaches the paper's value, or is beyond it. `sign` is -1 if less is better."""
    return Check(f"{label} {mean:{spec}} ± {half:{spec}}", sign * (mean - theirs) >= -half)
