"""Randomized interpretable policies: program 4.2 by its exact gradient, and the MILP's linear relaxation."""

from contextlib import suppress
from itertools import chain
from numbers import Integral

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from lib.errors import InputError
from lib.imdp.clock import OutOfTime, one_thread
from lib.imdp.milp import check_size, run_relaxation
from lib.imdp.model import Model
from lib.imdp.search import Best
from lib.imdp.solve import Solution, solve, started


@one_thread()
def solve_randomized(model: Model, time_limit: float = 60, n_starts: int = 8, seed: int = 0) -> Solution:
    """The best of several local optima, which is never below the deterministic policy that it starts from.

    The flow equations of 4.2 fix u once ψ is given, so only ψ is searched. The bound is the clairvoyant's.
    """
    clock, rng = started(model, time_limit), np.random.default_rng(seed)
    if not isinstance(n_starts, Integral) or n_starts < 0:
        raise InputError(f"n_starts is {n_starts!r}, and must be a whole number from 0 up")
    deterministic = solve(model, time_limit / 3, "local", seed=seed)
    best = Best(model, clock)
    assert deterministic.policy is not None  # local search always has one
    first = model.chances(deterministic.policy)
    at_random = (model.allowed * rng.exponential(size=model.allowed.shape) for _ in range(n_starts))
    best.offer(first)
    for weights in chain([first, 1.0 * model.allowed], at_random):
        if best.done:
            break
        best.offer(_climb(best, weights))
    return Solution.of(best)


@one_thread()
def solve_relaxation(model: Model, time_limit: float = 60) -> Solution:
    """MILP 4.4 with 0 ≤ ψ ≤ 1. Its optimum is a bound on randomized policies, but its ψ may earn far less."""
    clock = started(model, time_limit)
    check_size(model)
    best = Best(model, clock)
    with suppress(OutOfTime):
        run_relaxation(best)
    return Solution.of(best)


def _climb(best: Best, weights: np.ndarray) -> np.ndarray:
    """ψ is weights over their sum, and the weights are kept from 0 to 1, so that it can reach a corner."""
    model = best.model

    def policy(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = x.reshape(model.allowed.shape) + 1e-12 * model.allowed
        return weights / weights.sum(1, keepdims=True), weights.sum(1, keepdims=True)

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        psi, total = policy(x)
        return -model.rho(psi) / best.unit, -(model.swap_gains(psi) / total).ravel() / best.unit

    def watch(intermediate_result: OptimizeResult) -> None:
        if not best.clock.left:
            raise StopIteration

    x = (weights / weights.sum(1, keepdims=True)).ravel()
    limits = [(0, float(allowed)) for allowed in model.allowed.flat]
    options = {"ftol": 1e-12, "gtol": 1e-9, "maxiter": 500}
    return policy(
        minimize(loss, x, jac=True, method="L-BFGS-B", bounds=limits, callback=watch, options=options).x
    )[0]
