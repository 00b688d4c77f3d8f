"""The search for the best deterministic policy: the best so far, and local search."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from lib.imdp.clock import FOREVER, Clock
from lib.imdp.model import EPSILON, Clairvoyant, Model

RELATIVE_GAP = 1e-6  # between value and bound, which "optimal" allows
NOISE = 1e-12  # a relative gain that may be rounding
DOUBTS = 8  # swaps that look bad, tried before a descent ends
PATIENCE = 2  # failed shakes for each observation, before starting afresh
MEMORY = 2_000_000  # numbers that local search remembers of the policies that it has tried


class Moment(NamedTuple):
    seconds: float
    value: float
    bound: float


class Best:
    """The best policy and the least bound so far. The first bound is the clairvoyant's."""

    def __init__(self, model: Model, clock: Clock) -> None:
        self.model, self.clock, self.tried = model, clock, Unchecked(model)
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
        if value is None:
            value = self.tried.evaluate(policy) if policy.ndim == 1 else self.model.rho(policy)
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

    def close(self) -> None:
        """Makes the bound allow for the value's own rounding, and ends the trace."""
        if self.policy is not None and self.settled:
            self.error = self._error(self.policy)
            if self.error > self.tolerance:  # large rewards cancel, and take the value's digits with them
                self.bound = max(self.bound, self.value + self.error)
        self._note()

    def _margin(self, size: float) -> float:
        return self.rounding if self.rounding > 1e-12 * abs(size) else 0.0

    def _error(self, policy: np.ndarray) -> float:
        actions = policy[self.model.theta]
        return self.model.chain(actions).rounding(self.model.p0, self.model.reward(actions))

    def _note(self) -> None:
        self.trace.append(
            Moment(self.clock.elapsed, math.nan if self.policy is None else self.value, self.bound)
        )


class Searchable(Protocol):
    exact_gains: ClassVar[bool]  # if not, a swap that looks bad is still tried

    def evaluate(self, policy: np.ndarray) -> float: ...

    def swap_gains(self, policy: np.ndarray) -> np.ndarray:
        """(observations, actions): the gain of giving one observation another action."""


class Unchecked:
    """A model that takes the search's own policies on trust, and remembers the latest answers.

    Restarts keep coming back to the same few policies, and to the same swaps from them.
    """

    exact_gains: ClassVar[bool] = False

    def __init__(self, model: Model) -> None:
        remembered = lru_cache(MEMORY // (model.allowed.size + 100))
        self._value = remembered(lambda actions: model.rho(np.array(actions)))
        self._gains = remembered(lambda actions: model.swap_gains(np.array(actions)))

    def evaluate(self, policy: np.ndarray) -> float:
        return self._value(tuple(policy.tolist()))

    def swap_gains(self, policy: np.ndarray) -> np.ndarray:
        return self._gains(tuple(policy.tolist()))


def local_search(
    model: Searchable,
    allowed: np.ndarray,
    policy: np.ndarray,
    clock: Clock = FOREVER,
    doubts: int | None = None,
) -> Iterator[tuple[np.ndarray, float]]:
    """Yields `policy` and then ever better ones, each with its value, until no single swap helps.

    Where gains are estimates, `doubts` limits how many swaps that look bad are tried before giving up.
    """
    value = model.evaluate(policy)
    while True:
        yield policy, value
        gains = np.where(allowed, model.swap_gains(policy), -np.inf)
        gains[np.arange(len(policy)), policy] = -np.inf
        for candidate in _candidates(policy, gains - NOISE * abs(value), 0 if model.exact_gains else doubts):
            if not clock.left:
                return
            if (found := model.evaluate(candidate)) > value + NOISE * abs(value):
                policy, value = candidate, found
                break
        else:
            return


def _candidates(policy: np.ndarray, gains: np.ndarray, doubts: int | None) -> Iterator[np.ndarray]:
    """All promising swaps at once, then the better half of those, and so on; then each swap alone."""
    favourite, most = gains.argmax(1), gains.max(1)
    together = np.argsort(-most, kind="stable")[: (most > 0).sum()]
    while len(together) > 1:
        yield swapped(policy, together, favourite[together])
        together = together[: len(together) // 2]
    places = np.flatnonzero(gains > (0 if doubts == 0 else -np.inf))
    order = places[np.argsort(-gains.flat[places], kind="stable")]
    for place in order[: None if doubts is None else (gains > 0).sum() + doubts]:
        yield swapped(policy, *divmod(place, gains.shape[1]))


def swapped(policy: np.ndarray, observations: np.ndarray, actions: np.ndarray) -> np.ndarray:
    changed = policy.copy()
    changed[observations] = actions
    return changed


def any_policy(model: Model, rng: np.random.Generator) -> np.ndarray:
    return (model.allowed * (1 + rng.random(model.allowed.shape))).argmax(1)


def vote(model: Model, seeing: Clairvoyant, allowed: np.ndarray, d: np.ndarray) -> np.ndarray:
    """(observations, actions): what a clairvoyant of occupancy `d` first gains by acting alike in them."""
    advantages = np.where(allowed[model.theta], seeing.advantages, 0)
    votes = model.by_observation((d + 1e-9 * d.max())[:, None] * advantages)  # unvisited states break ties
    return np.where(allowed, votes, -np.inf)


def restarts(best: Best, rng: np.random.Generator) -> Iterator[int]:
    """Iterated local search. After each descent it yields how many in a row have not improved `best`.

    It shakes its current policy and descends again. When that keeps failing, it starts afresh.
    """
    model, policy = best.model, best.policy
    if policy is None:
        policy = vote(model, best.seeing, model.allowed, best.seeing.chain.occupancy(model.p0)).argmax(1)
    current, height, failures, stale = policy, -np.inf, 0, 0
    while True:
        before = best.value
        for found, value in local_search(best.tried, model.allowed, policy, best.clock, DOUBTS):
            best.offer(found, value)
        failures = 0 if value > height + NOISE * abs(value) else failures + 1
        stale = 0 if best.value > before + NOISE * abs(best.value) else stale + 1
        yield stale
        anything = any_policy(model, rng)
        if value >= height:
            current, height = found, value
        if failures > PATIENCE * len(policy):
            policy, height = anything, -np.inf
        else:
            shaken = rng.permutation(len(policy))[: rng.integers(2, 4 + len(policy) // 4)]
            policy = swapped(current, shaken, anything[shaken])
