"""`recbook recommend`: how good its rules are on real and invented shops, and how long it takes."""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from lib.shop.browsing import Flow, Menu
from lib.shop.columns import Layout
from lib.shop.customers import KAPPA
from lib.shop.evidence import Aims, Trial
from lib.shop.fit import Visits, as_customers, fit_customers
from lib.shop.logs import read_export, read_tours, select
from lib.shop.products import Assortment
from lib.shop.recommend import recommend
from lib.shop.rules import best_slates
from lib.shop.simulation import browse, invent_customers, invent_shop
from lib.shop.slates import Chooser
from lib.sources import CLOTHES, TOURS
from lib.tables import table_of

DATA = os.environ.get("RECBOOK_DATA")
pytestmark = pytest.mark.benchmark

# Reads the log, and writes each product's five nearest.
PEER = """
import numpy as np, pandas as pd
from implicit.nearest_neighbours import CosineRecommender
from scipy import sparse

log = pd.read_csv("log.csv", engine="pyarrow", usecols=["visitor", "product"])
(visitor, _), (product, ids) = pd.factorize(log["visitor"]), pd.factorize(log["product"])
model = CosineRecommender(K=6, num_threads=1)
model.fit(sparse.csr_matrix((np.ones(len(log)), (visitor, product))).sign(), show_progress=False)
pairs = model.similarity.tocoo()
pd.DataFrame({"product": ids[pairs.row], "recommendation": ids[pairs.col]}).to_csv("peer.csv")
"""


def as_slates(rules, ids, size):
    slates, number = np.arange(len(ids))[:, None].repeat(size, 1), pd.Index(ids).get_indexer
    slates[number(rules["product"]), rules["rank"] - 1] = number(rules["recommendation"])
    return slates


@pytest.mark.skipif(not DATA, reason="needs RECBOOK_DATA")
@pytest.mark.parametrize("name", ["clothes", *TOURS])
def test_rules_from_the_earlier_sessions_on_the_later_ones(name):
    """The command sees 70% of the sessions. All tables are scored on the rest, with no split at gaps."""
    log = pd.read_csv(TOURS.get(name, CLOTHES).locate(Path(DATA)), sep=";", dtype=str)
    layout = Layout("userID", "objectID")
    if name == "clothes":
        layout = Layout("session ID", "page 2 (clothing model)", margin="price", time="order")
    when = log["lastModified"] if name in TOURS else log["session ID"].astype(int)
    began = when.groupby(log[layout.visitor]).min().sort_values(kind="stable")
    is_early = log[layout.visitor].isin(began.index[: int(0.7 * len(began))])

    whole, *parts = (
        select(read_export(table_of(rows), layout), layout) for rows in (log, log[is_early], log[~is_early])
    )
    ids, margins = (
        whole.products.to_numpy(),
        None if whole.margins is None else whole.margins[whole.products].to_numpy(),
    )
    earlier, later = (replace(part, long_gap=np.inf).clickstream(ids) for part in parts)
    advice = recommend(log[is_early], 5, layout)
    trial = Trial.of(earlier, later, Aims(Assortment.plain(ids, margins), 5), advice.tuning.weights)
    ours = as_slates(advice.rules, ids, 5)
    tables = {"recommend": ours, **trial.maker.baselines}
    scores = pd.DataFrame({method: trial.scores(slates) for method, slates in tables.items()}).T
    print(
        f"\n{name}\n{scores.round(4).to_string()}\n{trial.gains(ours, {'over item-kNN': tables['item-kNN']})}"
    )
    assert scores.loc["recommend", "hit_rate"] >= scores.loc["item-kNN", "hit_rate"]
    assert scores.loc["recommend", "coverage"] >= scores.loc["next-click counts", "coverage"]


@pytest.mark.parametrize(
    ("n_products", "n_visits"), [(60, 5000), (60, 20_000), (60, 100_000), (200, 100_000)]
)
def test_the_share_of_the_best_gain_on_invented_shops(n_products, n_visits):
    """The best is a Lagrangian bound at the rules' own true relevance."""
    shares = []
    for seed in range(100, 105):
        rng = np.random.default_rng(seed)
        truth, ids = invent_shop(rng, n_products), np.arange(n_products).astype(str)
        ours = Flow(truth, as_slates(recommend(browse(truth, n_visits, rng), 5).rules, ids, 5))
        menu = truth.menu
        all_linked = Menu(
            sparse.csr_array(menu.links + menu.belongs @ menu.tastes), 0 * menu.belongs, menu.tastes
        )
        chooser = Chooser(replace(truth, menu=all_linked), Assortment.plain(ids), 5)
        flows = {weight: Flow(truth, chooser.slates(weight)) for weight in np.geomspace(0.05, 8, 20)}
        bound = min(flow.gain + weight * (flow.relevance - ours.relevance) for weight, flow in flows.items())
        shares.append(ours.gain / bound)
    print(
        f"\n{n_products} products, {n_visits:,} visits: {np.mean(shares):.0%} of {np.round(shares, 2)}",
        end="",
    )


def test_the_papers_slates_of_three():
    shops = {
        f"{n:,} synthetic": invent_customers(np.random.default_rng(71), n_products=n) for n in (75, 1000)
    }
    if DATA:
        visits = Visits.of(read_tours(Path(DATA), "tours2018"), 75)
        shops["75 fitted"] = as_customers(fit_customers(visits, 10, KAPPA, 3, 71), KAPPA, KAPPA)
    for name, customers in shops.items():
        began = time.perf_counter()
        best_slates(customers, 3)
        print(f"\nslates of 3 for {name} products: {time.perf_counter() - began:.2f} s", end="")


@pytest.mark.parametrize(("n_products", "n_events"), [(5000, 70_000), (10_000, 10**6), (100_000, 10**7)])
def test_the_whole_command(timed, tmp_path, n_products, n_events):
    pytest.importorskip("implicit")
    rng = np.random.default_rng(72)
    log = browse(invent_shop(rng, n_products), n_events // 3, rng).nsmallest(n_events, "time")
    assert len(log) == n_events
    log.assign(time=pd.to_datetime(log["time"], unit="s")).to_csv(tmp_path / "log.csv", index=False)
    (tmp_path / "peer.py").write_text(PEER)
    del log
    commands = {"ours": "recbook recommend log.csv --slate 5", "implicit": f"{sys.executable} peer.py"}
    for name, command in commands.items():
        seconds, gigabytes = timed(command, tmp_path)
        print(
            f"\n{n_events:,} events, {n_products:,} products, {name}: {seconds:.1f} s, {gigabytes:.1f} GB",
            end="",
        )
