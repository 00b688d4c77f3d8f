"""Chapter 6: why interpretable policies are hard to find, and what they give up."""

import numpy as np
import pandas as pd
from pydantic import Field

from lib.imdp.examples import figure_1, figure_2, tiger, with_last_action
from lib.imdp.pomdp import cross_product
from lib.imdp.sat import encode, planted_formula
from lib.imdp.solution import Solution
from lib.imdp.solve import brute_force, solve_lp, solve_milp
from lib.runs.fingerprint import fingerprint
from lib.studies.origin import Origin
from lib.studies.settings import Common, by_profile


class Settings(Common):
    discount: float = Field(0.9, gt=0, le=0.999)
    n_variables: int = by_profile(5, 10, 20, ge=3, le=100)
    n_clauses: int = by_profile(20, 43, 86, ge=1, le=430)
    time_limit: float = by_profile(20, 30, 180, gt=0)


def formula(settings: Settings) -> np.ndarray:
    return planted_formula(settings.n_variables, settings.n_clauses, np.random.default_rng(settings.seed))


def origin(settings: Settings) -> Origin:
    size = f"{settings.n_variables} variables and {settings.n_clauses} clauses"
    return Origin(
        "toy", f"small models and a random formula of {size} (no data)", fingerprint(formula(settings))
    )


def run(settings: Settings) -> pd.DataFrame:
    return summarise(solve_formula(settings), settings)


def solve_formula(settings: Settings) -> Solution:
    return solve_milp(encode(formula(settings)), settings.time_limit)


def mixtures(settings: Settings) -> pd.DataFrame:
    """The return of each stationary policy of the two figures' models, by its probability of a1."""
    models = {"figure_1": figure_1(settings.discount), "figure_2": figure_2(settings.discount)}
    chances = np.linspace(0, 1, 201)
    return pd.DataFrame(
        {name: [m.evaluate(np.array([[p, 1 - p]])) for p in chances] for name, m in models.items()},
        index=chances,
    )


def summarise(sat: Solution, settings: Settings) -> pd.DataFrame:
    pomdp = cross_product(tiger())
    values = {
        ("tiger", "deterministic"): solve_milp(pomdp).value,
        ("tiger", "clairvoyant"): solve_lp(pomdp).value,
        ("3sat", "deterministic"): sat.value,
    }
    randomized = mixtures(settings).max()
    for name, model in {
        "figure_1": figure_1(settings.discount),
        "figure_2": figure_2(settings.discount),
    }.items():
        values[name, "deterministic"] = brute_force(model).value
        values[name, "randomized"] = randomized[name]
        values[name, "memory"] = brute_force(with_last_action(model)).value
    return pd.Series(values).rename_axis(["model", "method"]).reset_index(name="value")
