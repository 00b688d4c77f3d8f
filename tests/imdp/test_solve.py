import itertools
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from lib.errors import InputError
from lib.imdp import examples
from lib.imdp.examples import figure_1, random_model, tiger
from lib.imdp.model import Model
from lib.imdp.pomdp import cross_product
from lib.imdp.randomized import solve_randomized, solve_relaxation
from lib.imdp.solve import brute_force, solve, solve_lp, solve_milp
from lib.shop.rules import static
from lib.shop.simulation import invent_customers


def shop(seed, n_products):
    return invent_customers(np.random.default_rng(seed), n_products=n_products)


@pytest.mark.parametrize("seed", [*range(60), 239, 241])  # in the last two, HiGHS's first answer leaves a gap
def test_each_exact_method_equals_brute_force(seed):
    model = random_model(seed)
    best, tolerance = brute_force(model).value, 1e-9 * np.abs(model.r).max()
    solutions = [solve(model, method=method) for method in ("best", "tight", "milp")]
    for solution in (*solutions, solve_milp(model, start=model.allowed.argmax(1))):
        assert solution.status == "optimal"
        assert (
            solution.value == model.evaluate(solution.policy) == pytest.approx(best, rel=1e-6, abs=tolerance)
        )
        assert solution.bound == pytest.approx(best, rel=2e-6, abs=tolerance)
        assert all(at.bound >= best - 1e-9 * abs(best) - tolerance for at in solution.trace)
        assert model.allowed[np.arange(len(model.allowed)), solution.policy].all()


@pytest.mark.parametrize("method", ["best", "tight", "milp"])
@pytest.mark.parametrize("seed", range(5))
def test_a_discount_very_near_1_with_tiny_probabilities(seed, method):
    rng = np.random.default_rng(seed)
    P, r = rng.random((12, 3, 12)) ** 30, rng.normal(-50, 1, (12, 3))
    model = Model(
        P / P.sum(2, keepdims=True), r, np.eye(12)[0], np.arange(12) % 3, np.ones((3, 3), dtype=bool), 0.99999
    )
    solution, best = solve(model, method=method), brute_force(model).value
    assert (solution.value, solution.status) == (pytest.approx(best, rel=1e-6), "optimal")
    assert min(at.bound for at in solution.trace) >= best - 1e-9 * abs(best)


@pytest.mark.parametrize("seed", range(3))
def test_our_proof_and_highs_agree_beyond_brute_force(seed):
    model = shop(seed, 7).model()
    ours, theirs = solve(model), solve(model, method="tight")
    assert (ours.status, theirs.status) == ("optimal", "optimal")
    assert ours.value == pytest.approx(theirs.value, rel=1e-6)


@pytest.mark.parametrize("method", ["best", "tight", "milp"])
def test_a_huge_penalty_that_nobody_pays_does_not_hide_the_gap(method):
    model = shop(0, 4).model()
    penalised = replace(model, r=np.where(model.theta[:, None] == np.arange(4), -1e7, model.r))
    assert solve(penalised, method=method).value == pytest.approx(brute_force(penalised).value, rel=1e-6)


def exact_return(model, policy):
    """By elimination in fractions, so with no rounding."""
    exact, actions = np.vectorize(Fraction, otypes=[object]), policy[model.theta]
    states = np.arange(len(actions))
    step = Fraction(model.discount) * exact(model.P[states, actions])
    rows = np.column_stack([exact(np.eye(len(states))) - step, exact(model.r[states, actions])])
    for s in states:
        rows[s] /= rows[s, s]
        rows[states != s] -= np.outer(rows[states != s, s], rows[s])
    return float(exact(model.p0) @ rows[:, -1])


def cancelling(seed):
    """Small rewards, and large ones that cancel: along each path, or between two copies that look alike."""
    rng, model = np.random.default_rng(seed), random_model(seed)
    large = rng.choice([1e5, 1e7, 1e9, 1e9, 1e12]) * rng.integers(-1, 2, model.r.shape)
    if seed % 2 or len(model.r) > 5:
        loan = large[:, 0] * (model.p0 == 0)
        return replace(
            model, r=rng.normal(size=large.shape) + model.discount * model.P @ loan - loan[:, None]
        )
    P = np.concatenate([np.dstack([model.P, 0 * model.P]), np.dstack([0 * model.P, model.P])])
    r = np.vstack([large, -large]) + rng.normal(size=P.shape[:2])
    return replace(model, P=P, r=r, p0=np.tile(model.p0, 2) / 2, theta=np.tile(model.theta, 2))


