"""The paper's baselines, and a policy as a table of rules."""

import numpy as np
import pandas as pd

from lib.shop.customers import Customers


def no_recommendations(customers: Customers) -> np.ndarray:
    return np.arange(customers.n_products)


def traffic(customers: Customers, policy: np.ndarray) -> np.ndarray:
    """(segments, products): page views for each visit."""
    return customers.model().occupancy(policy).sum(1).reshape(customers.eta.shape)


def most_valued(customers: Customers, policy: np.ndarray) -> np.ndarray:
    """On each page, the other product that the visitors found there under `policy` value most."""
    value = traffic(customers, policy).T @ np.exp(customers.eta - customers.eta.max())  # (page, product)
    np.fill_diagonal(value, -1)
    return value.argmax(1)


def static(customers: Customers) -> np.ndarray:
    return most_valued(customers, no_recommendations(customers))


def iterated(customers: Customers) -> np.ndarray:
    policy = static(customers)
    for _ in range(3):
        policy = most_valued(customers, policy)
    return policy


def rules_table(customers: Customers, products: np.ndarray, policies: dict[str, np.ndarray]) -> pd.DataFrame:
    """A row for each page, the busiest first, with what each policy recommends there."""
    nothing = no_recommendations(customers)
    views = traffic(customers, nothing).sum(0)
    advice = {
        name: np.where(policy == nothing, "nothing", products[policy]) for name, policy in policies.items()
    }
    table = pd.DataFrame({"page": products, "share of views": views / views.sum(), **advice})
    return table.sort_values("share of views", ascending=False, ignore_index=True)
