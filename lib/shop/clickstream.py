"""A log as visits of ordered page views. Nothing here depends on the order of the log's rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

LONG_GAP = 30 * 60  # seconds; a longer pause starts a new visit
BASKET = 100  # views that count as seen together, at most, so that pairs grow only as fast as the log
BLOCK = 2_000_000  # pairs that are counted at once


@dataclass(frozen=True)
class Clickstream:
    """Each array has an entry for each view. Visits are in the order in which they began."""

    n_products: int
    product: np.ndarray
    bought: np.ndarray  # whether this view led to an order
    visit: np.ndarray  # rises from 0
    visitor: np.ndarray
    ordered: bool  # whether times tell the order of most clicks
    has_orders: bool  # of the whole log, though a part of it may have none

    @classmethod
    def of(cls, events: pd.DataFrame, n_products: int, long_gap: float = np.inf) -> Self:
        """From the numbers `visitor`, `product` and `time`, and the flag `order`.

        Visits that begin at one time go by any column `serial`. All that still ties is shuffled, so in a log
        without times the next click is just another product of the visit.
        """
        rng = np.random.default_rng(0)
        events = events.assign(visitor=_by_content(events, rng))
        views = _sorted(events[~events["order"]], "visitor", "time", "product")
        views = views[_changes(views["visitor"], views["time"], views["product"])]
        begins = _changes(views["visitor"]) | (views["time"].diff() > long_gap).to_numpy()
        firsts = _sorted(views[begins].reset_index(drop=True), "time", *views.filter(["serial"]))
        views = views.assign(visit=np.argsort(firsts.index)[begins.cumsum() - 1], lot=rng.random(len(views)))
        views = _sorted(views, "visit", "time", "lot")
        views = views[_changes(views["visit"], views["product"])]  # a reload is no click

        product, visit, visitor = (views[name].to_numpy(np.int32) for name in ("product", "visit", "visitor"))
        steps = np.diff(views["time"])[np.diff(visit) == 0]
        bought, ordered = _bought(views, events[events["order"]], n_products), np.mean(steps > 0) > 0.5
        return cls(n_products, product, bought, visit, visitor, bool(ordered), bool(bought.any()))

    @property
    def n_visits(self) -> int:
        return int(self.visit[-1]) + 1

    def part(self, begin: float, end: float) -> Self:
        """A stretch of time, from 0 to 1. It is measured in visits with a next click, so it has some."""
        visits = np.append(np.flatnonzero(np.bincount(self.visit) > 1), self.n_visits)
        first, last = (visits[int(share * (len(visits) - 1))] if share else 0 for share in (begin, end))
        return self.only(slice(*np.searchsorted(self.visit, [first, last])))

    def only(self, views: np.ndarray | slice) -> Self:
        """`views` are of whole visits."""
        visit = _changes(self.visit[views]).cumsum(dtype=np.int32) - 1
        product, bought, visitor = self.product[views], self.bought[views], self.visitor[views]
        return replace(self, product=product, bought=bought, visit=visit, visitor=visitor)

    def next_clicks(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each one's page, the product that came next, and its visit."""
        return (
            self.product[:-1][self._goes_on],
            self.product[1:][self._goes_on],
            self.visit[1:][self._goes_on],
        )

    def pairs(self, lag: int = 1) -> sparse.csr_array:
        """[p, q]: how often q was viewed `lag` clicks after p."""
        page, later = self.product[:-lag], self.product[lag:]
        kept = (self.visit[:-lag] == self.visit[lag:]) & (page != later)
        ones = np.ones(kept.sum(), np.float32)
        return sparse.csr_array((ones, (page[kept], later[kept])), (self.n_products, self.n_products))

    def baskets(self, owner: np.ndarray) -> sparse.csr_array:
        """[basket, product] is 1 if it was viewed. `owner` is `visit` or `visitor`."""
        order = np.argsort(owner, kind="stable")
        begins, place = _changes(owner[order]), np.arange(len(owner))
        begins = (place - np.maximum.accumulate(place * begins)) % BASKET == 0
        where = (begins.cumsum() - 1).astype(np.int32), self.product[order]
        return sparse.csr_array(
            (np.ones(len(owner), np.float32), where), (begins.sum(), self.n_products)
        ).sign()

    def count(self, views: np.ndarray | slice = slice(None)) -> np.ndarray:
        """For each product, how many of those views it has."""
        return np.bincount(self.product[views], minlength=self.n_products)

    @property
    def is_first(self) -> np.ndarray:
        return np.append(True, ~self._goes_on)

    @property
    def is_exit(self) -> np.ndarray:
        """The last view of a visit with no order."""
        has_order = np.bincount(self.visit, self.bought) > 0
        return np.append(~self._goes_on, True) & ~has_order[self.visit]

    @cached_property
    def _goes_on(self) -> np.ndarray:
        return self.visit[1:] == self.visit[:-1]


