"""From an export to the visits that can be fitted."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lib.errors import InputError
from lib.shop.amounts import amounts
from lib.shop.columns import NO_PRODUCT, NO_VALUE, Layout
from lib.shop.export import Export
from lib.shop.visits import Visits, popularity

MIN_VIEWS = 10  # of a product
MIN_BROWSERS = 50  # visitors who saw several products: only they tell what goes with what
MIN_ORDERS = 10
MAX_EVENTS = 1000  # of one visitor; more means a crawler, or an id that stands for "unknown"
OTHER_EVENTS = 8  # are named; the rest are counted together


@dataclass(frozen=True)
class Selection:
    visits: Visits
    margins: np.ndarray | None
    rows: int  # that were used
    dropped: Counter[str]
    products_left_out: int
    meanings: dict[str, str]  # of the events that were used: view or order
    doubts: list[str]  # about the log, for its owner to check


def select(export: Export, layout: Layout, min_views: int, max_products: int) -> Selection:
    log, dropped = export.cells.drop(columns="margin", errors="ignore"), export.dropped.copy()

    def drop(rows: pd.Series, reason: str) -> None:
        nonlocal log
        dropped[reason] += int(rows.sum())
        log = log[~rows] if rows.any() else log

    meanings = {}
    if "event" in log:
        events = log["event"].str.lower()
        counts = events.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        on_products = events[~_is_one_of(log["product"], NO_PRODUCT)].value_counts()
        meanings = layout.meanings(on_products.reindex(counts.index, fill_value=0).to_dict())
        for place, (event, count) in enumerate(counts.drop(list(meanings)).items()):
            dropped[f"the event is {event[:40]!r}" if place < OTHER_EVENTS else "other events"] += count
        log = log.assign(event=events.astype("category").map(meanings)).dropna(subset="event")
    else:
        log = log.assign(event="view")
    drop(_is_one_of(log["visitor"], NO_VALUE), "no visitor")
    drop(_is_one_of(log["product"], NO_PRODUCT), "no product")
    log = log.assign(visitor=pd.factorize(log["visitor"])[0], product=log["product"].astype("category"))
    drop(
        log.groupby("visitor")["visitor"].transform("size") > MAX_EVENTS,
        f"their visitor has over {MAX_EVENTS:,} events",
    )

    views, n_all = popularity(log), log["product"].nunique()
    known = views.index[views >= min_views]
    doubts = _doubts(log, views.index)
    drop(
        (log["event"] == "order") & ~log["product"].isin(views.index),
        "orders of a product that nobody viewed",
    )
    drop(~log["product"].isin(known), f"their product has fewer than {min_views} views")
    drop(
        ~log["product"].isin(known[:max_products]),
        f"their product is not among the {max_products:,} most viewed",
    )
    if (orders := log["event"] == "order").sum() < MIN_ORDERS:
        drop(orders, f"orders, as fewer than {MIN_ORDERS} cannot tell a purchase rate")

    if not n_all:
        reasons = "; ".join(f"{count:,}: {reason}" for reason, count in (+dropped).items())
        raise InputError(f"no row can be used ({reasons or 'there are none'})")
    if len(known) < 2:
        raise InputError(
            f"too little data: {len(known)} of {n_all:,} products have {min_views} views, and rules need 2"
        )
    visits = Visits.of(log, min(len(known), max_products))
    if (browsers := visits.visitors @ ((visits.views > 0).sum(1) > 1)) < MIN_BROWSERS:
        raise InputError(
            f"too little data: {browsers} visitors (by {export.columns['visitor']!r}) saw several products, "
            f"and rules need {MIN_BROWSERS}"
        )
    margins = _margins(export, visits.products) if "margin" in export.cells else None
    return Selection(visits, margins, len(log), +dropped, n_all - len(visits.products), meanings, doubts)


def _is_one_of(column: pd.Series, words: tuple[str, ...]) -> pd.Series:
    return column.str.lower().isin(words)


def _doubts(log: pd.DataFrame, viewed: pd.Index) -> list[str]:
    """Orders often come from another system than views do, with ids of its own."""
    is_order = log["event"] == "order"
    orders, doubts = log[is_order], []
    if len(orders) and len(viewed) and not orders["product"].isin(viewed).any():
        doubts.append(
            "no order's product matches a viewed one: "
            f"orders have ids such as {orders['product'].iloc[0]!r}, and views such as {viewed[0]!r}"
        )
    if len(orders) and not orders["visitor"].isin(log["visitor"][~is_order]).any():
        doubts.append("no order's visitor matches one with views, so each order counts as a visit of its own")
    for name in viewed[viewed.str.lower().isin(NO_VALUE)]:
        doubts.append(f"{name!r} is taken for a product; if it stands for none, empty those cells")
    return doubts


def _margins(export: Export, products: np.ndarray) -> np.ndarray:
    """Each product's median."""
    rows = export.cells[
        ~_is_one_of(export.cells["margin"], NO_VALUE) & export.cells["product"].isin(products)
    ]
    column = export.columns["margin"]
    margins = amounts(rows["margin"], column).groupby(rows["product"]).median().reindex(products)
    if margins.isna().any():
        raise InputError(f"the column {column!r} gives no margin for the product {margins.isna().idxmax()!r}")
    if not (margins > 0).any():
        raise InputError(f"the column {column!r} gives no product a margin above 0")
    return margins.to_numpy()
