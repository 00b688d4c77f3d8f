"""From a log, public or a shop's own, to the visits that can be fitted. Every row left out is counted."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lib.amounts import amounts
from lib.errors import InputError
from lib.shop.clickstream import LONG_GAP, Clickstream, pair_numbers
from lib.shop.columns import NO_PRODUCT, NO_VALUE, Layout, columns_for, names_an_event
from lib.shop.fit import popularity
from lib.shop.products import MAX_PRODUCTS
from lib.shop.times import read_times
from lib.sources import CLOTHES, TOURS, Source
from lib.tables import Table, open_table

EVENTS = {"pageview": "view", "order": "order"}  # of the tour logs
CUT_OFF = "the last row is cut off"
MIN_BROWSERS = 50  # visits with several products: only they tell what goes with what
MIN_ORDERS = 10
MAX_EVENTS = 1000  # of one visitor; more means a crawler, or an id that stands for "unknown"
OTHER_EVENTS = 8  # are named; the rest are counted together


def read_tours(data_dir: Path, name: str) -> pd.DataFrame:
    """A Czech tour operator's log (Peska & Vojtas 2020). Its repeat counts and times are not used."""
    source = TOURS[name]
    table = _read(source, data_dir, {"userID": "visitor", "objectID": "product", "eventType": "event"})
    events = table["event"].str.lower()
    if unknown := sorted(set(events) - set(EVENTS)):
        raise source.damaged(source.locate(data_dir), f"its column eventType holds {unknown[0]!r}")
    return table.assign(event=events.map(EVENTS))


def read_clothes(data_dir: Path) -> pd.DataFrame:
    """A clothes shop's log (UCI data set 553). It has views only, and each product's `price`."""
    columns = {"session ID": "visitor", "page 2 (clothing model)": "product", "price": "price"}
    return _read(CLOTHES, data_dir, columns).assign(event="view").astype({"price": float})


def read_with_times(data_dir: Path, name: str) -> "Selection":
    """One of those logs as `recbook recommend` reads it. Prices stand in for margins."""
    layout = Layout(product="page 2 (clothing model)", margin="price", time="order")
    source, layout = (TOURS[name], Layout()) if name in TOURS else (CLOTHES, layout)
    with open_table(source.locate(data_dir), layout.knows) as table:
        return select(read_export(table, layout), layout)


def _read(source: Source, data_dir: Path, columns: dict[str, str]) -> pd.DataFrame:
    path, wanted = source.locate(data_dir), [name.lower() for name in columns]
    try:
        with open_table(path, lambda name: name.lower() in wanted) as table:
            names = [name.lower() for name in table.names]
            if not set(wanted) <= set(names):
                raise InputError(f"its header does not name the columns {', '.join(columns)}")
            cells = table.read([names.index(name) for name in wanted]).text.dropna()
    except InputError as error:
        raise source.damaged(path, str(error).removeprefix(f"{path}: ")) from None
    source.check_rows(path, len(cells))
    return cells.set_axis(list(columns.values()), axis=1).astype(str).reset_index(drop=True)


@dataclass(frozen=True)
class Export:
    """A shop's own log, as it was read."""

    cells: pd.DataFrame  # text, in a column for each role
    columns: dict[str, str]  # each role's name in the export
    dropped: Counter[str]  # rows, by reason


def read_export(table: Table, layout: Layout) -> Export:
    places = _places(table, layout)
    read = table.read(list(places.values()))
    cells = read.text.set_axis(list(places), axis=1)
    if cells.empty:
        raise InputError("there are no rows below the header")
    if "date" in cells:
        cells["time"] = cells.pop("date") + " " + cells["time"]
    if "time" in cells:  # a row is of use without one
        cells["time"] = cells["time"].fillna("")
    short = cells.isna().any(axis=1)
    dropped = Counter(
        {CUT_OFF: int(read.cut_off is not None), "cut off, with too few cells": int(short.sum())}
    )
    cells = cells[~short] if short.any() else cells
    last = [role for role in ("product", "event") if places.get(role) == len(table.names) - 1]
    if read.open_end and last and _ends_in_a_stump(cells[last[0]]):
        cells, dropped[CUT_OFF] = cells.iloc[:-1], 1
    return Export(cells, {role: table.names[at] for role, at in places.items()}, +dropped)


