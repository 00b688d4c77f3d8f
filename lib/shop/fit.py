"""Fitting the mixed logit to visits: segments by a low-rank decomposition, then maximum likelihood.

The logs do not say what was recommended, so visits are taken to have had no recommendations.
For the tour logs that is known to be false: the operator was testing recommenders. The order of
views then drops out of the likelihood. Neither κ is fitted.

Parameters are relative to a segment's whole menu weight W = Σ_q exp κ_N η(c, q), to keep them in scale:
`taste` (log menu shares), `leave` (η_N - log W) and `level` (log W). Only purchases tell the level, and so
they fix the origin of η. Each is a common part plus a segment's own, and the own parts are shrunk towards 0.
"""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import brentq, minimize
from scipy.special import logsumexp

from lib.errors import InputError
from lib.files import progress
from lib.imdp.clock import one_thread
from lib.shop.customers import Customers, Traffic

# Standard deviations of Gaussian priors.
COMMON_SD, TASTE_SD, LEAVE_SD, LEVEL_SD, SHARE_SD = 10.0, 1.5, 1.0, 2.0, 1.0
SAMPLE = 40_000  # visitors on whom starts are compared; the winner is then refined on all
ROUNDS = {"all": 16, "sample": 4, "refinement": 1}  # at most, of 60 L-BFGS steps each
PURCHASE_RATE = 0.02  # assumed of a log without orders


@dataclass(frozen=True)
class Visits:
    """Equal visits share a row. Nothing depends on the order of the log's rows, or on visitors' names."""

    products: np.ndarray  # their names, the most viewed first
    views: sparse.csr_array  # (kinds of visit, products)
    orders: sparse.csr_array
    visitors: np.ndarray  # (kinds of visit,) how many made each

    @classmethod
    def of(cls, log: pd.DataFrame, n_products: int) -> "Visits":
        """The events on the `n_products` most viewed products. An order implies a view."""
        ranked = popularity(log)
        if len(ranked) < n_products:
            raise InputError(
                f"{n_products} products were asked for, but the log has views of only {len(ranked)}"
            )
        products = ranked.index[:n_products]
        product, names = pd.factorize(log["product"])
        product = products.get_indexer(names.astype(str))[product]
        kept, ordered = product >= 0, (log["event"] == "order").to_numpy()
        visitor, visitors = pd.factorize(log["visitor"][kept])

        def count(events: np.ndarray) -> sparse.csr_array:
            place = visitor[events[kept]], product[events & kept]
            return sparse.csr_array((np.ones(len(place[0])), place), (len(visitors), n_products))

        orders = count(ordered)
        views = count(~ordered).maximum(orders)
        codes = np.random.default_rng(0).integers(2**64, size=(2, n_products), dtype=np.uint64)
        hashes = views.astype(np.uint64) @ codes[0] + orders.astype(np.uint64) @ codes[1]
        _, first, repeats = np.unique(hashes, return_index=True, return_counts=True)
        return cls(products.to_numpy(str), views[first], orders[first], repeats)

    def counts(self) -> dict[str, int]:
        return {
            "visitors": int(self.visitors.sum()),
            "products": len(self.products),
            "views": int(self.visitors @ self.views.sum(1)),
            "visitors with several views": int(self.visitors @ (self.views.sum(1) > 1)),
            "orders": int(self.visitors @ self.orders.sum(1)),
        }

    def split(self, share: float, rng: np.random.Generator) -> tuple["Visits", "Visits"]:
        """About that share of the visitors, at random, and the rest."""
        some = rng.binomial(self.visitors, share)
        return self._with(some), self._with(self.visitors - some)

    def resampled(self, rng: np.random.Generator) -> "Visits":
        """As many visitors, drawn with replacement."""
        return self._with(rng.multinomial(self.visitors.sum(), self.visitors / self.visitors.sum()))

    def _with(self, visitors: np.ndarray) -> "Visits":
        rows = np.flatnonzero(visitors)
        return replace(self, views=self.views[rows], orders=self.orders[rows], visitors=visitors[rows])


def popularity(log: pd.DataFrame) -> pd.Series:
    """Each viewed product's views, the most first, and ties by name."""
    views = log["product"][log["event"] == "view"].value_counts()
    views = views[views > 0]
    by_name = (
        views.set_axis(views.index.astype(str))
        .sort_index()
        .sort_index(key=lambda names: names.str.lower(), kind="stable")
    )
    return by_name.sort_values(ascending=False, kind="stable")


