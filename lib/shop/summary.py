"""The report that comes with a shop's rules."""

from collections.abc import Iterator

import pandas as pd

from lib.shop.fit import PURCHASE_RATE
from lib.shop.selection import Selection


def summary(
    columns: dict[str, str],
    chosen: Selection,
    segments: int,
    kappa: float,
    rules: pd.DataFrame,
    estimates: pd.DataFrame,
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
        yield f"  a recommendation doubles the odds of going to that product (kappa_R = kappa_N = {kappa})"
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
