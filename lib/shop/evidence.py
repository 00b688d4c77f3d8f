"""Choosing λ on one stretch of a log, and testing the rules on a later one.

Rules from the first 60% of the visits choose the smoothing and λ on the next 20%. With those fixed, rules
from the first 80% are scored on the last 20%. A gain is always by a *judge*: a model of the held-out visits.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from lib.files import progress
from lib.shop.browsing import LIFT, Browsing, Flow
from lib.shop.browsing_fit import Counts
from lib.shop.clickstream import Clickstream
from lib.shop.products import Assortment
from lib.shop.relevance import (
    BASELINES,
    coverage,
    hit_rate,
    mean_and_error,
    next_click_counts,
    reciprocal_ranks,
)
from lib.shop.slates import MOST_RELEVANT, Chooser

VALIDATION, TEST = 0.6, 0.8  # where they begin
MULTIPLIERS = MOST_RELEVANT, 3.0, 1.0, 0.3, 0.1, 0.0
BISECTIONS = 4
RISES = 1.0, 1.15, 1.35, 1.6, 2.0, 3.0, 5.0, 10.0  # of λ
JUDGES_PRIOR = 5.0  # views; shrinking its odds as the rules' own are would shrink every gain with them
Z, Z_POWER = 1.96, 0.84  # for 95% intervals, and an A/B test's power of 80%
WORTH_FINDING = 0.05  # the gain that an A/B test is sized for, where the judge shows none
LIFTS = 1.5, 3.0


@dataclass(frozen=True)
class Aims:
    assortment: Assortment
    size: int
    segments: int = 10
    lift: float = LIFT
    relevance: float = 1.0  # scales the floor

    def shop(self, counts: Counts, weights: np.ndarray) -> Browsing:
        return counts.browsing(weights, self.assortment, self.lift)


@dataclass(frozen=True)
class Maker:
    """Rules from some visits."""

    counts: Counts
    weights: np.ndarray
    aims: Aims

    @cached_property
    def baselines(self) -> dict[str, np.ndarray]:
        given = self.counts.clicks, self.aims.size, self.aims.assortment.showable
        return {name: make(*given) for name, make in BASELINES.items()}

    @cached_property
    def chooser(self) -> Chooser:
        """Its rules recommend as many products as item-kNN or next-click counts would."""
        shop, assortment = self.aims.shop(self.counts, self.weights), self.aims.assortment
        widest = next_click_counts(self.counts.clicks, self.aims.size, assortment.showable, widest=True)
        most = max(coverage(widest), coverage(self.baselines["item-kNN"]))
        return Chooser(shop, assortment, self.aims.size, round(min(self.aims.relevance, 1) * most))

    @cached_property
    def likeliest(self) -> np.ndarray:
        return self.chooser.slates(MOST_RELEVANT)

    def lead(self, slates: np.ndarray) -> float:
        """The hit rate that the model expects, over that which it expects of item-kNN."""
        shop = self.chooser.shop
        return Flow(shop, slates).relevance / max(Flow(shop, self.baselines["item-kNN"]).relevance, 1e-9)

    def slates(self, tuning: "Calibration") -> np.ndarray:
        """Item-kNN catches up as a log grows. So λ rises, if need be, until the lead is as in validation."""
        if tuning.multiplier != MOST_RELEVANT:
            for rise in RISES:
                slates = self.chooser.slates(rise * tuning.multiplier)
                if self.lead(slates) >= tuning.lead or not tuning.multiplier:
                    return slates
        return self.likeliest


@dataclass(frozen=True)
class Trial:
    """A maker's rules, scored on `later` visits."""

    maker: Maker
    later: Counts

    @classmethod
    def of(
        cls, earlier: Clickstream, later: Clickstream, aims: Aims, weights: np.ndarray | None = None
    ) -> "Trial":
        """Without `weights`, the later visits choose them."""
        counts = Counts(earlier, aims.segments)
        weights = counts.tuned_weights(later) if weights is None else weights
        return cls(Maker(counts, weights, aims), Counts(later, aims.segments, JUDGES_PRIOR))

    @cached_property
    def judge(self) -> Browsing:
        return self.maker.aims.shop(self.later, self.maker.weights)

    @property
    def knn(self) -> np.ndarray:
        return self.maker.baselines["item-kNN"]

    def scores(self, slates: np.ndarray) -> dict[str, float]:
        ranks = reciprocal_ranks(slates, self.later.clicks)
        (hits, hits_error), (mrr, mrr_error) = (
            mean_and_error(x, self.later.clicks) for x in (ranks > 0, ranks)
        )
        return {
            "hit_rate": hits,
            "hit_rate_ci": Z * hits_error,
            "mrr": mrr,
            "mrr_ci": Z * mrr_error,
            "coverage": coverage(slates),
            "gain": Flow(self.judge, slates, self.judge.unaided).gain,
        }

    def gains(self, slates: np.ndarray, rivals: dict[str, np.ndarray]) -> pd.DataFrame:
        """Over each rival, with a 95% interval for how little the judge knows of each product's odds."""
        ours, rows = Flow(self.judge, slates), {}
        for name, table in rivals.items():
            theirs = Flow(self.judge, table)
            ratio, size = ours.value / theirs.value, abs(theirs.value)
            slopes = (np.array(ours.slopes()) - ratio * np.array(theirs.slopes())) / size
            rows[name] = (ours.value - theirs.value) / size, Z * self.later.error(*slopes)
        return pd.DataFrame.from_dict(rows, "index", columns=["gain", "gain_ci"])

    def sensitivity(self, slates: np.ndarray) -> pd.Series:
        """The gain over no recommendations, with one assumption changed."""
        judge, views = self.judge, self.judge.unaided.views
        stays = judge.leave / (1 - judge.buy)
        buy, leave = np.average([judge.buy, stays], 1, views)
        shops = {f"the lift were {lift:g}": replace(judge, lift=lift) for lift in LIFTS if lift != judge.lift}
        if self.later.clicks.has_orders:
            alike = replace(judge, buy=np.full_like(views, buy), leave=stays * (1 - buy))
            shops["all products sold equally well for each view"] = alike
        shops["all pages lost visitors equally often"] = replace(judge, leave=leave * (1 - judge.buy))
        return pd.Series({name: Flow(shop, slates).gain for name, shop in shops.items()})

    def visits_to_test(self, slates: np.ndarray, gain: float) -> float:
        """In each arm of an A/B test against `slates` that would find this gain four times in five."""
        mean = Flow(self.judge, slates).value
        square = Flow(replace(self.judge, margins=self.judge.margins**2), slates).value
        variances = square - mean**2 + (1 + gain) * square - ((1 + gain) * mean) ** 2
        return (Z + Z_POWER) ** 2 * variances / (gain * mean) ** 2

    def estimates(self, slates: np.ndarray) -> dict[str, float]:
        """What a visit earns under each table, and the model's lead over popularity for a held-out click."""
        tables = {
            "rules": slates,
            "static": self.maker.likeliest,
            "nothing": self.judge.pages,
            "item_knn": self.knn,
        }
        page, product, _ = self.later.clicks.next_clicks()
        lead = np.log(
            self.maker.chooser.shop.menu.chance(page, product) / self.maker.counts.popularity[product]
        )
        return {name: Flow(self.judge, table).value for name, table in tables.items()} | {"nats": lead.mean()}


