"""Local search over deterministic policies, for anything that can value a policy and rank its swaps."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from lib.imdp.clock import FOREVER, Clock
from lib.imdp.model import Clairvoyant, Model
from lib.imdp.solution import Best

NOISE = 1e-12  # a relative gain that may be rounding
DOUBTS = 8  # swaps that look bad, tried before a descent ends
PATIENCE = 2  # failed shakes for each observation, before starting afresh


class Searchable(Protocol):
    exact_gains: ClassVar[bool]  # if not, a swap that looks bad is still tried

    def evaluate(self, policy: np.ndarray) -> float: ...

    def swap_gains(self, policy: np.ndarray) -> np.ndarray:
        """(observations, actions): the gain of giving one observation another action."""


@dataclass(frozen=True)
class Unchecked:
    """A model that takes the search's own policies on trust."""

    model: Model

    exact_gains: ClassVar[bool] = Model.exact_gains

    def evaluate(self, policy: np.ndarray) -> float:
        return self.model.rho(policy)

    def swap_gains(self, policy: np.ndarray) -> np.ndarray:
        return self.model.swap_gains(policy)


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


def vote(model: Model, seeing: Clairvoyant, allowed: np.ndarray) -> np.ndarray:
    """(observations, actions): what the clairvoyant first loses by acting alike in all their states."""
    d = seeing.chain.occupancy(model.p0)
    advantages = np.where(allowed[model.theta], seeing.advantages, 0)
    votes = model.by_observation((d + 1e-9 * d.max())[:, None] * advantages)  # unvisited states break ties
    return np.where(allowed, votes, -np.inf)


def restarts(best: Best, rng: np.random.Generator) -> Iterator[int]:
    """Iterated local search. After each descent it yields how many in a row have not improved `best`.

    It shakes its current policy and descends again. When that keeps failing, it starts afresh.
    """
    model = best.model
    policy = vote(model, best.seeing, model.allowed).argmax(1) if best.policy is None else best.policy
    current, height, failures, stale = policy, -np.inf, 0, 0
    while True:
        before = best.value
        for found, value in local_search(Unchecked(model), model.allowed, policy, best.clock, DOUBTS):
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
