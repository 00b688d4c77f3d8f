"""A PID controller for the multiplier (Stooke et al. 2020), and the example of a rule of one's own."""

from dataclasses import dataclass, replace
from typing import Self

from lib.lagrangian import Multiplier


@dataclass(frozen=True)
class PID(Multiplier):
    """With kp = kd = 0 it is the gradient rule."""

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