def _ends_in_a_stump(column: pd.Series) -> bool:
    """Whether the last cell is like no other, and begins some other."""
    others, last = column.iloc[:-1], column.iloc[-1]
    return bool(not (others == last).any() and others.str.startswith(last).any())


def _places(table: Table, layout: Layout) -> dict[str, int]:
    if not table.has_header and not (layout.visitor and layout.product):
        raise InputError(
            "there is no header, so give the columns by number, as in --visitor-column 1 --product-column 2 "
            f"--event-column 3. The first row is: {', '.join(cell[:40] for cell in table.first_rows[0][:60])}"
        )
    places = layout.places(table.names)
    if "event" not in places:  # every row would be taken for a view
        for at, name in enumerate(table.names):
            cells = {row[at] for row in table.first_rows if at < len(row)}
            if at not in places.values() and any(map(names_an_event, cells)):
                raise InputError(
                    f"the column {name!r} seems to hold events; if so, name it with --event-column, "
                    f"and if not, remove it. The columns are: {', '.join(table.names)}"
                )
    if "time" in places:
        times = [row[places["time"]] for row in table.first_rows if places["time"] < len(row)]
        if any(re.match(r"\d\d?:\d\d", time) for time in times):  # of day, with the date in another column
            dates = columns_for(["date eventdate day"], None, table.names)
            if len(dates) == 1:
                places["date"] = dates[0]
    return places


@dataclass(frozen=True)
class Selection:
    """What of an export can be fitted, and an account of the rest."""

    log: pd.DataFrame  # `visitor` as a number, `product` as a category, `event`, `time` and any `serial`
    long_gap: float  # that ends a visit
    margins: pd.Series | None  # of the products that have one
    dropped: Counter[str]
    left_out: pd.Index  # products
    meanings: dict[str, str]  # of the events that were used: view or order
    doubts: list[str]  # about the log, for its owner to check

    @property
    def products(self) -> pd.Index:
        return self.log["product"].cat.categories

    def clickstream(self, ids: np.ndarray) -> Clickstream:
        """Products are numbered by their place in `ids`."""
        numbers = pd.Index(ids).get_indexer(self.products).astype(np.int32)
        events = self.log.assign(
            product=numbers[self.log["product"].cat.codes], event=self.log["event"] == "order"
        )
        return Clickstream.of(events.rename(columns={"event": "order"}), len(ids), self.long_gap)


def select(export: Export, layout: Layout, min_views: int = 1, max_products: int = MAX_PRODUCTS) -> Selection:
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
        log = log.assign(event=events.astype("category").map(meanings).astype("category")).dropna(
            subset="event"
        )
    else:
        log = log.assign(event=pd.Series("view", log.index, "category"))
    drop(_is_one_of(log["visitor"], NO_VALUE), "no visitor")
    drop(_is_one_of(log["product"], NO_PRODUCT), "no product")
    visitor, visitors = pd.factorize(log["visitor"])
    log = log.assign(visitor=visitor, product=log["product"].astype("category"))
    drop(
        log.groupby("visitor")["visitor"].transform("size") > MAX_EVENTS,
        f"their visitor has over {MAX_EVENTS:,} events",
    )

    views, everything = popularity(log), log["product"].cat.remove_unused_categories().cat.categories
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
    # Such as gift wrap, which is added at the checkout and says nothing of its page.
    pairs = pd.Series(
        pair_numbers(log.assign(product=log["product"].cat.codes), len(log["product"].cat.categories)),
        log.index,
    )
    is_order = log["event"] == "order"
    viewed = pairs[~is_order & pairs.isin(pairs[is_order])]
    drop(is_order & ~pairs.isin(viewed), "orders by a visitor who had not viewed the product")
    if (orders := log["event"] == "order").sum() < MIN_ORDERS:
        drop(orders, f"orders, as fewer than {MIN_ORDERS} cannot tell a purchase rate")

    if everything.empty:
        reasons = "; ".join(f"{count:,}: {reason}" for reason, count in (+dropped).items())
        raise InputError(f"no row can be used ({reasons or 'there are none'})")
    if len(known) < 2:
        raise InputError(
            f"too little data: {len(known)} of {len(everything):,} products have {min_views} views, "
            "and rules need 2"
        )
    log = log.assign(product=log["product"].cat.remove_unused_categories())
    if (browsers := _browsers(log.assign(time=0), np.inf)) < MIN_BROWSERS:
        raise InputError(
            f"too little data: {browsers} visitors (by {export.columns['visitor']!r}) saw several products, "
            f"and rules need {MIN_BROWSERS}"
        )
    log, long_gap, doubt = _timed(log, visitors, export.columns.get("time"), is_named=bool(layout.time))
    products = log["product"].cat.categories
    margins = _margins(export, products) if "margin" in export.cells else None
    return Selection(
        log, long_gap, margins, +dropped, everything.difference(products), meanings, doubts + doubt
    )


