"""Visits under a table of slates, by the logit's structure: no array of transitions is ever built.

Whatever the page, a visitor moves on to a recommended product or to the menu. So P_π = U Z has the rank of
those few hubs, and by Woodbury's identity N = (I - P_π)⁻¹ = I + U (I - Z U)⁻¹ Z.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from lib.imdp.chain import Chain
from lib.shop.customers import Customers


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
