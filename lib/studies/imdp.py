"""Chapter 5: Static, Iterated and IMDP on instances drawn from a fitted customer model (section 6).

The table is the paper's Table 1. The answers to further `questions` are the record's `extras`. Where those
need hundreds of tables of rules, `best` is local search on the logit model, without the proof.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd

from lib.files import progress
from lib.imdp.randomized import solve_randomized, solve_relaxation
from lib.imdp.solve import Solution, solve
from lib.report.statistics import half_width
from lib.runs.cache import cached
from lib.runs.fingerprint import fingerprint
from lib.shop.customers import KAPPA, Customers, Traffic
from lib.shop.fit import PURCHASE_RATE, Visits, as_customers, fit_customers, lead_in_likelihood
from lib.shop.rules import (
    best_slates,
    iterated,
    no_recommendations,
    pagewise,
    rules_table,
    score,
    score_slates,
    static,
    static_slates,
)
from lib.shop.simulation import invent_customers, monte_carlo, recovery, simulate
from lib.studies.settings import Common, Origin, Results, Several, by_profile, from_table, parameter

CATALOGUE = 75  # the paper's
LOGS = {
    "tours2018": "a Czech tour operator's log of 2018",
    "tours2020": "a Czech tour operator's log of 2020",
    "clothes": "a clothes shop's log of 2008",
}

PLACES = "Alps Azores Baltic Capri Corfu Crete Danube Elba Fjord Java Madeira Malta Nile Rhine Sicily"
TRIPS = "hike", "cruise", "cycle tour", "spa week", "food tour"  # with PLACES, the demo's 75 products

# Each finds a table of rules for a shop, within the seconds that it is given.
METHODS: dict[str, Callable[[Customers, float], Solution]] = {
    "static": lambda shop, seconds: Solution.unproved(shop.model(), static(shop)),
    "iterated": lambda shop, seconds: Solution.unproved(shop.model(), iterated(shop)),
    "pagewise": lambda shop, seconds: Solution.unproved(shop.model(), pagewise(shop)),
    "milp": lambda shop, seconds: solve(shop.model(), seconds, "milp"),
    "imdp": lambda shop, seconds: solve(shop.model(), seconds, "milp", start=static(shop)),
    "tight": lambda shop, seconds: solve(shop.model(), seconds, "tight"),
    "local": lambda shop, seconds: solve(shop.model(), seconds, "local"),
    "best": lambda shop, seconds: solve(shop.model(), seconds, "best"),
    "relaxation": lambda shop, seconds: solve_relaxation(shop.model(), seconds),
    "randomized": lambda shop, seconds: solve_randomized(shop.model(), seconds),
}

# What the questions try.
KAPPA_R = 0.5, 0.6, 0.7, KAPPA, 0.9, 1.0
KAPPA_N = 0.5, 0.65, KAPPA, 0.9
CONTRASTS = 0.0, 0.25, 0.5, 1.5
SIMULATED = {"smoke": (2000,), "quick": (6000, 60_000), "paper": (6000, 60_000, 600_000)}  # visitors
BROWSERS = {"smoke": 1000, "quick": 20_000, "paper": 200_000}  # visits to the invented shop
RACE = {"smoke": (6, 1), "quick": (25, 5), "paper": (25, 30)}  # products, seconds
RACERS = "milp", "tight", "local", "best"

Answers = dict[str, pd.DataFrame]


class Settings(Common):
    methods: Several[str] = from_table(
        METHODS, ("static", "iterated", "imdp", "best"), "The ways of finding rules to compare"
    )
    questions: Several[str] = from_table(
        ("fit", "race", "sensitivity", "slates", "margins", "uncertainty", "browsing", "factoring", "none"),
        ("fit", "race", "sensitivity", "slates", "margins", "uncertainty", "browsing"),
        "The further analyses to run after the comparison",
    )
    log: Literal["tours2018", "tours2020", "clothes"] = parameter(
        "tours2018", "The click log to read from data_dir"
    )
    n_segments: int = parameter(10, "Kinds of customer in the fitted model", ge=1, le=20)
    n_starts: int = by_profile(
        1, 3, 10, "Random starts of each fit, of which the best is kept", ge=1, le=1000
    )
    n_fits: int = parameter(1, "Fits from different seeds, which the instances take in turn", ge=1, le=1000)
    n_instances: int = by_profile(2, 5, 10, "Shops to solve, each a random set of products", ge=1, le=1000)
    n_products: int = by_profile(4, 10, 25, "Products in each of those shops", ge=2, le=CATALOGUE)
    n_resamples: int = by_profile(
        1, 3, 10, "Times that the question of uncertainty draws the visitors anew", ge=1, le=1000
    )
    time_limit: float = by_profile(5, 10, 180, "Seconds that a method has for each shop", gt=0)
    kappa_r: float = parameter(
        KAPPA, "κ_R, how much taste counts in following a recommendation", ge=0.01, le=1
    )
    kappa_n: float = parameter(KAPPA, "κ_N, how much taste counts in using the menu", ge=0.01, le=1)
    contrast: float = parameter(1.0, "Scales the differences between the segments' tastes", ge=0, le=3)
    purchase_rate: float = parameter(
        PURCHASE_RATE, "The share of visits assumed to buy, if the log has no orders", ge=0.0001, le=0.5
    )

    data_fields = ("data_dir", "log")

    def read_data(self) -> pd.DataFrame | None:
        if not self.data_dir:
            return None
        from lib.shop.logs import read_clothes, read_tours  # the readers of tables are slow to import

        return read_clothes(self.data_dir) if self.log == "clothes" else read_tours(self.data_dir, self.log)


@dataclass(frozen=True)
class CaseStudy:
    """A log, the customers that were fitted to it, and the instances."""

    origin: Origin
    visits: Visits
    prices: np.ndarray | None
    fits: list[Customers]  # from different seeds; the instances take them in turn
    instances: list[np.ndarray]  # product numbers

    @property
    def customers(self) -> Customers:
        return self.fits[0]

    @property
    def names(self) -> np.ndarray:
        """Of the products, for a reader. The public logs have only ids."""
        if self.origin.name == "demo":
            return np.array([" ".join(words) for words in product(PLACES.split(), TRIPS)])[
                self.visits.products.astype(int)
            ]
        return np.char.add("item " if self.origin.name == "clothes" else "tour ", self.visits.products)

    @property
    def shops(self) -> list[Customers]:
        return [
            self.fits[i % len(self.fits)].restricted(products) for i, products in enumerate(self.instances)
        ]

    def shops_of(self, customers: Customers) -> list[Customers]:
        """The same instances, with other customers."""
        return [customers.restricted(products) for products in self.instances]


@dataclass(frozen=True, kw_only=True)
class ImdpResults(Results):
    case: CaseStudy
    policies: pd.Series  # by instance and method, where there is a deterministic one

    def rules(self, instance: int) -> pd.DataFrame:
        """What each method recommends on each page. Instances count from 1."""
        policies = {method: policy for (at, method), policy in self.policies.items() if at == instance}
        products = self.case.names[self.case.instances[instance - 1]]
        return rules_table(self.case.shops[instance - 1], products, policies)

    def rules_by_kappa(self) -> dict[float, tuple[pd.Series, pd.DataFrame]]:
        """For each κ_R, the first instance's scores and rules."""
        products, found = self.case.names[self.case.instances[0]], {}
        for kappa_r in KAPPA_R:
            shop = replace(self.case.shops[0], kappa_r=kappa_r)
            policies = {"static": static(shop), "best": best_slates(shop, 1)[:, 0]}
            found[kappa_r] = score_slates([shop], 1).iloc[0], rules_table(shop, products, policies)
        return found


