from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from lib.errors import InputError
from lib.imdp.examples import figure_1, random_model
from lib.imdp.model import Model


@pytest.mark.parametrize("seed", range(20))
def test_evaluation_equals_the_sum_that_defines_it(seed):
    model = random_model(seed)
    policy = np.random.default_rng(seed).dirichlet(np.ones(model.r.shape[1]), len(model.allowed))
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
    policy = np.random.default_rng(seed).dirichlet(np.ones(len(corners)), len(model.allowed))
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


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"discount": 1.0}, "never ends"),
        ({"discount": 1.5}, "between 0 and 1"),
        ({"p0": np.array([0.5, 0.2])}, "sum to 1"),
        ({"P": np.ones((2, 2, 2))}, "row of P"),
        ({"P": np.full((2, 2, 2), np.nan)}, "row of P"),
        ({"spread": np.ones((2, 2))}, "row of spread"),
        ({"r": np.full((2, 2), np.nan)}, "finite"),
        ({"theta": np.array([0, 1])}, "observation"),
        ({"p0": np.ones(3) / 3}, "do not all fit"),
        ({"P": sparse.eye_array(2)}, "do not all fit"),
    ],
)
def test_a_bad_model_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        replace(figure_1(0.9), **change)
