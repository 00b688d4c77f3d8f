import itertools
from dataclasses import replace

import numpy as np
import pytest

from lib.errors import InputError
from lib.imdp.examples import classics, tiger
from lib.imdp.pomdp import Pomdp, cross_product, with_memory
from lib.imdp.solve import brute_force, solve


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
