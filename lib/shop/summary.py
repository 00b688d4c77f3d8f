"""What `recbook recommend` tells a shop, in words: the evidence first, and then how it was come by."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lib.shop.clickstream import Clickstream
from lib.shop.evidence import TEST, WORTH_FINDING, Aims, Calibration, Evidence
from lib.shop.fit import PURCHASE_RATE
from lib.shop.logs import Selection
from lib.shop.products import some_of

USUAL_COUNT = 10  # of events, whose absence is then no accident

Sections = dict[str, list[str | pd.DataFrame]]  # by heading; a line that starts with a space is a detail


@dataclass(frozen=True)
class Summary:
    columns: dict[str, str]  # of the log, by role
    listed: dict[str, str]  # those of the file of products
    chosen: Selection
    doubts: list[str]
    clicks: Clickstream
    aims: Aims
    tuning: Calibration
    evidence: Evidence
    details: pd.DataFrame

    def sections(self) -> Sections:
        sections: Sections = {
            "Relevance": [*self._relevance()],
            f"Gain in {self.aim}": [*self._gain()],
            "Rules": [*self._rules()],
            "To check": [f"Check: {doubt}" for doubt in (*self.doubts, *self._late_doubts())],
            "Assumptions, which the log cannot test": [*self._assumptions()],
            "What was read": [*self._reading()],
        }
        return {heading: lines for heading, lines in sections.items() if lines}

    @property
    def aim(self) -> str:
        return "conversion" if self.aims.assortment.margins is None else "margin"

    @property
    def is_dated(self) -> bool:
        log = self.chosen.log
        return bool(log["time"].any() and (self.chosen.long_gap < math.inf or "serial" in log))

    def _relevance(self) -> Iterator[str | pd.DataFrame]:
        scores, leads, size = self.evidence.scores, self.evidence.leads, self.aims.size
        held_out = f"{'the last' if self.is_dated else 'a random'} {1 - TEST:.0%} of the visits"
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
        yield "The hit rate is how often the next click was among the page's rules. Each ± is a 95% interval."
        yield "MRR, the mean reciprocal rank, counts a hit in second place as a half, and so on."
        yield "Item-kNN, the usual method, shows what is viewed in the same visits."
        yield "Compared click by click, these rules are"
        for rival, (lead, half_width) in leads.iterrows():
            side = "ahead of" if lead > half_width else "behind" if lead < -half_width else "level with"
            yield f"  {side} {rival}"
        if not (leads["lead"] > leads["lead_ci"]).any():
            yield "So they beat none of the three in relevance."

    def _gain(self) -> Iterator[str]:
        gains = self.evidence.gains
        is_clear, (gain, half_width) = gains["gain"] > gains["gain_ci"], gains.iloc[0][["gain", "gain_ci"]]
        yield "This is a model's estimate from those same visits. Only an A/B test can confirm it."
        for rival, row in gains.iterrows():
            test = f"; a test would need {_about(row['visits'])} visits on each side" * bool(is_clear[rival])
            yield f"  over {rival}: {row['gain']:+.1%} ± {row['gain_ci']:.1%}{test}"
        if self.tuning.doubt:
            yield "  over Static (the most relevant rules): none, as these are the same"
        if gain <= half_width:
            if gain < -half_width:
                yield "So the model expects these rules to earn less than no rules would."
            else:
                yield "So these rules cannot be shown to earn more than no rules would."
            visits = _about(gains["visits"].iloc[0])
            yield f"To find a gain of {WORTH_FINDING:.0%}, a test would need {visits} visits on each side."
        yield "The gain over no recommendations would be"
        yield from (f"  {gain:+.1%} if {change}" for change, gain in self.evidence.sensitivity.items())

    def _rules(self) -> Iterator[str]:
        rules, tuning, n_pages = self.details, self.tuning, self.clicks.n_products
        shown, sources = rules["recommendation"].value_counts(), rules["source"].value_counts(sort=False)
        yield (
            f"Rules: {len(rules):,} on {n_pages:,} pages, made from all visits. "
            f"They show {len(shown):,} products, none on over {shown.max() / n_pages:.1%} of the pages."
        )
        yield from (f"  {count:,}: {source}" for source, count in sources[sources > 0].items())
        if empty := n_pages * self.aims.size - len(rules):
            yield f"  {empty:,}: slots that stay empty, as the limits leave nothing to show there"
        if self.aims.relevance:
            basis = "a little above item-kNN's" if self.aims.relevance == 1 else "set by --relevance"
            yield f"The floor, the least hit rate allowed on earlier visits, was {tuning.floor:.1%}: {basis}."
        if tuning.doubt or not sources["chosen for gain"]:
            yield f"These are simply the most relevant rules, as {tuning.doubt or 'no others keep to it'}."
        elif not tuning.multiplier:
            yield f"The rules are chosen for {self.aim} alone, as no floor holds them back."
        else:
            yield f"Above that, they trade relevance for {self.aim}. To keep more of it, try --relevance 1.1."

    def _late_doubts(self) -> Iterator[str]:
        """What the log's last visits say that the whole does not."""
        if not self.is_dated:
            return
        earlier, late = self.clicks.part(0, TEST), self.clicks.part(TEST, 1)
        counts, visits = np.array([(part.bought.sum(), part.n_visits) for part in (earlier, late)]).T
        expected = visits * (counts / visits).max()
        if ((expected >= USUAL_COUNT) & (counts < expected / 3)).any():
            yield (
                f"the last {late.n_visits:,} visits have {counts[1]:,} orders, and the "
                f"{earlier.n_visits:,} before them {counts[0]:,}; leave out dates whose orders are missing"
            )
        usual = earlier.count() * len(late.product) / len(earlier.product)
        gone = self.aims.assortment.ids[(usual >= USUAL_COUNT) & (late.count() == 0)]
        if len(gone := np.intersect1d(gone, self.details["recommendation"].unique())):
            yield f"nobody has lately viewed {some_of(gone.tolist())}; if gone, give them a stock of 0"

    def _assumptions(self) -> Iterator[str]:
        yield f"  a recommendation multiplies the odds of going to its product by {self.aims.lift:g} (--lift)"
        yield "  a visitor who was led to a product buys and leaves as its other visitors do"
        yield "  the log was made without recommendations; any clicks on them count as interest"
        if "event" not in self.columns:
            yield "  every row is a view, as there is no column of events"
        if not self.clicks.has_orders:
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
            f"Visits: {clicks.visitor.max() + 1:,} visitors made {clicks.n_visits:,} visits, "
            f"with {len(clicks.product):,} views (less reloads) and {clicks.bought.sum():,} orders"
        )
        if chosen.long_gap < math.inf:
            yield f"  a pause of over {chosen.long_gap // 60:.0f} minutes starts a new visit"


def _about(count: float) -> str:
    return f"about {float(f'{count:.2g}'):,.0f}"


def as_text(sections: Sections) -> str:
    lines: list[str] = []
    for heading, parts in sections.items():
        lines += ["", heading, "-" * len(heading)]
        lines += [part if isinstance(part, str) else f"\n{part.to_string(col_space=17)}\n" for part in parts]
    return "\n".join(lines[1:])