@dataclass(frozen=True)
class Calibration:
    """What was settled on the validation visits."""

    weights: np.ndarray
    floor: float
    trade_off: pd.DataFrame  # scores of each `method`: "rules" by `multiplier`, and "item-kNN"
    multiplier: float
    lead: float  # see `Maker.lead`
    doubt: str | None  # why the rules are simply the most relevant
    estimates: dict[str, float]


def tune(clicks: Clickstream, aims: Aims) -> Calibration:
    trial = Trial.of(clicks.part(0, VALIDATION), clicks.part(VALIDATION, TEST), aims)
    rate, error = hit_rate(trial.knn, trial.later.clicks)
    floor, tables, curve = min(aims.relevance * (rate + 2 * error), 1), {}, {}

    def reaches_floor(multiplier: float) -> bool:
        tables[multiplier] = trial.maker.chooser.slates(multiplier)
        curve[multiplier] = trial.scores(tables[multiplier])
        return curve[multiplier]["hit_rate"] >= floor

    reached = [reaches_floor(multiplier) for multiplier in progress(MULTIPLIERS, "trade-off")]
    multiplier, doubt = 0.0, None
    if not reached[0]:
        doubt = "there was no room above the floor to trade for gain"
    elif not clicks.has_orders and aims.assortment.margins is None:
        doubt = "a log with no orders or margins cannot tell what earns more"
    elif not all(reached):
        multiplier, short = MULTIPLIERS[reached.index(False) - 1], MULTIPLIERS[reached.index(False)]
        for _ in range(BISECTIONS):
            middle = 3 * short if multiplier == MOST_RELEVANT else (multiplier + short) / 2
            multiplier, short = (middle, short) if reaches_floor(middle) else (multiplier, middle)
    if not doubt:
        gain, half_width = trial.gains(tables[multiplier], {"": trial.maker.likeliest}).iloc[0]
        if not gain > half_width:
            doubt = "no others could be shown to earn more"
    if doubt:
        multiplier = MOST_RELEVANT
    rows = [{"multiplier": tried, "chosen": tried == multiplier, **curve[tried]} for tried in sorted(curve)]
    usual = {"method": "item-kNN", "chosen": False, **trial.scores(trial.knn)}
    trade_off = pd.DataFrame([*({"method": "rules", **row} for row in rows), usual]).assign(floor=floor)
    lead, estimates = trial.maker.lead(tables[multiplier]), trial.estimates(tables[multiplier])
    return Calibration(trial.maker.weights, floor, trade_off, multiplier, lead, doubt, estimates)