def run(settings: Settings) -> pd.DataFrame:
    return experiment(settings).table


def experiment(settings: Settings) -> ImdpResults:
    with settings.on_its_threads():
        case, answers = prepare(settings), Answers()
        scores = compare(case, settings)
        for question in settings.questions:
            answers |= QUESTIONS[question](case, settings)
    return ImdpResults(
        origin=case.origin,
        table=scores.drop(columns=["policy", "trace"]),
        extras=answers,
        case=case,
        policies=scores.set_index(["instance", "method"])["policy"].dropna(),
    )


def prepare(settings: Settings) -> CaseStudy:
    if (log := settings.read_data()) is not None:
        name, source = str(settings.log), LOGS[settings.log]
    else:
        rng = settings.data_rng("visits")
        log = simulate(invent_customers(rng), 6000, rng)
        name, source = "demo", "demo data (visits simulated from a logit model)"
    visits = Visits.of(log, CATALOGUE)
    prices = log.groupby("product")["price"].median()[visits.products].to_numpy() if "price" in log else None
    fits = [fit(visits, settings, seed=settings.seed + number) for number in range(settings.n_fits)]
    rng = settings.data_rng("instances")
    instances = [
        np.sort(rng.permutation(CATALOGUE)[: settings.n_products]) for _ in range(settings.n_instances)
    ]
    sizes = "{visitors:,} visitors with {views:,} views and {orders:,} orders of {products} products".format(
        **visits.counts()
    )
    description = f"{source}, {sizes}, {settings.n_instances} instances of {settings.n_products} products"
    return CaseStudy(Origin(name, description, fingerprint(log)), visits, prices, fits, instances)