@one_thread()
def fit_customers(
    visits: Visits,
    n_segments: int,
    kappa_n: float,
    n_starts: int,
    seed: int,
    purchase_rate: float = PURCHASE_RATE,
) -> pd.DataFrame:
    """The best of several starts, as a row for each segment: `share`, `eta_n`, and η for each product."""
    if not visits.orders.nnz and kappa_n > 0.99:
        raise InputError(
            "this log has no orders, and no purchase rate can be assumed with kappa_n above 0.99"
        )
    rng, whole = np.random.default_rng(seed), Likelihood(visits, n_segments, kappa_n)
    share = SAMPLE / visits.visitors.sum()
    sample = replace(whole, visits=visits.split(share, rng)[0]) if share < 1 else whole
    rounds = ROUNDS["all" if sample is whole else "sample"]
    fits = [
        sample.maximise(_from_low_rank(sample.visits, n_segments, rng), rounds)
        for _ in progress(range(n_starts), "customer model")
    ]
    x = min(fits, key=lambda x: sample.loss(x)[0])
    if sample is not whole:
        x = whole.maximise(x, ROUNDS["refinement"])
    shares, taste, leave, level = whole.unpack(x)
    fitted = Customers(
        np.exp(shares[:, 0]), (taste + level) / kappa_n, (leave + level)[:, 0], kappa_n, kappa_n
    )
    if not visits.orders.nnz:
        fitted = _buying_at(purchase_rate, fitted)
    columns = ["share", "eta_n", *(f"eta {product}" for product in visits.products)]
    return pd.DataFrame(np.column_stack([fitted.shares, fitted.eta_n, fitted.eta]), columns=columns)


def as_customers(fitted: pd.DataFrame, kappa_r: float, kappa_n: float) -> Customers:
    """From the table of `fit_customers`, which is a table so that it can be cached."""
    shares, eta_n, eta = fitted["share"].to_numpy(), fitted["eta_n"].to_numpy(), fitted.iloc[:, 2:].to_numpy()
    return Customers(shares, eta, eta_n, kappa_r, kappa_n)


def lead_in_likelihood(customers: Customers, rival: Customers, visits: Visits) -> pd.Series:
    """For each visitor, by how many nats `customers` predict the visit better than `rival`."""
    return pd.Series(
        np.repeat(log_likelihood(customers, visits) - log_likelihood(rival, visits), visits.visitors)
    )


def log_likelihood(customers: Customers, visits: Visits) -> np.ndarray:
    """Of one visit of each kind."""
    menu = customers.kappa_n * customers.eta
    level = logsumexp(menu, axis=1)
    own = np.column_stack([np.log(customers.shares), customers.eta_n - level, level, menu])
    return Likelihood(visits, len(own), customers.kappa_n).each_visit(np.vstack([0 * own[0], own]))[0]


