from dataclasses import replace

import numpy as np
import pytest

from lib.imdp import informed as module
from lib.imdp.examples import random_model, tiger
from lib.imdp.informed import informed
from lib.imdp.pomdp import Pomdp, cross_product
from lib.imdp.search import any_policy
from lib.imdp.solve import brute_force, solve


def random_pomdp(seed, n_states=5, n_actions=3, n_seen=4):
    rng = np.random.default_rng(seed)
    T = rng.dirichlet(np.full(n_states, 0.3), (n_states, n_actions))
    Z = rng.dirichlet(np.full(n_seen, 0.5), (n_actions, n_states))
    R, start = rng.normal(size=(n_states, n_actions)), rng.dirichlet(np.ones(n_states))
    return Pomdp(T, Z, R, start, 0.9, tuple("abc"), tuple("wxyz"))


def clairvoyants_return(model):
    return model.p0 @ model.optimal_values()


@pytest.mark.parametrize("seed", range(40))
def test_every_policy_earns_the_same_and_the_clairvoyant_no_more(seed):
    model = random_model(seed) if seed % 4 else cross_product(random_pomdp(seed))
    late, noise = informed(model), 1e-9 * np.abs(model.r).max()
    policy = any_policy(model, np.random.default_rng(seed))
    assert late.evaluate(policy) == pytest.approx(model.evaluate(policy), rel=1e-9, abs=noise)
    assert clairvoyants_return(late) <= clairvoyants_return(model) + noise * model.lifetime


@pytest.mark.parametrize("seed", range(5))
def test_its_clairvoyant_earns_the_fast_informed_bound(seed):
    pomdp = random_pomdp(seed)
    q = np.zeros_like(pomdp.R)
    for _ in range(400):
        q = pomdp.R + pomdp.discount * np.einsum("sat,ato,tb->saob", pomdp.T, pomdp.Z, q).max(3).sum(2)
    assert clairvoyants_return(informed(cross_product(pomdp))) == pytest.approx((pomdp.start @ q).max())


def test_the_tigers_bound_is_that_of_listening_and_then_opening_the_right_door():
    pomdp = tiger()
    expected = (-1 + 10 * pomdp.discount) / (1 - pomdp.discount**2)
    assert clairvoyants_return(informed(cross_product(pomdp))) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(12))
def test_branching_on_it_equals_brute_force(seed):
    model = cross_product(random_pomdp(seed))
    solution = solve(model)
    assert (solution.value, solution.status) == (pytest.approx(brute_force(model).value), "optimal")


def test_a_model_that_is_too_large_or_has_no_future_comes_back(monkeypatch):
    model = cross_product(random_pomdp(0))
    myopic = replace(model, discount=0.0)
    assert informed(myopic) is myopic
    monkeypatch.setattr(module, "MAX_ENTRIES", 10)
    assert informed(model) is model
