"""Running the paper's programs on HiGHS.

PuLP's own interface drops a warm start, reports "Optimal" after a time limit and cannot be stopped while it
copies a program. So this module hands the program over itself.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import highspy
import numpy as np
import pulp

from lib.errors import InputError
from lib.imdp.clock import Clock
from lib.imdp.formulations import Program, add_lower_bounds, factor_actions, milp_4_4
from lib.imdp.model import Model
from lib.imdp.solution import RELATIVE_GAP, Best

MAX_COEFFICIENTS = 5_000_000
STOPPED = highspy.HighsModelStatus.kOptimal, highspy.HighsModelStatus.kTimeLimit


def run_milp(best: Best, d_lo: np.ndarray, d_hi: np.ndarray, factors: tuple[int, ...]) -> None:
    """Improves `best` by MILP 4.4, starting from its policy if it has one."""
    allowed, (program, mass) = best.model.allowed, _program(best, d_lo, d_hi)
    if factors:
        factor_actions(program, len(allowed), factors)
    highs, column = _load(program.problem, best.clock)
    choices = _reader(program, column, allowed)
    if best.policy is not None:
        chosen = [column[psi.name] for (o, a), psi in program.psi.items() if best.policy[o] == a]
        highs.setSolution(len(chosen), np.array(chosen, np.int32), np.ones(len(chosen)))  # it finds the rest

    def cap(bound: float) -> None:
        if math.isfinite(bound):
            best.cap(bound * best.unit / mass)

    highs.cbMipImprovingSolution.subscribe(
        lambda event: best.offer(choices(event.data_out.mip_solution).argmax(1))
    )
    highs.cbMipInterrupt.subscribe(lambda event: cap(event.data_out.mip_dual_bound))
    # By default ψ may miss 0 by 1e-6, which can leave a gap of that size after HiGHS has finished.
    for tolerance in (1e-6, 1e-9):
        highs.setOptionValue("mip_feasibility_tolerance", tolerance)
        _run(highs, best.clock)
        if highs.getInfo().primal_solution_status == highspy.kSolutionStatusFeasible:
            best.offer(choices(highs.getSolution().col_value).argmax(1))
        if highs.getModelStatus() in STOPPED:
            cap(highs.getInfo().mip_dual_bound)
        if best.done:
            return
        highs.clearSolver()


def run_relaxation(best: Best, d_hi: np.ndarray) -> None:
    """Gives `best` the ψ and the optimum of MILP 4.4 without its integer constraints."""
    allowed = best.model.allowed
    program, mass = _program(best, np.zeros_like(d_hi), d_hi)
    for variable in program.psi.values():
        variable.cat = pulp.LpContinuous
    highs, column = _load(program.problem, best.clock)
    _run(highs, best.clock)
    if highs.getModelStatus() == highspy.HighsModelStatus.kOptimal:
        psi = _reader(program, column, allowed)(highs.getSolution().col_value).clip(0)
        best.offer(psi / psi.sum(1, keepdims=True))
        best.cap(highs.getInfo().objective_function_value * best.unit / mass)


def check_size(model: Model) -> None:
    each_hub = np.diff(model.hubs.indptr)
    if (size := int(each_hub[model.moves.indices].sum()) + 6 * model.r.size) > MAX_COEFFICIENTS:
        raise InputError(
            f"this model's MILP has about {size:,} coefficients, and the limit is {MAX_COEFFICIENTS:,}: "
            "use the default method"
        )


def _program(best: Best, d_lo: np.ndarray, d_hi: np.ndarray) -> tuple[Program, float]:
    # HiGHS's tolerances are absolute, and one visitor's occupancies can be as small as they are.
    model, mass = best.model, 10_000 / max(best.model.lifetime, 10)
    program = milp_4_4(replace(model, r=model.r / best.unit), d_hi, mass, best.clock)
    add_lower_bounds(program, model.theta, mass * d_lo, best.clock)
    return program, mass


def _load(problem: pulp.LpProblem, clock: Clock) -> tuple[highspy.Highs, dict[str, int]]:
    """Also returns each variable's column."""
    variables = problem.variables()
    column = {variable.name: i for i, variable in enumerate(variables)}
    lp = highspy.HighsLp()
    lp.sense_, lp.num_col_, lp.num_row_ = highspy.ObjSense.kMaximize, len(variables), problem.numConstraints()
    lp.col_cost_ = [problem.objective.get(variable, 0.0) for variable in variables]
    lp.col_lower_, lp.col_upper_ = _limits([(variable.lowBound, variable.upBound) for variable in variables])
    lp.integrality_ = [highspy.HighsVarType(int(variable.cat == pulp.LpInteger)) for variable in variables]
    limits, start, index, value = [], [0], [], []
    for row in clock.within(problem.constraints()):
        limits.append((row.getLb(), row.getUb()))
        index += [column[variable.name] for variable in row.keys()]  # noqa: SIM118
        value += row.values()
        start.append(len(index))
    lp.row_lower_, lp.row_upper_ = _limits(limits)
    lp.a_matrix_.format_ = highspy.MatrixFormat.kRowwise
    lp.a_matrix_.start_, lp.a_matrix_.index_, lp.a_matrix_.value_ = start, index, value
    highs = highspy.Highs()
    highs.silent()
    highs.passModel(lp)
    return highs, column


def _limits(pairs: list[tuple[float | None, float | None]]) -> np.ndarray:
    limits = np.array(pairs, dtype=float)
    return np.where(np.isnan(limits), [-np.inf, np.inf], limits).T


def _reader(program: Program, column: dict[str, int], allowed: np.ndarray) -> Callable[..., np.ndarray]:
    """From HiGHS's columns to ψ."""
    places = np.zeros(allowed.shape, dtype=int)
    places[allowed] = [column[psi.name] for psi in program.psi.values()]
    return lambda values: np.where(allowed, np.asarray(values)[places], -np.inf)


def _run(highs: highspy.Highs, clock: Clock) -> None:
    for option, value in {
        "time_limit": clock.left,
        "mip_rel_gap": RELATIVE_GAP / 10,
        "mip_abs_gap": 1e-9,
    }.items():
        highs.setOptionValue(option, value)
    highs.run()
