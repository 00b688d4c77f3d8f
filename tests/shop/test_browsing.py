import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from lib.shop.browsing import Browsing, Flow, Menu
from lib.shop.browsing_fit import Counts, Rate
from lib.shop.clickstream import Clickstream
from lib.shop.evidence import Aims, Trial, tune
from lib.shop.products import Assortment
from lib.shop.recommend import recommend
from lib.shop.relevance import coverage
from lib.shop.simulation import browse, invent_shop
from lib.shop.slates import MOST_RELEVANT, Chooser


def dense(menu):
    return menu.links.toarray() + menu.belongs @ menu.tastes


def all_linked(shop):
    """So that every product is a candidate on every page."""
    return replace(
        shop, menu=Menu(sparse.csr_array(dense(shop.menu)), 0 * shop.menu.belongs, shop.menu.tastes)
    )


def no_limits(shop):
    return Assortment.plain(shop.pages[:, 0])


def clicks_of(log, n_products):
    events = log.assign(product=log["product"].astype(int), event=log["event"] == "order")
    return Clickstream.of(events.rename(columns={"event": "order"}), n_products)


def test_the_chapters_page_by_hand():
    links = sparse.csr_array([[0, 4 / 7, 3 / 7], [1, 0, 0], [1, 0, 0]])
    menu = Menu(links, np.zeros((3, 1)), np.full((1, 3), 1 / 3))
    shop = Browsing(np.eye(3)[0], np.array([0.05, 0.1, 0.3]), np.array([0.25, 0.9, 0.7]), menu, np.ones(3))
    values = [Flow(shop, np.array([[shown], [1], [2]])).value for shown in range(3)]
    assert values == pytest.approx([0.18, 0.22 / 1.4, 0.27 / 1.3])


