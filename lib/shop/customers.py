"""The mixed-logit customer of section 6.1, and the interpretable MDP of a visit.

On the page of product p, a customer of segment c chooses in proportion to these weights:
buy, exp η(c, p); follow a recommendation q, exp κ_R η(c, q); go to any product q by the menu,
exp κ_N η(c, q); leave, exp η_N(c). A policy gives each page a product to recommend, or a *slate* of several.
A page never recommends its own product, so that action stands for recommending nothing.
"""

import itertools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, softmax

from lib.imdp.model import Model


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
