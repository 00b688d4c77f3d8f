"""Chapter 5's last question: what changes with a customer whose next click depends on the page?"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

from lib.shop.browsing import Flow
from lib.shop.clickstream import Clickstream
from lib.shop.columns import Layout
from lib.shop.customers import Customers, Traffic
from lib.shop.evidence import Aims, Trial, Z, evidence_of, last_trial, tune
from lib.shop.fit import Visits
from lib.shop.logs import Selection, read_export, read_with_times, select
from lib.shop.products import assortment_of
from lib.shop.relevance import mean_and_error
from lib.shop.rules import no_recommendations
from lib.shop.simulation import browse, invent_shop
from lib.shop.slates import MOST_RELEVANT, Chooser
from lib.tables import table_of

SLATE = 5
DEMO_PRODUCTS = 60


def read_log(data_dir: Path | None, name: str, n_visits: int, rng: np.random.Generator) -> Selection:
    """Without real data, `n_visits` to an invented shop."""
    if data_dir:
        return read_with_times(data_dir, name)
    log = browse(invent_shop(rng, DEMO_PRODUCTS), n_visits, rng)
    return select(read_export(table_of(log), Layout()), Layout())


def answers(log: Selection, n_segments: int, fit: Callable[[Visits], Customers]) -> dict[str, pd.DataFrame]:
    """By the protocol of `recbook recommend`. `fit` gives the paper's customers."""
    aims = Aims(assortment_of(log.products, log.margins, None, SLATE, log.left_out)[0], SLATE, n_segments)
    clicks = log.clickstream(aims.assortment.ids)
    tuning = tune(clicks, aims)
    trial = last_trial(clicks, aims, tuning)
    return {
        "next_clicks": next_click_scores(trial, fit),
        "trade_off": tuning.trade_off.replace(MOST_RELEVANT, np.nan),  # JSON has no infinity
        "shop_rules": evidence_of(trial, tuning).scores.reset_index(names="method"),
        "jointly": jointly(trial),
    }


def next_click_scores(trial: Trial, fit: Callable[[Visits], Customers]) -> pd.DataFrame:
    """Each model's mean log-probability of a held-out next click, given that it goes to another product.

    The paper's model has no chance for a product that it never saw, so visits to those are left out for all.
    """
    earlier, known = trial.maker.counts.clicks, trial.maker.counts.clicks.count() > 0
    later = trial.later.clicks
    later = later.only(np.bincount(later.visit, ~known[later.product])[later.visit] == 0)
    page, product, _ = later.next_clicks()
    menu, logit = trial.maker.chooser.shop.menu, _logit_menus(earlier, later, fit)
    chances = {
        "popularity alone": np.tile(trial.maker.counts.popularity, (len(page), 1)),
        "the paper's, given the page": logit[0],
        "the paper's, given the whole visit so far": logit[1],
        "a menu for each page": menu.links[page] + menu.belongs[page] @ menu.tastes,
    }
    rows, click = [], np.arange(len(page))
    for model, chance in chances.items():
        nats = np.log(chance[click, product] / (chance @ known - chance[click, page]))
        mean, error = mean_and_error(nats, later)
        rows.append((model, mean, Z * error))
    return pd.DataFrame(rows, columns=["model", "nats", "nats_ci"])


def _logit_menus(
    earlier: Clickstream, later: Clickstream, fit: Callable[[Visits], Customers]
) -> tuple[np.ndarray, np.ndarray]:
    """(next clicks, products) of `later`, by the segment's posterior from the page and from the visit."""
    views = pd.DataFrame({"visitor": earlier.visit, "product": earlier.product, "event": "view"})
    log = pd.concat([views, views[earlier.bought].assign(event="order")])
    visits = Visits.of(log, views["product"].nunique())
    customers, products = fit(visits), visits.products.astype(int)
    traffic, tastes = Traffic(customers, no_recommendations(customers)), customers.menu_shares
    goes_on, page = traffic.clicks.menu, pd.Index(products).get_indexer(later.product)

    by_page = np.log(traffic.views * goes_on).T[page]
    each_view = pd.DataFrame(np.log(tastes * goes_on).T[page])
    by_visit = np.log(customers.shares) + each_view.groupby(later.visit).cumsum().to_numpy()
    menus, has_next = np.zeros((len(tastes), later.n_products)), np.append(~later.is_first[1:], False)
    menus[:, products] = tastes
    return softmax(by_page[has_next], axis=1) @ menus, softmax(by_visit[has_next], axis=1) @ menus


def jointly(trial: Trial) -> pd.DataFrame:
    """With no floor, as in the paper: gains by the model that made the rules, and by the judge."""
    chooser = Chooser(trial.maker.chooser.shop, trial.maker.aims.assortment, SLATE)
    tables = {
        "static": chooser.slates(MOST_RELEVANT),
        "pagewise": chooser.pagewise(0),
        "best": chooser.slates(0),
    }
    rows = [
        (name, Flow(chooser.shop, table).gain, Flow(trial.judge, table).gain)
        for name, table in tables.items()
    ]
    return pd.DataFrame(rows, columns=["method", "gain", "judged"])
