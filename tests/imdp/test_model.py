import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from lib.errors import InputError
from lib.imdp.examples import figure_1, random_model
from lib.imdp.model import Model, trap


def mixture(model, seed):
    weights = model.allowed * np.random.default_rng(seed).uniform(0.1, 1, model.allowed.shape)
    return weights / weights.sum(1, keepdims=True)


def ladder(n_states):
    """Action 0 ends with a reward of 1. Action 1 climbs, and earns 100 from the top."""
    states = np.arange(n_states)
    P = sparse.csr_array((np.ones(n_states - 1), (2 * states[:-1] + 1, states[1:])), (2 * n_states, n_states))
    r = np.column_stack([np.ones(n_states), 100 * (states == n_states - 1)])
    return Model(P, r, 1.0 * (states == 0), states, np.ones((n_states, 2), dtype=bool), 1.0)


@pytest.mark.parametrize("seed", range(20))
def test_evaluation_equals_the_sum_that_defines_it(seed):
    model = random_model(seed)
    policy = mixture(model, seed)
    pi = policy[model.theta]
    step, total = model.discount * (pi[..., None] * model.P).sum(1), (pi * model.r).sum(1)
    for _ in range(20):  # each round doubles the number of terms
        total, step = total + step @ total, step @ step
    assert model.evaluate(policy) == pytest.approx(model.p0 @ total, rel=1e-8, abs=1e-9)
    assert (model.occupancy(policy) * model.r).sum() == pytest.approx(model.p0 @ total, rel=1e-8, abs=1e-9)


@pytest.mark.parametrize("n_states", [100, 400, 2500])
@pytest.mark.parametrize("kind", ["ring", "tangle"])
def test_every_linear_solver_agrees_with_a_dense_one(n_states, kind):
    rng, states = np.random.default_rng(0), np.arange(n_states)
    targets = (
        (states + 1)[:, None].repeat(3, 1) % n_states
        if kind == "ring"
        else rng.integers(n_states, size=(n_states, 3))
    )
    P = sparse.coo_array(
        (np.full(3 * n_states, 1 / 3), (states.repeat(3), targets.ravel())), (n_states, n_states)
    )
    r, p0 = rng.normal(size=(n_states, 1)), rng.dirichlet(np.ones(n_states))
    model = Model(P, r, p0, 0 * states, np.ones((1, 1), dtype=bool), 0.999)
    d = np.linalg.solve((np.eye(n_states) - 0.999 * P.toarray()).T, p0)
    assert model.occupancy(np.array([0]))[:, 0] == pytest.approx(d, abs=1e-9)
    assert model.evaluate(np.array([0])) == pytest.approx(d @ r[:, 0], rel=1e-9)


def test_hubs_are_the_product_of_their_two_steps():
    rng = np.random.default_rng(0)
    P, spread = rng.dirichlet(np.ones(2), (5, 3)), rng.dirichlet(np.ones(5), 2)
    plain = Model(
        P @ spread, rng.normal(size=(5, 3)), spread[0], np.arange(5) % 2, np.ones((2, 3), dtype=bool), 0.9
    )
    policy = np.array([2, 0])
    assert replace(plain, P=P, spread=spread).occupancy(policy) == pytest.approx(plain.occupancy(policy))


@pytest.mark.parametrize("seed", range(5))
def test_swap_gains_are_the_slope_towards_each_action(seed):
    model = replace(random_model(seed), discount=0.9)
    corners = np.eye(model.r.shape[1])
    model = replace(model, allowed=np.ones_like(model.allowed))
    policy = mixture(model, seed)
    for (o, a), gain in np.ndenumerate(model.swap_gains(policy)):
        moved = policy.copy()
        moved[o] += 1e-6 * (corners[a] - policy[o])
        slope = (model.evaluate(moved) - model.evaluate(policy)) / 1e-6
        assert gain == pytest.approx(slope, abs=1e-3 * np.abs(model.r).max())


def test_undiscounted_a_loop_is_an_end_if_it_pays_nothing_or_cannot_be_reached():
    P = np.array([[[0.5, 0.5, 0]], [[0, 1, 0]], [[0, 0, 1]]])
    parts = (
        np.array([[1.0], [0], [7]]),
        np.eye(3)[0],
        np.zeros(3, dtype=int),
        np.ones((1, 1), dtype=bool),
        1.0,
    )
    assert Model(P, *parts).evaluate(np.array([0])) == pytest.approx(2)
    P[1, 0] = [0, 0.9, 0.1]
    with pytest.raises(InputError, match="never ends"):
        Model(P, *parts)


@pytest.mark.parametrize("seed", range(40))
def test_a_trap_is_the_union_of_the_sets_that_a_policy_can_stay_in(seed):
    rng = np.random.default_rng(seed)
    P, spread = (rng.multinomial(2, np.ones(7) / 7, shape) / 2 for shape in (7 * 3, 7))
    P[rng.random(len(P)) < 0.15] *= 0.5
    spread = np.eye(7) if seed % 2 else spread
    among, allowed = rng.random(7) < 0.9, rng.random((7, 3)) < 0.8
    union = np.zeros(7, dtype=bool)
    for states in map(np.array, itertools.product((False, True), repeat=7)):
        stays = ((P @ spread @ states == 1).reshape(7, 3) & allowed).any(1)
        if (stays & among)[states].all():
            union |= states
    assert trap(sparse.csr_array(P), sparse.csr_array(spread), among, allowed).tolist() == union.tolist()


