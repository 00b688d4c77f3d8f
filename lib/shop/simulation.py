"""Simulated customers, and the checks of the fit and of exact conversion rates that they allow."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from lib.shop.browsing import Browsing, Flow, Menu
from lib.shop.customers import KAPPA, Customers, Traffic
from lib.shop.fit import Visits, as_customers, fit_customers
from lib.shop.rules import best_slates, no_recommendations

MAX_VIEWS = 100  # of a visit; extreme values of κ make visits too long to simulate


def invent_customers(rng: np.random.Generator, n_segments: int = 10, n_products: int = 75) -> Customers:
    """Visits of about three pages, of which a few in a hundred end in an order."""
    taste = rng.normal(0, 0.5, n_products) + rng.normal(0, 1.5, (n_segments, n_products))
    level = rng.normal(-2, 1, n_segments)  # log of the menu's total weight
    eta = (taste - logsumexp(taste, axis=1, keepdims=True) + level[:, None]) / KAPPA
    return Customers(
        rng.dirichlet(np.full(n_segments, 10)), eta, level + rng.normal(-0.7, 0.3, n_segments), KAPPA, KAPPA
    )


def simulate(
    customers: Customers, n_visitors: int, rng: np.random.Generator, policy: np.ndarray | None = None
) -> pd.DataFrame:
    """A log of one visit each, with no recommendations unless a `policy` is given."""
    n, visitor = customers.n_products, np.arange(n_visitors)
    slates = np.arange(n)[:, None] if policy is None else policy.reshape(n, -1)
    clicks, n_segments = customers.clicks(slates), len(customers.shares)
    chances = np.dstack([clicks.leave, clicks.buy, clicks.menu, clicks.follow])
    ladder = (customers.menu_shares.cumsum(1) + np.arange(n_segments)[:, None]).ravel()

    def from_menu(segment: np.ndarray) -> np.ndarray:
        return (np.searchsorted(ladder, segment + rng.random(len(segment))) - n * segment).clip(0, n - 1)

    segment = rng.choice(n_segments, n_visitors, p=customers.shares)
    page, events = from_menu(segment), []
    while len(visitor):
        odds = chances[segment, page]
        choice = (odds / rng.exponential(size=odds.shape)).argmax(1)  # leave, buy, menu, follow...
        events.append((visitor, page, np.zeros_like(page)))
        events.append((visitor[choice == 1], page[choice == 1], choice[choice == 1]))
        page = np.where(choice == 2, from_menu(segment), slates[page, (choice - 3).clip(0)])
        visitor, segment, page = visitor[choice > 1], segment[choice > 1], page[choice > 1]
    return _as_log(events, n)


def invent_shop(rng: np.random.Generator, n_products: int = 200, group: int = 20) -> Browsing:
    """Products come in groups, whose pages mostly lead to each other. Some sell far better than others."""
    pages, popularity = np.arange(n_products)[:, None], rng.lognormal(0, 1, n_products)
    kin = (pages // group * group + np.arange(group)).clip(max=n_products - 1)
    weights = popularity[kin] * rng.lognormal(0, 1, kin.shape) * (kin != pages) + 1e-12
    weights *= 0.8 / weights.sum(1, keepdims=True)
    links = sparse.csr_array((weights.ravel(), (pages.repeat(group), kin.ravel())), (n_products, n_products))
    start = popularity / popularity.sum()
    buy, leave = rng.beta(2, 100, n_products), rng.beta(12, 36, n_products)
    menu = Menu(links, np.full((n_products, 1), 0.2), start[None])
    return Browsing(start, buy, (1 - buy) * leave, menu, np.ones(n_products))


def browse(
    shop: Browsing, n_visits: int, rng: np.random.Generator, slates: np.ndarray | None = None
) -> pd.DataFrame:
    """A log with times, in which a visit begins each minute. `slates` are the recommendations, if any."""
    flow, menu = Flow(shop, shop.pages if slates is None else slates), shop.menu
    weights = [
        shop.leave,
        shop.buy,
        shop.onward * menu.links.sum(1),
        shop.onward[:, None] * menu.belongs,
        flow.pull,
    ]
    tastes, steps = sparse.csr_array(menu.tastes), sparse.csr_array(np.column_stack(weights))
    visitor, page = np.arange(n_visits), rng.choice(len(shop.start), n_visits, p=shop.start)
    events: list[tuple[np.ndarray, ...]] = []
    while len(visitor):
        time = 1_800_000_000 + 60 * visitor + 10 * len(events)
        step = _draw(steps, page, rng)  # leave, buy, a link, a segment's taste..., a recommendation...
        events += [
            (visitor, page, 0 * page, time),
            tuple(x[step == 1] for x in (visitor, page, step, time + 5)),
        ]
        visitor, page, step = visitor[step > 1], page[step > 1], step[step > 1] - 3
        by_link, by_rule = step < 0, step >= len(menu.tastes)
        page[by_link] = _draw(menu.links, page[by_link], rng)
        page[by_rule] = flow.slates[page[by_rule], step[by_rule] - len(menu.tastes)]
        page[~by_link & ~by_rule] = _draw(tastes, step[~by_link & ~by_rule], rng)
    return _as_log(events, len(shop.start))


def _draw(weights: sparse.csr_array, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A column for each of `rows`, in proportion to that row's weights."""
    ladder = np.append(0, weights.data.cumsum(dtype=float))
    first, last = weights.indptr[rows], weights.indptr[rows + 1]
    drawn = np.searchsorted(ladder, rng.uniform(ladder[first], ladder[last])) - 1
    return weights.indices[drawn.clip(first, last - 1)]