@dataclass(frozen=True)
class Likelihood:
    """Over an array (1 + segments, 3 + products): the common row, then each segment's own.

    These are the chances of `Customers.clicks` with nothing recommended, in logarithms and with a gradient.
    """

    visits: Visits
    n_segments: int
    kappa: float

    def unpack(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Log shares, taste, leave and level, each with a row for each segment."""
        rows = x.reshape(1 + self.n_segments, -1)
        whole = rows[0] + rows[1:]
        return _log_shares(whole[:, :1], 0), _log_shares(whole[:, 3:], 1), whole[:, 1:2], whole[:, 2:3]

    def each_visit(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log-likelihood of each kind of visit, and the gradient and rough curvature of the total."""
        shares, taste, leave, level = self.unpack(x)
        buy = (taste + level) / self.kappa - level
        alpha = np.logaddexp(buy, np.logaddexp(0, leave))  # log α / W on each page
        each_event = np.concatenate([shares, leave, taste - alpha, buy], axis=1)
        joint = (self._events @ each_event.T).T.copy()  # (segments, visits)
        peak = joint.max(0)
        joint -= peak
        belongs = np.exp(joint, out=joint)
        total = belongs.sum(0)
        belongs *= self.visits.visitors / total

        counts, n = (self._by_event @ belongs.T).T, taste.shape[1]  # of each segment's events
        members, left, seen, bought = counts[:, :1], counts[:, 1:2], counts[:, 2:-n], counts[:, -n:]
        d_buy = bought - seen * np.exp(buy - alpha)
        d_taste = seen + d_buy / self.kappa
        gradient = [
            members - members.sum() * np.exp(shares),
            left - (seen * np.exp(leave - alpha)).sum(1, keepdims=True),
            d_buy.sum(1, keepdims=True) * (1 / self.kappa - 1),
            d_taste - d_taste.sum(1, keepdims=True) * np.exp(taste),
        ]
        curvature = [members, members / 2, bought.sum(1, keepdims=True) * (1 / self.kappa - 1) ** 2, seen]
        return peak + np.log(total), _with_common(gradient), _with_common(curvature)

    def loss(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log-posterior and its gradient."""
        each, gradient, _ = self.each_visit(x)
        return self._precision @ x**2 / 2 - each @ self.visits.visitors, self._precision * x - gradient

    def maximise(self, x: np.ndarray, rounds: int) -> np.ndarray:
        """L-BFGS on rescaled parameters, as a popular product's is far stiffer than a rare one's."""

        def rescaled(y: np.ndarray, scale: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = self.loss(scale * y)
            return loss, scale * gradient

        for _ in range(rounds):
            scale = (self._precision + self.each_visit(x)[2]) ** -0.5
            fit = minimize(rescaled, x / scale, (scale,), "L-BFGS-B", jac=True, options={"maxiter": 60})
            x = scale * fit.x
            if fit.success:
                break
        return x

    @cached_property
    def _events(self) -> sparse.csr_array:
        """What each visit counts of: itself, leaving, views, orders. Several orders are a visit each."""
        views, orders = self.visits.views, self.visits.orders
        ends = np.column_stack([np.ones(views.shape[0]), orders.sum(1) == 0])
        return sparse.hstack([sparse.csr_array(ends), views, orders], format="csr")

    @cached_property
    def _by_event(self) -> sparse.csc_array:
        return self._events.T

    @cached_property
    def _precision(self) -> np.ndarray:
        own = np.array([SHARE_SD, LEAVE_SD, LEVEL_SD, *[TASTE_SD] * len(self.visits.products)])
        return np.concatenate([np.full_like(own, COMMON_SD), np.tile(own, self.n_segments)]) ** -2


def _log_shares(x: np.ndarray, axis: int) -> np.ndarray:
    """SciPy's `log_softmax`, whose checks take longer than the sums do."""
    x = x - x.max(axis, keepdims=True)
    return x - np.log(np.exp(x).sum(axis, keepdims=True))


def _with_common(columns: list[np.ndarray]) -> np.ndarray:
    own = np.concatenate(columns, axis=1)
    return np.concatenate([own.sum(0), own.ravel()])


def _from_low_rank(visits: Visits, n_segments: int, rng: np.random.Generator) -> np.ndarray:
    """Tastes from a non-negative factorisation of the visitor-by-product matrix."""
    from sklearn.decomposition import NMF  # slow to import, and a cached fit does not need it
    from sklearn.exceptions import ConvergenceWarning

    views = sparse.diags_array(visits.visitors**0.5) @ visits.views  # the squared error of repeated rows
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # it is only a start
        nmf = NMF(n_segments, init="random", random_state=int(rng.integers(2**31))).fit(views)
    profiles = nmf.components_ / nmf.components_.sum(1, keepdims=True).clip(1e-12)
    popularity = visits.visitors @ visits.views + 0.5  # a part of the visitors may have missed a product
    popularity /= popularity.sum()
    tastes = np.log(np.vstack([popularity, (profiles / popularity + 1) / 2]))
    return np.pad(tastes, ((0, 0), (3, 0))).ravel()


def _buying_at(rate: float, customers: Customers) -> Customers:
    """Gives all segments the one level at which that share of visits ends in a purchase."""
    kappa, nothing = customers.kappa_n, np.arange(customers.n_products)
    fitted = logsumexp(kappa * customers.eta, axis=1)

    def at(level: float) -> Customers:
        rise = level * kappa / (1 - kappa) - fitted  # so that buying's odds grow by exp(level)
        return replace(
            customers,
            eta=customers.eta + rise[:, None] / kappa,
            eta_n=customers.eta_n + rise + np.log1p(-rate),
        )

    return at(brentq(lambda level: Traffic(at(level), nothing).value - rate, -40, 40 / kappa))