def fit(visits: Visits, settings: Settings, **changes: float) -> Customers:
    """By `settings`, but for the `changes`."""
    given = settings.model_copy(update=changes)
    fitted = cached(
        fit_customers,
        visits,
        given.n_segments,
        given.kappa_n,
        given.n_starts,
        given.seed,
        given.purchase_rate,
    )
    return as_customers(fitted, given.kappa_r, given.kappa_n).with_contrast(given.contrast)


def compare(case: CaseStudy, settings: Settings) -> pd.DataFrame:
    """A row for each instance and method, with its policy."""
    rows, pairs = [], list(product(enumerate(case.shops, 1), settings.methods))
    for (number, shop), method in progress(pairs, "instances"):
        names = pd.DataFrame({"log": [case.origin.name], "instance": number, "method": method})
        rows.append(names.join(cached(score_method, shop, method, settings.time_limit)))
    return pd.concat(rows, ignore_index=True)


def score_method(shop: Customers, method: str, time_limit: float) -> pd.DataFrame:
    """One row. `bound`, `gap` and the `trace` of seconds, score and bound are on the score's scale."""
    began = time.perf_counter()
    solution = METHODS[method](shop, time_limit)
    seconds = time.perf_counter() - began

    model, policy = shop.model(), solution.policy
    lower, upper = model.evaluate(no_recommendations(shop)), float(model.p0 @ model.optimal_values())
    row = {
        "score": score(solution.value, lower, upper),
        "bound": score(solution.bound, lower, upper),
        "gap": score(solution.gap, 0, upper - lower),
        "status": solution.status,
        "seconds": seconds,
        "found_after": solution.reached(solution.value),
        "conversion": solution.value,
        "lower": lower,
        "upper": upper,
        "policy": policy if policy is not None and policy.ndim == 1 else None,
        "trace": [
            [at.seconds, score(at.value, lower, upper), score(at.bound, lower, upper)]
            for at in solution.trace
        ],
    }
    return pd.DataFrame([row])


def check_fit(case: CaseStudy, settings: Settings) -> Answers:
    """Do segments predict held-out visitors, are known ones recovered, and do simulated visits agree?"""
    sizes, halves = SIMULATED[settings.profile], case.visits.split(0.5, settings.data_rng("halves"))
    nats = pd.concat(
        lead_in_likelihood(fit(own, settings), fit(own, settings, n_segments=1), other)
        for own, other in (halves, halves[::-1])
    )
    n_starts = min(settings.n_starts, 3)
    return {
        "log": pd.DataFrame([case.visits.counts() | {"nats": nats.mean(), "nats_ci": half_width(nats)}]),
        "recovery": pd.concat(cached(recovery, size, n_starts, settings.seed) for size in sizes),
        "monte_carlo": cached(monte_carlo, case.customers, 5 * sizes[-1], settings.seed),
    }


def race(case: CaseStudy, settings: Settings) -> Answers:
    """Score and bound against time, on one more instance."""
    n_products, seconds = RACE[settings.profile]
    shop = case.customers.restricted(np.sort(settings.data_rng("race").permutation(CATALOGUE)[:n_products]))
    traces = {method: cached(score_method, shop, method, seconds)["trace"][0] for method in RACERS}
    rows = [(method, n_products, *moment) for method, trace in traces.items() for moment in trace]
    return {"race": pd.DataFrame(rows, columns=["method", "products", "seconds", "score", "bound"])}


