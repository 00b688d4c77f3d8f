"""`recbook recommend`: rules from a shop's own log, and the evidence for them."""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real
from pathlib import Path

import numpy as np
import pandas as pd

from lib.errors import InputError
from lib.imdp.clock import one_thread
from lib.shop.browsing import LIFT
from lib.shop.browsing_fit import Counts
from lib.shop.clickstream import entries, together
from lib.shop.columns import Layout
from lib.shop.evidence import Aims, Calibration, Evidence, Maker, evidence_of, last_trial, tune
from lib.shop.logs import read_export, select
from lib.shop.products import MAX_PRODUCTS, Assortment, assortment_of, read_listing
from lib.shop.slates import Chooser
from lib.shop.summary import Sections, Summary, as_text
from lib.tables import open_table

COLUMNS = ["product", "rank", "recommendation"]  # of the rules
COUNTS = {"slate": (1, 20), "segments": (1, 30), "max_products": (2, MAX_PRODUCTS), "min_views": (1, 10**9)}
AMOUNTS = {"max_share": (1e-6, 1), "relevance": (0, 10), "lift": (1.01, 100)}
REASONS = {  # by a rule's source
    "pinned": "You pinned it.",
    "chosen for relevance": "One of the likeliest next clicks.",
    "chosen for gain": "Earns more for each visitor than the likelier click that it replaces.",
    "chosen for variety": "Spreads the rules over more products.",
    "fallback, from the category": "Too few clicks to go by. The category's most popular that may be shown.",
    "fallback, from popularity": "Too few clicks to go by. The shop's most popular that may be shown.",
}


@dataclass(frozen=True)
class Advice:
    details: pd.DataFrame  # the rules, with names, support, source and reason
    sections: Sections
    tuning: Calibration
    evidence: Evidence

    @property
    def rules(self) -> pd.DataFrame:
        return self.details[COLUMNS]

    @property
    def report(self) -> str:
        return as_text(self.sections)

    @property
    def estimates(self) -> pd.DataFrame:
        """A row for the validation visits and one for the test visits, each judging rules from before it."""
        return pd.DataFrame([self.tuning.estimates, self.evidence.estimates])


@one_thread()  # so that the same log gives the same rules on any number of cores
def recommend(
    log: pd.DataFrame | Path | str,
    slate: int = 1,
    layout: Layout | None = None,
    segments: int = 10,
    min_views: int = 1,
    max_products: int = MAX_PRODUCTS,
    *,
    products: pd.DataFrame | Path | str | None = None,
    max_share: float = 1.0,
    relevance: float = 1.0,
    lift: float = LIFT,
) -> Advice:
    """`slate` recommendations for each product's page."""
    _check_ranges(
        COUNTS, Integral, slate=slate, segments=segments, max_products=max_products, min_views=min_views
    )
    _check_ranges(AMOUNTS, Real, max_share=max_share, relevance=relevance, lift=lift)
    layout = layout or Layout()
    listing = None if products is None else read_listing(products, layout.margin)
    if listing and "margin" in listing.facts:
        layout = replace(layout, margin=None)
    with open_table(log, layout.knows) as table:
        export = read_export(table, layout)
        chosen, columns = select(export, layout, min_views, max_products), export.columns
        del export  # its text is most of the memory

    assortment, doubts = assortment_of(chosen.products, chosen.margins, listing, slate, chosen.left_out)
    size = min(slate, len(assortment.ids) - 1)
    aims = Aims(replace(assortment, max_share=max_share), size, segments, lift, relevance)
    _check_share(aims.assortment, size)
    clicks = chosen.clickstream(assortment.ids)
    tuning = tune(clicks, aims)
    evidence = evidence_of(last_trial(clicks, aims, tuning), tuning)
    details = _rules(Maker(Counts(clicks, segments), tuning.weights, aims), tuning)
    listed, doubts = listing.columns if listing else {}, chosen.doubts + doubts
    summary = Summary(columns, listed, chosen, doubts, clicks, aims, tuning, evidence, details)
    return Advice(details, summary.sections(), tuning, evidence)


def _check_ranges(ranges: dict, kind: type, **given: float) -> None:
    for name, value in given.items():
        least, most = ranges[name]
        if not (isinstance(value, kind) and least <= value <= most):
            number = "a whole number" if kind is Integral else "a number"
            raise InputError(f"{name} is {value!r}, and must be {number} from {least:g} to {most:,}")


def _check_share(assortment: Assortment, size: int) -> None:
    n_pages, n_showable = len(assortment.ids), assortment.showable.sum()
    needed = min(math.ceil(n_pages * size / n_showable), n_pages)
    if assortment.cap < needed:
        raise InputError(
            f"max_share is {assortment.max_share:g}, but {n_showable:,} products can fill slates of "
            f"{size} on {n_pages:,} pages only with {math.ceil(1e6 * needed / n_pages) / 1e6:g} or more"
        )


def _rules(maker: Maker, tuning: Calibration) -> pd.DataFrame:
    """From all visits, with the most viewed page first."""
    counts, assortment = maker.counts, maker.aims.assortment
    slates, pages = maker.slates(tuning), maker.chooser.shop.pages
    source = _sources(slates, maker.chooser, for_gain=slates is not maker.likeliest)
    shared = np.vstack(
        [entries(block, pages[rows] - rows.start, slates[rows]) for rows, block in together(counts.baskets)]
    )

    busiest = np.argsort(-counts.clicks.count(), kind="stable")
    row, slot = np.nonzero((slates != pages)[busiest])
    page, shown = busiest[row], slates[busiest[row], slot]
    return pd.DataFrame(
        {
            "product": assortment.ids[page],
            "rank": (slates != pages).cumsum(1)[page, slot],
            "recommendation": assortment.ids[shown],
            "product_name": assortment.names[page],
            "recommendation_name": assortment.names[shown],
            "next_clicks": entries(counts.clicks.pairs(), page, shown).astype(int)
            if counts.clicks.ordered
            else None,
            "shared_visitors": shared[page, slot].astype(int),
            "source": pd.Categorical.from_codes(source[page, slot], list(REASONS)),
            "reason": pd.Categorical.from_codes(source[page, slot], list(REASONS.values())),
        }
    )


def _sources(slates: np.ndarray, chooser: Chooser, for_gain: bool) -> np.ndarray:
    """(pages, slots): each rule's place in `REASONS`."""
    pages, assortment, likeliest = chooser.shop.pages, chooser.assortment, chooser.likeliest()

    def among(table: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.any([table == column[:, None] for column in other.T], axis=0)

    values, is_linked = chooser.shop.unaided.values, among(slates, chooser.candidates)
    replaced = np.where(among(likeliest, slates), np.inf, values[likeliest]).min(1, keepdims=True)
    kinds = [
        among(slates, np.hstack([pages, assortment.pins])),
        among(slates, likeliest),
        is_linked & for_gain & (values[slates] > replaced),
        is_linked,
        (assortment.category[slates] == assortment.category[pages]) & (assortment.category[pages] >= 0),
    ]
    return np.select(kinds, range(len(kinds)), len(kinds))
