"""The mixed-logit customer of section 6.1, and the interpretable MDP of a visit.

On the page of product p, a customer of segment c chooses in proportion to these weights:
buy, exp η(c, p); follow a recommendation q, exp κ_R η(c, q); go to any product q by the menu,
exp κ_N η(c, q); leave, exp η_N(c). A policy gives each page a product to recommend, or a *slate* of several.
A page never recommends its own product, so that action stands for recommending nothing.
"""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, softmax

from lib.imdp.model import Chain, Model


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

    def start(self) -> np.ndarray:
        """(segments, products): within a segment, visits start in proportion to the menu weights."""
        return self.shares[:, None] * softmax(self.kappa_n * self.eta, axis=1)

    def weights(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of buying, following and the menu, each (segments, products), where that of leaving is 1."""
        buy, follow, menu = (
            np.exp(k * self.eta - self.eta_n[:, None]) for k in (1, self.kappa_r, self.kappa_n)
        )
        return buy, follow, menu

    def earnings(self) -> np.ndarray:
        """(segments, products): the weight of buying, times what that pays."""
        return self.weights()[0] * (1 if self.margins is None else self.margins)

    def model(self, slate: int = 1) -> Model:
        """States are (segment, product), observations are products, and the return is the conversion rate.

        Each segment's hubs are its pages and then its menu. An action is a tuple of `slate` products.
        """
        (n_segments, n), (buy, follow, menu) = self.eta.shape, self.weights()
        actions = np.array(list(itertools.product(range(n), repeat=slate)))  # (actions, slots)
        repeated = np.tril(actions[:, :, None] == actions[:, None, :], -1).any(2)
        shown = (actions != np.arange(n)[:, None, None]) & ~repeated  # (page, action, slot)

        onward = np.empty((n_segments, n, len(actions), slate + 1))
        onward[..., :-1], onward[..., -1] = follow[:, None, actions] * shown, menu.sum(1)[:, None, None]
        alpha = buy[:, :, None] + onward.sum(3) + 1
        hub = np.arange(n_segments)[:, None, None, None] * (n + 1) + np.pad(
            actions, ((0, 0), (0, 1)), constant_values=n
        )
        rows = (
            (onward / alpha[..., None]).ravel(),
            np.broadcast_to(hub, onward.shape).flatten(),
            np.arange(0, onward.size + 1, slate + 1),
        )
        return Model(
            P=sparse.csr_array(rows),
            spread=sparse.block_diag([sparse.csr_array(np.vstack([np.eye(n), m / m.sum()])) for m in menu]),
            r=(self.earnings()[:, :, None] / alpha).reshape(-1, len(actions)),
            p0=self.start().ravel(),
            theta=np.tile(np.arange(n), n_segments),
            allowed=np.ones((n, len(actions)), dtype=bool),
            discount=1.0,  # every visit ends by a purchase or by leaving
        )


# Visits under a table of slates, by the logit's structure: no array of transitions is ever built.
#
# Whatever the page, a visitor moves on to a recommended product or to the menu. So P_π = U Z has the rank of
# those few hubs, and by Woodbury's identity N = (I - P_π)⁻¹ = I + U (I - Z U)⁻¹ Z.


class Traffic:
    def __init__(self, customers: Customers, slates: np.ndarray) -> None:
        """`slates` is (pages,) or (pages, slots), with no product twice on a page."""
        n = customers.n_products
        self.customers, self.slates = customers, slates.reshape(n, -1)
        buy, self.follow, self.menu = customers.weights()
        self.empty = self.slates == np.arange(n)[:, None]  # a page's own product stands for nothing
        self.offered = self.follow[:, self.slates] * ~self.empty  # (segment, page, slot)
        self.alpha = buy + self.offered.sum(2) + self.menu.sum(1, keepdims=True) + 1

    @cached_property
    def values(self) -> np.ndarray:
        """(segments, products): what a visitor on each page will earn."""
        reward = self.customers.earnings() / self.alpha
        return self._chain.values(reward.ravel()).reshape(reward.shape)

    @cached_property
    def views(self) -> np.ndarray:
        """(segments, products): page views for each visit."""
        return self._chain.occupancy(self.customers.start().ravel()).reshape(self.alpha.shape)

    @property
    def value(self) -> float:
        """The conversion rate, or with margins the earnings of a visit."""
        return float((self.customers.start() * self.values).sum())

    @property
    def click_rate(self) -> float:
        """The share of page views on which a recommendation is followed."""
        return float((self.views * self.offered.sum(2) / self.alpha).sum() / self.views.sum())

    def worth(self) -> np.ndarray:
        """(pages, slots): what each recommendation adds, to first order; -inf for an empty slot."""
        better = self.values[:, self.slates] - self.values[..., None]
        worth = ((self.views / self.alpha)[..., None] * self.offered * better).sum(0)
        return np.where(self.empty, -np.inf, worth)

    def swap_gains(self, slot: int) -> np.ndarray:
        """(page, product): the exact gain of putting that product in that page's slot.

        The swap changes one row of each segment's chain, so the Sherman-Morrison formula applies.
        """
        pages, now = np.arange(len(self.slates)), self.slates[:, slot]
        U, Z = self._factors
        gains = np.zeros((len(pages), len(pages)))
        for c, (values, views) in enumerate(zip(self.values, self.views, strict=True)):
            rows, hubs = (
                slice(c * size, (c + 1) * size) for size in (len(pages), Z.shape[0] // len(self.menu))
            )
            u, z = U[rows, hubs].toarray(), Z[hubs, rows].toarray()
            back = (u @ np.linalg.solve(np.eye(len(z)) - z @ u, z)).T + np.eye(len(pages))  # [p, q] = N(q, p)
            pull = self.follow[c] / self.alpha[c, :, None]
            better = pull * (values - values[:, None])  # than staying on the page
            away = pull * (back[pages, pages, None] - back)  # later views of the page that are lost
            gains += (
                views[:, None] * (better - better[pages, now, None]) / (1 + away - away[pages, now, None])
            )
        return gains

    @cached_property
    def _chain(self) -> Chain:
        return Chain(*self._factors)

    @cached_property
    def _factors(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        (n_segments, n), total = self.menu.shape, self.menu.sum(1, keepdims=True)
        targets, hub = np.unique(self.slates, return_inverse=True)
        n_hubs, segment = len(targets) + 1, np.arange(n_segments)[:, None]
        weight = np.dstack([self.offered, np.broadcast_to(total, (n_segments, n))]) / self.alpha[..., None]
        column = segment[..., None] * n_hubs + np.column_stack([hub.reshape(n, -1), np.full(n, len(targets))])
        U = sparse.csr_array((weight.ravel(), column.ravel(), np.arange(0, weight.size + 1, weight.shape[2])))
        share = np.hstack([np.ones((n_segments, len(targets))), self.menu / total])
        row = segment * n_hubs + np.r_[np.arange(len(targets)), np.full(n, len(targets))]
        page = segment * n + np.r_[targets, np.arange(n)]
        return U, sparse.csr_array((share.ravel(), (row.ravel(), page.ravel())))
