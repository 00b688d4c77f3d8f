"""Chapter 1: a small constrained MDP, by linear programming and by the three-timescale method."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from lib.cmdp import pushy_shop, solve_exactly, three_timescales
from lib.lagrangian import Multiplier
from lib.runs.fingerprint import fingerprint
from lib.studies.settings import Common, Origin, Results, by_profile, parameter

SHOP = pushy_shop()


class Settings(Common):
    alpha: float = parameter(0.2, "The cost that is allowed", ge=0, le=1)
    lambda_max: float = parameter(10.0, "The cap on the multiplier", ge=0)
    n_steps: int = by_profile(10_000, 30_000, 300_000, "Of the three-timescale method", ge=10, le=10_000_000)
    policy_rate: float = parameter(0.5, "η1", gt=0, le=10)
    discriminator_rate: float = parameter(0.02, "η2, for the learned cost", gt=0, le=1)
    multiplier_rate: float = parameter(0.01, "η3", gt=0, le=1)


def origin(settings: Settings) -> Origin:
    return Origin(
        "toy",
        f"a made-up MDP of 3 states and 2 actions (no data), {settings.n_steps:,} steps",
        fingerprint(SHOP),
    )


def run(settings: Settings) -> pd.DataFrame:
    return experiment(settings).table


def experiment(settings: Settings) -> Results:
    with settings.on_its_threads():
        return Results(origin=origin(settings), table=summarise(learn(settings), settings))


def learn(settings: Settings) -> pd.DataFrame:
    multiplier = Multiplier(settings.alpha, settings.multiplier_rate, settings.lambda_max)
    rates, rng = (settings.policy_rate, settings.discriminator_rate), np.random.default_rng(settings.seed)
    return three_timescales(SHOP, multiplier, *rates, settings.n_steps, rng)


def summarise(steps: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    def exact(alpha: float) -> list[float]:
        optimum = solve_exactly(SHOP, alpha)
        return [*SHOP.returns(optimum.occupancy), optimum.multiplier]

    rows = {
        "unconstrained": exact(1),
        "lp": exact(settings.alpha),
        "average": steps.mean().tolist(),
        "last": steps.iloc[-1].tolist(),
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=steps.columns).reset_index(names="method")


def policies() -> pd.DataFrame:
    """Reward and cost of many policies: those that see the state, and those that do not."""
    blind = replace(SHOP.model, theta=np.zeros(3, dtype=int), allowed=SHOP.model.allowed[:1])
    grids = {"sees the state": (SHOP.model, 9), "one rule for all states": (blind, 41)}
    rows = [
        (form, *SHOP.returns(model.occupancy(np.column_stack([1 - np.array(push), push]))))
        for form, (model, points) in grids.items()
        for push in product(np.linspace(0, 1, points), repeat=len(model.allowed))
    ]
    return pd.DataFrame(rows, columns=["form", "reward", "cost"])
