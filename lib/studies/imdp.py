"""Chapter 5: Static, Iterated and IMDP on instances drawn from a fitted customer model."""

from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from lib.progress import progress
from lib.runs.cache import cached
from lib.runs.fingerprint import fingerprint
from lib.shop.comparison import Method, score_method
from lib.shop.customers import Customers
from lib.shop.fit import PURCHASE_RATE, as_customers, fit_customers
from lib.shop.public import read_clothes, read_tours
from lib.shop.rules import rules_table
from lib.shop.simulation import invent_customers, simulate
from lib.shop.visits import Visits
from lib.studies.origin import Origin
from lib.studies.settings import Common, Several, by_profile

CATALOGUE = 75  # the paper's
LOGS = {
    "tours2018": "a Czech tour operator's log of 2018",
    "tours2020": "a Czech tour operator's log of 2020",
    "clothes": "a clothes shop's log of 2008",
}

Question = Literal["fit", "race", "sensitivity", "slates", "margins", "uncertainty", "factoring", "none"]


class Settings(Common):
    methods: Several[Method] = ("static", "iterated", "imdp", "best")
    questions: Several[Question] = ("fit", "race", "sensitivity", "slates", "margins", "uncertainty")
    log: Literal["tours2018", "tours2020", "clothes"] = "tours2018"
    n_segments: int = Field(10, ge=1, le=20)
    n_starts: int = by_profile(1, 3, 10, ge=1, le=1000)
    n_fits: int = Field(1, ge=1, le=1000)
    n_instances: int = by_profile(2, 5, 10, ge=1, le=1000)
    n_products: int = by_profile(4, 10, 25, ge=2, le=CATALOGUE)
    n_resamples: int = by_profile(1, 3, 10, ge=1, le=1000)
    time_limit: float = by_profile(5, 10, 180, gt=0)
    kappa_r: float = Field(0.8, ge=0.01, le=1)
    kappa_n: float = Field(0.8, ge=0.01, le=1)
    contrast: float = Field(1.0, ge=0, le=3)
    purchase_rate: float = Field(PURCHASE_RATE, ge=0.0001, le=0.5)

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
    return summarise(compare(prepare(settings), settings))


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