@pytest.mark.parametrize("seed", range(40))
def test_optimal_is_true_where_large_rewards_cancel(seed):
    model = cancelling(seed)
    policies = map(np.array, itertools.product(*map(np.flatnonzero, model.allowed)))
    best = max(exact_return(model, policy) for policy in policies)
    exact_methods = [solve(model, math.inf, method) for method in ("best", "tight", "milp")]
    for solution in (*exact_methods, brute_force(model), solve(model, math.inf, "local")):
        assert solution.bound >= best - 1e-6 * abs(best)
        if solution.status == "optimal":
            assert solution.gap <= 1e-6 * abs(solution.value)
            assert [solution.value, exact_return(model, solution.policy)] == pytest.approx(
                [best] * 2, rel=1e-6
            )
    if np.abs(model.r).max() * model.lifetime < 1e8 * abs(best):  # there are digits to spare
        assert {solution.status for solution in exact_methods} == {"optimal"}


def test_a_prize_that_only_the_clairvoyant_wins_does_not_hide_the_gap():
    r = [[1e9, -3e9, 1, 1.15], [-3e9, 1e9, 1, 1.15]]
    model = Model(np.zeros((2, 4, 2)), r, [0.5, 0.5], [0, 0], [[True] * 4], 0.9)
    for method in ("best", "tight", "milp"):
        solution = solve(model, method=method, start=[2])
        assert (solution.policy.tolist(), solution.status) == ([3], "optimal")
        assert solution.bound == pytest.approx(1.15, rel=1e-6)


@pytest.mark.parametrize(
    "solver", [solve, solve_milp, solve_lp, solve_randomized, solve_relaxation, brute_force]
)
def test_a_value_that_rounding_has_blurred_is_not_called_optimal(solver):
    P = np.zeros((2, 2, 2))
    P[0, :, 1] = 1
    solution = solver(
        Model(P, [[1e13 + 1, 1e13 + 1.15], [-1e13, -1e13]], [1, 0], [0, 1], [[True] * 2] * 2, 1)
    )
    assert solution.status == "heuristic" and solution.bound >= 1.15


@pytest.mark.parametrize("method", ["best", "local", "tight", "milp"])
def test_a_value_of_0_can_be_proved(method):
    P = np.zeros((2, 2, 2))
    P[0, :, 1] = 1
    solution = solve(
        Model(P, [[-0.2, 0.1 * 3], [-0.3, -0.4]], [1, 0], [0, 1], [[True] * 2] * 2, 1), method=method
    )
    assert (solution.value, solution.status) == (pytest.approx(0, abs=1e-15), "optimal")


def test_status_and_bound_are_true_after_a_time_limit():
    customers = shop(0, 20)
    model, start = customers.model(), static(customers)
    solution = solve_milp(model, time_limit=1.5, start=start)
    assert solution.status == "time_limit"
    assert model.evaluate(start) <= solution.value == model.evaluate(solution.policy)
    assert solve(model).value < solution.bound <= model.p0 @ model.optimal_values() * (1 + 1e-9)


@pytest.mark.parametrize("method", ["best", "local", "tight", "milp"])
def test_with_no_time_the_bound_is_still_valid(method):
    model = shop(0, 4).model()
    solution = solve(model, 1e-9, method)
    assert solution.status == "time_limit"
    assert (solution.policy is None) == np.isnan(solution.value) == (method == "milp")
    assert brute_force(model).value <= solution.bound < np.inf


def test_a_large_sparse_model_is_solved():
    """A ring of 3,000 states, in which each of 3 observations pays for one action."""
    states = np.arange(3000)
    P = sparse.csr_array((np.ones(6000), (np.arange(6000), (states.repeat(2) + 1) % 3000)))
    r = np.eye(2)[[0, 1, 1]][states % 3]
    solution = solve(Model(P, r, np.full(3000, 1 / 3000), states % 3, np.ones((3, 2), dtype=bool), 0.9))
    assert (solution.policy.tolist(), solution.value, solution.status) == (
        [0, 1, 1],
        pytest.approx(10),
        "optimal",
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": [2]}, "the start gives observation 0 the action 2"),
        ({"start": [0, 0]}, r"the start has shape \(2,\)"),
        ({"start": [[0.5, 0.5]]}, "one action"),
        ({"time_limit": "5"}, "one number"),
        ({"factors": (-1, -2)}, "whole numbers above 0"),
        ({"factors": 2}, "a list"),
        ({"time_limit": 0}, "above 0"),
        ({"time_limit": np.nan}, "above 0"),
        ({"method": "cplex"}, "only best, local"),
        ({"factors": (2, 2)}, "do not multiply"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        solve(figure_1(0.9), **options)


@pytest.mark.parametrize("solver", [solve, solve_randomized, solve_relaxation])
def test_every_solver_checks_its_model_and_its_limit(solver):
    with pytest.raises(InputError, match="the time limit is -3,"):
        solver(cross_product(tiger()), -3)
    with pytest.raises(InputError, match="not a Pomdp"):
        solver(tiger())


def test_hopeless_sizes_are_refused():
    with pytest.raises(InputError, match="too many"):
        brute_force(examples.encode(np.arange(1, 31).reshape(10, 3)))
    with pytest.raises(InputError, match="coefficients"):
        solve(shop(0, 110).model(), method="milp")
