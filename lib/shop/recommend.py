"""`recbook recommend`: rules from a shop's own log, and what they may gain."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from lib.errors import InputError
from lib.files import progress
from lib.imdp.clock import one_thread
from lib.shop.columns import Layout
from lib.shop.customers import KAPPA, Customers, Traffic
from lib.shop.fit import PURCHASE_RATE, Visits, as_customers, fit_customers, lead_in_likelihood
from lib.shop.logs import MIN_VIEWS, Selection, read_export, select
from lib.shop.rules import best_slates, no_recommendations, static_slates
from lib.tables import open_table, table_of

STARTS = 3  # of each fit
COLUMNS = ("product", "rank", "recommendation")  # of the rules
LIMITS = {"slate": (1, 20), "segments": (1, 30), "max_products": (2, 3000), "min_views": (1, 10**9)}


@dataclass(frozen=True)
class Advice:
    rules: pd.DataFrame
    estimates: pd.DataFrame  # a row for each half of the visitors, scoring what was made from the other
    report: str


@one_thread()  # so that the same log gives the same rules on any number of cores
def recommend(
    log: pd.DataFrame | Path | str,
    slate: int = 1,
    layout: Layout | None = None,
    segments: int = 10,
    min_views: int = MIN_VIEWS,
    max_products: int = 1000,
) -> Advice:
    """Up to `slate` recommendations for each product's page."""
    _check_limits(slate=slate, segments=segments, max_products=max_products, min_views=min_views)
    layout = layout or Layout()
    is_frame = isinstance(log, pd.DataFrame)
    with nullcontext(table_of(log)) if is_frame else open_table(Path(log), layout.knows) as table:
        export = read_export(table, layout)
        chosen = select(export, layout, min_views, max_products)
    products, size = chosen.visits.products, min(slate, len(chosen.visits.products) - 1)

    def fit(visits: Visits, n_segments: int) -> Customers:
        fitted = fit_customers(visits, n_segments, KAPPA, STARTS if n_segments > 1 else 1, seed=0)
        return replace(as_customers(fitted, KAPPA, KAPPA), margins=chosen.margins)

    halves = chosen.visits.split(0.5, np.random.default_rng(0))
    fits = [fit(visits, segments) for visits in progress((*halves, chosen.visits), "fits")]
    estimates = pd.DataFrame(
        {
            "rules": Traffic(fits[other], best_slates(fits[own], size)).value,
            "static": Traffic(fits[other], static_slates(fits[own], size)).value,
            "nothing": Traffic(fits[other], no_recommendations(fits[own])).value,
            "nats": lead_in_likelihood(fits[own], fit(halves[own], 1), halves[other]).mean(),
        }
        for own, other in progress(((0, 1), (1, 0)), "checks")
    )
    slates = best_slates(fits[2], size)
    page, slot = np.nonzero(slates != np.arange(len(slates))[:, None])
    columns = products[page], slot + 1, products[slates[page, slot]]
    rules = pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))
    return Advice(rules, estimates, _report(export.columns, chosen, segments, rules, estimates))


def _check_limits(**given: int) -> None:
    for name, value in given.items():
        least, most = LIMITS[name]
        if not (isinstance(value, int | np.integer) and least <= value <= most):
            raise InputError(f"{name} is {value!r}, and must be a whole number from {least} to {most:,}")


def _report(
    columns: dict[str, str], chosen: Selection, segments: int, rules: pd.DataFrame, estimates: pd.DataFrame
) -> str:
    counts, nats = chosen.visits.counts(), estimates["nats"].mean()

    def gain(over: str) -> str:
        first, second = each = (estimates["rules"] - estimates[over]) / estimates[over].abs()
        return f"{each.mean():+.1%} ({first:+.1%} and {second:+.1%} on the two halves)"

    def lines() -> Iterator[str]:
        yield "Columns: " + ", ".join(f"{role} is {name!r}" for role, name in columns.items())
        if chosen.meanings:
            yield "Events: " + ", ".join(f"{kind} is {name!r}" for name, kind in chosen.meanings.items())
        yield f"Rows: {chosen.rows:,} used, {chosen.dropped.total():,} dropped"
        yield from (f"  {count:,}: {reason}" for reason, count in chosen.dropped.items())
        yield from (f"Check: {doubt}" for doubt in chosen.doubts)
        yield f"Products: {counts['products']:,} kept, {chosen.products_left_out:,} left out"
        yield "Fit: {visitors:,} visitors with {views:,} views and {orders:,} orders".format(**counts)
        if segments > 1:
            how = "better" if nats > 0 else "worse"
            yield f"  {segments} segments predict a held-out visitor {abs(nats):.3f} nats {how} than one does"

        yield "Assumptions, which the log cannot test:"
        yield f"  a recommendation doubles the odds of going to that product (kappa_R = kappa_N = {KAPPA})"
        yield "  the log was made without recommendations; if the shop showed any, their pull counts as taste"
        yield "  a product that draws more views also sells more for each view"
        if "event" not in columns:
            yield "  every row is a view, as there is no column of events"
        if not counts["orders"]:
            yield f"  {PURCHASE_RATE:.0%} of visits end in a purchase, as there are no orders to go by"
            if chosen.meanings and "order" not in chosen.meanings.values():
                yield "    (if an event that was dropped is an order, name it with --order-event)"

        yield f"Rules: {len(rules):,}, which recommend {rules['recommendation'].nunique():,} products"
        if bare := counts["products"] - rules["product"].nunique():
            yield f"  on {bare:,} of the pages no recommendation helps, and there is no rule"
        aim = "conversion" if chosen.margins is None else "margin"
        yield f"Gain in {aim}: a model's estimate, not a measurement."
        yield "  Rules were made from half of the visitors, and scored on a model of the held-out half."
        yield f"  over no recommendations: {gain('nothing')}"
        yield f"  over Static, which shows what each page's visitors like most: {gain('static')}"
        if (estimates["rules"] <= estimates["static"]).any():
            yield "  So this log gives no firm sign that the rules beat Static."

    return "\n".join(lines())
