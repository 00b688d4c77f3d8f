import itertools
from dataclasses import replace

import numpy as np
import pytest

from lib.imdp.solve import solve
from lib.shop import rules
from lib.shop.customers import Customers, Traffic
from lib.shop.rules import best_slates, clairvoyant, pagewise, static_slates
from lib.shop.simulation import invent_customers


def shop(seed, n_products=5):
    rng = np.random.default_rng(seed)
    return replace(
        invent_customers(rng, 3, n_products), kappa_r=0.6, margins=rng.uniform(-0.2, 2, n_products)
    )


def test_static_recommends_what_each_pages_visitors_value():
    eta = np.array([[3.0, 2, -9, -9], [-9, -9, 3, 2]])
    customers = Customers(np.array([0.5, 0.5]), eta, np.array([3.0, 3]), 0.8, 0.8)
    assert rules.static(customers).tolist() == rules.iterated(customers).tolist() == [1, 0, 3, 2]
    table = rules.rules_table(customers, np.array(list("abcd")), {"rule": np.array([1, 1, 3, 2])})
    assert dict(zip(table["page"], table["rule"], strict=True)) == {
        "a": "b",
        "b": "nothing",
        "c": "d",
        "d": "c",
    }


def test_pagewise_is_each_pages_best_rule_when_alone():
    customers, pages = shop(1), np.arange(5)
    alone = [
        [Traffic(customers, np.where(pages == page, product, pages)).value for product in pages]
        for page in pages
    ]
    assert pagewise(customers).tolist() == np.argmax(alone, axis=1).tolist()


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


def test_the_score_is_the_share_of_the_clairvoyants_gain():
    assert [rules.score(q, 0.02, 0.06) for q in (0.01, 0.02, 0.05, 0.06)] == pytest.approx(
        [-0.25, 0, 0.75, 1]
    )
    assert np.isnan(rules.score(0.02, 0.02, 0.02))


def test_slates_are_made_for_the_maker_and_scored_on_the_shop():
    judge, maker = shop(0), shop(1)
    row, model = rules.score_slates([judge], 1, [maker]).iloc[0], judge.model()
    lower, upper = model.evaluate(np.arange(5)), model.p0 @ model.optimal_values()
    for name, make in {"static": static_slates, "best": best_slates}.items():
        assert row[name] == pytest.approx((model.evaluate(make(maker, 1)[:, 0]) - lower) / (upper - lower))


@pytest.mark.parametrize(("seed", "size"), list(itertools.product(range(4), (1, 2, 3))))
def test_the_clairvoyant_equals_the_mdps_optimum(seed, size):
    model = shop(seed).model(size)
    assert clairvoyant(shop(seed), size) == pytest.approx(model.p0 @ model.optimal_values(), rel=1e-10)
