"""What a solver returns. Whatever found a policy, the value reported is that policy's exact one."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from lib.imdp.clock import Clock
from lib.imdp.model import Model

RELATIVE_GAP = 1e-6

Status = Literal["optimal", "time_limit", "heuristic"]


class Moment(NamedTuple):
    seconds: float
    value: float
    bound: float


@dataclass(frozen=True)
class Solution:
    policy: np.ndarray | None  # None if time ran out before any was found
    value: float  # NaN without a policy
    bound: float  # no deterministic interpretable policy earns more
    status: Status
    trace: tuple[Moment, ...] = ()  # how value and bound got there

    @property
    def gap(self) -> float:
        return self.bound - self.value

    def reached(self, value: float) -> float:
        """The seconds after which it had a policy that good, or NaN."""
        return next((at.seconds for at in self.trace if at.value >= value - 1e-12 * abs(value)), math.nan)


class Best:
    """The best policy and the least bound so far. The first bound is the clairvoyant's."""

    def __init__(self, model: Model, clock: Clock) -> None:
        self.model, self.clock = model, clock
        self.seeing = seeing = model.clairvoyant(clock=clock.share(0.5))
        self.policy: np.ndarray | None = None
        self.value, self.bound = -math.inf, float(model.p0 @ seeing.values) + model.lifetime * seeing.regret
        self.trace = [Moment(clock.elapsed, math.nan, self.bound)]
        # The size of a return. The largest reward would not do, as it may be a penalty that nobody pays.
        paid = model.p0 @ seeing.chain.values(np.abs(model.reward(seeing.actions)))
        sizes = np.abs(model.r[model.r != 0])
        self.unit = float(max(paid, sizes.min() if sizes.size else 1.0))

    @property
    def target(self) -> float:
        """A bound at or below this proves the policy optimal."""
        return self.value + max(RELATIVE_GAP * abs(self.value), 1e-10 * self.unit)

    @property
    def done(self) -> bool:
        return self.proved or not self.clock.left

    @property
    def proved(self) -> bool:
        return self.policy is not None and self.bound <= self.target

    def offer(self, policy: np.ndarray, value: float | None = None) -> None:
        """Keeps `policy` if it is better. It is evaluated unless its `value` is known."""
        value = self.model.evaluate(policy) if value is None else value
        if value > self.value:
            self.policy, self.value, self.bound = policy, value, max(self.bound, value)
            self._note()

    def cap(self, bound: float) -> None:
        """Takes a bound on the policies that beat the best one."""
        self.bound = max(min(self.bound, bound), self.value)
        if self.bound < self.trace[-1].bound and self.clock.elapsed > 1.05 * self.trace[-1].seconds:
            self._note()

    def solution(self) -> Solution:
        self._note()
        status: Status = "optimal" if self.proved else "heuristic" if self.clock.left else "time_limit"
        return Solution(self.policy, self.trace[-1].value, self.bound, status, tuple(self.trace))

    def _note(self) -> None:
        self.trace.append(
            Moment(self.clock.elapsed, math.nan if self.policy is None else self.value, self.bound)
        )