def together(
    baskets: sparse.csr_array, weights: np.ndarray | None = None
) -> Iterator[tuple[slice, sparse.csr_array]]:
    """[p, q]: the baskets that hold both. It comes by blocks of pages, as the whole might not fit."""
    by_product = baskets.T.tocsr()
    work = (by_product @ np.diff(baskets.indptr)).cumsum() // BLOCK
    if weights is not None:
        by_product.data = weights[by_product.indices].astype(np.float32)
    edges = [*np.flatnonzero(_changes(work)), len(work)]
    for first, last in pairwise(edges):
        block = by_product[first:last] @ baskets
        block.data[block.indices == first + row_numbers(block)] = 0
        block.eliminate_zeros()
        yield slice(first, last), block


def largest(matrix: sparse.csr_array, n: int, first_page: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of each row's `n` largest entries, which are positive, the largest first.

    A short row is filled up with its own page, and 0.
    """
    row = row_numbers(matrix)
    # Positive floats sort as their bits do, and one sort is far quicker than `lexsort`.
    order = np.argsort((row << 32) - matrix.data.astype(np.float32).view(np.int32), kind="stable")
    place = np.arange(len(row)) - matrix.indptr[row]
    kept, n_rows = place < n, matrix.shape[0]
    columns = np.repeat(first_page + np.arange(n_rows, dtype=np.int32)[:, None], n, axis=1)
    values = np.zeros((n_rows, n), np.float32)
    columns[row[kept], place[kept]] = matrix.indices[order[kept]]
    values[row[kept], place[kept]] = matrix.data[order[kept]]
    return columns, values


def only_columns(matrix: sparse.csr_array, kept: np.ndarray) -> sparse.csr_array:
    """With 0 in the others."""
    if kept.all():
        return matrix
    matrix = matrix.copy()
    matrix.data *= kept[matrix.indices]
    matrix.eliminate_zeros()
    return matrix


def entries(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    rows, columns = np.broadcast_arrays(rows, columns)
    if not rows.size:
        return np.zeros(rows.shape)
    matrix.sum_duplicates()  # sorts each row, which can then be bisected
    return matrix[rows.ravel(), columns.ravel()].reshape(rows.shape)


def row_numbers(matrix: sparse.csr_array) -> np.ndarray:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def _by_content(events: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """Numbers the visitors at random, by what they did and not by where their rows stand."""
    visitor, names = pd.factorize(events["visitor"])
    hashes = np.zeros(len(names), np.uint64)
    rows = pd.util.hash_pandas_object(events.drop(columns="visitor"), index=False)
    np.add.at(hashes, visitor, pd.util.hash_array(rows.to_numpy()))
    return rng.permutation(len(names)).astype(np.int32)[hashes.argsort().argsort()][visitor]


def pair_numbers(events: pd.DataFrame, n_products: int) -> np.ndarray:
    """One for each visitor and product."""
    return events["visitor"].to_numpy(np.int64) * n_products + events["product"].to_numpy()


def _bought(views: pd.DataFrame, orders: pd.DataFrame, n_products: int) -> np.ndarray:
    """An order goes to its visitor's nearest view of the product, as it may be logged much later."""
    views, orders = (
        pd.DataFrame({"pair": pair_numbers(rows, n_products), "time": rows["time"].to_numpy()})
        for rows in (views, orders)
    )
    some = _sorted(views[views["pair"].isin(orders["pair"])], "time").reset_index(names="view")
    matched = pd.merge_asof(_sorted(orders, "time"), some, on="time", by="pair", direction="nearest")
    return np.bincount(matched["view"].dropna().astype(int), minlength=len(views)) > 0


def _sorted(frame: pd.DataFrame, *by: str) -> pd.DataFrame:
    """Stable, and twice as quick as pandas or NumPy."""
    keys = pa.table({name: frame[name].to_numpy() for name in by})
    return frame.take(pc.sort_indices(keys, [(name, "ascending") for name in by]).to_numpy())


def _changes(*columns: pd.Series | np.ndarray) -> np.ndarray:
    """Where a row differs from the one before."""
    return np.append(True, np.any([np.diff(column) != 0 for column in columns], axis=0))
