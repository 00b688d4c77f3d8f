"""The mixed-logit customer of section 6.1, and the interpretable MDP of a visit.

On the page of product p, a customer of segment c chooses in proportion to these weights:
buy, exp η(c, p); follow the recommendation q, exp κ_R η(c, q); go to any product q by the menu,
exp κ_N η(c, q); leave, exp η_N(c). A policy gives each page a product to recommend. A page never
recommends its own product, so that action stands for recommending nothing.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from lib.imdp.model import Model


@dataclass(frozen=True)
class Customers:
    shares: np.ndarray  # (segments,)
    eta: np.ndarray  # (segments, products)
    eta_n: np.ndarray  # (segments,)
    kappa_r: float
    kappa_n: float

    @property
    def n_products(self) -> int:
        return self.eta.shape[1]

    def restricted(self, products: np.ndarray) -> Self:
        """The same customers in a shop that has only these products."""
        return replace(self, eta=self.eta[:, products])

    def start(self) -> np.ndarray:
        """(segments, products): within a segment, visits start in proportion to the menu weights."""
        return self.shares[:, None] * softmax(self.kappa_n * self.eta, axis=1)

    def model(self) -> Model:
        """States are (segment, product), observations are products, and the return is the conversion rate."""
        n_segments, n = self.eta.shape
        eta, eta_n = self.eta, self.eta_n[:, None]  # weights are relative to leaving, to stay within range
        buy, menu = np.exp(eta - eta_n), np.exp(self.kappa_n * eta - eta_n)
        follow = np.exp(self.kappa_r * eta - eta_n)[:, None, :] * (1 - np.eye(n))  # (segment, page, action)
        alpha = buy[:, :, None] + follow + menu.sum(1)[:, None, None] + 1
        moves = (menu[:, None, None, :] + follow[..., None] * np.eye(n)) / alpha[..., None]
        return Model(
            P=np.einsum("cpaq,cd->cpadq", moves, np.eye(n_segments)).reshape(n_segments * n, n, -1),
            r=(buy[:, :, None] / alpha).reshape(-1, n),
            p0=self.start().ravel(),
            theta=np.tile(np.arange(n), n_segments),
            allowed=np.ones((n, n), dtype=bool),
            discount=1.0,  # every visit ends by a purchase or by leaving
        )
