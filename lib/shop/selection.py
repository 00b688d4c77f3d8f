"""From an export to the visits that can be fitted."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lib.errors import InputError
from lib.shop.columns import Layout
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


def select(export: Export, layout: Layout, min_views: int, max_products: int) -> Selection:
    log, dropped = export.cells, export.dropped.copy()

    def drop(rows: pd.Series, reason: str) -> None:
        nonlocal log
        dropped[reason] += int(rows.sum())
        log = log[~rows] if rows.any() else log

    if "event" in log:
        events = log["event"].str.lower()
        counts = events.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        meanings = layout.meanings(counts.index.tolist())
        for place, (event, count) in enumerate(counts.drop(list(meanings)).items()):
            dropped[f"the event is {event[:40]!r}" if place < OTHER_EVENTS else "other events"] += count
        log = log.assign(event=events.astype("category").map(meanings)).dropna(subset="event")
    else:
        log = log.assign(event="view")
    drop(log["visitor"] == "", "no visitor")
    drop(log["product"] == "", "no product")
    log = log.assign(visitor=pd.factorize(log["visitor"])[0], product=log["product"].astype("category"))
    drop(
        log.groupby("visitor")["visitor"].transform("size") > MAX_EVENTS,
        f"their visitor has over {MAX_EVENTS:,} events",
    )

    views, n_all = popularity(log), log["product"].nunique()
    known = views.index[views >= min_views]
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
    margins = _margins(export, visits.products) if "margin" in log else None
    return Selection(visits, margins, len(log), +dropped, n_all - len(visits.products))


def _margins(export: Export, products: np.ndarray) -> np.ndarray:
    """Each product's median."""
    rows = export.cells[(export.cells["margin"] != "") & export.cells["product"].isin(products)]
    numbers, column = pd.to_numeric(rows["margin"], errors="coerce").astype(float), export.columns["margin"]
    for text in rows["margin"][~np.isfinite(numbers)][:1]:
        raise InputError(f"the column {column!r} holds {text[:40]!r}; a margin is a number such as 1234.5")
    margins = numbers.groupby(rows["product"]).median().reindex(products)
    for product in margins.index[margins.isna()][:1]:
        raise InputError(f"the column {column!r} gives no margin for the product {product!r}")
    if not (margins > 0).any():
        raise InputError(f"the column {column!r} gives no product a margin above 0")
    return margins.to_numpy()
