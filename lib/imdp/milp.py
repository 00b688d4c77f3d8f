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
from lib.imdp.search import DOUBTS, RELATIVE_GAP, Best, local_search

MAX_COEFFICIENTS = 10_000_000
GAP = RELATIVE_GAP / 10  # HiGHS drops branches within this of its best, and leaves them out of its bound
TRUSTED_LIFETIME = 2000  # steps; over more, HiGHS's tolerances add up, and its bound can miss the optimum
TRUSTED_REWARD = 1e6  # times a return; a larger one magnifies those tolerances likewise
CANCELLED = 0.01  # a return that is less than this share of what is paid and charged...
BLUR = 1e-5  # ...is known to HiGHS only within this share of it


def run_milp(best: Best, tight: bool, factors: tuple[int, ...]) -> bool:
    """Improves `best`, starting from its policy if it has one. False if HiGHS cannot give the proof."""
    program = _program(best, tight)
    if factors:
        program = factor_actions(program, len(best.model.allowed), factors, best.clock)
    # By default ψ may miss 0 by 1e-6, which can leave a gap of that size after HiGHS has finished.
    _run(best, program, lambda psi: psi.argmax(1), 1e-6, factors)
    if not best.done and _can_prove(best):
        _run(best, program, lambda psi: psi.argmax(1), 1e-9, factors)
    return not _refuted(best) and _can_prove(best)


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


def _refuted(best: Best) -> bool:
    """HiGHS's presolve can cut off the optimum where an occupancy is within its tolerance of d̄.

    That is rare, and then a descent usually beats the policy that it has "proved" best.
    """
    if best.policy is None or not best.settled:
        return False
    *_, (policy, value) = local_search(best.tried, best.model.allowed, best.policy, best.clock, DOUBTS)
    if value <= best.target:
        return False
    best.withdraw_bounds()
    best.offer(policy, value)
    return True


def _can_prove(best: Best) -> bool:
    """Whether HiGHS's bound is fine enough to prove a policy of about this value optimal."""
    return _trusted(best) and abs(best.value) >= CANCELLED * best.unit


def _trusted(best: Best) -> bool:
    largest = np.abs(best.model.r[best.model.allowed[best.model.theta]]).max()
    return best.model.lifetime <= TRUSTED_LIFETIME and largest <= TRUSTED_REWARD * best.unit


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
    best: Best,
    program: Program,
    as_policy: Callable[[np.ndarray], np.ndarray],
    tolerance: float,
    factors: tuple[int, ...] = (),
) -> None:
    allowed, (arrays, column) = best.model.allowed, _arrays(program.problem, best.clock)
    places = np.zeros(allowed.shape, dtype=np.int32)
    places[allowed] = [column[psi.name] for psi in program.psi.values()]
    if best.policy is not None:
        values = _warm_start(best.model, best.policy, program, factors)
        arrays["point"] = np.array([values.get(name, 0.0) for name in column])
    trusted = _trusted(best)

    def report(point: np.ndarray | None, bound: float) -> None:
        if point is not None:
            best.offer(as_policy(np.where(allowed, point[places], -np.inf)))
        if math.isfinite(bound) and trusted:
            share = bound / _mass(best.model)
            doubt = GAP * abs(share) if abs(share) >= CANCELLED else BLUR
            best.cap((share + doubt) * best.unit)

    options = {"mip_rel_gap": GAP, "mip_abs_gap": 1e-9, "mip_feasibility_tolerance": tolerance}
    maximise(arrays, options | {"time_limit": best.clock.left}, report)


def _warm_start(
    model: Model, policy: np.ndarray, program: Program, factors: tuple[int, ...]
) -> dict[str, float]:
    """Every variable that is not 0 under `policy`, by name.

    HiGHS completes a partial start by a solve of its own, which gets the whole time limit a second time.
    """
    actions = policy[model.theta]
    d = _mass(model) * model.chain(actions).occupancy(model.p0).clip(0)
    values = {program.psi[o, a].name: 1.0 for o, a in enumerate(policy.tolist())}
    for s, a in enumerate(actions.tolist()):
        values[program.d[s].name] = values[program.u[s, a].name] = d[s]
    for i, psi_i in enumerate(program.psi_i):
        part = np.unravel_index(policy, factors)[i]
        values |= {psi_i[o, a].name: 1.0 for o, a in enumerate(part.tolist())}
    return values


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