def _timed(
    log: pd.DataFrame, visitors: pd.Index, column: str | None, is_named: bool
) -> tuple[pd.DataFrame, float, list[str]]:
    """With times as numbers, the gap that ends a visit, and any doubts. Without times, they are all 0."""
    if not column:
        return log.assign(time=0.0), np.inf, []
    try:
        times = read_times(log["time"], column)
        if not times.are_seconds and not is_named:  # it might be the time spent on the page
            raise InputError(f"the column {column!r} holds no dates; if it orders clicks, give --time-column")
    except InputError as error:
        if is_named:
            raise
        return log.assign(time=0.0), np.inf, [f"times are not used, as {error}"]

    log, doubts = log.assign(time=times.values), [times.doubt] if times.doubt else []
    if untimed := log["time"].isna().sum():
        log["time"] = log["time"].fillna(log.groupby("visitor")["time"].transform("max")).fillna(0)
        doubts.append(
            f"{untimed:,} rows have no time that can be read, and are taken for their visitor's last"
        )
    if not times.are_seconds:
        if visitors.str.fullmatch(r"\d{1,15}").all():  # such ids are mostly given out in order
            log["serial"] = visitors.astype("int64")[log["visitor"]]
        return log, np.inf, doubts
    if _browsers(log, LONG_GAP) < MIN_BROWSERS:
        return log, np.inf, [*doubts, "nearly all views are far apart, so each visitor counts as one visit"]
    return log, LONG_GAP, doubts


def _browsers(log: pd.DataFrame, long_gap: float) -> int:
    """Visitors who went from one product to another within that time. Counted until there are enough."""
    if len(log) > 100_000 and (some := _browsers(log.iloc[:100_000], long_gap)) >= MIN_BROWSERS:
        return some
    log = log[log["event"] == "view"]
    order = np.lexsort([log["time"], log["visitor"]])
    visitor, product, time = (
        column.to_numpy()[order] for column in (log["visitor"], log["product"].cat.codes, log["time"])
    )
    moved = (np.diff(visitor) == 0) & (np.diff(product) != 0) & (np.diff(time) <= long_gap)
    return len(pd.unique(visitor[1:][moved]))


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
        doubts.append("no order's visitor matches one with views, so no order is used")
    for name in viewed[viewed.str.lower().isin(NO_VALUE)]:
        doubts.append(f"{name!r} is taken for a product; if it stands for none, empty those cells")
    return doubts


def _margins(export: Export, products: pd.Index) -> pd.Series:
    """Each product's median."""
    rows = export.cells[
        ~_is_one_of(export.cells["margin"], NO_VALUE) & export.cells["product"].isin(products)
    ]
    return amounts(rows["margin"], export.columns["margin"]).groupby(rows["product"]).median()
