"""A customer whose next click depends on the page, and the flow of such visits under a table of rules.

On the page of p a visitor buys it with chance b(p), leaves with chance l(p), and otherwise goes on to some q
by the page's *menu*, M(p, q). Recommending q multiplies the weight of that click by the *lift*, β, and all
weights are then divided by their total. As in `customers`, a page's own product stands for an empty slot.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, gmres

from lib.shop.clickstream import entries

LIFT = 2.0  # assumed, as in the paper's model with κ_R = κ_N


@dataclass(frozen=True)
class Menu:
    """M = links + belongs @ tastes. Its rows sum to 1, and it is never written out."""

    links: sparse.csr_array  # (pages, products): what a page's own visitors did
    belongs: np.ndarray  # (pages, segments): the rest of each row
    tastes: np.ndarray  # (segments, products)

    def chance(self, pages: np.ndarray, products: np.ndarray) -> np.ndarray:
        segments = zip(self.belongs.T, self.tastes, strict=True)
        smooth = sum(belongs[pages] * taste[products] for belongs, taste in segments)
        return entries(self.links, pages, products) + smooth

    def expected(self, values: np.ndarray) -> np.ndarray:
        """M v"""
        return self.links @ values + self.belongs @ (self.tastes @ values)

    def arrivals(self, departures: np.ndarray) -> np.ndarray:
        """d M"""
        return self.links.T @ departures + (departures @ self.belongs) @ self.tastes


@dataclass(frozen=True)
class Browsing:
    """The arrays have an entry for each product."""

    start: np.ndarray
    buy: np.ndarray
    leave: np.ndarray
    menu: Menu
    margins: np.ndarray  # the reward of a purchase; all 1 for conversion
    lift: float = LIFT

    @cached_property
    def onward(self) -> np.ndarray:
        return 1 - self.buy - self.leave

    @cached_property
    def pages(self) -> np.ndarray:
        """(pages, 1): also the table with no rules."""
        return np.arange(len(self.start))[:, None]

    @cached_property
    def unaided(self) -> "Flow":
        return Flow(self, self.pages)

    @cached_property
    def click_shares(self) -> np.ndarray:
        """The share of a log's next clicks that start from each page."""
        clicks = self.unaided.views * self.onward
        return clicks / clicks.sum()

    def chances(self, slates: np.ndarray) -> np.ndarray:
        """(pages, slots): M(p, q) of each rule."""
        return self.menu.chance(self.pages, slates) * (slates != self.pages)


class Flow:
    """Visits under `slates`, (pages, slots). `near` is a like flow, from which the solver starts."""

    def __init__(self, shop: Browsing, slates: np.ndarray, near: "Flow | None" = None) -> None:
        self.shop, self.slates, self.chances = shop, slates, shop.chances(slates)
        self.pull = (shop.lift - 1) * shop.onward[:, None] * self.chances  # the weight that each rule adds
        self.total = 1 + self.pull.sum(1)
        firsts = np.arange(0, slates.size + 1, slates.shape[1])
        self._pulls = sparse.csr_array((self.pull.ravel(), slates.ravel(), firsts), shop.menu.links.shape)
        self._guesses = {name: vars(near).get(name) if near else None for name in ("values", "views")}

    @cached_property
    def values(self) -> np.ndarray:
        """V(p): what a visitor on each page will earn the shop."""
        now = self.shop.buy * self.shop.margins / self.total
        return _fixed_point(now, lambda values: self._later(values) / self.total, self._guesses["values"])

    @cached_property
    def views(self) -> np.ndarray:
        """Of each page, in a visit."""

        def arrivals(views: np.ndarray) -> np.ndarray:
            share = views / self.total
            return self.shop.menu.arrivals(share * self.shop.onward) + self._pulls.T @ share

        return _fixed_point(self.shop.start, arrivals, self._guesses["views"])

    def slopes(self) -> tuple[np.ndarray, np.ndarray]:
        """The derivatives of `value` by each b(p) and each l(p), which come out of going on."""
        going_on = (self._later(self.values) - (self.total - 1) * self.values) / self.shop.onward
        weight = self.views / self.total
        return weight * (self.shop.margins - going_on), -weight * going_on

    @property
    def value(self) -> float:
        """The conversion rate, or with margins the earnings of a visit."""
        return float(self.shop.start @ self.values)

    @property
    def gain(self) -> float:
        """Over no recommendations, as a share."""
        return (self.value - self.shop.unaided.value) / abs(self.shop.unaided.value)

    @property
    def relevance(self) -> float:
        """The hit rate that the model expects: the share of a log's next clicks that the rules hold."""
        return float(self.shop.click_shares @ self.chances.sum(1))

    def _later(self, values: np.ndarray) -> np.ndarray:
        return self.shop.onward * self.shop.menu.expected(values) + self._pulls @ values


def _fixed_point(
    first: np.ndarray, step: Callable[[np.ndarray], np.ndarray], guess: np.ndarray | None
) -> np.ndarray:
    """x = first + step(x), for a linear `step` that shrinks, as every visit ends."""
    system = LinearOperator((len(first), len(first)), lambda x: x - step(x), dtype=float)
    return gmres(system, first, guess, rtol=1e-6, restart=40)[0]
