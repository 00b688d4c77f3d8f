"""Demo data: visits simulated one click at a time from a logit model."""

import numpy as np
import pandas as pd
from scipy.special import logsumexp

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
    n = customers.n_products
    visitor = np.arange(n_visitors)
    segment, page = np.divmod(rng.choice(customers.eta.size, n_visitors, p=customers.start().ravel()), n)
    events = []
    while len(visitor):
        events.append(pd.DataFrame({"visitor": visitor, "product": page, "event": "view"}))
        eta = customers.eta[segment]
        offered = page if policy is None else policy[page]
        follow = np.where(offered == page, -np.inf, customers.kappa_r * customers.eta[segment, offered])
        values = np.column_stack(
            [customers.kappa_n * eta, follow, customers.eta[segment, page], customers.eta_n[segment]]
        )
        choice = (values + rng.gumbel(size=values.shape)).argmax(1)  # menu..., follow, buy, leave
        events.append(pd.DataFrame({"visitor": visitor, "product": page, "event": "order"})[choice == n + 1])
        stays = choice <= n
        visitor, segment, page = visitor[stays], segment[stays], np.where(choice == n, offered, choice)[stays]
    return pd.concat(events, ignore_index=True).astype({"product": str})
