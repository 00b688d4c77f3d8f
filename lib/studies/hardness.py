"""Chapter 6: why interpretable policies are hard to find, and what they give up (section 5).

The checks of the paper's propositions are here too. They need no data, so every build makes them anew.
"""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lib.files import progress
from lib.imdp.examples import (
    MAZES,
    classics,
    encode,
    figure_1,
    figure_2,
    lock,
    planted_formula,
    random_formula,
    random_model,
    satisfied_share,
    tiger,
    with_last_action,
)
from lib.imdp.formulations import program_4_2
from lib.imdp.model import Model
from lib.imdp.pomdp import Pomdp, cross_product, with_memory
from lib.imdp.randomized import solve_randomized, solve_relaxation
from lib.imdp.search import Unchecked, any_policy, local_search
from lib.imdp.solve import Solution, brute_force, solve, solve_lp, solve_milp
from lib.report.statistics import Check
from lib.runs.cache import cached
from lib.runs.fingerprint import fingerprint
from lib.shop.simulation import invent_customers
from lib.studies.settings import Common, Origin, Results, by_profile, parameter

HARD_RATIO = 4.26  # of clauses to variables: about half of such formulas are satisfiable
SATISFIED = 1 - 1e-6  # the return of a satisfying assignment, less rounding
TIMED = "milp", "best"
N_MODELS, DISCOUNTS = 12, (0.5, 0.9, 0.99)  # on which the propositions are checked


class Settings(Common):
    discount: float = parameter(0.9, "γ in the two-state models of the paper's figures", gt=0, le=0.999)
    n_variables: int = by_profile(5, 10, 20, "Variables of the 3-SAT formula that is shown", ge=3, le=100)
    n_clauses: int = by_profile(20, 43, 86, "Clauses of that formula", ge=1, le=430)
    time_limit: float = by_profile(20, 30, 180, "Seconds that a solver has for each formula", gt=0)
    max_variables: int = by_profile(8, 28, 40, "Variables of the largest formula that is timed", ge=4, le=100)
    n_trials: int = by_profile(
        2, 3, 10, "Formulas timed at each size; local search gets ten times as many starts", ge=1, le=100
    )


@dataclass(frozen=True, kw_only=True)
class HardnessResults(Results):
    formula: np.ndarray  # (clauses, 3): variables count from 1, and are negative where negated
    solution: Solution  # the MILP's, for that formula
    mixtures: pd.DataFrame
    mazes: pd.DataFrame


def run(settings: Settings) -> pd.DataFrame:
    return experiment(settings).table


def experiment(settings: Settings) -> HardnessResults:
    time_limit, n_trials, seed = settings.time_limit, settings.n_trials, settings.seed
    formula = planted_formula(settings.n_variables, settings.n_clauses, np.random.default_rng(seed))
    size = f"{settings.n_variables} variables and {settings.n_clauses} clauses"
    figures = {"figure_1": figure_1(settings.discount), "figure_2": figure_2(settings.discount)}
    with settings.on_its_threads():
        solution = solve_milp(encode(formula), time_limit)
        return HardnessResults(
            origin=Origin(
                "toy", f"small models and a random formula of {size} (no data)", fingerprint(formula)
            ),
            table=compare(figures, solution),
            extras={
                "growth": cached(growth, settings.max_variables, n_trials, time_limit, seed),
                "freedoms": cached(freedoms, time_limit / 15, seed),
                "descents": cached(descents, formula, 10 * n_trials, time_limit, seed),
            },
            formula=formula,
            solution=solution,
            mixtures=mixtures(figures),
            mazes=cached(maze_policies, time_limit / 15, seed),
        )


def compare(figures: dict[str, Model], sat: Solution) -> pd.DataFrame:
    """A row for each model and kind of policy, with the best return."""
    pomdp = cross_product(tiger())
    values = {
        ("tiger", "deterministic"): solve(pomdp).value,
        ("tiger", "clairvoyant"): solve_lp(pomdp).value,
        ("3sat", "deterministic"): sat.value,
    }
    for name, model in figures.items():
        values[name, "deterministic"] = brute_force(model).value
        values[name, "randomized"] = solve_randomized(model).value
        values[name, "memory"] = brute_force(with_last_action(model)).value
    return pd.Series(values).rename_axis(["model", "method"]).reset_index(name="value")


def mixtures(figures: dict[str, Model]) -> pd.DataFrame:
    """The return of each stationary policy of the two figures' models, by its probability of a1."""
    chances = np.linspace(0, 1, 201)
    returns = {name: [model.rho(np.array([[p, 1 - p]])) for p in chances] for name, model in figures.items()}
    return pd.DataFrame(returns, index=chances)


def growth(max_variables: int, n_trials: int, time_limit: float, seed: int) -> pd.DataFrame:
    """The time to solve random formulas of the hardest density, by their size."""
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


def freedoms(time_limit: float, seed: int) -> pd.DataFrame:
    """What randomizing and two nodes of memory earn on the classic models."""
    rows = []
    for name, pomdp in progress(classics().items(), "classic models"):
        model = cross_product(pomdp)
        memory = solve(cross_product(with_memory(pomdp, 2)), time_limit, seed=seed)
        rows.append(
            {
                "model": name,
                "deterministic": solve(model).value,
                "relaxation": solve_relaxation(model).value,
                "randomized": solve_randomized(model, time_limit, seed=seed).value,
                "memory": memory.value,
                "memory_status": memory.status,
                "clairvoyant": solve_lp(model).value,
            }
        )
    return pd.DataFrame(rows)


