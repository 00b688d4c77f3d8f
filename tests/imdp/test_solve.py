import itertools
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from lib.errors import InputError
from lib.imdp import examples, highs, milp, search
from lib.imdp.clock import Clock
from lib.imdp.examples import figure_1, figure_2, random_model, tiger
from lib.imdp.model import Model
from lib.imdp.pomdp import cross_product
from lib.imdp.randomized import solve_randomized, solve_relaxation
from lib.imdp.search import Best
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


@pytest.mark.parametrize("waiting", [0, search.MAX_WAITING])
@pytest.mark.parametrize("seed", range(30))
def test_branch_and_bound_alone_finds_the_optimum_from_a_poor_start(monkeypatch, seed, waiting):
    monkeypatch.setattr(search, "MAX_WAITING", waiting)
    model = random_model(seed) if seed % 3 else shop(seed, 4).model()
    best = Best(model, Clock())
    best.offer(model.allowed.argmax(1))
    list(search.branch_and_bound(best))
    assert best.proved
    assert best.value == pytest.approx(brute_force(model).value, rel=1e-6, abs=1e-9 * best.unit)


@pytest.mark.parametrize("seed", range(3))
def test_our_proof_and_highs_agree_beyond_brute_force(seed):
    model = shop(seed, 7).model()
    ours, theirs = solve(model), solve(model, method="tight")
    assert (ours.status, theirs.status) == ("optimal", "optimal")
    assert ours.value == pytest.approx(theirs.value, rel=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_local_search_claims_no_more_than_it_knows(seed):
    model = random_model(seed)
    solution, best = solve(model, method="local"), brute_force(model).value
    assert solution.value == pytest.approx(best, rel=1e-6, abs=1e-9)
    assert solution.bound == pytest.approx(model.p0 @ model.optimal_values(), rel=1e-6, abs=1e-9)
    assert solution.status == ("heuristic" if solution.gap > 1e-6 * abs(best) + 1e-12 else "optimal")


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


def test_a_false_proof_from_highs_is_withdrawn(monkeypatch):
    model = shop(0, 4).model()
    monkeypatch.setattr(
        milp, "maximise", lambda arrays, _, report: report(None, arrays["col_cost"] @ arrays["point"])
    )
    solution, best = solve_milp(model, start=np.arange(4)), brute_force(model).value
    assert (solution.value, solution.status) == (pytest.approx(best, rel=1e-6), "optimal")
    assert min(at.bound for at in solution.trace) >= best * (1 - 1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_the_lp_equals_policy_iteration(seed):
    model = random_model(seed)
    assert solve_lp(model).value == pytest.approx(model.p0 @ model.optimal_values(), rel=1e-7, abs=1e-9)


def test_status_and_bound_are_true_after_a_time_limit():
    customers = shop(0, 20)
    model, start = customers.model(), static(customers)
    solution = solve_milp(model, time_limit=1.5, start=start)
    assert solution.status == "time_limit"
    assert model.evaluate(start) <= solution.value == model.evaluate(solution.policy)
    assert solve(model).value < solution.bound <= model.p0 @ model.optimal_values() * (1 + 1e-9)


@pytest.mark.parametrize("method", ["best", "local", "tight", "milp"])
def test_with_no_time_the_bound_is_still_valid(method):
    model = shop(0, 5).model()
    solution = solve(model, 1e-9, method)
    assert solution.status == "time_limit"
    assert (solution.policy is None) == np.isnan(solution.value) == (method == "milp")
    assert brute_force(model).value <= solution.bound < np.inf


def test_highs_receives_the_warm_start(monkeypatch):
    """Allowed no search, HiGHS has the optimum only if it was handed it."""
    model, objectives = shop(0, 8).model(), []

    def stopped(arrays, options, report):
        note = lambda point, bound: point is None or objectives.append(arrays["col_cost"] @ point)  # noqa: E731
        highs.maximise(arrays, options | {"mip_max_improving_sols": 1, "mip_max_nodes": 0}, note)

    monkeypatch.setattr(milp, "maximise", stopped)
    optimum = solve(model)
    solve_milp(model, start=optimum.policy)
    assert objectives[0] * Best(model, Clock()).unit / 1000 == pytest.approx(optimum.value)


@pytest.mark.parametrize("method", ["milp", "tight"])
@pytest.mark.parametrize("factors", [(), (4, 4), (2, 8)])
def test_the_warm_start_is_a_whole_feasible_point(monkeypatch, method, factors):
    """HiGHS would complete any other by a solve of its own, with a second time limit."""
    model, programs = shop(0, 4).model(slate=2), []
    monkeypatch.setattr(milp, "maximise", lambda *program: programs.append(program[:2]))
    solution = solve(model, method=method, start=[6, 11, 1, 2], factors=factors)
    arrays, options = programs[0]
    point = arrays["point"]
    sides = sparse.csr_array((arrays["value"], arrays["index"], arrays["start"])) @ point
    assert (arrays["row_lower"] - 1e-7 <= sides).all() and (sides <= arrays["row_upper"] + 1e-7).all()
    assert arrays["col_cost"] @ point * Best(model, Clock()).unit / 1000 == pytest.approx(solution.value)

    found = []
    highs.maximise(arrays, options | {"mip_max_improving_sols": 1}, lambda x, _: x is None or found.append(x))
    assert found[0] == pytest.approx(point, abs=1e-6)


def test_in_a_process_of_its_own_highs_gives_the_same_answer_or_is_killed(monkeypatch):
    monkeypatch.setattr(highs, "OWN_PROCESS", 0)
    model = shop(0, 4).model()
    assert (found := solve_milp(model)).status == "optimal"
    assert found.value == pytest.approx(brute_force(model).value)
    monkeypatch.setattr(highs, "GRACE", -60)
    assert (killed := solve_milp(model, 60)).policy is None and killed.bound > found.value


def test_factored_actions_give_the_same_optimum_with_fewer_binaries(monkeypatch):
    model, binaries = shop(0, 3).model(slate=2), []

    def counted(arrays, *rest):
        binaries.append(arrays["integrality"].sum())
        highs.maximise(arrays, *rest)

    monkeypatch.setattr(milp, "maximise", counted)
    for factors, count in {(): 3 * 9, (3, 3): 3 * 6}.items():
        solution = solve(model, method="milp", factors=factors)
        assert (solution.status, binaries[-1]) == ("optimal", count)
        assert solution.value == pytest.approx(brute_force(model).value, rel=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_randomized_policies_lie_between_the_deterministic_ones_and_the_relaxation(seed):
    model = random_model(seed)
    mixed, relaxed, slack = solve_randomized(model), solve_relaxation(model), 1e-6 * Best(model, Clock()).unit
    assert brute_force(model).value - slack <= mixed.value <= relaxed.bound + slack
    for solution in (mixed, relaxed):
        assert solution.value == model.evaluate(solution.policy)
        assert np.allclose(solution.policy.sum(1), 1) and not solution.policy[~model.allowed].any()


@pytest.mark.parametrize("model", [figure_1(0.9), figure_2(0.9), figure_2(0.5)])
def test_the_gradient_finds_the_best_mixture(model):
    on_a_grid = max(model.evaluate(np.array([[p, 1 - p]])) for p in np.linspace(0, 1, 401))
    assert solve_randomized(model).value == pytest.approx(on_a_grid, rel=1e-4)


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
