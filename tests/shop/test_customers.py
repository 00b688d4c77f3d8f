from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax

from lib.errors import InputError
from lib.imdp.solve import brute_force
from lib.shop import rules
from lib.shop.customers import Customers, Traffic
from lib.shop.fit import Likelihood, Visits, as_customers, fit_customers
from lib.shop.simulation import invent_customers, simulate
from lib.studies.imdp import score_method


def test_a_page_has_the_probabilities_of_section_6_1():
    customers = Customers(np.ones(1), np.log([[4.0, 9.0]]), np.log([2.0]), kappa_r=1.0, kappa_n=0.5)
    model = customers.model()
    alpha = 4 + 9 + (2 + 3) + 2  # buy, follow, menu, leave
    assert model.r[0].tolist() == pytest.approx([4 / (alpha - 9), 4 / alpha])
    assert model.later(np.eye(2))[0, 1].tolist() == pytest.approx([2 / alpha, (3 + 9) / alpha])
    assert model.p0.tolist() == pytest.approx([2 / 5, 3 / 5])


def test_simulated_visits_convert_at_the_exact_rate():
    rng = np.random.default_rng(0)
    customers = replace(invent_customers(rng, 3, 5), kappa_r=0.3)
    for policy in (rules.no_recommendations(customers), rules.static(customers)):
        events = simulate(customers, 100_000, rng, policy)["event"].value_counts() / 100_000
        assert events["order"] == pytest.approx(customers.model().evaluate(policy), abs=0.006)
        assert events["view"] == pytest.approx(Traffic(customers, policy).views.sum(), rel=0.02)


def test_the_likelihood_is_the_chance_of_the_visit_in_the_mdp():
    log = pd.DataFrame(
        {"visitor": [0, 0, 0, 1], "product": list("abba"), "event": ["view", "view", "order", "view"]}
    )
    likelihood = Likelihood(Visits.of(log, 2), n_segments=2, kappa=0.8)
    x = np.random.default_rng(0).normal(size=15)
    shares, taste, leave, level = likelihood.unpack(x)
    model = Customers(np.exp(shares[:, 0]), (taste + level) / 0.8, (leave + level)[:, 0], 0.8, 0.8).model()
    P = model.later(np.eye(4))
    bought = sum(model.p0[a] * P[a, 0, a + 1] * model.r[a + 1, 1] for a in (0, 2))
    left = sum(model.p0[a] * (1 - P[a, 0].sum() - model.r[a, 0]) for a in (0, 2))
    order = likelihood.visits.orders.sum(1).argsort()
    assert np.exp(likelihood.each_visit(x)[0])[order].tolist() == pytest.approx([left, bought])


def test_the_gradient_equals_finite_differences():
    rng = np.random.default_rng(0)
    likelihood = Likelihood(Visits.of(simulate(invent_customers(rng, 3, 6), 200, rng), 6), 3, 0.7)
    x = rng.normal(size=4 * 9)
    assert likelihood.loss(x)[1] == pytest.approx(
        approx_fprime(x, lambda y: likelihood.loss(y)[0], 1e-6), abs=1e-2
    )


def test_the_fit_recovers_the_customers_that_made_the_log():
    rng = np.random.default_rng(1)
    eta = np.array([[0.0, -1, -2, -3, -4, -4], [-5, -4, -4, -2, -1, -1]]) - 2
    truth = Customers(np.array([0.3, 0.7]), eta, np.array([-2.0, -1.5]), 0.8, 0.8)
    visits = Visits.of(simulate(truth, 20_000, rng), 6)
    truth = truth.restricted(visits.products.astype(int))
    fitted = as_customers(fit_customers(visits, 2, 0.8, n_starts=2, seed=0), 0.8, 0.8)
    ours, theirs = np.argsort(fitted.shares), np.argsort(truth.shares)
    assert fitted.shares[ours] == pytest.approx(truth.shares[theirs], abs=0.02)
    assert softmax(0.8 * fitted.eta[ours], 1) == pytest.approx(softmax(0.8 * truth.eta[theirs], 1), abs=0.02)
    policy = rules.static(truth)
    assert fitted.model().evaluate(policy) == pytest.approx(truth.model().evaluate(policy), rel=0.05)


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


@pytest.mark.parametrize("seed", range(3))
def test_imdp_scores_the_best_of_all_tables(seed):
    customers = invent_customers(np.random.default_rng(seed), n_products=4)
    model = customers.model()
    lower, upper = model.evaluate(np.arange(4)), model.p0 @ model.optimal_values()
    for method in ("imdp", "milp"):
        row = score_method(customers, method, 60).iloc[0]
        assert row["status"] == "optimal"
        assert row["score"] == pytest.approx((brute_force(model).value - lower) / (upper - lower), abs=1e-5)


def test_visits_keep_the_most_viewed_products_and_an_order_implies_a_view():
    events = [
        (1, "a", "view"),
        (2, "a", "view"),
        (2, "b", "view"),
        (3, "b", "view"),
        (4, "c", "view"),
        (5, "a", "order"),
    ]
    log = pd.DataFrame(events, columns=["visitor", "product", "event"])
    visits = Visits.of(log, 2)
    rows = np.column_stack([visits.views.toarray(), visits.orders.toarray(), visits.visitors]).tolist()
    assert sorted(rows) == [[0, 1, 0, 0, 1], [1, 0, 0, 0, 1], [1, 0, 1, 0, 1], [1, 1, 0, 0, 1]]
    with pytest.raises(InputError, match="only 3"):
        Visits.of(log, 4)
