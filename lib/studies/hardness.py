"""Chapter 6: why interpretable policies are hard to find, and what they give up."""

import numpy as np
import pandas as pd

from lib.files import progress
from lib.imdp.examples import (
    classics,
    encode,
    figure_1,
    figure_2,
    lock,
    planted_formula,
    random_formula,
    tiger,
    with_last_action,
)
from lib.imdp.model import Model
from lib.imdp.pomdp import cross_product, with_memory
from lib.imdp.randomized import solve_randomized, solve_relaxation
from lib.imdp.search import any_policy, local_search
from lib.imdp.solution import Solution
from lib.imdp.solve import Solver, brute_force, solve, solve_lp, solve_milp
from lib.runs.cache import cached
from lib.runs.fingerprint import fingerprint
from lib.shop.simulation import invent_customers
from lib.studies.settings import Common, Origin, Results, by_profile, parameter

HARD_RATIO = 4.26  # of clauses to variables: about half of such formulas are satisfiable
SATISFIED = 1 - 1e-6  # the return of a satisfying assignment, less rounding
TIMED: tuple[Solver, ...] = ("milp", "best")


class Settings(Common):
    discount: float = parameter(0.9, "Of the two-state models", gt=0, le=0.999)
    n_variables: int = by_profile(5, 10, 20, "Of the 3-SAT formula", ge=3, le=100)
    n_clauses: int = by_profile(20, 43, 86, "Of the 3-SAT formula", ge=1, le=430)
    time_limit: float = by_profile(20, 30, 180, "Seconds for each formula", gt=0)
    max_variables: int = by_profile(8, 28, 40, "Of the formulas that are timed", ge=4, le=100)
    n_trials: int = by_profile(2, 3, 10, "Formulas of each size", ge=1, le=100)


def formula(settings: Settings) -> np.ndarray:
    return planted_formula(settings.n_variables, settings.n_clauses, np.random.default_rng(settings.seed))


def origin(settings: Settings) -> Origin:
    size = f"{settings.n_variables} variables and {settings.n_clauses} clauses"
    return Origin(
        "toy", f"small models and a random formula of {size} (no data)", fingerprint(formula(settings))
    )


def run(settings: Settings) -> pd.DataFrame:
    return experiment(settings).table


def experiment(settings: Settings) -> Results:
    with settings.on_its_threads():
        return Results(origin=origin(settings), table=summarise(solve_formula(settings), settings))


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
        ("tiger", "deterministic"): solve(pomdp).value,
        ("tiger", "clairvoyant"): solve_lp(pomdp).value,
        ("3sat", "deterministic"): sat.value,
    }
    for name, model in {
        "figure_1": figure_1(settings.discount),
        "figure_2": figure_2(settings.discount),
    }.items():
        values[name, "deterministic"] = brute_force(model).value
        values[name, "randomized"] = solve_randomized(model).value
        values[name, "memory"] = brute_force(with_last_action(model)).value
    return pd.Series(values).rename_axis(["model", "method"]).reset_index(name="value")


def growth(settings: Settings) -> pd.DataFrame:
    """The time to solve random formulas of the hardest density, by their size."""
    return cached(_growth, settings.max_variables, settings.n_trials, settings.time_limit, settings.seed)


def freedoms(settings: Settings) -> pd.DataFrame:
    """What randomizing and two nodes of memory earn on the classic models."""
    return cached(_freedoms, settings.time_limit / 15, settings.seed)


def descents(settings: Settings) -> pd.DataFrame:
    """How often one descent of local search, from a random policy, ends at the proved optimum."""
    return cached(_descents, formula(settings), 10 * settings.n_trials, settings.time_limit, settings.seed)


def _growth(max_variables: int, n_trials: int, time_limit: float, seed: int) -> pd.DataFrame:
    rng, rows = np.random.default_rng(seed), []
    for n in progress(np.repeat(range(4, max_variables + 1, 4), n_trials).tolist(), "formulas"):
        model = encode(random_formula(n, round(HARD_RATIO * n), rng))
        solved = {method: solve(model, time_limit, method) for method in TIMED}
        satisfiable = _satisfiable(list(solved.values()))
        for method, found in solved.items():
            satisfied = found.value > SATISFIED
            rows.append((n, method, found.trace[-1].seconds, found.status, satisfied, satisfiable))
    return pd.DataFrame(
        rows, columns=["variables", "method", "seconds", "status", "satisfied", "satisfiable"]
    )


def _satisfiable(solutions: list[Solution]) -> bool | None:
    """None if time ran out before any solver had found an assignment or ruled all out."""
    if any(found.value > SATISFIED for found in solutions):
        return True
    return False if any(found.bound < SATISFIED for found in solutions) else None


def _freedoms(time_limit: float, seed: int) -> pd.DataFrame:
    rows = []
    for name, pomdp in progress(classics().items(), "classic models"):
        model, memory = (
            cross_product(pomdp),
            solve(cross_product(with_memory(pomdp, 2)), time_limit, seed=seed),
        )
        relaxed = solve_relaxation(model)
        rows.append(
            {
                "model": name,
                "deterministic": solve(model).value,
                "relaxation": relaxed.value,
                "randomized": solve_randomized(model, time_limit, seed=seed).value,
                "memory": memory.value,
                "memory_status": memory.status,
                "clairvoyant": solve_lp(model).value,
            }
        )
    return pd.DataFrame(rows)


def _descents(formula: np.ndarray, n_descents: int, time_limit: float, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    models: dict[str, Model] = {
        "shop of 8 products": invent_customers(rng, n_products=8).model(),
        **{name: cross_product(pomdp) for name, pomdp in classics().items()},
        "3-SAT": encode(formula),
        "lock of 6 digits": lock(rng.integers(3, size=6)),
    }
    rows = []
    for name, model in progress(models.items(), "descents"):
        best = solve(model, time_limit)
        ends = [
            list(local_search(model, model.allowed, any_policy(model, rng)))[-1][1] for _ in range(n_descents)
        ]
        rows.append(
            (name, best.value, best.status, np.mean(ends), np.isclose(ends, best.value, 1e-6, 0).mean())
        )
    return pd.DataFrame(rows, columns=["model", "optimum", "status", "mean", "at_optimum"])
