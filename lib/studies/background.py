"""Chapter 1: a small constrained MDP, by linear programming and by the three-timescale method."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from lib.cmdp import NaturalGradient, TabularPolicy, pushy_shop, solve_exactly, three_timescales
from lib.runs.fingerprint import fingerprint
from lib.studies.plugins import Constrained
from lib.studies.settings import Origin, Results, by_profile, parameter

SHOP = pushy_shop()


class Settings(Constrained):
    alpha: float = parameter(0.2, "α: the average chance of a complaint that is allowed", ge=0, le=1)
    lambda_max: float = parameter(
        10.0, "The cap on λ, the price of a complaint; 0 lifts the constraint", ge=0
    )
    n_steps: int = by_profile(
        10_000, 30_000, 300_000, "Steps of the three-timescale method", ge=10, le=10_000_000
    )
    policy_rate: float = parameter(0.5, "η1: the policy's step size, the fastest", gt=0, le=10)
    discriminator_rate: float = parameter(0.02, "η2: the step size of the learned cost", gt=0, le=1)
    multiplier_rate: float = parameter(0.01, "η3: the step size of λ, the slowest", gt=0, le=1)


@dataclass(frozen=True, kw_only=True)
class BackgroundResults(Results):
    steps: pd.DataFrame  # J_R, J_C and λ at each step
    policies: pd.DataFrame  # J_R and J_C on a grid of policies


def run(settings: Settings) -> pd.DataFrame:
    return experiment(settings).table


def experiment(settings: Settings) -> BackgroundResults:
    description = f"a made-up MDP of 3 states and 2 actions (no data), {settings.n_steps:,} steps"
    with settings.on_its_threads():
        settings.own_sources()  # a faulty plug-in is refused before any work
        steps = learn(settings)
        return BackgroundResults(
            origin=Origin("toy", description, fingerprint(SHOP)),
            table=summarise(steps, settings),
            curves=steps.assign(method="average", step=steps.index + 1),
            steps=steps,
            policies=policies(),
        )


def learn(settings: Settings) -> pd.DataFrame:
    update, rng = NaturalGradient(settings.policy_rate), np.random.default_rng(settings.seed)
    multiplier = settings.rule(settings.alpha, settings.multiplier_rate, settings.lambda_max)
    return three_timescales(SHOP, update, settings.discriminator_rate, multiplier, settings.n_steps, rng)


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
    chances_of_pushing = {
        "sees the state": np.array(list(product(np.linspace(0, 1, 9), repeat=3))),
        "one rule for all states": np.linspace([0, 0, 0], [1, 1, 1], 41),
    }
    rows = []
    for form, grid in chances_of_pushing.items():
        for push in grid:
            policy = TabularPolicy(SHOP.model, np.column_stack([1 - push, push]))
            rows.append((form, *SHOP.returns(policy.occupancy)))
    return pd.DataFrame(rows, columns=["form", "reward", "cost"])
