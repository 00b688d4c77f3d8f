import itertools

import numpy as np
import pytest

from lib.imdp import examples
from lib.imdp.examples import classics, figure_1, figure_2, lock, tiger, with_last_action
from lib.imdp.pomdp import cross_product
from lib.imdp.search import local_search
from lib.imdp.solve import brute_force, solve, solve_milp


def clauses_satisfied(formula, values):
    return sum(
        any(values[abs(literal) - 1] == (literal > 0) for literal in clause) for clause in formula.tolist()
    )


def test_the_3sat_encoding_agrees_with_enumeration():
    satisfiable = set()
    for seed in range(12):
        rng = np.random.default_rng(seed)
        formula = np.array([rng.permutation(4)[:3] + 1 for _ in range(22)]) * rng.choice([-1, 1], (22, 3))
        model = examples.encode(formula)
        counts = {
            values: clauses_satisfied(formula, values) for values in itertools.product((0, 1), repeat=4)
        }
        for values, count in counts.items():
            assert model.evaluate(np.array(values)) == pytest.approx(count / 22)
            assert examples.satisfied_share(formula, np.array(values)) == pytest.approx(count / 22)
        assert counts[tuple(solve_milp(model).policy)] == max(counts.values())
        satisfiable.add(max(counts.values()) == 22)
    assert satisfiable == {True, False}


def test_the_tiger_has_its_known_memoryless_value():
    assert solve_milp(cross_product(tiger())).value == pytest.approx(-20)


@pytest.mark.parametrize("gamma", [0.5, 0.9, 0.99])
def test_the_figures_models_have_their_closed_forms(gamma):
    assert brute_force(figure_1(gamma)).value == pytest.approx(1)
    assert brute_force(with_last_action(figure_1(gamma))).value == pytest.approx(1 / (1 - gamma))
    assert brute_force(figure_2(gamma)).value == 0
    assert figure_2(gamma).evaluate(np.array([[0.5, 0.5]])) == pytest.approx(gamma / (2 - gamma) ** 2)
    assert brute_force(with_last_action(figure_2(gamma))).value == pytest.approx(gamma)


@pytest.mark.parametrize(("name", "value"), [("4×4 grid", 0.516654), ("cheese maze", 0.652284)])
def test_the_mazes_have_the_values_of_the_classic_files(name, value):
    assert solve(cross_product(classics()[name])).value == pytest.approx(value, rel=2e-5)


def test_the_solver_opens_a_lock_that_a_descent_cannot():
    model, wrong = lock(np.array([2, 1, 2, 1])), np.zeros(4, dtype=int)
    assert [value for _, value in local_search(model, model.allowed, wrong)] == [0]
    assert solve(model, start=wrong).policy.tolist() == [2, 1, 2, 1]
