"""`recbook recommend`: rules from a shop's own log, and what they may gain."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from lib.errors import InputError
from lib.imdp.threads import one_thread
from lib.progress import progress
from lib.shop.columns import Layout
from lib.shop.customers import Customers
from lib.shop.export import read_export
from lib.shop.fit import as_customers, fit_customers, lead_in_likelihood
from lib.shop.rules import best_slates, no_recommendations, static_slates
from lib.shop.selection import MIN_VIEWS, select
from lib.shop.summary import summary
from lib.shop.traffic import Traffic
from lib.shop.visits import Visits
from lib.tables import open_table, table_of

KAPPA, STARTS = 0.8, 3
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
    for (name, (least, most)), value in zip(
        LIMITS.items(), (slate, segments, max_products, min_views), strict=True
    ):
        if not (isinstance(value, int | np.integer) and least <= value <= most):
            raise InputError(f"{name} is {value!r}, and must be a whole number from {least} to {most:,}")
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
    rules = pd.DataFrame(
        dict(zip(COLUMNS, (products[page], slot + 1, products[slates[page, slot]]), strict=True))
    )
    return Advice(rules, estimates, summary(export.columns, chosen, segments, KAPPA, rules, estimates))