@dataclass(frozen=True)
class Evidence:
    """From the test visits, which chose nothing."""

    next_clicks: int
    scores: pd.DataFrame  # by table: the rules, then `BASELINES`
    leads: pd.DataFrame  # of the rules in hit rate, by baseline, paired by click
    gains: pd.DataFrame  # of the rules, by rival, with the `visits` that a test needs for the gain `to_find`
    sensitivity: pd.Series
    estimates: dict[str, float]


def last_trial(clicks: Clickstream, aims: Aims, tuning: Calibration) -> Trial:
    return Trial.of(clicks.part(0, TEST), clicks.part(TEST, 1), aims, tuning.weights)


def evidence_of(trial: Trial, tuning: Calibration) -> Evidence:
    later, slates, usual = trial.later.clicks, trial.maker.slates(tuning), trial.maker.baselines
    tables = {"these rules": slates, **usual}
    hits = {name: 1.0 * (reciprocal_ranks(table, later) > 0) for name, table in tables.items()}
    leads = {name: mean_and_error(hits["these rules"] - hits[name], later) for name in usual}
    rivals = {"no recommendations": trial.judge.pages, "item-kNN": trial.knn}
    if not tuning.doubt:
        rivals["Static (the most relevant rules)"] = trial.maker.likeliest
    gains = trial.gains(slates, rivals)
    gains["to_find"] = gains["gain"].where(gains["gain"] > gains["gain_ci"], WORTH_FINDING)
    gains["visits"] = [trial.visits_to_test(rivals[name], gain) for name, gain in gains["to_find"].items()]
    return Evidence(
        next_clicks=len(hits["these rules"]),
        scores=pd.DataFrame.from_dict({name: trial.scores(table) for name, table in tables.items()}, "index"),
        leads=pd.DataFrame.from_dict(leads, "index", columns=["lead", "lead_ci"]) * [1, Z],
        gains=gains,
        sensitivity=trial.sensitivity(slates),
        estimates=trial.estimates(slates),
    )