def maze_policies(time_limit: float, seed: int) -> pd.DataFrame:
    """A row for each maze and kind of policy, with its return and its `chances`, (open cells, moves)."""
    rows = []
    for name in MAZES:
        pomdp = classics()[name]
        model = cross_product(pomdp)
        assert pomdp.Z is not None
        found = {"deterministic": solve(model), "randomized": solve_randomized(model, time_limit, seed=seed)}
        for kind, solution in found.items():
            assert solution.policy is not None
            rows.append(
                (name, kind, solution.value, (pomdp.Z[0] @ model.chances(solution.policy)[:-1]).tolist())
            )
    return pd.DataFrame(rows, columns=["model", "kind", "value", "chances"])


def descents(formula: np.ndarray, n_descents: int, time_limit: float, seed: int) -> pd.DataFrame:
    """How often one descent of local search, from a random policy, ends at the proved optimum."""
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
        searched, starts = Unchecked(model), [any_policy(model, rng) for _ in range(n_descents)]
        ends = [list(local_search(searched, model.allowed, start))[-1][1] for start in starts]
        at_optimum = np.isclose(ends, best.value, 1e-6, 0).mean()
        rows.append((name, best.value, best.status, np.mean(ends), at_optimum))
    return pd.DataFrame(rows, columns=["model", "optimum", "status", "mean", "at_optimum"])


def propositions() -> dict[str, list[Check]]:
    """The checks of each claim, by its name in `claims.yaml`."""
    rng, models = np.random.default_rng(0), [random_model(seed) for seed in range(N_MODELS)]
    occupancies = [_by_4_2_and_by_3_1(model, rng) for model in models]
    optima = [(solve_milp(model).value, brute_force(model).value) for model in models]
    milp, mixed = solve_milp(figure_2(0.9)).value, solve_randomized(figure_2(0.9)).value
    history = [
        (brute_force(with_last_action(model)).value, solve_randomized(model).value)
        for model in map(figure_1, DISCOUNTS)
    ]
    chance = [(solve_randomized(model).value, brute_force(model).value) for model in map(figure_2, DISCOUNTS)]
    even = [(figure_2(gamma).evaluate([[0.5, 0.5]]), gamma / 2) for gamma in DISCOUNTS]
    return {
        "occupancy-form": [_agree("its one feasible point for a random ψ has ψ's return", occupancies)],
        "milp-exact": [
            _agree("it equals enumeration", optima),
            Check(f"in Example 5.3 it earns {milp:.2f}, and a mixture {mixed:.2f}", np.allclose(milp, mixed)),
        ],
        "np-hard": [
            _agree("the cross product has the POMDP's optimum", [_pomdp_optima(rng) for _ in models]),
            _agree("the 3-SAT encoding has the formula's", [_formula_optima(rng) for _ in models]),
        ],
        "history-helps": _exceeds(history, ".1f"),
        "randomizing-helps": _exceeds(chance, ".2f"),
        "half-gamma": _exceeds(even, ".3f"),
    }


def _agree(what: str, pairs: list[tuple[float, float]]) -> Check:
    equal = sum(np.isclose(*pair, rtol=1e-6, atol=1e-12) for pair in pairs)
    return Check(f"{what} on {equal} of {len(pairs)} random models", equal == len(pairs))


def _exceeds(pairs: list[tuple[float, float]], spec: str) -> list[Check]:
    return [
        Check(f"at γ = {gamma}, {more:{spec}} against {less:{spec}}", more >= less + 1e-9)
        for gamma, (more, less) in zip(DISCOUNTS, pairs, strict=True)
    ]


def _by_4_2_and_by_3_1(model: Model, rng: np.random.Generator) -> tuple[float, float]:
    """The return of a random ψ."""
    psi = rng.dirichlet(np.ones(model.r.shape[1]), len(model.allowed)) * model.allowed
    psi /= psi.sum(1, keepdims=True)
    return program_4_2(model, psi), model.evaluate(psi)


def _pomdp_optima(rng: np.random.Generator) -> tuple[float, float]:
    """Of a random POMDP: by the cross product, and by trying each memoryless policy."""
    T, Z = rng.dirichlet(np.ones(3), (3, 2)), rng.dirichlet(np.ones(2), (2, 3))
    pomdp = Pomdp(T, Z, rng.normal(size=(3, 2)), rng.dirichlet(np.ones(3)), 0.9, ("a", "b"), ("x", "y"))

    def value(reply: tuple[int, ...]) -> float:
        step = np.einsum("sat,ato,ob->satb", T, Z, np.eye(2)[list(reply)]).reshape(6, 6)
        return (pomdp.start @ np.linalg.solve(np.eye(6) - 0.9 * step, pomdp.R.ravel()).reshape(3, 2)).max()

    return solve(cross_product(pomdp)).value, max(map(value, itertools.product((0, 1), repeat=2)))


def _formula_optima(rng: np.random.Generator) -> tuple[float, float]:
    """Of a random formula: by the encoding, and by trying each assignment."""
    formula = random_formula(4, 24, rng)
    assignments = map(np.array, itertools.product((0, 1), repeat=4))
    return solve(encode(formula)).value, max(satisfied_share(formula, values) for values in assignments)
