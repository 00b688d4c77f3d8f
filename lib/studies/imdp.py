"""Chapter 5: Static, Iterated and IMDP on instances drawn from a fitted customer model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd

from lib.files import progress
from lib.imdp.solve import Solver
from lib.report.statistics import half_width
from lib.runs.cache import cached
from lib.runs.fingerprint import fingerprint
from lib.shop.customers import Customers, Traffic
from lib.shop.fit import PURCHASE_RATE, Visits, as_customers, fit_customers, lead_in_likelihood
from lib.shop.logs import read_clothes, read_tours
from lib.shop.rules import (
    Method,
    best_slates,
    no_recommendations,
    rules_table,
    score_method,
    score_slates,
    static_slates,
    time_factoring,
)
from lib.shop.simulation import invent_customers, monte_carlo, recovery, simulate
from lib.studies.settings import Common, Origin, Results, Several, by_profile, parameter

CATALOGUE = 75  # the paper's
LOGS = {
    "tours2018": "a Czech tour operator's log of 2018",
    "tours2020": "a Czech tour operator's log of 2020",
    "clothes": "a clothes shop's log of 2008",
}

Question = Literal["fit", "race", "sensitivity", "slates", "margins", "uncertainty", "factoring", "none"]


class Settings(Common):
    methods: Several[Method] = parameter(
        ("static", "iterated", "imdp", "best"),
        "Any of static, iterated, pagewise, milp, imdp, tight, local, best, relaxation, randomized",
    )
    questions: Several[Question] = parameter(
        ("fit", "race", "sensitivity", "slates", "margins", "uncertainty"),
        "Any of fit, race, sensitivity, slates, margins, uncertainty, factoring; or none",
    )
    log: Literal["tours2018", "tours2020", "clothes"] = parameter(
        "tours2018", "Tours2018, tours2020 or clothes"
    )
    n_segments: int = parameter(10, "Kinds of customer", ge=1, le=20)
    n_starts: int = by_profile(1, 3, 10, "Of the fit; the best is kept", ge=1, le=1000)
    n_fits: int = parameter(1, "From different seeds, which the instances take in turn", ge=1, le=1000)
    n_instances: int = by_profile(2, 5, 10, "Random sets of products", ge=1, le=1000)
    n_products: int = by_profile(4, 10, 25, "In each instance", ge=2, le=CATALOGUE)
    n_resamples: int = by_profile(1, 3, 10, "Of the visitors, for the question of uncertainty", ge=1, le=1000)
    time_limit: float = by_profile(5, 10, 180, "Seconds for each solve", gt=0)
    kappa_r: float = parameter(0.8, "κ_R, the pull of a recommendation", ge=0.01, le=1)
    kappa_n: float = parameter(0.8, "κ_N, the pull of the menu", ge=0.01, le=1)
    contrast: float = parameter(1.0, "Scales the differences between the segments' tastes", ge=0, le=3)
    purchase_rate: float = parameter(PURCHASE_RATE, "Assumed of a log that has no orders", ge=0.0001, le=0.5)

    data_fields = ("data_dir", "log")

    def read_data(self) -> pd.DataFrame | None:
        if not self.data_dir:
            return None
        return read_clothes(self.data_dir) if self.log == "clothes" else read_tours(self.data_dir, self.log)


@dataclass(frozen=True)
class World:
    origin: Origin
    visits: Visits
    prices: np.ndarray | None
    fits: list[Customers]  # from different seeds; the instances take them in turn
    instances: list[np.ndarray]  # product numbers

    @property
    def customers(self) -> Customers:
        return self.fits[0]

    @property
    def shops(self) -> list[Customers]:
        return [
            self.fits[i % len(self.fits)].restricted(products) for i, products in enumerate(self.instances)
        ]

    def shops_of(self, customers: Customers) -> list[Customers]:
        """The same instances, with other customers."""
        return [customers.restricted(products) for products in self.instances]


def run(settings: Settings) -> pd.DataFrame:
    return experiment(settings).table


def experiment(settings: Settings) -> Results:
    with settings.on_its_threads():
        world = prepare(settings)
        table = summarise(compare(world, settings))
        return Results(origin=world.origin, table=table, extras=answer(world, settings))


def prepare(settings: Settings) -> World:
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
    return World(Origin(name, description, fingerprint(log)), visits, prices, fits, instances)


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


def compare(world: World, settings: Settings) -> pd.DataFrame:
    """A row for each instance and method, with its policy."""
    rows = [
        pd.DataFrame({"log": [world.origin.name], "instance": number, "method": method}).join(
            cached(score_method, shop, method, settings.time_limit)
        )
        for (number, shop), method in progress(
            list(product(enumerate(world.shops, 1), settings.methods)), "instances"
        )
    ]
    return pd.concat(rows, ignore_index=True)


def summarise(outcome: pd.DataFrame) -> pd.DataFrame:
    return outcome.drop(columns=["policy", "trace"])


def rules(world: World, outcome: pd.DataFrame, instance: int) -> pd.DataFrame:
    policies = outcome[outcome["instance"] == instance].set_index("method")["policy"].dropna().to_dict()
    return rules_table(
        world.shops[instance - 1], world.visits.products[world.instances[instance - 1]], policies
    )


# Chapter 5's questions beyond Table 1. Each is answered by tidy tables, which the run's record keeps.
#
# Where hundreds of tables of rules are needed, `best` is local search on the logit model, without the proof.


Tables = dict[str, pd.DataFrame]

KAPPA_R, KAPPA_N, CONTRASTS = (
    (0.5, 0.6, 0.7, 0.8, 0.9, 1.0),
    (0.5, 0.65, 0.8, 0.9),
    (0.0, 0.25, 0.5, 1.0, 1.5),
)
SIMULATED = {"smoke": (2000,), "quick": (6000, 60_000), "paper": (6000, 60_000, 600_000)}  # visitors
RACE = {"smoke": (6, 1), "quick": (25, 5), "paper": (25, 30)}  # products, seconds


def answer(world: World, settings: Settings) -> Tables:
    asked = [ANSWERS[question] for question in settings.questions if question != "none"]
    return {
        name: table for ask in progress(asked, "questions") for name, table in ask(world, settings).items()
    }


def check_fit(world: World, settings: Settings) -> Tables:
    sizes, halves = SIMULATED[settings.profile], world.visits.split(0.5, settings.data_rng("halves"))
    nats = pd.concat(
        lead_in_likelihood(fit(own, settings), fit(own, settings, n_segments=1), other)
        for own, other in (halves, halves[::-1])
    )
    return {
        "log": pd.DataFrame([world.visits.counts() | {"nats": nats.mean(), "nats_ci": half_width(nats)}]),
        "recovery": pd.concat(
            cached(recovery, size, min(settings.n_starts, 3), settings.seed) for size in sizes
        ),
        "monte_carlo": cached(monte_carlo, world.customers, 5 * sizes[-1], settings.seed),
    }


def race(world: World, settings: Settings) -> Tables:
    """Score and bound against time, on one more instance."""
    n_products, seconds = RACE[settings.profile]
    shop = world.customers.restricted(np.sort(settings.data_rng("race").permutation(CATALOGUE)[:n_products]))
    methods: tuple[Solver, ...] = ("milp", "tight", "local", "best")
    traces = {method: cached(score_method, shop, method, seconds)["trace"][0] for method in methods}
    rows = [(method, n_products, *moment) for method, trace in traces.items() for moment in trace]
    return {"race": pd.DataFrame(rows, columns=["method", "products", "seconds", "score", "bound"])}


def sensitivity(world: World, settings: Settings) -> Tables:
    """Means over the instances. Each κ_N has a fit of its own."""
    points = [(kappa_r, kappa_n, 1.0) for kappa_n in KAPPA_N for kappa_r in KAPPA_R]
    points += [(0.8, 0.8, contrast) for contrast in CONTRASTS if contrast != 1]
    rows = []
    for point in progress(
        [dict(zip(("kappa_r", "kappa_n", "contrast"), p, strict=True)) for p in points], "sensitivity"
    ):
        customers = fit(world.visits, settings, **point)
        scores = cached(score_slates, world.shops_of(customers), 1)
        lead = scores["best"] - scores["static"]
        rows.append(point | scores.mean().to_dict() | {"lead": lead.mean(), "lead_ci": half_width(lead)})
    return {"sensitivity": pd.DataFrame(rows)}


def slates(world: World, settings: Settings) -> Tables:
    return {
        "slates": pd.concat(
            cached(score_slates, [world.customers], size).assign(size=size) for size in (1, 2, 3)
        )
    }


def margins(world: World, settings: Settings) -> Tables:
    """Gains over no recommendations. Prices stand in for margins, and a log without any gets random ones."""
    plain, nothing = world.customers, no_recommendations(world.customers)
    invented = settings.data_rng("margins").lognormal(0, 0.5, CATALOGUE)
    priced = replace(plain, margins=invented if world.prices is None else world.prices)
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
    return {"margins": table.assign(margins="random" if world.prices is None else "prices")}


def uncertainty(world: World, settings: Settings) -> Tables:
    """Means over the instances, for each resample.

    Two bootstrap samples share many visitors, which flatters the rules. Two halves share none, but each has
    half of the data, which wrongs them.
    """
    rng, rows = settings.data_rng("resamples"), []
    for resample in progress(range(settings.n_resamples), "resamples"):
        samples = world.visits.resampled(rng), world.visits.resampled(rng), *world.visits.split(0.5, rng)
        one, two, half, rest = (
            fit(visits, settings, n_starts=min(settings.n_starts, 3)) for visits in samples
        )
        for scored_on, pair in {
            "the same fit": (one, one),
            "another resample": (one, two),
            "the other half": (half, rest),
        }.items():
            makers, judges = map(world.shops_of, pair)
            rows.append(
                {"resample": resample, "scored_on": scored_on}
                | cached(score_slates, judges, 1, makers).mean().to_dict()
            )
    return {"uncertainty": pd.DataFrame(rows).eval("lead = best - static")}


def factoring(world: World, settings: Settings) -> Tables:
    """The MILP for slates of two among five products, plain and as in Remark 4.4."""
    shops = [shop.restricted(np.arange(min(5, shop.n_products))) for shop in world.shops]
    rows = (
        cached(time_factoring, shop, settings.time_limit).assign(instance=i)
        for i, shop in enumerate(shops, 1)
    )
    return {"factoring": pd.concat(rows)}


ANSWERS: dict[str, Callable[[World, Settings], Tables]] = {
    "fit": check_fit,
    **{ask.__name__: ask for ask in (race, sensitivity, slates, margins, uncertainty, factoring)},
}


def rules_by_kappa(world: World) -> dict[float, tuple[pd.Series, pd.DataFrame]]:
    """For each κ_R, the first instance's scores and rules."""
    first, products, found = world.shops[0], world.visits.products[world.instances[0]], {}
    for kappa_r in KAPPA_R:
        shop = replace(first, kappa_r=kappa_r)
        policies = {"static": static_slates(shop, 1)[:, 0], "best": best_slates(shop, 1)[:, 0]}
        found[kappa_r] = score_slates([shop], 1).iloc[0], rules_table(shop, products, policies)
    return found
