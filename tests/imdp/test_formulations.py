import numpy as np
import pulp
import pytest

from lib.imdp.bounds import occupancy_range
from lib.imdp.examples import random_model
from lib.imdp.formulations import add_lower_bounds, lp_4_1, milp_4_4, program_4_2
from lib.imdp.model import Model
from lib.imdp.solve import brute_force, solve_lp


@pytest.mark.parametrize("seed", range(20))
def test_the_lp_equals_policy_iteration(seed):
    model = random_model(seed)
    assert solve_lp(model).value == pytest.approx(model.p0 @ model.optimal_values(), rel=1e-7, abs=1e-9)


def optimum(program):
    """Straight from the program, as a solver would value the policy anew and so hide a fault."""
    assert program.problem.solve(pulp.HiGHS(msg=False, gapRel=1e-9)) == pulp.LpStatusOptimal
    return program.problem.objective.value()


def dense_model(seed):
    rng = np.random.default_rng(seed)
    P, p0 = rng.dirichlet(np.full(5, 0.3), (5, 3)), rng.dirichlet(np.ones(5))
    return Model(P, rng.normal(size=(5, 3)), p0, np.arange(5) % 2, np.ones((2, 3), dtype=bool), 0.8)


@pytest.mark.parametrize("seed", range(3))
def test_the_optimum_of_4_1_is_the_clairvoyants_return(seed):
    model = dense_model(seed)
    assert optimum(lp_4_1(model, mass=3)) == pytest.approx(3 * model.p0 @ model.optimal_values())


@pytest.mark.parametrize("seed", range(3))
def test_4_2_gives_a_randomized_policy_its_return(seed):
    model, psi = dense_model(seed), np.random.default_rng(seed).dirichlet(np.ones(3), 2)
    assert program_4_2(model, psi) == pytest.approx(model.evaluate(psi))
    assert np.isnan(program_4_2(model, psi / 2)), "no u is feasible unless ψ sums to 1"


@pytest.mark.parametrize("seed", range(3))
def test_the_optimum_of_4_4_is_the_best_deterministic_return(seed):
    model = dense_model(seed)
    d_lo, d_hi = occupancy_range(model)
    program = milp_4_4(model, d_hi)
    assert optimum(program) == pytest.approx(brute_force(model).value, abs=1e-5)
    add_lower_bounds(program, model.theta, d_lo)
    assert optimum(program) == pytest.approx(brute_force(model).value, abs=1e-5)


def test_4_4_has_the_papers_constraints_and_no_others():
    """No optimum could show this, as some of them follow from the rest."""
    model, rng = dense_model(0), np.random.default_rng(0)
    u, d, psi, d_bar = rng.random((5, 3)), rng.random(5), rng.random((2, 3)), rng.random(5)
    program = milp_4_4(model, d_bar)
    for variables, values in ((program.u, u), (dict(enumerate(program.d)), d), (program.psi, psi)):
        for place, variable in variables.items():
            variable.varValue = values[place]
    rows = program.problem.constraints()

    zero = np.r_[d - model.p0 - 0.8 * np.einsum("sat,sa->t", model.P, u), d - u.sum(1), psi.sum(1) - 1]
    top = d_bar[:, None] * psi[model.theta]
    positive = np.r_[top - u, u - (top - d_bar[:, None] + d[:, None])].ravel()
    assert sorted(abs(row.value()) for row in rows if not row.sense) == pytest.approx(sorted(abs(zero)))
    assert sorted(row.sense * row.value() for row in rows if row.sense) == pytest.approx(sorted(positive))


def test_lower_bounds_on_occupancy_tighten_the_relaxation():
    model = dense_model(0)
    d_lo, d_hi = occupancy_range(model)
    program = milp_4_4(model, d_hi)
    for variable in program.psi.values():
        variable.cat = pulp.LpContinuous
    loose = optimum(program)
    add_lower_bounds(program, model.theta, d_lo)
    assert brute_force(model).value - 1e-7 <= optimum(program) < loose - 1e-3
