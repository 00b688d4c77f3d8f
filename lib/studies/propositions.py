"""The checks behind Petrik & Luss's propositions. They need no data, so every build makes them anew."""

import itertools

import numpy as np

from lib.imdp.examples import (
    encode,
    figure_1,
    figure_2,
    random_formula,
    random_model,
    satisfied_share,
    with_last_action,
)
from lib.imdp.model import Model
from lib.imdp.pomdp import Pomdp, cross_product
from lib.imdp.randomized import solve_randomized
from lib.imdp.solve import brute_force, solve, solve_milp
from lib.report.statistics import Check

TRIALS, DISCOUNTS = 12, (0.5, 0.9, 0.99)


def propositions() -> dict[str, list[Check]]:
    rng, models = np.random.default_rng(0), [random_model(seed) for seed in range(TRIALS)]
    example = figure_2(0.9)

    def agree(what: str, pairs: list[tuple[float, float]]) -> Check:
        equal = sum(np.isclose(*pair, rtol=1e-6, atol=1e-12) for pair in pairs)
        return Check(f"{what} on {equal} of {len(pairs)} random models", equal == len(pairs))

    def exceeds(what: str, pairs: list[tuple[float, float]]) -> list[Check]:
        return [
            Check(f"at γ = {gamma}, {what.format(*pair)}", pair[0] >= pair[1] + 1e-9)
            for gamma, pair in zip(DISCOUNTS, pairs, strict=True)
        ]

    milp, mixed = solve_milp(example).value, solve_randomized(example).value
    return {
        "occupancy-form": [
            agree(
                "its one feasible point for a random ψ has ψ's return", [_program_4_2(m, rng) for m in models]
            )
        ],
        "milp-exact": [
            agree("it equals enumeration", [(solve_milp(m).value, brute_force(m).value) for m in models]),
            Check(
                f"in Example 5.3 it earns {milp:.2f}, and a mixture {mixed:.2f}",
                bool(np.isclose(milp, mixed)),
            ),
        ],
        "np-hard": [
            agree("the cross product has the POMDP's optimum", [_memoryless(rng) for _ in models]),
            agree("the 3-SAT encoding has the formula's", [_satisfiable(rng) for _ in models]),
        ],
        "history-helps": exceeds(
            "{:.1f} against {:.1f}",
            [
                (brute_force(with_last_action(m)).value, solve_randomized(m).value)
                for m in map(figure_1, DISCOUNTS)
            ],
        ),
        "randomizing-helps": exceeds(
            "{:.2f} against {:.2f}",
            [(solve_randomized(m).value, brute_force(m).value) for m in map(figure_2, DISCOUNTS)],
        ),
        "half-gamma": exceeds(
            "{:.3f} against {:.3f}",
            [(figure_2(gamma).evaluate(np.full((1, 2), 0.5)), gamma / 2) for gamma in DISCOUNTS],
        ),
    }


def _program_4_2(model: Model, rng: np.random.Generator) -> tuple[float, float]:
    """Its objective where its constraints hold for a random ψ (NaN unless at just one point), and ρ(ψ)."""
    (n_states, n_actions), identity = model.r.shape, np.eye(model.r.size)
    psi = rng.dirichlet(np.ones(n_actions), len(model.allowed)) * model.allowed
    psi /= psi.sum(1, keepdims=True)
    total = np.kron(np.eye(n_states), np.ones(n_actions))  # d = total @ u
    alike = identity - psi[model.theta].reshape(-1, 1) * total.repeat(n_actions, axis=0)
    flow = total - model.discount * model.P.reshape(-1, n_states).T
    u, residual, rank, _ = np.linalg.lstsq(np.vstack([alike, flow]), np.r_[np.zeros(model.r.size), model.p0])
    feasible = rank == model.r.size and residual.sum() < 1e-15 and u.min() > -1e-6
    return float(u @ model.r.ravel()) if feasible else np.nan, model.evaluate(psi)


def _memoryless(rng: np.random.Generator) -> tuple[float, float]:
    T, Z = rng.dirichlet(np.ones(3), (3, 2)), rng.dirichlet(np.ones(2), (2, 3))
    pomdp = Pomdp(T, Z, rng.normal(size=(3, 2)), rng.dirichlet(np.ones(3)), 0.9, ("a", "b"), ("x", "y"))

    def value(reply: tuple[int, ...]) -> float:
        step = np.einsum("sat,ato,ob->satb", T, Z, np.eye(2)[list(reply)]).reshape(6, 6)
        return (pomdp.start @ np.linalg.solve(np.eye(6) - 0.9 * step, pomdp.R.ravel()).reshape(3, 2)).max()

    return solve(cross_product(pomdp)).value, max(map(value, itertools.product((0, 1), repeat=2)))


def _satisfiable(rng: np.random.Generator) -> tuple[float, float]:
    formula = random_formula(4, 24, rng)
    assignments = map(np.array, itertools.product((0, 1), repeat=4))
    return solve(encode(formula)).value, max(satisfied_share(formula, values) for values in assignments)