def test_the_flow_agrees_with_a_dense_solve_and_with_simulated_visits():
    rng = np.random.default_rng(0)
    shop = replace(invent_shop(rng, 12, 4), lift=3.0)
    slates = np.array([rng.permutation(12)[:3] for _ in range(12)])
    weights = shop.onward[:, None] * dense(shop.menu)
    weights[shop.pages, slates] *= np.where(slates == shop.pages, 1, 3)
    total = weights.sum(1) + shop.buy + shop.leave
    N, flow = np.linalg.inv(np.eye(12) - weights / total[:, None]), Flow(shop, slates)
    assert flow.values == pytest.approx(N @ (shop.buy / total), rel=1e-5)
    assert flow.views == pytest.approx(shop.start @ N, rel=1e-5)
    events = browse(shop, 100_000, rng, slates)["event"].value_counts() / 100_000
    assert (events["order"], events["view"]) == pytest.approx((flow.value, flow.views.sum()), rel=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_policy_iteration_finds_the_best_of_all_tables(seed):
    rng = np.random.default_rng(seed)
    shop = all_linked(replace(invent_shop(rng, 4, 4), margins=rng.lognormal(0, 0.3, 4)))
    choices = [itertools.combinations(set(range(4)) - {page}, 2) for page in range(4)]
    flows = [Flow(shop, np.array(table)) for table in itertools.product(*choices)]
    for multiplier, loss in {0: 1e-5, 0.3: 0.01, 2: 0.01}.items():  # exact only with no multiplier
        found = Flow(shop, Chooser(shop, no_limits(shop), 2).slates(multiplier))
        best = max(flow.gain + multiplier * flow.relevance for flow in flows)
        assert found.gain + multiplier * found.relevance == pytest.approx(best, abs=loss)


def test_the_slopes_are_the_values_derivatives():
    rng = np.random.default_rng(0)
    shop, slates = invent_shop(rng, 12, 4), np.array([rng.permutation(12)[:3] for _ in range(12)])
    flow, change = Flow(shop, slates), 1e-4 * rng.normal(size=(2, 12))
    moved = Flow(replace(shop, buy=shop.buy + change[0], leave=shop.leave + change[1]), slates)
    assert moved.value - flow.value == pytest.approx((change * flow.slopes()).sum(), rel=0.01)


def test_page_by_page_is_each_pages_best_rule_if_it_were_the_only_one():
    shop = all_linked(replace(invent_shop(np.random.default_rng(1), 8, 8), lift=10.0))
    chosen = Chooser(shop, no_limits(shop), 1).pagewise(0)[:, 0]
    for page in range(8):
        alone = {
            q: Flow(shop, np.where(shop.pages == page, q, shop.pages)).value for q in range(8) if q != page
        }
        assert alone[chosen[page]] == pytest.approx(max(alone.values()), rel=1e-3)


@pytest.mark.parametrize("seed", range(40))
def test_a_table_is_full_and_keeps_every_limit(seed):
    rng, n, size = np.random.default_rng(seed), 24, 1 + seed % 5
    shop, showable = invent_shop(rng, n, 4), rng.random(n) < 0.85
    shown, pins = np.flatnonzero(showable), np.repeat(np.arange(n)[:, None], size, 1)
    pins[shown[:3], 0] = shown[3:6]
    never = {page: [int(rng.integers(n))] for page in shown[6:12].tolist()}
    cap = -(-n * size // len(shown)) + seed % 3  # as tight as can be, or nearly
    limits = {"showable": showable, "pins": pins, "never": never, "max_share": cap / n}
    assortment = replace(no_limits(shop), category=rng.integers(-1, 3, n), **limits)
    slates = Chooser(shop, assortment, size, coverage=n // 2).slates([0, 0.5, MOST_RELEVANT][seed % 3])
    assert all(len({page, *slate}) == size + 1 for page, slate in enumerate(slates))
    assert showable[slates].all() and np.bincount(slates.ravel()).max() <= cap
    assert slates[shown[:3], 0].tolist() == shown[3:6].tolist()
    assert not any(barred in slates[page] for page, (barred,) in never.items())


def test_coverage_is_widened_on_request_at_little_cost():
    shop = invent_shop(np.random.default_rng(0), 100)
    narrow, wide = (Chooser(shop, no_limits(shop), 3, wanted).slates(MOST_RELEVANT) for wanted in (0, 90))
    assert coverage(narrow) < 70 and coverage(wide) == 90
    assert Flow(shop, wide).relevance > 0.95 * Flow(shop, narrow).relevance


def test_empirical_bayes_finds_the_priors_strength():
    rng = np.random.default_rng(0)
    trials = rng.integers(1, 300, 3000)
    assert Rate.of(stats.betabinom.rvs(trials, 5, 45, random_state=rng), trials).strength == pytest.approx(
        50, 0.15
    )
    assert Rate.of(rng.binomial(trials, 0.1), trials).strength > 1000


def test_the_fit_comes_near_the_shop_that_made_its_log():
    rng = np.random.default_rng(0)
    truth = invent_shop(rng, 40, 10)
    clicks = clicks_of(browse(truth, 60_000, rng), 40)
    weights = Counts(clicks.part(0, 0.8), 3).tuned_weights(clicks.part(0.8, 1))
    fitted = Counts(clicks, 3).browsing(weights, no_limits(truth), truth.lift)
    assert dense(fitted.menu).sum(1) == pytest.approx(1, abs=1e-5)
    assert truth.click_shares @ abs(dense(fitted.menu) - dense(truth.menu)).sum(1) < 0.1
    assert np.corrcoef(fitted.buy, truth.buy)[0, 1] > 0.9 < np.corrcoef(fitted.leave, truth.leave)[0, 1]
    assert fitted.unaided.value == pytest.approx(truth.unaided.value, rel=0.03)


@pytest.mark.parametrize("seed", range(2))
def test_the_rules_win_most_of_the_gain_that_their_relevance_allows(seed):
    rng = np.random.default_rng(seed)
    truth = invent_shop(rng, 60)
    rules, slates = recommend(browse(truth, 50_000, rng), slate=3).rules, truth.pages.repeat(3, 1)
    slates[rules["product"].astype(int), rules["rank"] - 1] = rules["recommendation"].astype(int)
    ours, chooser = Flow(truth, slates), Chooser(all_linked(truth), no_limits(truth), 3)
    flows = {multiplier: Flow(truth, chooser.slates(multiplier)) for multiplier in np.geomspace(0.05, 8, 12)}
    bound = min(
        flow.gain + multiplier * (flow.relevance - ours.relevance) for multiplier, flow in flows.items()
    )
    assert 0.8 * bound < ours.gain <= bound


@pytest.mark.parametrize("columns", [["visitor", "product", "event", "time"], ["visitor", "product"]])
def test_planted_groups_are_recovered(columns):
    rng = np.random.default_rng(3)
    rules = recommend(browse(invent_shop(rng, 15, 5), 3000, rng)[columns]).rules
    assert (rules["product"].astype(int) // 5 == rules["recommendation"].astype(int) // 5).sum() == 15


def test_where_all_products_sell_alike_a_gain_is_seldom_claimed():
    claimed = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        shop = replace(invent_shop(rng, 20), buy=np.full(20, 0.03), leave=np.full(20, 0.25))
        tuning = tune(clicks_of(browse(shop, 3000, rng), 20), Aims(no_limits(shop), 2, 1, relevance=0))
        claimed += tuning.multiplier != MOST_RELEVANT
    assert claimed <= 1


def test_the_least_multiplier_that_reaches_the_floor_is_chosen():
    rng = np.random.default_rng(5)
    shop = invent_shop(rng, 40)
    clicks, priced = (
        clicks_of(browse(shop, 10_000, rng), 40),
        Assortment.plain(np.arange(40), rng.lognormal(0, 1, 40)),
    )
    strict, loose, none = (tune(clicks, Aims(priced, 3, relevance=scale)) for scale in (1, 0.7, 0))
    assert strict.multiplier > loose.multiplier > none.multiplier == 0
    table = strict.trade_off.set_index("method")
    assert strict.floor == pytest.approx(
        table.loc["item-kNN"].pipe(lambda knn: knn.hit_rate + knn.hit_rate_ci / 0.98)
    )
    reached = table.loc["rules"].query("hit_rate >= floor")
    assert reached["multiplier"].min() == strict.multiplier
    assert "no room above the floor" in tune(clicks, Aims(priced, 3, relevance=2)).doubt


def test_the_size_of_an_ab_test_is_the_textbooks():
    rng = np.random.default_rng(0)
    shop = invent_shop(rng, 20)
    clicks = clicks_of(browse(shop, 5000, rng), 20)
    trial = Trial.of(clicks.part(0, 0.5), clicks.part(0.5, 1), Aims(no_limits(shop), 2))
    slates = Chooser(trial.judge, no_limits(shop), 2).slates(0)
    rates = pd.Series([Flow(trial.judge, slates).value, trial.judge.unaided.value])
    z = stats.norm.ppf(0.975) + stats.norm.ppf(0.8)
    textbook = z**2 * (rates * (1 - rates)).sum() / (rates[0] - rates[1]) ** 2
    assert trial.visits_to_test(shop.pages, rates[0] / rates[1] - 1) == pytest.approx(textbook, rel=0.01)
