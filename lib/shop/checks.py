"""Checks of the customer model, on visits that are simulated from known customers."""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from lib.shop.customers import Customers
from lib.shop.fit import as_customers, fit_customers
from lib.shop.rules import best_slates, no_recommendations
from lib.shop.simulation import invent_customers, simulate
from lib.shop.traffic import Traffic
from lib.shop.visits import Visits

MAX_VIEWS = 100  # of a visit; extreme values of κ make visits too long to simulate


def recovery(n_visitors: int, n_starts: int, seed: int) -> pd.DataFrame:
    """One row: how near a fit comes to the 10 segments that made its log, once segments are paired off."""
    rng = np.random.default_rng(seed)
    truth = invent_customers(rng)
    visits = Visits.of(log := simulate(truth, n_visitors, rng), log["product"].nunique())
    truth = truth.restricted(visits.products.astype(int))
    fitted = as_customers(
        fit_customers(visits, len(truth.shares), truth.kappa_n, n_starts, seed), truth.kappa_r, truth.kappa_n
    )
    distance = cdist(*(c.start() / c.shares[:, None] for c in (truth, fitted)), "cityblock") / 2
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
