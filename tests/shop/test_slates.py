import itertools
from dataclasses import replace

import numpy as np
import pytest

from lib.imdp.solve import solve
from lib.shop.customers import Traffic
from lib.shop.fit import Visits, as_customers, fit_customers, lead_in_likelihood
from lib.shop.rules import Slot, best_slates, clairvoyant, pagewise, static_slates
from lib.shop.simulation import invent_customers, monte_carlo, recovery, simulate


def shop(seed, n_products=5):
    rng = np.random.default_rng(seed)
    return replace(
        invent_customers(rng, 3, n_products), kappa_r=0.6, margins=rng.uniform(-0.2, 2, n_products)
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_structured_model_equals_the_general_one(seed):
    customers, rng = shop(seed), np.random.default_rng(seed)
    slates = np.array([rng.permutation(5)[:2] for _ in range(5)])
    model, actions, traffic = customers.model(slate=2), slates @ [5, 1], Traffic(customers, slates)
    assert traffic.value == pytest.approx(model.evaluate(actions))
    assert traffic.views.ravel() == pytest.approx(model.occupancy(actions).sum(1))
    assert clairvoyant(customers, 2) == pytest.approx(model.p0 @ model.optimal_values())


@pytest.mark.parametrize("seed", range(5))
def test_swap_gains_equal_new_solves(seed):
    slates = np.array([np.random.default_rng([seed, page]).permutation(5)[:3] for page in range(5)])
    slot, policy = Slot(shop(seed), slates[:, :2]), slates[:, 2]
    gains = slot.swap_gains(policy)
    for page, product in np.argwhere(slot.allowed):
        swapped = np.where(np.arange(5) == page, product, policy)
        assert gains[page, product] == pytest.approx(
            slot.evaluate(swapped) - slot.evaluate(policy), abs=1e-12
        )


@pytest.mark.parametrize(("seed", "size"), list(itertools.product(range(4), (1, 2))))
def test_alternating_search_ends_between_static_and_the_proved_optimum(seed, size):
    customers = shop(seed, 6)
    slates, optimum = best_slates(customers, size), solve(customers.model(size)).value
    value = Traffic(customers, slates).value
    assert Traffic(customers, static_slates(customers, size)).value <= value <= optimum * (1 + 1e-6)
    assert value == pytest.approx(optimum, rel=0.01)
    for page, row in enumerate(slates.tolist()):
        shown = [product for product in row if product != page]
        assert row[: len(shown)] == shown == list(dict.fromkeys(shown)), "no repeats, and empty slots last"


def test_pagewise_is_each_pages_best_rule_when_alone():
    customers, pages = shop(1), np.arange(5)
    alone = [
        [Traffic(customers, np.where(pages == page, product, pages)).value for product in pages]
        for page in pages
    ]
    assert pagewise(customers).tolist() == np.argmax(alone, axis=1).tolist()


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


def test_segments_predict_held_out_visitors_better_only_where_there_are_some():
    rng = np.random.default_rng(0)
    for n_segments, (least, most) in {3: (0.1, 9), 1: (-0.05, 0.01)}.items():
        own, other = Visits.of(simulate(invent_customers(rng, n_segments, 12), 4000, rng), 12).split(0.5, rng)
        three, one = (as_customers(fit_customers(own, n, 0.8, 2, 0), 0.8, 0.8) for n in (3, 1))
        assert least < lead_in_likelihood(three, one, other).mean() < most


def test_a_log_without_orders_converts_at_the_assumed_rate_and_keeps_its_visit_length():
    rng = np.random.default_rng(0)
    visits = Visits.of(simulate(invent_customers(rng, 2, 8), 3000, rng).query("event == 'view'"), 8)
    traffic = Traffic(
        as_customers(fit_customers(visits, 2, 0.8, 1, 0, purchase_rate=0.05), 0.8, 0.8), np.arange(8)
    )
    assert traffic.value == pytest.approx(0.05)
    assert traffic.views.sum() == pytest.approx(visits.counts()["views"] / 3000, rel=0.03)


def test_no_contrast_gives_all_segments_one_taste():
    alike = shop(0).with_contrast(0)
    tastes = alike.start() / alike.shares[:, None]
    assert tastes == pytest.approx(tastes[[0, 0, 0]])
    assert alike.weights[2].sum(1) == pytest.approx(shop(0).weights[2].sum(1))
