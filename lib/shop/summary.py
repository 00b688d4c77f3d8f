"""What `recbook recommend` tells a shop, in words: the evidence first, and then how it was come by."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from lib.shop.clickstream import Clickstream
from lib.shop.evidence import TEST, VALIDATION, Aims, Evidence, Tuning
from lib.shop.fit import PURCHASE_RATE
from lib.shop.logs import Selection

Sections = dict[str, list[str | pd.DataFrame]]  # by heading; a line that starts with a space is a detail


@dataclass(frozen=True)
class Summary:
    columns: dict[str, str]  # of the log, by role
    listed: dict[str, str]  # those of the file of products
    chosen: Selection
    doubts: list[str]
    clicks: Clickstream
    aims: Aims
    tuning: Tuning
    evidence: Evidence
    details: pd.DataFrame

    def sections(self) -> Sections:
        sections: Sections = {
            "Relevance": [*self._relevance()],
            f"Gain in {self.aim}": [*self._gain()],
            "Rules": [*self._rules()],
            "To check": [f"Check: {doubt}" for doubt in self.doubts],
            "Assumptions, which the log cannot test": [*self._assumptions()],
            "What was read": [*self._reading()],
        }
        return {heading: lines for heading, lines in sections.items() if lines}

    @property
    def aim(self) -> str:
        return "conversion" if self.aims.assortment.margins is None else "margin"

    def _relevance(self) -> Iterator[str | pd.DataFrame]:
        scores, leads, size = self.evidence.scores, self.evidence.leads, self.aims.size
        is_dated = self.chosen.log["time"].any() and (
            self.chosen.long_gap < math.inf or "serial" in self.chosen.log
        )
        held_out = f"{'the last' if is_dated else 'a held-out'} {1 - TEST:.0%} of the visits"
        yield f"Rules made without {held_out} were tried on their {self.evidence.next_clicks:,} next clicks."
        if not self.clicks.ordered:
            yield "No times tell the order of clicks, so a next click is any other product of the visit."
        yield pd.DataFrame(
            {
                f"hit rate at {size}": scores.apply("{0.hit_rate:.1%} ± {0.hit_rate_ci:.1%}".format, axis=1),
                "MRR": scores.apply("{0.mrr:.3f} ± {0.mrr_ci:.3f}".format, axis=1),
                "products covered": scores["coverage"].map("{:,}".format),
            }
        )
        yield "A hit is a next click that is among the page's rules. MRR also rewards a high place."
        yield "Item-kNN shows what is viewed in the same visits. Each ± is a 95% interval."
        sides = {
            "ahead of": leads["lead"] > leads["lead_ci"],
            "level with": leads["lead"].abs() <= leads["lead_ci"],
            "behind": leads["lead"] < -leads["lead_ci"],
        }
        standing = [f"{side} {' and '.join(leads.index[some])}" for side, some in sides.items() if some.any()]
        yield f"Compared click by click, the rules are {'; '.join(standing)}."
        if not sides["ahead of"].any():
            yield "So in relevance they beat nothing."

    def _gain(self) -> Iterator[str]:
        gains = self.evidence.gains
        yield "This is a model's estimate, not a measurement. The model knows only the held-out visits."
        for rival, row in gains.iterrows():
            test = ""
            if row["gain"] > 0:
                test = f"; an A/B test would need about {float(f'{row.visits:.2g}'):,.0f} visits on each side"
            yield f"  over {rival}: {row['gain']:+.1%} ± {row['gain_ci']:.1%}{test}"
        if self.tuning.doubt:
            yield "  over Static, the likeliest next clicks: none, as the rules are those"
        if not (gains["gain"] > gains["gain_ci"]).any():
            yield f"So in {self.aim} the rules beat nothing: no gain is clear of its error."
        elif not gains["gain"].iloc[0] > gains["gain_ci"].iloc[0]:
            yield "So the log gives no firm sign that these rules earn more than none would."
        yield "Over no recommendations, with one assumption changed:"
        yield from (f"  {gain:+.1%} with {change}" for change, gain in self.evidence.sensitivity.items())

    def _rules(self) -> Iterator[str]:
        rules, tuning, n_pages = self.details, self.tuning, self.clicks.n_products
        shown = rules["recommendation"].value_counts()
        yield (
            f"Rules: {len(rules):,} on {n_pages:,} pages, made from all visits. "
            f"They show {len(shown):,} products, none on over {shown.max() / n_pages:.1%} of the pages."
        )
        for source, count in rules["source"].value_counts(sort=False).items():
            if count:
                yield f"  {count:,}: {source}"
        if empty := n_pages * self.aims.size - len(rules):
            yield f"  {empty:,} slots stay empty, as the limits leave nothing to show there"
        if self.aims.relevance:
            scaled = f"{self.aims.relevance:g} times " if self.aims.relevance != 1 else ""
            yield (
                f"The floor is a hit rate of {tuning.floor:.1%}: {scaled}item-kNN's plus two standard "
                f"errors, on {TEST - VALIDATION:.0%} of the visits that were kept for validation."
            )
        if tuning.doubt:
            yield f"These are simply the most relevant rules: {tuning.doubt}."
        elif not tuning.multiplier:
            yield f"The rules are chosen for {self.aim} alone, as no floor holds them back."
        else:
            yield (
                f"The rules give up relevance for {self.aim} down to that floor. "
                f"There, a point of hit rate is worth {tuning.multiplier:.2f}% of {self.aim}."
            )

    def _assumptions(self) -> Iterator[str]:
        yield f"  a recommendation multiplies the odds of going to its product by {self.aims.lift:g} (--lift)"
        yield "  a visitor who was led to a product buys and leaves as its other visitors do"
        yield "  the log was made without recommendations; if the shop showed any, their pull counts as taste"
        if "event" not in self.columns:
            yield "  every row is a view, as there is no column of events"
        if not self.clicks.bought.any():
            yield (
                "  all products have equal odds of purchase, and "
                f"{PURCHASE_RATE:.0%} of visits end in a purchase, as there are no orders to go by"
            )
            if self.chosen.meanings and "order" not in self.chosen.meanings.values():
                yield "  (if an event that was dropped is an order, name it with --order-event)"

    def _reading(self) -> Iterator[str]:
        chosen, clicks = self.chosen, self.clicks
        yield "Columns: " + ", ".join(f"{role} is {name!r}" for role, name in self.columns.items())
        if chosen.meanings:
            yield "Events: " + ", ".join(f"{kind} is {name!r}" for name, kind in chosen.meanings.items())
        yield f"Rows: {len(chosen.log):,} used, {chosen.dropped.total():,} dropped"
        yield from (f"  {count:,}: {reason}" for reason, count in chosen.dropped.items())
        yield f"Products: {len(chosen.products):,} kept, {len(chosen.left_out):,} left out"
        if self.listed:
            yield "File of products: " + ", ".join(
                f"{fact} is {name!r}" for fact, name in self.listed.items()
            )
            yield f"  {clicks.n_products - len(chosen.products):,} are new, with no view"
            yield f"  {(~self.aims.assortment.showable).sum():,} are out of stock or excluded"
        yield (
            f"Fit: {clicks.visitor.max() + 1:,} visitors made {clicks.n_visits:,} visits, "
            f"with {len(clicks.product):,} views (less reloads) and {clicks.bought.sum():,} orders"
        )
        if chosen.long_gap < math.inf:
            yield f"  a pause of over {chosen.long_gap // 60:.0f} minutes starts a new visit"


def as_text(sections: Sections) -> str:
    lines: list[str] = []
    for heading, parts in sections.items():
        lines += ["", heading, "-" * len(heading)]
        lines += [part if isinstance(part, str) else f"\n{part.to_string(col_space=17)}\n" for part in parts]
    return "\n".join(lines[1:])
