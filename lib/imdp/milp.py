"""Solving MILP 4.4 and its relaxation.

PuLP's own interface to HiGHS drops a warm start, reports "Optimal" after a time limit and cannot be stopped
while it copies a program. So this module hands the program over itself.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pulp

from lib.errors import InputError
from lib.imdp.bounds import occupancy_range
from lib.imdp.clock import Clock
from lib.imdp.formulations import Program, add_lower_bounds, factor_actions, milp_4_4
from lib.imdp.highs import maximise
from lib.imdp.model import Model
from lib.imdp.solution import RELATIVE_GAP, Best

MAX_COEFFICIENTS = 10_000_000
GAP = RELATIVE_GAP / 10  # HiGHS drops branches within this of its best, and leaves them out of its bound
TRUSTED_LIFETIME = 2000  # steps; over more, HiGHS's tolerances add up, and its bound can miss the optimum


def run_milp(best: Best, tight: bool, factors: tuple[int, ...]) -> None:
    """Improves `best`, starting from its policy if it has one."""
    program = _program(best, tight)
    if factors:
        factor_actions(program, len(best.model.allowed), factors)
    # By default ψ may miss 0 by 1e-6, which can leave a gap of that size after HiGHS has finished.
    for tolerance in (1e-6, 1e-9) if best.model.lifetime <= TRUSTED_LIFETIME else (1e-6,):
        if not best.done:
            _run(best, program, lambda psi: psi.argmax(1), tolerance)


def run_relaxation(best: Best) -> None:
    """Gives `best` the ψ and the optimum of MILP 4.4 without its integer constraints."""
    program = _program(best, tight=False)
    for variable in program.psi.values():
        variable.cat = pulp.LpContinuous
    _run(best, program, lambda psi: psi.clip(0) / psi.clip(0).sum(1, keepdims=True), 1e-6)


def check_size(model: Model) -> None:
    each_hub = np.diff(model.hubs.indptr)
    if (size := int(each_hub[model.moves.indices].sum()) + 6 * model.r.size) > MAX_COEFFICIENTS:
        raise InputError(
            f"this model's MILP has about {size:,} coefficients, and the limit is {MAX_COEFFICIENTS:,}: "
            "use the default method"
        )


def _mass(model: Model) -> float:
    """HiGHS's tolerances are absolute, and one visitor's occupancies can be as small as they are."""
    return 10_000 / max(model.lifetime, 10)


def _program(best: Best, tight: bool) -> Program:
    model = best.model
    d_lo, d_hi = occupancy_range(model, best.clock.share(0.2))
    program = milp_4_4(replace(model, r=model.r / best.unit), d_hi, _mass(model), best.clock)
    if tight:
        add_lower_bounds(program, model.theta, _mass(model) * d_lo, best.clock)
    return program


def _run(
    best: Best, program: Program, as_policy: Callable[[np.ndarray], np.ndarray], tolerance: float
) -> None:
    allowed, (arrays, column) = best.model.allowed, _arrays(program.problem, best.clock)
    places = np.zeros(allowed.shape, dtype=np.int32)
    places[allowed] = [column[psi.name] for psi in program.psi.values()]
    arrays["chosen"] = places[:0, 0] if best.policy is None else places[np.arange(len(places)), best.policy]

    def report(point: np.ndarray | None, bound: float) -> None:
        if point is not None:
            best.offer(as_policy(np.where(allowed, point[places], -np.inf)))
        if math.isfinite(bound) and best.model.lifetime <= TRUSTED_LIFETIME:
            best.cap((bound + GAP * abs(bound)) * best.unit / _mass(best.model))

    options = {"mip_rel_gap": GAP, "mip_abs_gap": 1e-9, "mip_feasibility_tolerance": tolerance}
    maximise(arrays, options | {"time_limit": best.clock.left}, report)


def _arrays(problem: pulp.LpProblem, clock: Clock) -> tuple[dict[str, np.ndarray], dict[str, int]]:
    """Also returns each variable's column."""
    variables = problem.variables()
    column = {variable.name: i for i, variable in enumerate(variables)}
    limits, index, value = [], [], []
    for row in clock.within(problem.constraints()):
        limits.append((row.getLb(), row.getUb()))
        index.append(np.array([column[variable.name] for variable, _ in row.items()], dtype=np.int32))
        value.append(np.array(list(row.values()), dtype=float))
    arrays = {
        "col_cost": np.array([problem.objective.get(variable, 0.0) for variable in variables], dtype=float),
        "integrality": np.array([variable.cat == pulp.LpInteger for variable in variables]),
        "start": np.cumsum([0, *map(len, index)]),
        "index": np.concatenate(index),
        "value": np.concatenate(value),
    }
    for kind, pairs in {"row": limits, "col": [(v.lowBound, v.upBound) for v in variables]}.items():
        lower, upper = np.array(pairs, dtype=float).T  # None becomes NaN
        arrays[f"{kind}_lower"], arrays[f"{kind}_upper"] = np.fmax(lower, -np.inf), np.fmin(upper, np.inf)
    return arrays, column