def sensitivity(case: CaseStudy, settings: Settings) -> Answers:
    """Means over the instances. Each κ_N has a fit of its own."""
    fits = {
        kappa_n: fit(case.visits, settings, kappa_n=kappa_n, contrast=1)
        for kappa_n in progress(KAPPA_N, "sensitivity")
    }
    points = [(kappa_r, kappa_n, 1.0) for kappa_n in KAPPA_N for kappa_r in KAPPA_R]
    points += [(KAPPA, KAPPA, contrast) for contrast in CONTRASTS]
    shops = []
    for kappa_r, kappa_n, contrast in points:
        shops += case.shops_of(replace(fits[kappa_n], kappa_r=kappa_r).with_contrast(contrast))
    scores = cached(score_slates, shops, 1).eval("lead = best - static")
    by_point = scores.groupby(scores.index // len(case.instances))
    table = pd.DataFrame(points, columns=["kappa_r", "kappa_n", "contrast"]).join(by_point.mean())
    return {"sensitivity": table.assign(lead_ci=by_point["lead"].agg(half_width))}


def slates(case: CaseStudy, settings: Settings) -> Answers:
    """Up to three recommendations on a page, among all products."""
    rows = [cached(score_slates, [case.customers], size).assign(size=size) for size in (1, 2, 3)]
    return {"slates": pd.concat(rows)}


def margins(case: CaseStudy, settings: Settings) -> Answers:
    """Gains over no recommendations. Prices stand in for margins, and a log without any gets random ones."""
    plain, nothing = case.customers, no_recommendations(case.customers)
    invented = settings.data_rng("margins").lognormal(0, 0.5, CATALOGUE)
    priced = replace(plain, margins=invented if case.prices is None else case.prices)
    policies = {
        "static": static_slates(plain, 1),
        "best for conversion": best_slates(plain, 1),
        "best for margin": best_slates(priced, 1),
    }
    rows = [
        (name, *(Traffic(shop, policy).value / Traffic(shop, nothing).value - 1 for shop in (plain, priced)))
        for name, policy in policies.items()
    ]
    table = pd.DataFrame(rows, columns=["method", "conversion", "margin"])
    return {"margins": table.assign(margins="random" if case.prices is None else "prices")}


def uncertainty(case: CaseStudy, settings: Settings) -> Answers:
    """Rules from one fit, scored on another. Means over the instances, for each resample.

    Two bootstrap samples share many visitors, which flatters the rules. Two halves share none, but each has
    half of the data, which wrongs them.
    """
    rng, n_starts, rows = settings.data_rng("resamples"), min(settings.n_starts, 3), []
    for resample in progress(range(settings.n_resamples), "resamples"):
        samples = case.visits.resampled(rng), case.visits.resampled(rng), *case.visits.split(0.5, rng)
        one, two, half, rest = (case.shops_of(fit(visits, settings, n_starts=n_starts)) for visits in samples)
        pairs = {"the same fit": (one, one), "another resample": (one, two), "the other half": (half, rest)}
        for scored_on, (makers, judges) in pairs.items():
            scores = cached(score_slates, judges, 1, makers)
            rows.append({"resample": resample, "scored_on": scored_on, **scores.mean()})
    return {"uncertainty": pd.DataFrame(rows).eval("lead = best - static")}


def browsing(case: CaseStudy, settings: Settings) -> Answers:
    """On the whole log with its times, where the other questions have 75 products and no order of clicks."""
    from lib.studies.browsing import answers, read_log  # the readers of tables are slow to import

    log = read_log(settings.data_dir, settings.log, BROWSERS[settings.profile], settings.data_rng("browsing"))
    return answers(log, settings.n_segments, lambda visits: fit(visits, settings, contrast=1))


def factoring(case: CaseStudy, settings: Settings) -> Answers:
    """The MILP for slates of two among five products, plain and as in Remark 4.4."""
    rows = []
    for number, shop in enumerate(case.shops, 1):
        smaller = shop.restricted(np.arange(min(5, shop.n_products)))
        rows.append(cached(_time_factoring, smaller, settings.time_limit).assign(instance=number))
    return {"factoring": pd.concat(rows)}


def _time_factoring(shop: Customers, time_limit: float) -> pd.DataFrame:
    model, rows = shop.model(slate=2), []
    for form, factors in {"plain": (), "factored": (shop.n_products, shop.n_products)}.items():
        found = solve(model, time_limit, "milp", factors=factors)
        rows.append((form, found.value, found.status, found.trace[-1].seconds))
    return pd.DataFrame(rows, columns=["form", "conversion", "status", "seconds"])


QUESTIONS: dict[str, Callable[[CaseStudy, Settings], Answers]] = {
    "fit": check_fit,
    "race": race,
    "sensitivity": sensitivity,
    "slates": slates,
    "margins": margins,
    "uncertainty": uncertainty,
    "browsing": browsing,
    "factoring": factoring,
    "none": lambda case, settings: {},
}