def _as_log(events: Sequence[tuple[np.ndarray, ...]], n_products: int) -> pd.DataFrame:
    """From batches of visitors, pages, 1 for an order or 0 for a view, and perhaps times."""
    visitor, page, bought, *time = map(np.concatenate, zip(*events, strict=True))
    names, kinds = pd.Index(np.arange(n_products)).astype(str), pd.Index(["view", "order"])
    log = pd.DataFrame({"visitor": visitor, "product": names[page], "event": kinds[bought]})
    return log.assign(time=time[0]) if time else log


def recovery(n_visitors: int, n_starts: int, seed: int) -> pd.DataFrame:
    """One row: how near a fit comes to the 10 segments that made its log, once segments are paired off."""
    rng = np.random.default_rng(seed)
    truth = invent_customers(rng)
    visits = Visits.of(log := simulate(truth, n_visitors, rng), log["product"].nunique())
    truth = truth.restricted(visits.products.astype(int))
    fitted = as_customers(
        fit_customers(visits, len(truth.shares), truth.kappa_n, n_starts, seed), truth.kappa_r, truth.kappa_n
    )
    distance = cdist(truth.menu_shares, fitted.menu_shares, "cityblock") / 2
    theirs, ours = linear_sum_assignment(distance)
    nothing, found, best = (
        Traffic(truth, slates).value
        for slates in (no_recommendations(truth), best_slates(fitted, 1), best_slates(truth, 1))
    )
    row = {
        "visitors": n_visitors,
        "shares": np.abs(truth.shares[theirs] - fitted.shares[ours]).sum() / 2,
        "tastes": truth.shares[theirs] @ distance[theirs, ours],
        "conversion": Traffic(fitted, no_recommendations(truth)).value / nothing - 1,
        "gain_kept": (found - nothing) / (best - nothing),
    }
    return pd.DataFrame([row])


def monte_carlo(customers: Customers, n_visitors: int, seed: int) -> pd.DataFrame:
    """The exact conversion rate beside that of visits simulated click by click, with its 95% interval."""
    rng, rows = np.random.default_rng(seed), []
    for name, slates in {"nothing": no_recommendations(customers), "best": best_slates(customers, 1)}.items():
        if (traffic := Traffic(customers, slates)).views.sum() > MAX_VIEWS:
            continue
        rate = (simulate(customers, n_visitors, rng, slates)["event"] == "order").sum() / n_visitors
        rows.append((name, traffic.value, rate, 1.96 * (rate * (1 - rate) / n_visitors) ** 0.5))
    return pd.DataFrame(rows, columns=["method", "exact", "simulated", "simulated_ci"])
