"""Solving an interpretable MDP. Whatever the solver says, the value returned is the policy's exact one."""

import itertools
import math
import time
from dataclasses import dataclass, replace
from typing import Literal

import highspy
import numpy as np
import pulp

from lib.errors import InputError
from lib.imdp.bounds import occupancy_bound
from lib.imdp.formulations import Program, lp_4_1, milp_4_4
from lib.imdp.model import Model

RELATIVE_GAP = 1e-6
MAX_POLICIES = 1_000_000
MASS = 1000.0  # HiGHS's tolerances are absolute, and one visitor's occupancies can be as small as they are


@dataclass(frozen=True)
class Solution:
    policy: np.ndarray | None  # None if time ran out before any was found
    value: float  # NaN without a policy
    bound: float  # no deterministic interpretable policy earns more
    status: Literal["optimal", "time_limit", "heuristic"]

    @property
    def gap(self) -> float:
        return self.bound - self.value


def brute_force(model: Model) -> Solution:
    choices = [np.flatnonzero(allowed) for allowed in model.allowed]
    if math.prod(map(len, choices)) > MAX_POLICIES:
        raise InputError(f"this model has over {MAX_POLICIES:,} policies, too many to try: use solve_milp")
    policy = max(map(np.array, itertools.product(*choices)), key=model.evaluate)
    value = model.evaluate(policy)
    return Solution(policy, value, value, "optimal")


def solve_lp(model: Model) -> Solution:
    """The clairvoyant: a policy for `model.fully_observed()`."""
    program = lp_4_1(_unit_rewards(model)[0], MASS)
    program.problem.solve(pulp.HiGHS(msg=False))
    policy = _largest(program.u, model.allowed[model.theta])
    value = model.fully_observed().evaluate(policy)
    return Solution(policy, value, value, "optimal")


def solve_milp(model: Model, time_limit: float = math.inf, start: np.ndarray | None = None) -> Solution:
    """MILP 4.4 by HiGHS, cold or from the policy `start`. Building the program counts against the limit."""
    deadline = time.monotonic() + time_limit
    scaled, unit = _unit_rewards(model)
    program = milp_4_4(scaled, occupancy_bound(model), MASS)
    program.problem.solve(_Highs(deadline, {} if start is None else _variables_at(start, model, program)))

    # PuLP reports "Optimal" after a time limit, so the verdict comes from HiGHS's own numbers.
    highs = program.problem.solverModel
    info = highs.getInfo()
    found = [] if start is None else [start]
    if info.primal_solution_status == highspy.kSolutionStatusFeasible:
        found.append(_largest(program.psi, model.allowed))
    stopped = highs.getModelStatus() == highspy.HighsModelStatus.kTimeLimit
    bound = float(model.p0 @ model.optimal_values())
    if stopped or highs.getModelStatus() == highspy.HighsModelStatus.kOptimal:
        bound = min(bound, -info.mip_dual_bound * unit / MASS)  # negated, as PuLP makes HiGHS minimise
    if not found:
        return Solution(None, math.nan, bound, "time_limit" if stopped else "heuristic")
    policy = max(found, key=model.evaluate)
    value = model.evaluate(policy)
    proved = bound - value <= RELATIVE_GAP * abs(value) + 1e-9 * unit
    return Solution(
        policy, value, max(bound, value), "optimal" if proved else "time_limit" if stopped else "heuristic"
    )


def _unit_rewards(model: Model) -> tuple[Model, float]:
    unit = float(np.abs(model.r).max()) or 1.0
    return replace(model, r=model.r / unit), unit


def _largest(variables: dict[tuple[int, int], pulp.LpVariable], allowed: np.ndarray) -> np.ndarray:
    values = np.full(allowed.shape, -np.inf)
    for place, variable in variables.items():
        values[place] = variable.value()
    return values.argmax(1)


def _variables_at(policy: np.ndarray, model: Model, program: Program) -> dict[str, float]:
    if policy.shape != (len(model.allowed),) or not all((o, a) in program.psi for o, a in enumerate(policy)):
        raise InputError("the start must give each observation one of its allowed actions")
    u = MASS * model.occupancy(policy)
    return (
        {variable.name: u[place] for place, variable in program.u.items()}
        | {variable.name: u[s].sum() for s, variable in enumerate(program.d)}
        | {variable.name: float(policy[o] == a) for (o, a), variable in program.psi.items()}
    )


class _Highs(pulp.HiGHS):
    """PuLP 3 silently drops a warm start for HiGHS; this hands it over."""

    def __init__(self, deadline: float, start: dict[str, float]) -> None:
        super().__init__(msg=False, gapRel=RELATIVE_GAP / 10, gapAbs=1e-9)
        self.deadline, self.start = deadline, start

    def callSolver(self, lp: pulp.LpProblem) -> None:
        if self.start:
            solution = highspy.HighsSolution()
            solution.col_value = [self.start[variable.name] for variable in lp.variables()]
            lp.solverModel.setSolution(solution)
        lp.solverModel.setOptionValue("time_limit", max(self.deadline - time.monotonic(), 0.0))
        lp.solverModel.run()
