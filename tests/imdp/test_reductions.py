import itertools

import numpy as np
import pytest

from lib.imdp import sat
from lib.imdp.examples import figure_1, figure_2, tiger, with_last_action
from lib.imdp.pomdp import Pomdp, cross_product
from lib.imdp.solve import brute_force, solve_milp


def clauses_satisfied(formula, values):
    return sum(
        any(values[abs(literal) - 1] == (literal > 0) for literal in clause) for clause in formula.tolist()
    )


def test_the_3sat_encoding_agrees_with_enumeration():
    satisfiable = set()
    for seed in range(12):
        rng = np.random.default_rng(seed)
        formula = np.array([rng.permutation(4)[:3] + 1 for _ in range(22)]) * rng.choice([-1, 1], (22, 3))
        model = sat.encode(formula)
        counts = {
            values: clauses_satisfied(formula, values) for values in itertools.product((0, 1), repeat=4)
        }
        for values, count in counts.items():
            assert model.evaluate(np.array(values)) == pytest.approx(count / 22)
            assert sat.satisfied_share(formula, np.array(values)) == pytest.approx(count / 22)
        assert counts[tuple(solve_milp(model).policy)] == max(counts.values())
        satisfiable.add(max(counts.values()) == 22)
    assert satisfiable == {True, False}


def test_the_tiger_has_its_known_memoryless_value():
    assert solve_milp(cross_product(tiger())).value == pytest.approx(-20)


@pytest.mark.parametrize("seed", range(5))
def test_the_cross_product_gives_every_memoryless_policy_its_value(seed):
    rng = np.random.default_rng(seed)
    T, Z = rng.dirichlet(np.ones(4), (4, 2)), rng.dirichlet(np.ones(3), (2, 4))
    pomdp = Pomdp(T, Z, rng.normal(size=(4, 2)), rng.dirichlet(np.ones(4)), 0.7, ("a", "b"), ("x", "y", "z"))
    for *reply, first in itertools.product((0, 1), repeat=4):
        acting, total = np.outer(pomdp.start, np.eye(2)[first]), 0  # P(state, action), discounted
        for _ in range(80):
            total += (acting * pomdp.R).sum()
            acting = 0.7 * np.einsum("sa,sat,ato,ob->tb", acting, T, Z, np.eye(2)[reply])
        assert cross_product(pomdp).evaluate(np.array([*reply, first])) == pytest.approx(total)


@pytest.mark.parametrize("gamma", [0.5, 0.9, 0.99])
def test_the_figures_models_have_their_closed_forms(gamma):
    assert brute_force(figure_1(gamma)).value == pytest.approx(1)
    assert brute_force(with_last_action(figure_1(gamma))).value == pytest.approx(1 / (1 - gamma))
    assert brute_force(figure_2(gamma)).value == 0
    assert figure_2(gamma).evaluate(np.array([[0.5, 0.5]])) == pytest.approx(gamma / (2 - gamma) ** 2)
    assert brute_force(with_last_action(figure_2(gamma))).value == pytest.approx(gamma)
