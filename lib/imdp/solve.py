"""The best deterministic interpretable policy: `solve`, and two references to check it against."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pulp
from numpy.typing import ArrayLike

from lib.errors import InputError
from lib.imdp.branching import branch_and_bound
from lib.imdp.checks import as_array, as_number
from lib.imdp.clock import Clock, OutOfTime, one_thread
from lib.imdp.formulations import lp_4_1
from lib.imdp.milp import check_size, run_milp
from lib.imdp.model import Model
from lib.imdp.search import Best, Moment, restarts

MAX_POLICIES = 1_000_000  # that brute force tries


@dataclass(frozen=True)
class Solution:
    """What a solver returns. Whatever found a policy, the value reported is that policy's exact one."""

    policy: np.ndarray | None  # None if time ran out before any was found
    value: float  # NaN without a policy
    bound: float  # no deterministic interpretable policy earns more
    status: Literal["optimal", "time_limit", "heuristic"]
    trace: tuple[Moment, ...] = ()  # how value and bound got there

    @classmethod
    def of(cls, best: Best) -> Self:
        """Ends a search."""
        timed_out = not (best.settled or best.clock.left)
        best.close()
        found = cls(best.policy, best.trace[-1].value, best.bound, "heuristic", tuple(best.trace))
        if timed_out:
            return replace(found, status="time_limit")
        return replace(found, status="optimal") if best.proved else found

    @classmethod
    def unproved(cls, model: Model, policy: np.ndarray) -> Self:
        """Of a method that knows no bound."""
        return cls(policy, model.evaluate(policy), math.nan, "heuristic")

    @property
    def gap(self) -> float:
        return self.bound - self.value

    def reached(self, value: float) -> float:
        """The seconds after which it had a policy that good, or NaN."""
        return next((at.seconds for at in self.trace if at.value >= value - 1e-12 * abs(value)), math.nan)


@dataclass(frozen=True)
class Solver:
    """The stages of a method, in the order in which they run."""

    fruitless: int = 0  # local search, until so many descents in a row have found nothing...
    share: float = 1  # ...or this share of the time has passed
    milp: bool = False  # MILP 4.4 on HiGHS...
    lower_bounds: bool = False  # ...with lower bounds on occupancy too
    branch: bool = False  # our branch and bound, which also finishes a proof that HiGHS cannot


SOLVERS = {
    "best": Solver(branch=True),
    "local": Solver(fruitless=300),
    "tight": Solver(fruitless=10, share=0.1, milp=True, lower_bounds=True),
    "milp": Solver(milp=True),
}


@one_thread()
def solve(
    model: Model,
    time_limit: float = 60,
    method: str = "best",
    start: ArrayLike | None = None,
    factors: tuple[int, ...] = (),
    seed: int = 0,
) -> Solution:
    """A policy, its exact return, a bound on every other's, and whether the two meet.

    best: local search, in turns with a branch and bound of our own.
    local: local search alone. Its only bound is the clairvoyant's.
    tight: MILP 4.4 with lower bounds on occupancy too, started from local search.
    milp: MILP 4.4 as in the paper; cold, unless given a `start`.

    `factors` are the sizes of A1 × A2 × ..., with which the two MILPs use Remark 4.4.
    """
    clock = started(model, time_limit)
    if method not in list(SOLVERS):
        raise InputError(f"there is no method {method!r}, only {', '.join(SOLVERS)}")
    solver, factors = SOLVERS[method], _as_factors(model, factors)
    policy = None if start is None else _as_start(model, start)
    if solver.milp:
        check_size(model)

    best = Best(model, clock)
    if policy is not None:
        best.offer(policy)
    descents = restarts(best, np.random.default_rng(seed))

    if solver.fruitless:
        warming = clock.share(solver.share)
        next(stale for stale in descents if stale >= solver.fruitless or best.done or not warming.left)
    branch = solver.branch
    if solver.milp and not best.done:
        with suppress(OutOfTime):
            branch = not run_milp(best, solver.lower_bounds, factors) and not best.done
    if branch:
        _search_and_branch(best, descents)
    return Solution.of(best)


def solve_milp(model: Model, time_limit: float = math.inf, start: ArrayLike | None = None) -> Solution:
    """The paper's method."""
    return solve(model, time_limit, "milp", start)


def solve_lp(model: Model) -> Solution:
    """The clairvoyant, by LP 4.1: a policy for `model.fully_observed()`."""
    best = Best(model.fully_observed(), Clock())  # its bound shows what the LP's tolerances have missed
    program = lp_4_1(replace(model, r=model.r / (np.abs(model.r).max() or 1)), mass=1000)
    program.problem.solve(pulp.HiGHS(msg=False))
    u = np.full(model.r.shape, -np.inf)
    for place, variable in program.u.items():
        u[place] = variable.value()
    best.offer(u.argmax(1))
    return Solution.of(best)


def brute_force(model: Model) -> Solution:
    choices = [np.flatnonzero(allowed) for allowed in model.allowed]
    if math.prod(map(len, choices)) > MAX_POLICIES:
        raise InputError(f"this model has over {MAX_POLICIES:,} policies, too many to try: use solve")
    policy = max(map(np.array, itertools.product(*choices)), key=model.rho)
    best = Best(model, Clock())
    best.offer(policy)
    best.cap(best.value)
    return Solution.of(best)


def started(model: Model, time_limit: float) -> Clock:
    """The clock of a solve, after the checks that every solver needs."""
    if not isinstance(model, Model):
        raise InputError(f"a solver takes a Model, not a {type(model).__name__}: cross_product(pomdp) is one")
    seconds = as_number("the time limit", time_limit)
    if not seconds > 0:
        raise InputError(f"the time limit is {time_limit}, and must be above 0")
    return Clock(seconds)


def _search_and_branch(best: Best, descents: Iterator[int]) -> None:
    nodes = branch_and_bound(best)
    for stale in descents:
        for _ in range(2 + stale // 4):  # the longer that search finds nothing, the more goes to proof
            if best.done:
                return
            next(nodes, None)


def _as_start(model: Model, start: ArrayLike) -> np.ndarray:
    policy = model.as_policy(start, "the start")
    if policy.ndim != 1:
        raise InputError("the start must give each observation one action, not a row of probabilities")
    return policy.copy()  # it may be returned as the solution


def _as_factors(model: Model, factors: tuple[int, ...]) -> tuple[int, ...]:
    sizes, n_actions = as_array("factors", () if factors is None else factors), model.r.shape[1]
    if sizes.ndim != 1 or (sizes.size and (sizes.dtype.kind not in "iu" or sizes.min() < 1)):
        raise InputError(f"the factors must be a list of whole numbers above 0, not {factors}")
    if sizes.size and math.prod(sizes.tolist()) != n_actions:
        raise InputError(f"the factors {factors} do not multiply to the model's {n_actions} actions")
    return tuple(sizes.tolist())
