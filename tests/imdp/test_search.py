import numpy as np
import pytest

from lib.imdp import branching
from lib.imdp.clock import Clock
from lib.imdp.examples import random_model
from lib.imdp.model import Model
from lib.imdp.search import Best
from lib.imdp.solve import brute_force, solve
from lib.shop.simulation import invent_customers


def shop(seed, n_products):
    return invent_customers(np.random.default_rng(seed), n_products=n_products)


@pytest.mark.parametrize("waiting", [0, branching.MAX_WAITING])
@pytest.mark.parametrize("seed", range(30))
def test_branch_and_bound_alone_finds_the_optimum_from_a_poor_start(monkeypatch, seed, waiting):
    monkeypatch.setattr(branching, "MAX_WAITING", waiting)
    model = random_model(seed) if seed % 3 else shop(seed, 4).model()
    best = Best(model, Clock())
    best.offer(model.allowed.argmax(1))
    list(branching.branch_and_bound(best))
    assert best.proved
    assert best.value == pytest.approx(brute_force(model).value, rel=1e-6, abs=1e-9 * best.unit)


@pytest.mark.parametrize("seed", range(10))
def test_local_search_claims_no_more_than_it_knows(seed):
    model = random_model(seed)
    solution, best = solve(model, method="local"), brute_force(model).value
    assert solution.value == pytest.approx(best, rel=1e-6, abs=1e-9)
    assert solution.bound == pytest.approx(model.p0 @ model.optimal_values(), rel=1e-6, abs=1e-9)
    assert solution.status == ("heuristic" if solution.gap > 1e-6 * abs(best) + 1e-12 else "optimal")


def test_restarts_evaluate_no_policy_twice(monkeypatch):
    evaluated, rho = [], Model.rho
    monkeypatch.setattr(
        Model, "rho", lambda model, policy: evaluated.append(tuple(policy)) or rho(model, policy)
    )
    solve(shop(0, 3).model(), method="local")
    assert 1 < len(evaluated) == len(set(evaluated))
