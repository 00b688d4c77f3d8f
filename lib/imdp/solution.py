"""What a solver returns. Whatever found a policy, the value reported is that policy's exact one."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from lib.imdp.clock import Clock
from lib.imdp.model import EPSILON, Model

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
        reward = model.reward(seeing.actions)
        self.rounding = seeing.chain.rounding(model.p0, reward)  # of the clairvoyant's return
        self.error = 0.0  # the same for `value`, worked out only when it may matter
        self.value = -math.inf
        self.bound = float(model.p0 @ seeing.values) + model.lifetime * seeing.regret
        self.bound += self._margin(self.bound)
        self.trace = [Moment(clock.elapsed, math.nan, self.bound)]

        sizes = np.abs(model.r[model.r != 0])
        self.least = float(sizes.min()) if sizes.size else 1.0
        # The size of a return. The largest reward would not do, as it may be a penalty that nobody pays.
        self.unit = max(float(model.p0 @ seeing.chain.values(np.abs(reward))), self.least)
        self.noise = 16 * EPSILON * model.lifetime * float(np.abs(seeing.values).max())  # in any bound

    @property
    def margin(self) -> float:
        """What a bound near `value` is rounded up by."""
        return self._margin(self.value)

    @property
    def tolerance(self) -> float:
        """The gap that "optimal" allows. It is relative, unless rounding cannot tell the value from 0."""
        # A huge reward elsewhere in the model must not make ordinary ones count as nothing.
        zero = min(self.noise + 3 * self.error, RELATIVE_GAP * self.least)
        return zero if abs(self.value) <= zero else RELATIVE_GAP * abs(self.value)

    @property
    def target(self) -> float:
        """A bound at or below this ends the search: it is a proof, or rounding allows none."""
        return self.value + max(self.tolerance, 3 * self.error)

    @property
    def settled(self) -> bool:
        return self.policy is not None and self.bound <= self.target

    @property
    def done(self) -> bool:
        return self.settled or not self.clock.left

    @property
    def proved(self) -> bool:
        return self.policy is not None and self.bound <= self.value + self.tolerance

    def offer(self, policy: np.ndarray, value: float | None = None) -> None:
        """Keeps `policy` if it is better. It is evaluated unless its `value` is known."""
        value = self.model.rho(policy) if value is None else value
        if value > self.value:
            self.policy, self.value, self.bound = policy, value, max(self.bound, value)
            self.error = self._error(policy) if self.noise > RELATIVE_GAP * abs(value) else 0.0
            self._note()

    def cap(self, bound: float) -> None:
        """Takes a bound on the policies that beat the best one."""
        self.bound = max(min(self.bound, bound), self.value)
        if self.bound < self.trace[-1].bound and self.clock.elapsed > 1.05 * self.trace[-1].seconds:
            self._note()

    def withdraw_bounds(self) -> None:
        """Back to the clairvoyant's bound, as a later one has proved false."""
        self.bound = max(self.trace[0].bound, self.value)
        self.trace = [at._replace(bound=self.bound) for at in self.trace]

    def solution(self) -> Solution:
        status: Status = "heuristic" if self.settled or self.clock.left else "time_limit"
        if self.policy is not None and self.settled:
            self.error = self._error(self.policy)
            if self.error > self.tolerance:  # large rewards cancel, and take the value's digits with them
                self.bound = max(self.bound, self.value + self.error)
            if self.proved:
                status = "optimal"
        self._note()
        return Solution(self.policy, self.trace[-1].value, self.bound, status, tuple(self.trace))

    def _margin(self, size: float) -> float:
        return self.rounding if self.rounding > 1e-12 * abs(size) else 0.0

    def _error(self, policy: np.ndarray) -> float:
        actions = policy[self.model.theta]
        return self.model.chain(actions).rounding(self.model.p0, self.model.reward(actions))

    def _note(self) -> None:
        self.trace.append(
            Moment(self.clock.elapsed, math.nan if self.policy is None else self.value, self.bound)
        )
