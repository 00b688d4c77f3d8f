import os
import time
from pathlib import Path

import numpy as np
import pytest

from lib.shop.customers import KAPPA
from lib.shop.fit import Visits, as_customers, fit_customers
from lib.shop.logs import read_tours
from lib.shop.rules import best_slates
from lib.shop.simulation import invent_customers, simulate

DATA = os.environ.get("RECBOOK_DATA")
pytestmark = pytest.mark.benchmark


def test_slates_of_three():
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


@pytest.mark.parametrize(("n_products", "n_events"), [(75, 20_000), (1000, 500_000), (1000, 5_000_000)])
def test_the_whole_command(timed, tmp_path, n_products, n_events):
    rng = np.random.default_rng(72)
    customers = invent_customers(rng, n_products=n_products)
    log = simulate(customers, n_events // 2, rng).sort_values("visitor", kind="stable")[:n_events]
    assert len(log) == n_events
    log.assign(time="2026-01-01 12:00:00", price=9.99).to_csv(tmp_path / "log.csv", index=False)
    seconds, gigabytes = timed("recbook recommend log.csv -o rules.csv --slate 3", tmp_path)
    print(f"\n{n_events:,} events on {n_products:,} products: {seconds:.1f} s, {gigabytes:.1f} GB", end="")
