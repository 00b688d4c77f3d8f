from dataclasses import replace

import numpy as np
import pytest

from lib.shop import rules
from lib.shop.customers import Traffic
from lib.shop.rules import best_slates
from lib.shop.simulation import invent_customers, monte_carlo, recovery, simulate


def shop(seed, n_products=5):
    rng = np.random.default_rng(seed)
    return replace(
        invent_customers(rng, 3, n_products), kappa_r=0.6, margins=rng.uniform(-0.2, 2, n_products)
    )


def test_simulated_visits_convert_at_the_exact_rate():
    rng = np.random.default_rng(0)
    customers = replace(invent_customers(rng, 3, 5), kappa_r=0.3)
    for policy in (rules.no_recommendations(customers), rules.static(customers)):
        events = simulate(customers, 100_000, rng, policy)["event"].value_counts() / 100_000
        assert events["order"] == pytest.approx(customers.model().evaluate(policy), abs=0.006)
        assert events["view"] == pytest.approx(Traffic(customers, policy).views.sum(), rel=0.02)


def test_simulated_slates_convert_at_the_exact_rate():
    customers, rng = replace(shop(0), margins=None), np.random.default_rng(0)
    slates = best_slates(customers, 3)
    orders = (simulate(customers, 100_000, rng, slates)["event"] == "order").sum()
    assert orders / 100_000 == pytest.approx(Traffic(customers, slates).value, abs=0.005)
    table = monte_carlo(customers, 50_000, seed=0)
    assert len(table) == 2 and ((table["exact"] - table["simulated"]).abs() < 2 * table["simulated_ci"]).all()


def test_more_visitors_recover_the_segments_better():
    few, many = (recovery(n, 1, seed=0).iloc[0] for n in (1500, 50_000))  # the second is fitted in two stages
    assert many["tastes"] < few["tastes"] / 2 and many["tastes"] < 0.08
    assert abs(many["conversion"]) < 0.06 and many["gain_kept"] > 0.95
