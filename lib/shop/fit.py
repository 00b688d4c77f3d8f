"""Fitting the mixed logit to visits: segments by a low-rank decomposition, then maximum likelihood.

The logs do not say what was recommended, so visits are taken to have had no recommendations. The order of
views then drops out of the likelihood. Neither κ is fitted.

Parameters are relative to a segment's whole menu weight W = Σ_q exp κ_N η(c, q), to keep them in scale:
`taste` (log menu shares), `leave` (η_N - log W) and `level` (log W). Only purchases tell the level, and so
they fix the origin of η. Each is a common part plus a segment's own, and the own parts are shrunk towards 0.
"""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning

from lib.progress import progress
from lib.shop.customers import Customers
from lib.shop.log import Visits

# Standard deviations of Gaussian priors.
COMMON_SD, TASTE_SD, LEAVE_SD, LEVEL_SD, SHARE_SD = 10.0, 1.5, 1.0, 2.0, 1.0


def fit_customers(visits: Visits, n_segments: int, kappa_n: float, n_starts: int, seed: int) -> pd.DataFrame:
    """The best of several starts, as a row for each segment: `share`, `eta_n`, and η for each product."""
    likelihood = Likelihood(visits, n_segments, kappa_n)
    rng = np.random.default_rng(seed)
    fits = [
        minimize(
            likelihood.loss, _from_low_rank(visits, n_segments, rng).ravel(), jac=True, method="L-BFGS-B"
        )
        for _ in progress(range(n_starts), "customer model")
    ]
    shares, taste, leave, level = likelihood.unpack(min(fits, key=lambda fit: fit.fun).x)
    eta = (taste + level) / kappa_n
    table = pd.DataFrame(np.hstack([np.exp(shares), leave + level, eta]))
    return table.set_axis(["share", "eta_n", *(f"eta {product}" for product in visits.products)], axis=1)


def as_customers(fitted: pd.DataFrame, kappa_r: float, kappa_n: float) -> Customers:
    return Customers(
        fitted["share"].to_numpy(),
        fitted.iloc[:, 2:].to_numpy(),
        fitted["eta_n"].to_numpy(),
        kappa_r,
        kappa_n,
    )


@dataclass(frozen=True)
class Likelihood:
    """Over an array (1 + segments, 3 + products): the common row, then each segment's own."""

    visits: Visits
    n_segments: int
    kappa: float

    def unpack(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Log shares, taste, leave and level, each with a row for each segment."""
        rows = x.reshape(1 + self.n_segments, -1)
        shares, leave, level, taste = np.split(rows[0] + rows[1:], [1, 2, 3], axis=1)
        return log_softmax(shares, axis=0), log_softmax(taste, axis=1), leave, level

    def each_visitor(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each visitor's log-likelihood, and the gradient of their sum."""
        views, orders = self.visits.views, self.visits.orders
        shares, taste, leave, level = self.unpack(x)
        buy = (taste + level) / self.kappa - level
        alpha = np.logaddexp(buy, np.logaddexp(0, leave))  # log α / W on each page
        left = (orders.sum(1) == 0)[:, None]  # a visitor with several orders made a visit for each
        joint = shares.T + views @ (taste - alpha).T + orders @ buy.T + left * leave.T  # (visitors, segments)
        total = logsumexp(joint, axis=1, keepdims=True)

        belongs = np.exp(joint - total)
        seen, bought = (views.T @ belongs).T, (orders.T @ belongs).T
        d_buy = bought - seen * np.exp(buy - alpha)
        d_taste = seen + d_buy / self.kappa
        own = np.column_stack(
            [
                belongs.sum(0) - len(belongs) * np.exp(shares[:, 0]),
                (belongs * left).sum(0) - (seen * np.exp(leave - alpha)).sum(1),
                d_buy.sum(1) * (1 / self.kappa - 1),
                d_taste - d_taste.sum(1, keepdims=True) * np.exp(taste),
            ]
        )
        return total[:, 0], np.vstack([own.sum(0), own]).ravel()

    def loss(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log-posterior and its gradient."""
        own = np.array([SHARE_SD, LEAVE_SD, LEVEL_SD, *[TASTE_SD] * len(self.visits.products)])
        precision = np.concatenate([np.full_like(own, COMMON_SD), np.tile(own, self.n_segments)]) ** -2
        each, gradient = self.each_visitor(x)
        return precision @ x**2 / 2 - each.sum(), precision * x - gradient


def _from_low_rank(visits: Visits, n_segments: int, rng: np.random.Generator) -> np.ndarray:
    """Tastes from a non-negative factorisation of the visitor-by-product matrix."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # it is only a start
        nmf = NMF(n_segments, init="random", random_state=int(rng.integers(2**31))).fit(visits.views)
    profiles = nmf.components_ / nmf.components_.sum(1, keepdims=True).clip(1e-12)
    popularity = visits.views.sum(0) / visits.views.sum()
    tastes = np.log(np.vstack([popularity, (profiles / popularity + 1) / 2]))
    return np.pad(tastes, ((0, 0), (3, 0)))
