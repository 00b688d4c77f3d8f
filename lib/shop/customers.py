"""The mixed-logit customer of section 6.1, and the interpretable MDP of a visit.

On the page of product p, a customer of segment c chooses in proportion to these weights:
buy, exp η(c, p); follow a recommendation q, exp κ_R η(c, q); go to any product q by the menu,
exp κ_N η(c, q); leave, exp η_N(c). A policy gives each page a product to recommend, or a *slate* of several.
A page never recommends its own product, so that action stands for recommending nothing.
"""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, softmax

from lib.imdp.model import Model

KAPPA = 0.8  # assumed for κ_R and κ_N, which the paper does not give and no log tells


class Clicks(NamedTuple):
    """The chances of the next click, each (..., segments, pages)."""

    buy: np.ndarray
    follow: np.ndarray  # with a last axis for the slots
    menu: np.ndarray
    leave: np.ndarray


@dataclass(frozen=True)
class Customers:
    shares: np.ndarray  # (segments,)
    eta: np.ndarray  # (segments, products)
    eta_n: np.ndarray  # (segments,)
    kappa_r: float
    kappa_n: float
    margins: np.ndarray | None = None  # (products,) the reward of a purchase, if not 1

    @property
    def n_products(self) -> int:
        return self.eta.shape[1]

    def restricted(self, products: np.ndarray) -> Self:
        """The same customers in a shop that has only these products."""
        return replace(
            self, eta=self.eta[:, products], margins=None if self.margins is None else self.margins[products]
        )

    def segment(self, number: int) -> Self:
        return replace(self, shares=np.ones(1), eta=self.eta[[number]], eta_n=self.eta_n[[number]])

    def with_contrast(self, contrast: float) -> Self:
        """Scales each segment's taste about the mean taste: 0 gives all the same, 1 changes nothing."""
        taste = log_softmax(self.kappa_n * self.eta, axis=1)
        scaled = log_softmax(taste + (contrast - 1) * (taste - self.shares @ taste), axis=1)
        return self if contrast == 1 else replace(self, eta=self.eta + (scaled - taste) / self.kappa_n)

    @cached_property
    def menu_shares(self) -> np.ndarray:
        """(segments, products): where the menu leads."""
        return softmax(self.kappa_n * self.eta, axis=1)

    def start(self) -> np.ndarray:
        """(segments, products): within a segment, visits start in proportion to the menu weights."""
        return self.shares[:, None] * self.menu_shares

    @cached_property
    def weights(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of buying, following and the menu, each (segments, products), where that of leaving is 1."""
        buy, follow, menu = (
            np.exp(k * self.eta - self.eta_n[:, None]) for k in (1, self.kappa_r, self.kappa_n)
        )
        return buy, follow, menu

    def clicks(self, slates: np.ndarray) -> Clicks:
        """Section 6.1's probabilities, under `slates` (..., pages, slots) with no product twice on a page.

        An axis before the pages' is the segments'.
        """
        buy, follow, menu = self.weights
        segment, page = np.arange(len(buy))[:, None, None], np.arange(self.n_products)[:, None]
        offered = follow[segment, slates] * (slates != page)
        any_product = menu.sum(1, keepdims=True)
        alpha = buy + (offered.sum(-1) + any_product) + 1
        return Clicks(buy / alpha, offered / alpha[..., None], any_product / alpha, 1 / alpha)

    def rewards(self, clicks: Clicks) -> np.ndarray:
        """The chance of buying, times what that pays."""
        return clicks.buy if self.margins is None else clicks.buy * self.margins

    def model(self, slate: int = 1) -> Model:
        """States are (segment, product), observations are products, and the return is the conversion rate.

        Each segment's hubs are its pages and then its menu. An action is a tuple of `slate` products.
        """
        n_segments, n = self.eta.shape
        actions = np.array(list(itertools.product(range(n), repeat=slate)))  # (actions, slots)
        repeated = np.tril(actions[:, :, None] == actions[:, None, :], -1).any(2)
        slates = np.where(repeated[:, None], np.arange(n)[:, None], actions[:, None])  # a repeat is nothing
        clicks = self.clicks(slates[:, None])  # (actions, segments, pages)

        onward = np.concatenate([clicks.follow, clicks.menu[..., None]], axis=-1)
        onward = np.moveaxis(onward, 0, 2)  # (segments, pages, actions, slots + 1)
        own_hubs = np.column_stack([actions, np.full(len(actions), n)])
        hubs = np.arange(n_segments)[:, None, None, None] * (n + 1) + own_hubs
        firsts = np.arange(0, onward.size + 1, slate + 1)
        spreads = [sparse.csr_array(np.vstack([np.eye(n), menu / menu.sum()])) for menu in self.weights[2]]
        return Model(
            P=sparse.csr_array((onward.ravel(), np.broadcast_to(hubs, onward.shape).flatten(), firsts)),
            spread=sparse.block_diag(spreads),
            r=self.rewards(clicks).reshape(len(actions), -1).T.copy(),
            p0=self.start().ravel(),
            theta=np.tile(np.arange(n), n_segments),
            allowed=np.ones((n, len(actions)), dtype=bool),
            discount=1.0,  # every visit ends by a purchase or by leaving
        )


class Traffic:
    """Visits under one table of slates, with no array of all transitions.

    Whatever the page, a visitor moves on to a recommended product or to the menu. So P_π = U Z has the rank
    of those few hubs, and by Woodbury's identity N = (I - P_π)⁻¹ = I + U (I - Z U)⁻¹ Z.
    """

    def __init__(self, customers: Customers, slates: np.ndarray) -> None:
        """`slates` is (pages,) or (pages, slots); or for a clairvoyant, (segments, pages, slots)."""
        self.customers, self.pages = customers, np.arange(customers.n_products)
        self.slates = slates[:, None] if slates.ndim == 1 else slates
        self.shown = self.slates != self.pages[:, None]
        self.clicks = customers.clicks(self.slates)
        self.recommended = np.unique(self.slates[self.shown])  # the hubs are these, and then the menu

        segment = np.arange(len(customers.shares))[:, None, None]
        hub = np.where(self.shown, self.recommended.searchsorted(self.slates), -1)
        self.U = np.zeros((*customers.eta.shape, len(self.recommended) + 1))  # (segments, pages, hubs)
        self.U[segment, self.pages[:, None], hub] = self.clicks.follow
        self.U[..., -1] = self.clicks.menu
        self.system = np.eye(self.U.shape[2]) - self._Z(self.U)  # I - Z U

    @cached_property
    def values(self) -> np.ndarray:
        """(segments, pages): what a visitor on each page will earn, N r."""
        r = self.customers.rewards(self.clicks)[..., None]
        return (r + self.U @ np.linalg.solve(self.system, self._Z(r)))[..., 0]

    @cached_property
    def views(self) -> np.ndarray:
        """(segments, pages): page views for each visit, p0 N."""
        p0 = self.customers.start()
        arrivals = (p0[:, None] @ self.U).swapaxes(1, 2)
        at_hubs = np.linalg.solve(self.system.swapaxes(1, 2), arrivals)[..., 0]
        views = p0 + at_hubs[:, -1:] * self.customers.menu_shares
        views[:, self.recommended] += at_hubs[:, :-1]
        return views

    @property
    def value(self) -> float:
        """The conversion rate, or with margins the earnings of a visit."""
        return float((self.customers.start() * self.values).sum())

    @property
    def click_rate(self) -> float:
        """The share of page views on which a recommendation is followed."""
        return float((self.views * self.clicks.follow.sum(2)).sum() / self.views.sum())

    def worth(self) -> np.ndarray:
        """(pages, slots): what each recommendation adds, to first order; -inf for an empty slot."""
        better = self.values[:, self.slates] - self.values[..., None]
        worth = (self.views[..., None] * self.clicks.follow * better).sum(0)
        return np.where(self.shown, worth, -np.inf)

    def swap_gains(self, slot: int) -> np.ndarray:
        """(page, product): the exact gain of showing that product in `slot`.

        A swap changes one row of each segment's chain, so the
        Sherman-Morrison formula applies.
        """
        pages, now = self.pages, self.slates[:, slot]
        gains = np.zeros((len(pages), len(pages)))
        for c, values in enumerate(self.values):  # c is a segment
            pull = self._pull(c)  # [p, q] = exp κ_R η(c, q) / total weight
            back = self._N(c).T  # [p, q] = the views of p that follow q
            better = pull * (values - values[:, None])  # than staying on p
            away = pull * (back[pages, pages, None] - back)  # lost views of p
            better -= better[pages, now, None]  # less those of today's rule
            away -= away[pages, now, None]
            gains += self.views[c, :, None] * better / (1 + away)
        return gains

    def _pull(self, c: int) -> np.ndarray:
        return self.customers.weights[1][c] * self.clicks.leave[c, :, None]  # leaving's weight is 1

    def _N(self, c: int) -> np.ndarray:
        through = self.U[c] @ np.linalg.inv(self.system[c])  # (pages, hubs)
        N = through[:, -1:] * self.customers.menu_shares[c]
        N[:, self.recommended] += through[:, :-1]
        N[self.pages, self.pages] += 1
        return N

    def _Z(self, x: np.ndarray) -> np.ndarray:
        """Z x, for x (segments, pages, columns)."""
        return np.concatenate([x[:, self.recommended], self.customers.menu_shares[:, None] @ x], axis=1)
