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
from lib.shop.fit import as_customers, fit_customers
from lib.shop.public import read_tours
from lib.shop.rules import rules_table
from lib.shop.simulation import invent_customers, simulate
from lib.shop.visits import Visits
from lib.studies.origin import Origin
from lib.studies.settings import Common, Several, by_profile

CATALOGUE = 75  # the paper's


class Settings(Common):
    methods: Several[Method] = ("static", "iterated", "imdp")
    log: Literal["tours2018", "tours2020"] = "tours2018"
    n_segments: int = Field(10, ge=1, le=20)
    n_starts: int = by_profile(1, 3, 10, ge=1, le=1000)
    n_instances: int = by_profile(2, 5, 10, ge=1, le=1000)
    n_products: int = by_profile(4, 10, 25, ge=2, le=CATALOGUE)
    time_limit: float = by_profile(5, 10, 180, gt=0)
    kappa_r: float = Field(0.8, ge=0.01, le=1)
    kappa_n: float = Field(0.8, ge=0.01, le=1)

    data_fields = ("data_dir", "log")

    def read_data(self) -> pd.DataFrame | None:
        return read_tours(self.data_dir, self.log) if self.data_dir else None


@dataclass(frozen=True)
class World:
    origin: Origin
    visits: Visits
    customers: Customers
    instances: list[np.ndarray]  # product numbers


def run(settings: Settings) -> pd.DataFrame:
    return summarise(compare(prepare(settings), settings))


def prepare(settings: Settings) -> World:
    if (log := settings.read_data()) is not None:
        name, source = str(settings.log), f"a Czech tour operator's log of {settings.log[-4:]}"
    else:
        rng = settings.data_rng("visits")
        log = simulate(invent_customers(rng), 6000, rng)
        name, source = "demo", "demo data (visits simulated from a logit model)"
    visits = Visits.of(log, CATALOGUE)
    fitted = cached(
        fit_customers, visits, settings.n_segments, settings.kappa_n, settings.n_starts, settings.seed
    )
    rng = settings.data_rng("instances")
    instances = [
        np.sort(rng.permutation(CATALOGUE)[: settings.n_products]) for _ in range(settings.n_instances)
    ]
    sizes = (
        "{visitors:,} visitors with {views:,} views and {orders:,} orders of {products} products".format(
            **visits.counts()
        )
        + f", {settings.n_instances} instances of {settings.n_products} products"
    )
    origin = Origin(name, f"{source}, {sizes}", fingerprint(log))
    return World(origin, visits, as_customers(fitted, settings.kappa_r, settings.kappa_n), instances)


def compare(world: World, settings: Settings) -> pd.DataFrame:
    """A row for each instance and method, with its policy."""
    rows = []
    for (number, products), method in progress(
        list(product(enumerate(world.instances, 1), settings.methods)), "instances"
    ):
        row = cached(score_method, world.customers.restricted(products), method, settings.time_limit)
        rows.append(
            pd.DataFrame({"log": [world.origin.name], "instance": number, "method": method}).join(row)
        )
    return pd.concat(rows, ignore_index=True)


def summarise(outcome: pd.DataFrame) -> pd.DataFrame:
    return outcome.drop(columns=["policy", "trace"])


def rules(world: World, outcome: pd.DataFrame, instance: int) -> pd.DataFrame:
    products = world.instances[instance - 1]
    policies = outcome[outcome["instance"] == instance].set_index("method")["policy"].dropna().to_dict()
    return rules_table(world.customers.restricted(products), world.visits.products[products], policies)