def test_a_long_undiscounted_chain_takes_few_rounds_of_policy_iteration(monkeypatch):
    rounds, chain = [], Model.chain

    def counted(model, actions):
        rounds.append(1)
        assert len(rounds) < 30
        return chain(model, actions)

    monkeypatch.setattr(Model, "chain", counted)
    model = ladder(40_000)
    assert model.lifetime == pytest.approx(40_000)
    np.testing.assert_allclose(model.optimal_values(), 100)


def test_lists_will_do_for_every_array():
    model = Model([[[1], [0]], [[0.5], [0]]], [[0, 1], [2, 3]], [1, 0], [0, 0], [[True, True]], 1, [[0, 1]])
    assert model.evaluate([0]) == model.evaluate((0.0,)) == model.evaluate([[1, 0]]) == pytest.approx(4)
    assert model.occupancy([0]) == pytest.approx(np.array([[1, 0], [2, 0]]))
    assert model.evaluate([True]) == 1


@pytest.mark.parametrize("method", [Model.evaluate, Model.occupancy])
@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ([0], r"shape \(1,\), and needs \(observations,\) = \(2,\) or"),
        ([0, 0, 0], r"shape \(3,\)"),
        (0, r"shape \(\)"),
        ([[1], [1]], r"shape \(2, 1\)"),
        ([0, -1], "observation 1 the action -1, but .* from 0 to 1"),
        ([2, 0], "observation 0 the action 2,"),
        ([0.5, 0], "observation 0 the action 0.5,"),
        ([0, np.nan], "observation 1 the action nan,"),
        ([0, 1], "observation 1 the action 1, which is not allowed"),
        ([[1, 0], [0.9, 0.1]], "observation 1 the action 1, which is not allowed"),
        ([[1, 1], [1, 0]], "for observation 0 sums to 2, and must sum to 1"),
        ([[1, 0], [0.5, 0]], "for observation 1 sums to 0.5"),
        ([[1.5, -0.5], [1, 0]], "for observation 0 has the negative probability -0.5"),
        ([[np.nan, 1], [1, 0]], "for observation 0 sums to nan"),
        ([[1, 0], [1]], "same length"),
        (["0", "0"], "only real numbers"),
        (None, "only real numbers"),
    ],
)
def test_a_bad_policy_is_refused(method, policy, message):
    model = replace(figure_1(0.9), theta=[0, 1], allowed=[[True, True], [True, False]])
    with pytest.raises(InputError, match=f"the policy.*{message}"):
        method(model, policy)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"discount": 1.0}, "never ends"),
        ({"discount": 1.5}, "between 0 and 1"),
        ({"discount": "0.9"}, "the discount must be one number"),
        ({"p0": [0.5, 0.2]}, "p0 sums to 0.7, and must sum to 1"),
        ({"p0": [1.5, -0.5]}, "p0 has the negative probability -0.5"),
        ({"p0": np.ones(3) / 3}, r"p0 has shape \(3,\)"),
        ({"P": [[[1, 0], [0, 1]], [[1, 0.25], [0, 1]]]}, "P for state 1 and action 0 sums to 1.25"),
        ({"P": sparse.csr_array([[1, 0], [1, -0.5], [0, 0], [0, 0]])}, "state 0 and action 1 has the neg"),
        ({"P": np.full((2, 2, 2), np.nan)}, "P for state 0 and action 0 sums to nan"),
        ({"P": sparse.eye_array(2)}, r"P has shape \(2, 2\), .* = \(4, 2\)"),
        ({"P": [[[1, 0], [0, 1]], [[1, 0]]]}, "the rows of P must all have the same length"),
        ({"P": np.zeros((2, 2, 2), dtype=complex)}, "P must hold only real numbers"),
        ({"spread": [[1, 0], [1, 1]]}, "spread for hub 1 sums to 2"),
        ({"spread": [1, 0]}, r"spread has shape \(2,\)"),
        ({"r": [[0, 1], [np.inf, 0]]}, "reward of state 1 and action 0 is inf"),
        ({"r": [[0, None], [1, 0]]}, "reward of state 0 and action 1 is nan"),
        ({"r": [[0, 1], [1, -1e308]]}, "reward of state 1 and action 1 is -1e\\+308"),
        ({"r": [["a", "b"], ["c", "d"]]}, "r must hold only real numbers"),
        ({"r": [0, 1]}, r"r has shape \(2,\)"),
        ({"theta": [0, 1]}, "state 1 the observation 1, but .* from 0 to 0"),
        ({"theta": [0.5, 0]}, "state 0 the observation 0.5"),
        ({"allowed": [[0, 1]]}, "True or False"),
        ({"allowed": [True, True]}, r"allowed has shape \(2,\)"),
        ({"allowed": [[True, True], [False, False]]}, "observation 1 has no allowed action"),
    ],
)
def test_a_bad_model_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        replace(figure_1(0.9), **change)
