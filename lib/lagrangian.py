"""The Lagrange multiplier of Zhang et al. 2019, shared by every constrained learner here.

The problem is  max J_R(π)  subject to  J_C(π) ≤ α  (equation 3), relaxed to
min over λ ≥ 0 of max over π of  J_R(π) - λ (J_C(π) - α)  (equation 5).

A training loop is given a `Multiplier`, and uses only `value`, `penalised` and `updated`. So another rule
for λ is a frozen subclass with its own `updated`, and any numbers that it must remember as further fields.
"""

from dataclasses import dataclass, replace
from math import isfinite
from numbers import Real
from typing import Any, Self

from lib.errors import InputError


@dataclass(frozen=True)
class Multiplier:
    alpha: float  # the cost that is allowed
    step: float  # η3, the slowest of the three step sizes
    cap: float  # λ_max; 0 turns the constraint off
    value: float = 0.0  # λ

    def penalised(self, reward: Any, cost: Any) -> Any:
        """The reward that the policy climbs (equation 6)."""
        return reward - self.value * cost

    def updated(self, mean_cost: float, times: int = 1) -> Self:
        """Descent on λ (equations 7 and 10), projected onto [0, λ_max]."""
        moved = self.value + times * self.step * (mean_cost - self.alpha)
        return replace(self, value=self.within(moved))

    def within(self, value: float) -> float:
        """The projection Γ_λ."""
        return min(max(value, 0.0), self.cap)

    def __post_init__(self) -> None:
        if not (isinstance(self.value, Real) and isfinite(self.value)):
            rule = type(self).__name__
            raise InputError(f"{rule}: λ must be a number, not {self.value!r}")


@dataclass(frozen=True)
class PID(Multiplier):
    """Stooke et al. 2020. With kp = kd = 0 it is the gradient rule."""

    kp: float = 1.0  # the weight of the present excess
    kd: float = 0.0  # and of a rise in the cost
    integral: float = 0.0  # what the gradient rule would charge
    last_cost: float = 1.0

    def updated(self, mean_cost: float, times: int = 1) -> Self:
        excess = mean_cost - self.alpha
        integral = self.within(self.integral + times * self.step * excess)
        rise = max(mean_cost - self.last_cost, 0.0)
        value = self.within(self.kp * excess + integral + self.kd * rise)
        state = {"integral": integral, "last_cost": mean_cost}
        return replace(self, value=value, **state)
