from dataclasses import replace

import numpy as np
import pytest

from lib.errors import InputError
from lib.imdp import sat, solve
from lib.imdp.bounds import occupancy_bound
from lib.imdp.examples import figure_1
from lib.imdp.solve import brute_force, solve_lp, solve_milp
from lib.shop.rules import static
from lib.shop.simulation import invent_customers


@pytest.mark.parametrize("seed", range(60))
def test_the_milp_equals_brute_force(random_model, seed):
    model = random_model(seed)
    best, tolerance = brute_force(model).value, 1e-8 * np.abs(model.r).max()
    for solution in (solve_milp(model), solve_milp(model, start=model.allowed.argmax(1))):
        assert solution.status == "optimal"
        assert solution.value == model.evaluate(solution.policy) == pytest.approx(best, abs=tolerance)
        assert solution.bound == pytest.approx(best, rel=2e-6, abs=tolerance)
        assert model.allowed[np.arange(len(model.allowed)), solution.policy].all()


@pytest.mark.parametrize("seed", range(20))
def test_the_lp_equals_policy_iteration(random_model, seed):
    model = random_model(seed)
    assert solve_lp(model).value == pytest.approx(model.p0 @ model.optimal_values(), abs=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_evaluation_equals_the_sum_that_defines_it(random_model, seed):
    model = random_model(seed)
    policy = np.random.default_rng(seed).dirichlet(np.ones(model.r.shape[1]), len(model.allowed))
    pi, where, total = policy[model.theta], model.p0, 0
    for _ in range(2500):
        total += where @ (pi * model.r).sum(1)
        where = model.discount * where @ (pi[..., None] * model.P).sum(1)
    assert model.evaluate(policy) == pytest.approx(total, abs=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_the_occupancy_bound_is_each_states_greatest_occupancy(random_model, seed):
    model = random_model(seed)
    paying = [replace(model, r=np.broadcast_to(row[:, None], model.r.shape)) for row in np.eye(len(model.r))]
    greatest = np.array([model.p0 @ variant.optimal_values() for variant in paying])
    assert (occupancy_bound(model, max_sweeps=3) >= greatest - 1e-9).all()
    assert occupancy_bound(model, max_sweeps=5000) == pytest.approx(greatest, rel=1e-3, abs=1e-6)


def test_status_and_bound_are_true_after_a_time_limit():
    customers = invent_customers(np.random.default_rng(0), n_products=20)
    model, start = customers.model(), static(customers)
    solution = solve_milp(model, time_limit=1.5, start=start)
    assert solution.status == "time_limit"
    assert model.evaluate(start) <= solution.value == model.evaluate(solution.policy)
    assert solution.value < solution.bound <= model.p0 @ model.optimal_values()


def test_with_no_time_a_cold_start_has_no_policy_but_a_valid_bound():
    model = invent_customers(np.random.default_rng(0), n_products=5).model()
    solution = solve_milp(model, time_limit=1e-9)
    assert (solution.policy, solution.status) == (None, "time_limit")
    assert np.isnan(solution.value)
    assert brute_force(model).value <= solution.bound < np.inf


def test_highs_receives_the_warm_start(monkeypatch):
    """Given no time, HiGHS can hold the start's objective only if it was handed the start."""
    customers = invent_customers(np.random.default_rng(0), n_products=6)
    model, start, objectives = customers.model(), static(customers), []
    run = solve._Highs.callSolver

    def watched(self, lp):
        run(self, lp)
        objectives.append(-lp.solverModel.getInfo().objective_function_value)

    monkeypatch.setattr(solve._Highs, "callSolver", watched)
    solve_milp(model, time_limit=1e-9, start=start)
    assert objectives[0] * model.r.max() / solve.MASS == pytest.approx(model.evaluate(start))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"discount": 1.0}, "never ends"),
        ({"discount": 1.5}, "between 0 and 1"),
        ({"p0": np.array([0.5, 0.2])}, "sum to 1"),
        ({"P": np.ones((2, 2, 2))}, "row of P"),
        ({"r": np.full((2, 2), np.nan)}, "finite"),
        ({"theta": np.array([0, 1])}, "observation"),
        ({"p0": np.ones(3) / 3}, "do not all fit"),
    ],
)
def test_a_bad_model_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        replace(figure_1(0.9), **change)


def test_a_bad_start_and_a_hopeless_enumeration_are_refused():
    with pytest.raises(InputError, match="allowed actions"):
        solve_milp(figure_1(0.9), start=np.array([2]))
    with pytest.raises(InputError, match="too many"):
        brute_force(sat.encode(np.arange(1, 31).reshape(10, 3)))
