from dataclasses import replace

import numpy as np
import pytest

from lib.imdp.solve import Solution, brute_force
from lib.shop.customers import Traffic
from lib.shop.fit import Visits
from lib.shop.rules import no_recommendations, score_slates
from lib.shop.simulation import invent_customers, simulate
from lib.studies import imdp
from lib.studies.imdp import score_method


@pytest.mark.parametrize("seed", range(3))
def test_imdp_scores_the_best_of_all_tables(seed):
    customers = invent_customers(np.random.default_rng(seed), n_products=4)
    model = customers.model()
    lower, upper = model.evaluate(np.arange(4)), model.p0 @ model.optimal_values()
    for method in ("imdp", "milp"):
        row = score_method(customers, method, 60).iloc[0]
        assert row["status"] == "optimal"
        assert row["score"] == pytest.approx((brute_force(model).value - lower) / (upper - lower), abs=1e-5)


def test_iterated_is_static_three_more_times_under_the_last_tables_traffic():
    shop = replace(invent_customers(np.random.default_rng(0), 10, 12), kappa_r=0.1)
    model, tables = shop.model(), [np.arange(12)]
    for _ in range(5):
        views = model.occupancy(tables[-1]).sum(1).reshape(10, 12)
        tables.append(np.where(np.eye(12), 0, views.T @ np.exp(shop.eta)).argmax(1))
    _, static, once, twice, thrice, further = (table.tolist() for table in tables)
    assert thrice not in (static, once, twice, further), "in this shop every round matters"
    assert score_method(shop, "static", 1)["policy"][0].tolist() == static
    assert score_method(shop, "iterated", 1)["policy"][0].tolist() == thrice


def test_imdp_starts_from_static_and_the_papers_milp_from_nothing():
    shop = invent_customers(np.random.default_rng(0), n_products=6)
    static, warm, cold = (score_method(shop, name, 1e-9).iloc[0] for name in ("static", "imdp", "milp"))
    assert warm["score"] == static["score"] and cold["policy"] is None


def leads(customers, n_visitors):
    """Of the best rules over Static, by where they are scored, with three segments fitted to a log."""
    visits = Visits.of(simulate(customers, n_visitors, np.random.default_rng(0)), customers.n_products)
    case = imdp.CaseStudy(None, visits, None, fits=[], instances=[np.arange(customers.n_products)])
    answers = imdp.uncertainty(case, imdp.Settings(n_segments=3, n_resamples=4))
    return answers["uncertainty"].groupby("scored_on")["lead"].mean()


def test_a_real_lead_survives_on_the_other_half_of_the_visitors():
    customers = invent_customers(np.random.default_rng(1), 3, 10)
    truth = score_slates([customers], 1).eval("best - static")[0]
    assert truth > 0.2
    assert leads(customers, 20_000).tolist() == pytest.approx([truth] * 3, abs=0.04)


def test_a_lead_that_is_the_fits_noise_does_not():
    one_kind = invent_customers(np.random.default_rng(1), 1, 10)
    indifferent = replace(one_kind, eta=np.full((1, 10), one_kind.eta.mean()))  # no product is better
    found = leads(indifferent, 300)
    assert found["the same fit"] > 0.15
    assert found["the other half"] < 0.05
    assert found["the other half"] < found["another resample"] < found["the same fit"]


def test_each_point_of_the_sensitivity_table_has_its_own_customers():
    settings = imdp.Settings(n_segments=2, methods="static", questions="sensitivity")
    results = imdp.experiment(settings)
    table = results.extras["sensitivity"].set_index(["kappa_r", "kappa_n", "contrast"])
    for point in ((0.6, 0.9, 1.0), (0.8, 0.8, 0.25)):
        customers = imdp.fit(
            results.case.visits, settings, **dict(zip(table.index.names, point, strict=True))
        )
        scores = score_slates(results.case.shops_of(customers), 1)
        assert table.loc[point, "lead"] == pytest.approx((scores["best"] - scores["static"]).mean())


@pytest.mark.parametrize(("questions", "extras"), [("none", []), ("slates,margins", ["slates", "margins"])])
def test_the_questions_asked_are_the_ones_answered(questions, extras):
    results = imdp.experiment(imdp.Settings(n_segments=2, methods="static", questions=questions))
    assert list(results.extras) == extras
    assert list(results.rules(2)) == ["page", "share of views", "static"]


def test_a_new_entry_of_the_table_is_a_method(monkeypatch):
    shop = invent_customers(np.random.default_rng(0), n_products=4)
    nothing = no_recommendations(shop)
    monkeypatch.setitem(imdp.METHODS, "nothing", lambda shop, _: Solution.unproved(shop.model(), nothing))
    row = score_method(shop, "nothing", 1).iloc[0]
    assert (row["score"], row["conversion"]) == (0, pytest.approx(Traffic(shop, nothing).value))
