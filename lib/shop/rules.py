"""The tables of rules that chapter 5 compares, and their scores (section 6.2)."""

import math
from typing import ClassVar

import numpy as np
import pandas as pd

from lib.imdp.clock import one_thread
from lib.imdp.search import NOISE, local_search
from lib.shop.customers import Customers, Traffic

ITERATIONS = 3  # of Iterated, as in the paper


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
    """On each page, what its visitors value most when nothing is recommended."""
    return static_slates(customers, 1)[:, 0]


def iterated(customers: Customers) -> np.ndarray:
    """Static again, each time under the traffic that the last table makes."""
    policy = static(customers)
    for _ in range(ITERATIONS):
        policy = most_valued(customers, policy)[:, 0]
    return policy


def pagewise(customers: Customers) -> np.ndarray:
    """On each page, what would gain most if no other page recommended anything."""
    return Traffic(customers, no_recommendations(customers)).swap_gains(0).argmax(1)


class Slot:
    """One place in every page's slate, as a policy of its own while the others stay fixed."""

    exact_gains: ClassVar[bool] = True

    def __init__(self, customers: Customers, others: np.ndarray) -> None:
        """`others` is (pages, slots - 1)."""
        self.customers, self.others = customers, others
        pages = no_recommendations(customers)
        self.allowed = np.ones((len(pages), len(pages)), dtype=bool)
        self.allowed[pages[:, None], others] = False
        self.allowed[pages, pages] = True
        self._latest: Traffic | None = None

    def traffic(self, policy: np.ndarray) -> Traffic:
        """The latest is kept, as a search asks for the gains of the policy that it has just evaluated."""
        if self._latest is None or (self._latest.slates[:, -1] != policy).any():
            self._latest = Traffic(self.customers, np.column_stack([self.others, policy]))
        return self._latest

    def evaluate(self, policy: np.ndarray) -> float:
        return self.traffic(policy).value

    def swap_gains(self, policy: np.ndarray) -> np.ndarray:
        return self.traffic(policy).swap_gains(-1)


@one_thread()
def best_slates(customers: Customers, size: int) -> np.ndarray:
    """(pages, size): from Static, improves a slot at a time until none can be. The most useful is first."""
    slates, settled = static_slates(customers, size), 0
    while settled < size:
        slot = Slot(customers, slates[:, 1:])
        *earlier, (policy, _) = local_search(slot, slot.allowed, slates[:, 0])
        traffic = slot.traffic(policy)
        slates, settled = traffic.slates, 1 if earlier else settled + 1
    return np.take_along_axis(slates, np.argsort(-traffic.worth(), kind="stable"), 1)


def clairvoyant(customers: Customers, size: int = 1) -> float:
    """The return if each segment gets slates of its own. Nothing is hidden, so policy iteration is exact."""
    follow, pages = customers.weights[1], no_recommendations(customers)
    traffic = Traffic(customers, pages)
    while True:
        values = traffic.values
        gains = follow[:, None] * (values[:, None] - values[..., None])  # (segment, page, product)
        best = np.argsort(-gains, kind="stable")[..., :size]
        helps = np.take_along_axis(gains, best, 2) > 0
        improved = Traffic(customers, np.where(helps, best, pages[:, None]))
        if not improved.value > traffic.value + NOISE * abs(traffic.value):
            return max(improved.value, traffic.value)
        traffic = improved


def score(q: float, lower: float, upper: float) -> float:
    """(q - l) / (u - l), unclipped: 0 for no recommendations, and 1 for the clairvoyant.

    There is no score where even the clairvoyant gains nothing.
    """
    return (q - lower) / (upper - lower or math.nan)


def score_slates(shops: list[Customers], size: int, makers: list[Customers] | None = None) -> pd.DataFrame:
    """A row for each shop: the scores of Static and of local search, made for its `maker` or for itself."""
    rows = []
    for shop, maker in zip(shops, makers or shops, strict=True):
        lower, upper = Traffic(shop, no_recommendations(shop)).value, clairvoyant(shop, size)
        usual, best = (Traffic(shop, make(maker, size)) for make in (static_slates, best_slates))
        rows.append(
            {
                "static": score(usual.value, lower, upper),
                "best": score(best.value, lower, upper),
                "lower": lower,
                "static_conversion": usual.value,
                "conversion": best.value,
                "upper": upper,
                "click_rate": best.click_rate,
            }
        )
    return pd.DataFrame(rows)


def rules_table(customers: Customers, products: np.ndarray, policies: dict[str, np.ndarray]) -> pd.DataFrame:
    """A row for each page, the busiest first, with what each policy recommends there."""
    nothing = no_recommendations(customers)
    views = Traffic(customers, nothing).views.sum(0)
    advice = {
        name: np.where(policy == nothing, "nothing", products[policy]) for name, policy in policies.items()
    }
    table = pd.DataFrame({"page": products, "share of views": views / views.sum(), **advice})
    return table.sort_values("share of views", ascending=False, ignore_index=True)
