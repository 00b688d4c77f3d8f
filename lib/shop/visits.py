"""Visits as counts. Each row of a log has a `visitor`, `product` and `event` (`view` or `order`)."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from lib.errors import InputError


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
