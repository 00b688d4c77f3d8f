"""The paper's three programs: linear (4.1), nonlinear (4.2), and mixed integer linear (4.4).

The variables are the occupancies u(s, a), their totals d(s), and the interpretable policy ψ(o, a).
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pulp
from pulp import LpAffineExpression, lpSum

from lib.imdp.clock import FOREVER, Clock
from lib.imdp.model import Model

Variables = dict[tuple[int, int], pulp.LpVariable]


@dataclass(frozen=True)
class Program:
    problem: pulp.LpProblem
    u: Variables  # (state, action)
    d: list[pulp.LpVariable]
    psi: Variables  # (observation, action); empty in the LP
    psi_i: tuple[Variables, ...] = ()  # (observation, part of an action), for each factor


def lp_4_1(model: Model, mass: float = 1.0, clock: Clock = FOREVER) -> Program:
    """The best policy that sees the state, over `mass` runs of the process."""
    S = range(len(model.r))
    A = [np.flatnonzero(model.allowed[o]).tolist() for o in model.theta]
    pairs = [(s, a) for s in S for a in A[s]]

    problem = pulp.LpProblem("mdp", pulp.LpMaximize)
    u = _variables(problem, "u", clock.within(pairs), lowBound=0)
    d = [problem.add_variable(f"d_{s}", lowBound=0) for s in S]

    problem += LpAffineExpression((u[s, a], model.r[s, a]) for s, a in pairs)
    for s, inflow in clock.within(enumerate(_inflows(model, u))):
        problem += d[s] == mass * model.p0[s] + inflow  # Σ γ P(s',a,s) u(s',a)
        problem += d[s] == lpSum(u[s, a] for a in A[s])
    return Program(problem, u, d, psi={})


def program_4_2(model: Model, psi: np.ndarray) -> float:
    """Its objective at the one u that its constraints leave for this ψ; NaN unless there is just one."""
    n_states, n_actions = model.r.shape
    total = np.kron(np.eye(n_states), np.ones(n_actions))  # d = total @ u
    alike = np.eye(model.r.size) - psi[model.theta].reshape(-1, 1) * total.repeat(n_actions, axis=0)
    flow = total - (model.moves @ model.hubs).toarray().T
    sides = np.r_[np.zeros(model.r.size), model.p0]  # u - ψ d = 0, and d - γ P u = p0
    u, residual, rank, _ = np.linalg.lstsq(np.vstack([alike, flow]), sides)
    feasible = rank == model.r.size and residual.sum() < 1e-15 and u.min() > -1e-6
    return float(u @ model.r.ravel()) if feasible else np.nan


def milp_4_4(
    model: Model,
    d_bar: np.ndarray,
    mass: float = 1.0,
    clock: Clock = FOREVER,
) -> Program:
    """The best deterministic interpretable policy, given d(s) ≤ d̄(s)."""
    lp = lp_4_1(model, mass, clock)
    problem, u, d = lp.problem, lp.u, lp.d
    theta, d_bar = model.theta, mass * d_bar

    psi = _variables(problem, "psi", np.argwhere(model.allowed), cat="Binary")
    for o, allowed in enumerate(model.allowed):
        actions = np.flatnonzero(allowed).tolist()
        problem += lpSum(psi[o, a] for a in actions) == 1
    for s, a in clock.within(u):  # McCormick, for u(s, a) = ψ(θ(s), a) d(s)
        problem += d_bar[s] * (psi[theta[s], a] - 1) + d[s] <= u[s, a]
        problem += u[s, a] <= d_bar[s] * psi[theta[s], a]
    return Program(problem, u, d, psi)


def add_lower_bounds(program: Program, theta: np.ndarray, d_lo: np.ndarray, clock: Clock = FOREVER) -> None:
    """McCormick's inequality for d(s) ≥ d_lo(s), where the paper has only d(s) ≥ 0."""
    for (s, a), u in clock.within(program.u.items()):
        if d_lo[s] > 0:
            program.problem.addConstraint(u >= d_lo[s] * program.psi[theta[s], a])


def factor_actions(
    program: Program, n_seen: int, factors: tuple[int, ...], clock: Clock = FOREVER
) -> Program:
    """Remark 4.4. If A = A1 × A2 × ..., binary ψ_i for each factor make the joint ψ binary too."""
    problem, parts = program.problem, []
    for i, size in enumerate(factors):
        psi_i = _variables(problem, f"psi{i}", clock.within(np.ndindex(n_seen, size)), cat="Binary")
        for o in clock.within(range(n_seen)):
            problem += lpSum(psi_i[o, a] for a in range(size)) == 1
        for (o, a), psi in clock.within(program.psi.items()):
            problem += psi <= psi_i[o, int(np.unravel_index(a, factors)[i])]
            psi.cat = pulp.LpContinuous
        parts.append(psi_i)
    return replace(program, psi_i=tuple(parts))


def _variables(problem: pulp.LpProblem, name: str, places: Iterable, **kind: Any) -> Variables:
    return {(int(i), int(j)): problem.add_variable(f"{name}_{i}_{j}", **kind) for i, j in places}


def _inflows(model: Model, u: Variables) -> Iterator[LpAffineExpression]:
    """Flow into s comes by P(s', a, s); equation 4.1 as printed has the two states swapped."""
    arriving = (model.moves[[s * model.r.shape[1] + a for s, a in u]] @ model.hubs).tocsc()
    flows = np.fromiter(u.values(), object)
    for into in map(slice, arriving.indptr, arriving.indptr[1:]):
        yield LpAffineExpression(
            zip(flows[arriving.indices[into]], arriving.data[into].tolist(), strict=True)
        )
