"""Demo data: visits simulated one click at a time from a logit model."""

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from lib.shop.customers import Customers


def invent_customers(rng: np.random.Generator, n_segments: int = 10, n_products: int = 75) -> Customers:
    """Visits of about three pages, of which a few in a hundred end in an order."""
    kappa = 0.8
    taste = rng.normal(0, 0.5, n_products) + rng.normal(0, 1.5, (n_segments, n_products))
    level = rng.normal(-2, 1, n_segments)  # log of the menu's total weight
    eta = (taste - logsumexp(taste, axis=1, keepdims=True) + level[:, None]) / kappa
    return Customers(
        rng.dirichlet(np.full(n_segments, 10)), eta, level + rng.normal(-0.7, 0.3, n_segments), kappa, kappa
    )


def simulate(
    customers: Customers, n_visitors: int, rng: np.random.Generator, policy: np.ndarray | None = None
) -> pd.DataFrame:
    """A log of one visit each, with no recommendations unless a `policy` is given."""
    n, visitor = customers.n_products, np.arange(n_visitors)
    slates = np.arange(n)[:, None] if policy is None else policy.reshape(n, -1)
    buy, follow, menu = customers.weights()
    ladder = (
        softmax(customers.kappa_n * customers.eta, axis=1).cumsum(1) + np.arange(len(buy))[:, None]
    ).ravel()

    def from_menu(segment: np.ndarray) -> np.ndarray:
        return (np.searchsorted(ladder, segment + rng.random(len(segment))) - n * segment).clip(0, n - 1)

    segment = rng.choice(len(buy), n_visitors, p=customers.shares)
    page, events = from_menu(segment), []
    while len(visitor):
        events.append(pd.DataFrame({"visitor": visitor, "product": page, "event": "view"}))
        offered = follow[segment[:, None], slates[page]] * (slates[page] != page[:, None])
        weights = np.column_stack([np.ones(len(page)), buy[segment, page], menu.sum(1)[segment], offered])
        choice = (weights / rng.exponential(size=weights.shape)).argmax(1)  # leave, buy, menu, follow...
        events.append(pd.DataFrame({"visitor": visitor, "product": page, "event": "order"})[choice == 1])
        page = np.where(choice == 2, from_menu(segment), slates[page, (choice - 3).clip(0)])
        visitor, segment, page = visitor[choice > 1], segment[choice > 1], page[choice > 1]
    return pd.concat(events, ignore_index=True).astype({"product": str})
