"""Chapter 5's questions beyond Table 1. Each is answered by tidy tables, which the run's record keeps.

Where hundreds of tables of rules are needed, `best` is local search on the logit model, without the proof.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from lib.imdp.solve import Method
from lib.progress import progress
from lib.report.intervals import half_width
from lib.runs.cache import cached
from lib.shop.checks import monte_carlo, recovery
from lib.shop.comparison import score_method, score_slates, time_factoring
from lib.shop.fit import lead_in_likelihood
from lib.shop.rules import best_slates, no_recommendations, rules_table, static_slates
from lib.shop.traffic import Traffic
from lib.studies.imdp import CATALOGUE, Settings, World, fit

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
    methods: tuple[Method, ...] = ("milp", "tight", "local", "best")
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
