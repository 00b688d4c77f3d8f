import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax

from lib.errors import InputError
from lib.shop import rules
from lib.shop.customers import Customers, Traffic
from lib.shop.fit import Likelihood, Visits, as_customers, fit_customers, lead_in_likelihood
from lib.shop.simulation import invent_customers, simulate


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


def test_the_halves_share_no_visitor_and_a_resample_has_as_many():
    rng = np.random.default_rng(0)
    visits = Visits.of(simulate(invent_customers(rng, 2, 6), 1000, rng), 6)
    half, rest = visits.split(0.5, rng)
    assert 450 < half.visitors.sum() == 1000 - rest.visitors.sum() < 550
    assert (half.visitors @ half.views + rest.visitors @ rest.views == visits.visitors @ visits.views).all()
    again = visits.resampled(rng)
    assert again.visitors.sum() == 1000 and len(again.visitors) < len(visits.visitors)
