import itertools
from dataclasses import replace

import numpy as np
import pytest

from lib.errors import InputError
from lib.imdp import examples
from lib.imdp.examples import classics, figure_1, figure_2, lock, tiger, with_last_action
from lib.imdp.pomdp import Pomdp, cross_product, with_memory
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


def test_actions_that_show_the_same_share_a_hub():
    assert cross_product(tiger()).hubs.shape[0] == 4  # each state, after listening and after either door


def test_lists_will_do_for_a_pomdp():
    parts = {name: getattr(tiger(), name).tolist() for name in ("T", "Z", "R", "start")}
    assert solve(cross_product(with_memory(replace(tiger(), **parts), 1))).value == pytest.approx(-20)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"T": [[[1, 0]] * 3, [[1, 0], [1, 0], [1, 0.5]]]}, "T for state 1 and action 2 sums to 1.5"),
        (
            {"Z": [[[1, 0], [1, 0]]] * 2 + [[[1, 0], [0.8, 0.1]]]},
            "Z for action 2 and next state 1 sums to 0.9",
        ),
        ({"Z": np.full((2, 3, 2), 0.5)}, r"Z has shape \(2, 3, 2\), .* = \(3, 2, 2\)"),
        ({"R": [[0, 0, 0], [0, np.nan, 0]]}, "reward of state 1 and action 1 is nan"),
        ({"start": [1, 1]}, "start sums to 2"),
        ({"start": [[1], [0, 0]]}, "same length"),
        ({"actions": ["listen"]}, r"actions has shape \(1,\)"),
        ({"observations": 2}, "a list of names"),
    ],
)
def test_a_bad_pomdp_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        replace(tiger(), **change)


@pytest.mark.parametrize("gamma", [0.5, 0.9, 0.99])
def test_the_figures_models_have_their_closed_forms(gamma):
    assert brute_force(figure_1(gamma)).value == pytest.approx(1)
    assert brute_force(with_last_action(figure_1(gamma))).value == pytest.approx(1 / (1 - gamma))
    assert brute_force(figure_2(gamma)).value == 0
    assert figure_2(gamma).evaluate(np.array([[0.5, 0.5]])) == pytest.approx(gamma / (2 - gamma) ** 2)
    assert brute_force(with_last_action(figure_2(gamma))).value == pytest.approx(gamma)


@pytest.mark.parametrize("seed", range(3))
def test_every_controller_has_its_value(seed):
    rng = np.random.default_rng(seed)
    T, Z = rng.dirichlet(np.ones(3), (3, 2)), rng.dirichlet(np.ones(2), (2, 3))
    pomdp = Pomdp(T, Z, rng.normal(size=(3, 2)), rng.dirichlet(np.ones(3)), 0.7, ("a", "b"), ("x", "y"))
    model = cross_product(with_memory(pomdp, 3))
    for policy in rng.integers(6, size=(10, 7)):
        reply = np.eye(6)[policy[:-1]].reshape(2, 3, 2, 3)  # (observation, node, action, next node)
        acting, total = pomdp.start[:, None, None] * np.eye(6)[policy[-1]].reshape(2, 3), 0
        for _ in range(80):
            total += (acting.sum(2) * pomdp.R).sum()
            acting = 0.7 * np.einsum("san,sat,ato,onbm->tbm", acting, T, Z, reply)
        assert model.evaluate(policy) == pytest.approx(total)


def test_the_factored_milp_finds_the_best_controller():
    model = cross_product(with_memory(classics()["corridor"], 2))
    assert solve(model, method="milp", factors=(2, 2)).value == pytest.approx(brute_force(model).value)


@pytest.mark.parametrize(("name", "value"), [("4×4 grid", 0.516654), ("cheese maze", 0.652284)])
def test_the_mazes_have_the_values_of_the_classic_files(name, value):
    assert solve(cross_product(classics()[name])).value == pytest.approx(value, rel=2e-5)


def test_the_solver_opens_a_lock_that_a_descent_cannot():
    model, wrong = lock(np.array([2, 1, 2, 1])), np.zeros(4, dtype=int)
    assert [value for _, value in local_search(model, model.allowed, wrong)] == [0]
    assert solve(model, start=wrong).policy.tolist() == [2, 1, 2, 1]
