"""Fitting a `Browsing` customer by counting, with as much smoothing as held-out clicks ask for.

A page's menu adds up weighted counts of four kinds of pair, and then backs off to the segments that view
the page and to popularity. The odds of buying and of leaving are shrunk towards the shop's own.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add, mul

import numpy as np
from scipy import sparse
from scipy.optimize import minimize, minimize_scalar
from scipy.special import betaln, softmax

from lib.shop.browsing import Browsing, Menu
from lib.shop.clickstream import Clickstream, entries, largest, only_columns, together
from lib.shop.fit import PURCHASE_RATE
from lib.shop.products import Assortment

LAGS = 2, 3, 4, 5  # clicks apart, for a pair to be near
LINKS = 40  # that a page keeps; the weight of its others goes to the segments
ROUNDS, SAMPLE = 20, 300_000  # of expectation maximisation, and the views that all but the last one use
TASTE_PRIOR = 0.2  # the weight of popularity in a segment's taste
ALONE = 0.05  # the weight in popularity of a visit's only view
TUNING_CLICKS = 50_000
USUAL = np.array([1.0, 0.3, 0.3, 0.5, 10.0, 3.0])  # the weights, where held-out clicks say little
UNORDERED = np.array([0.0, 0.0, 0.0, 1.0, 10.0, 3.0])
DISCOUNT = 0.4  # popular products meet in a visit by chance, so their co-visits count for less


@dataclass(frozen=True)
class Rate:
    """A chance for each product, with a beta prior that is worth `strength` trials."""

    events: np.ndarray
    trials: np.ndarray
    strength: float

    def mean(self) -> np.ndarray:
        usual = (self.events.sum() + 0.5) / (self.trials.sum() + 1)
        return (self.events + self.strength * usual) / (self.trials + self.strength)

    def variance(self) -> np.ndarray:
        return self.mean() * (1 - self.mean()) / (self.trials + self.strength + 1)

    @classmethod
    def of(cls, events: np.ndarray, trials: np.ndarray) -> "Rate":
        """With the strength under which these counts are likeliest (empirical Bayes)."""
        mean = (events.sum() + 0.5) / (trials.sum() + 1)

        def surprise(log_strength: float) -> float:
            prior = np.exp(log_strength) * np.array([mean, 1 - mean])
            return (betaln(*prior) - betaln(events + prior[0], trials - events + prior[1])).sum()

        return cls(
            events, trials, np.exp(minimize_scalar(surprise, bounds=(1, 14), options={"xatol": 0.02}).x)
        )


@dataclass(frozen=True)
class Counts:
    """What some visits say of each product and each pair."""

    clicks: Clickstream
    n_segments: int
    strength: float | None = None  # of the odds' priors; by default what the counts suggest

    def browsing(self, weights: np.ndarray, assortment: Assortment, lift: float) -> Browsing:
        starts = self.clicks.count(self.clicks.is_first) + self.popularity
        menu = self.menu(weights, assortment.showable)
        return Browsing(starts / starts.sum(), *self.ends(), menu, assortment.rewards, lift)

    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """b(p) and l(p), as posterior means."""
        buy, leave = (rate.mean() for rate in self._rates)
        if not self.clicks.has_orders:
            buy = np.full_like(buy, PURCHASE_RATE * self.clicks.n_visits / len(self.clicks.product))
            leave = leave * (1 - PURCHASE_RATE)
        return buy, (1 - buy) * leave

    def error(self, by_buy: np.ndarray, by_leave: np.ndarray) -> float:
        """The standard error of a figure that has these derivatives by b(p) and l(p)."""
        buy, leave = self._rates
        of_buying = (by_buy - by_leave * leave.mean()) ** 2 @ buy.variance() * self.clicks.has_orders
        return float(np.sqrt(of_buying + (by_leave * (1 - buy.mean())) ** 2 @ leave.variance()))

    def menu(self, weights: np.ndarray, showable: np.ndarray) -> Menu:
        """`weights` are those of the four kinds of pair, of the segments and of popularity."""
        sides, blocks = [side for side in (showable, ~showable) if side.any()], []
        for pages, kinds in self.pairs():
            block = reduce(add, map(mul, kinds, weights.astype(np.float32)))
            # Apart, so that products which cannot be shown crowd out none that can.
            kept = [largest(only_columns(block, side), LINKS, pages.start) for side in sides]
            products, counts = map(np.hstack, zip(*kept, strict=True))
            chances = counts / (block.sum(1) + weights[-2:].sum())[:, None]
            firsts = np.arange(0, chances.size + 1, chances.shape[1], dtype=np.int32)
            blocks.append(sparse.csr_array((chances.ravel(), products.ravel(), firsts), block.shape))
            blocks[-1].eliminate_zeros()
        links, (belongs, tastes) = sparse.vstack(blocks, "csr"), self.segments
        belongs = np.column_stack([weights[-2] * belongs, np.full(len(belongs), weights[-1])])
        belongs *= (1 - links.sum(1)[:, None]) / weights[-2:].sum()
        return Menu(links, belongs, np.vstack([tastes, self.popularity]))

    def tuned_weights(self, held_out: Clickstream) -> np.ndarray:
        """Those under which the held-out next clicks are likeliest."""
        if not self.clicks.ordered:  # the log has no true next click to tune on
            return UNORDERED
        page, product, _ = held_out.next_clicks()
        every = len(page) // TUNING_CLICKS + 1
        page, product, (belongs, tastes) = page[::every], product[::every], self.segments
        hits, totals = np.ones((2, len(page), len(USUAL)))
        for pages, kinds in self.pairs():
            (rows,) = np.where((pages.start <= page) & (page < pages.stop))
            for column, kind in enumerate(kinds):
                hits[rows, column] = entries(kind, page[rows] - pages.start, product[rows])
                totals[rows, column] = kind.sum(1)[page[rows] - pages.start]
        hits[:, -2], hits[:, -1] = (belongs[page] * tastes.T[product]).sum(1), self.popularity[product]

        def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
            weights = USUAL * np.exp(x)
            hit, total = hits @ weights, totals @ weights
            return x @ x / 2 - np.log(hit / total).sum(), x - weights * (1 / hit @ hits - 1 / total @ totals)

        return USUAL * np.exp(minimize(loss, 0 * USUAL, jac=True, bounds=[(-9, 9)] * len(USUAL)).x)

    def pairs(self) -> Iterator[tuple[slice, list[sparse.csr_array]]]:
        """By blocks of pages: the next click, the one before, those near, and the same visitor's others."""
        after, near = self.clicks.pairs(), reduce(add, (self.clicks.pairs(lag) / lag for lag in LAGS))
        before, near = after.T.tocsr(), near + near.T
        others = np.maximum(np.diff(self.baskets.indptr) - 1, 1)
        discount = (self.popularity / (self.popularity @ self.popularity)) ** -DISCOUNT
        for pages, seen_too in together(self.baskets, 1 / others):
            seen_too.data *= discount[seen_too.indices]
            yield pages, [after[pages], before[pages], near[pages], seen_too]

    @cached_property
    def baskets(self) -> sparse.csr_array:
        return self.clicks.baskets(self.clicks.visitor)

    @cached_property
    def popularity(self) -> np.ndarray:
        """Among next clicks. A page that visitors land on and leave at once counts for little."""
        is_alone = (np.bincount(self.clicks.visit) == 1)[self.clicks.visit]
        views = self.clicks.count(~is_alone) + ALONE * self.clicks.count(is_alone) + 0.5
        return views / views.sum()

    @cached_property
    def segments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each page's visitors by segment, and the segments' tastes: a mixture of multinomials.

        The logit of `fit` finds much the same, but takes minutes on a large catalogue.
        """
        baskets = self.baskets[np.diff(self.baskets.indptr) > 1]
        sample, rng = baskets[:: baskets.nnz // SAMPLE + 1], np.random.default_rng(0)
        joint = self.popularity[:, None] * rng.lognormal(0, 0.5, (len(self.popularity), self.n_segments))
        for visitors in [*[sample] * ROUNDS, baskets]:
            members = softmax(visitors @ np.log(joint / joint.sum(0)) + np.log(joint.sum(0)), axis=1) + 1e-9
            joint = visitors.T @ members  # (products, segments)
            joint += TASTE_PRIOR * np.outer(self.popularity, joint.sum(0))
        return joint / joint.sum(1, keepdims=True), (joint / joint.sum(0)).T.copy()

    @cached_property
    def _rates(self) -> list[Rate]:
        """Of buying, and of leaving if not."""
        views, orders = self.clicks.count(), self.clicks.count(self.clicks.bought)
        counts = (orders, views), (self.clicks.count(self.clicks.is_exit), views - orders)
        return [Rate(k, n, self.strength) if self.strength else Rate.of(k, n) for k, n in counts]
