"""The table of rules that earns most for its relevance, within the shop's limits.

The constrained problem, the most gain with a hit rate above a floor, has the Lagrangian
gain + λ × hit rate. For a given λ, `Chooser` climbs that by policy iteration, on all pages at once.
"""

import math
from collections import OrderedDict, defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

import numpy as np

from lib.shop.browsing import Browsing, Flow
from lib.shop.browsing_fit import LINKS
from lib.shop.clickstream import largest, only_columns
from lib.shop.products import Assortment

MOST_RELEVANT = math.inf  # as λ
ROUNDS = 10  # of policy iteration, at most
SETTLED = 1e-3  # a smaller step of the Lagrangian ends it
WIDENINGS = 10


@dataclass(frozen=True)
class Chooser:
    """A page's candidates are its pinned rules, and the products that its own visitors also viewed."""

    shop: Browsing
    assortment: Assortment
    size: int
    coverage: int = 0  # products that are to be recommended somewhere

    def slates(self, multiplier: float) -> np.ndarray:
        """(pages, size): pinned rules, then the likeliest click first, then any fallbacks."""
        if multiplier == MOST_RELEVANT:
            return self.within_limits(self.shop.click_shares[:, None] * self.chances)
        flow, most = self.shop.unaided, -math.inf
        for _ in range(ROUNDS):
            scores = self.scores(flow, flow.values, multiplier)
            flow = Flow(self.shop, self._table(self._best(scores)), near=flow)
            step = flow.gain + multiplier * flow.relevance - most
            if step > 0:  # with λ above 0 a step is right only to first order, and so may lose
                best, most = scores, flow.gain + multiplier * flow.relevance
            if step < SETTLED:
                break
        return self.within_limits(best)

    def pagewise(self, multiplier: float) -> np.ndarray:
        """On each page, what would be best if no other page recommended anything."""
        unaided = self.shop.unaided
        staying = unaided.values
        for _ in range(ROUNDS):  # a page's own rules change what staying on it is worth
            scores = self.scores(unaided, staying, multiplier)
            own = Flow(self.shop, self._table(self._best(scores)))
            staying = (unaided.values + (own.pull * unaided.values[own.slates]).sum(1)) / own.total
        return self.within_limits(scores)

    def likeliest(self) -> np.ndarray:
        """The likeliest clicks that a page may show, whatever other pages do."""
        return self._table(self._best(self.chances))

    def scores(
        self,
        flow: Flow,  # visits under the last table
        staying: np.ndarray,  # V(p)
        multiplier: float,  # λ
    ) -> np.ndarray:
        """(pages, candidates): a rule's share of the Lagrangian, to first order."""
        shop = self.shop
        drawn = flow.views / flow.total * (shop.lift - 1) * shop.onward
        better = flow.values[self.candidates] - staying[:, None]  # V(q) - V(p)
        gain = drawn[:, None] * better / abs(shop.unaided.value)
        hits = shop.click_shares[:, None]
        return self.chances * (gain + multiplier * hits)  # each times M(p, q)

    def within_limits(self, scores: np.ndarray) -> np.ndarray:
        slates = self._table(self._widened(self._capped(scores), scores))
        return with_fallbacks(slates, self.assortment, self.shop.menu.tastes[-1])

    @cached_property
    def candidates(self) -> np.ndarray:
        """(pages, candidates). One that may not be shown is replaced by the page itself."""
        pages, pins = self.shop.pages, self.assortment.pins
        linked = largest(
            only_columns(self.shop.menu.links, self.assortment.showable), min(LINKS, len(pages))
        )[0]
        is_free = self.assortment.allows(pages, linked)
        for pin in pins.T:
            is_free &= linked != pin[:, None]
        return np.hstack([pins, np.where(is_free, linked, pages)])

    @cached_property
    def chances(self) -> np.ndarray:
        return self.shop.chances(self.candidates)

    @cached_property
    def _priority(self) -> np.ndarray:
        """To add to scores: inf for a pinned rule, and -inf for no candidate."""
        priority = np.zeros(self.candidates.shape)
        priority[:, : self.assortment.pins.shape[1]] = np.inf
        return np.where(self.candidates == self.shop.pages, -np.inf, priority)

    def _best(self, scores: np.ndarray) -> np.ndarray:
        """(pages, size): places among the candidates; -1 where they run out."""
        scores = scores + self._priority
        places = np.argpartition(scores, -self.size)[:, -self.size :]
        return np.where(np.take_along_axis(scores, places, 1) > -np.inf, places, -1)

    def _table(self, places: np.ndarray) -> np.ndarray:
        pages = self.shop.pages
        is_pinned = places < self.assortment.pins.shape[1]
        rank = np.where(
            places < 0, np.inf, np.where(is_pinned, places - self.size - 1, -self.chances[pages, places])
        )
        places = np.take_along_axis(places, np.argsort(rank, kind="stable"), 1)
        return np.where(places < 0, pages, self.candidates[pages, places])

    def _capped(self, scores: np.ndarray) -> np.ndarray:
        """A product on too many pages keeps those that need it most, and the others choose again."""
        need, scores = scores - scores.min(1, keepdims=True) + self._priority, scores.copy()
        while True:
            places = self._best(scores)
            page, place = np.nonzero(places >= 0)[0], places[places >= 0]
            product = self.candidates[page, place]
            crowded = np.bincount(product, minlength=1)[product] > self.assortment.cap
            page, place, product = page[crowded], place[crowded], product[crowded]
            over = _ranks(product, -need[page, place]) >= self.assortment.cap
            over &= need[page, place] < np.inf
            if not over.any():
                return places
            scores[page[over], place[over]] = -np.inf

    def _widened(self, places: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Products that no page shows replace some that several do, where that loses least."""
        pages, scores = self.shop.pages, scores + self._priority
        for _ in range(WIDENINGS):
            shown = self.candidates[pages, places]
            times = np.bincount(shown[places >= 0], minlength=len(pages))
            if (missing := self.coverage - np.count_nonzero(times)) <= 0:
                break
            worth = np.where((places >= 0) & (times[shown] > 1), scores[pages, places], np.inf)
            slot, least = worth.argmin(1), worth.min(1)
            page, place = np.nonzero(
                (times == 0)[self.candidates] & np.isfinite(scores) & np.isfinite(least)[:, None]
            )
            loss = least[page] - scores[page, place]
            (swaps,) = np.where(_ranks(self.candidates[page, place], loss) == 0)
            swaps = swaps[_ranks(page[swaps], loss[swaps]) == 0]
            swaps = swaps[np.argsort(loss[swaps], kind="stable")[:missing]]
            places[page[swaps], slot[page[swaps]]] = place[swaps]
        return places


def with_fallbacks(slates: np.ndarray, assortment: Assortment, popularity: np.ndarray) -> np.ndarray:
    """Fills empty slots with the most popular products of the page's category, and then of the shop."""
    pages, category = np.arange(len(slates)), assortment.category.tolist()
    is_empty, slates = slates == pages[:, None], slates.copy()
    room = assortment.cap - np.bincount(slates[~is_empty], minlength=len(pages))
    ranked = np.argsort(-popularity, kind="stable")
    anywhere = OrderedDict.fromkeys(ranked[(assortment.showable & (room > 0))[ranked]].tolist())
    kin: dict[int, OrderedDict[int, None]] = defaultdict(OrderedDict)
    for product in anywhere:
        kin[category[product]][product] = None

    for page in ranked[is_empty.any(1)[ranked]].tolist():
        for slot in np.flatnonzero(is_empty[page]).tolist():
            barred = {page, *slates[page].tolist(), *assortment.never.get(page, ())}
            offers = chain(kin[category[page]] if category[page] >= 0 else (), anywhere)
            product = next((offer for offer in offers if offer not in barred), None)
            if product is not None:
                slates[page, slot] = product
            elif (product := _exchange(slates, page, slot, [*islice(anywhere, 50)], assortment)) is None:
                break
            room[product] -= 1
            if not room[product]:
                del anywhere[product], kin[category[product]][product]
    return slates


def _exchange(
    slates: np.ndarray, page: int, slot: int, spare: list[int], assortment: Assortment
) -> int | None:
    """Under a tight cap, all that has room may be on `page` already. Another page then takes one in trade."""
    pages = np.arange(len(slates))[:, None]
    wanted = (
        assortment.allows(np.array(page), slates)
        & ~np.isin(slates, [page, *slates[page]])
        & (slates != pages)
    )
    wanted &= np.arange(slates.shape[1]) >= (assortment.pins != pages).sum(1, keepdims=True)
    for product in spare:
        takes = (
            assortment.allows(pages, np.array(product))
            & (pages != product)
            & (slates != product).all(1)[:, None]
        )
        for other, place in np.argwhere(wanted & takes)[-1:]:
            slates[page, slot], slates[other, place] = slates[other, place], product
            return product
    return None


def _ranks(groups: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each entry's place in its group, from 0 for the least key."""
    order = np.lexsort([keys, groups])
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks
