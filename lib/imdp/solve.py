"""The best deterministic interpretable policy: `solve`, and two references to check it against."""

import itertools
import math
from contextlib import suppress
from dataclasses import replace
from typing import Literal, get_args

import numpy as np
import pulp

from lib.errors import InputError
from lib.imdp.branch import branch_and_bound
from lib.imdp.clock import Clock, OutOfTime
from lib.imdp.formulations import lp_4_1
from lib.imdp.milp import TRUSTED_LIFETIME, check_size, run_milp
from lib.imdp.model import Model
from lib.imdp.search import restarts
from lib.imdp.solution import Best, Solution
from lib.imdp.threads import one_thread

MAX_POLICIES = 1_000_000
FRUITLESS = {"local": 300, "tight": 10}  # descents in a row, after which local search gives up

Method = Literal["best", "local", "tight", "milp"]


@one_thread()
def solve(
    model: Model,
    time_limit: float = 60,
    method: Method = "best",
    start: np.ndarray | None = None,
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
    clock = Clock(time_limit)
    _check(model, time_limit, method, start, factors)
    best = Best(model, clock)
    if start is not None:
        best.offer(start)
    descents = restarts(best, np.random.default_rng(seed))

    if method in FRUITLESS:
        warming = clock.share(1 if method == "local" else 0.1)
        next(stale for stale in descents if stale >= FRUITLESS[method] or best.done or not warming.left)
    if method in ("tight", "milp") and not best.done:
        with suppress(OutOfTime):
            run_milp(best, method == "tight", factors)
    if method == "best" or (method != "local" and model.lifetime > TRUSTED_LIFETIME and not best.done):
        nodes = branch_and_bound(best)
        for stale in descents:
            for _ in range(2 + stale // 4):  # the longer that search finds nothing, the more goes to proof
                if best.done:
                    return best.solution()
                next(nodes, None)
    return best.solution()


def solve_milp(model: Model, time_limit: float = math.inf, start: np.ndarray | None = None) -> Solution:
    """The paper's method."""
    return solve(model, time_limit, "milp", start)


def solve_lp(model: Model) -> Solution:
    """The clairvoyant, by LP 4.1: a policy for `model.fully_observed()`."""
    program = lp_4_1(replace(model, r=model.r / (np.abs(model.r).max() or 1)), mass=1000)
    program.problem.solve(pulp.HiGHS(msg=False))
    u = np.full(model.r.shape, -np.inf)
    for place, variable in program.u.items():
        u[place] = variable.value()
    value = model.fully_observed().evaluate(u.argmax(1))
    return Solution(u.argmax(1), value, value, "optimal")


def brute_force(model: Model) -> Solution:
    choices = [np.flatnonzero(allowed) for allowed in model.allowed]
    if math.prod(map(len, choices)) > MAX_POLICIES:
        raise InputError(f"this model has over {MAX_POLICIES:,} policies, too many to try: use solve")
    policy = max(map(np.array, itertools.product(*choices)), key=model.evaluate)
    value = model.evaluate(policy)
    return Solution(policy, value, value, "optimal")


def _check(
    model: Model, time_limit: float, method: str, start: np.ndarray | None, factors: tuple[int, ...]
) -> None:
    n_seen, n_actions = model.allowed.shape
    if not time_limit > 0:
        raise InputError(f"the time limit is {time_limit}, and must be above 0")
    if method not in get_args(Method):
        raise InputError(f"there is no method {method!r}, only {', '.join(get_args(Method))}")
    if factors and math.prod(factors) != n_actions:
        raise InputError(f"the factors {factors} do not multiply to the model's {n_actions} actions")
    if start is not None and not (
        start.shape == (n_seen,) and (model.allowed & (start[:, None] == np.arange(n_actions))).any(1).all()
    ):
        raise InputError("the start must give each observation one of its allowed actions")
    if method in ("tight", "milp"):
        check_size(model)
