"""Tables of rules: the paper's baselines, and slates by the alternating search that it proposes."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from lib.imdp.search import local_search
from lib.imdp.threads import one_thread
from lib.shop.customers import Customers
from lib.shop.traffic import Traffic


def no_recommendations(customers: Customers) -> np.ndarray:
    return np.arange(customers.n_products)


def most_valued(customers: Customers, policy: np.ndarray, size: int = 1) -> np.ndarray:
    """(pages, size): the other products that the visitors found on each page under `policy` value most."""
    liking = np.exp(customers.eta - customers.eta.max())
    value = Traffic(customers, policy).views.T @ liking  # (page, product)
    np.fill_diagonal(value, -1)
    return np.argsort(-value, axis=1, kind="stable")[:, :size]


def static_slates(customers: Customers, size: int) -> np.ndarray:
    return most_valued(customers, no_recommendations(customers), size)


def static(customers: Customers) -> np.ndarray:
    return static_slates(customers, 1)[:, 0]


def iterated(customers: Customers) -> np.ndarray:
    policy = static(customers)
    for _ in range(3):
        policy = most_valued(customers, policy)[:, 0]
    return policy


def pagewise(customers: Customers) -> np.ndarray:
    """On each page, what would gain most if no other page recommended anything."""
    return Traffic(customers, no_recommendations(customers)).swap_gains(0).argmax(1)


@dataclass(frozen=True)
class Slot:
    """One place in every page's slate, as a policy of its own while the others stay fixed."""

    customers: Customers
    others: np.ndarray  # (pages, slots - 1)

    exact_gains: ClassVar[bool] = True

    @property
    def allowed(self) -> np.ndarray:
        pages = no_recommendations(self.customers)
        allowed = np.ones((len(pages), len(pages)), dtype=bool)
        allowed[pages[:, None], self.others] = False
        allowed[pages, pages] = True
        return allowed

    def slates(self, policy: np.ndarray) -> np.ndarray:
        return np.column_stack([self.others, policy])

    def evaluate(self, policy: np.ndarray) -> float:
        return Traffic(self.customers, self.slates(policy)).value

    def swap_gains(self, policy: np.ndarray) -> np.ndarray:
        return Traffic(self.customers, self.slates(policy)).swap_gains(-1)


@one_thread()
def best_slates(customers: Customers, size: int) -> np.ndarray:
    """(pages, size): from Static, improves a slot at a time until none can be. The most useful is first."""
    slates, settled = static_slates(customers, size), 0
    while settled < size:
        slot = Slot(customers, slates[:, 1:])
        *earlier, (policy, _) = local_search(slot, slot.allowed, slates[:, 0])
        slates, settled = slot.slates(policy), 1 if earlier else settled + 1
    return np.take_along_axis(slates, np.argsort(-Traffic(customers, slates).worth(), kind="stable"), 1)


def clairvoyant(customers: Customers, size: int = 1) -> float:
    """Each segment gets slates of its own. With one segment nothing is hidden, and local search is exact."""
    alone = map(customers.segment, range(len(customers.shares)))
    return float(customers.shares @ [Traffic(one, best_slates(one, size)).value for one in alone])


def rules_table(customers: Customers, products: np.ndarray, policies: dict[str, np.ndarray]) -> pd.DataFrame:
    """A row for each page, the busiest first, with what each policy recommends there."""
    nothing = no_recommendations(customers)
    views = Traffic(customers, nothing).views.sum(0)
    advice = {
        name: np.where(policy == nothing, "nothing", products[policy]) for name, policy in policies.items()
    }
    table = pd.DataFrame({"page": products, "share of views": views / views.sum(), **advice})
    return table.sort_values("share of views", ascending=False, ignore_index=True)
