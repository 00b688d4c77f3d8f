"""The paper's linear program (4.1) and mixed integer linear program (4.4), in PuLP."""

from dataclasses import dataclass

import numpy as np
import pulp
from pulp import LpAffineExpression, lpDot, lpSum

from lib.imdp.model import Model

Variables = dict[tuple[int, int], pulp.LpVariable]


@dataclass(frozen=True)
class Program:
    problem: pulp.LpProblem
    u: Variables  # (state, action)
    d: list[pulp.LpVariable]
    psi: Variables  # (observation, action); empty in the LP


def lp_4_1(model: Model, mass: float = 1.0) -> Program:
    """The best policy that sees the state. Occupancies count `mass` runs of the process."""
    S, P, gamma = range(len(model.r)), model.P, model.discount
    A = [np.flatnonzero(model.allowed[o]).tolist() for o in model.theta]

    problem = pulp.LpProblem("mdp", pulp.LpMaximize)
    u = {(s, a): problem.add_variable(f"u_{s}_{a}", lowBound=0) for s in S for a in A[s]}
    d = [problem.add_variable(f"d_{s}", lowBound=0) for s in S]

    problem += lpDot([model.r[s, a] for s, a in u], u.values())
    for s in S:
        # Flow into s comes by P(s', a, s); equation 4.1 as printed has the two states swapped.
        inflow = LpAffineExpression(
            (u[t, a], P[t, a, s]) for t, a in np.argwhere(P[:, :, s]).tolist() if (t, a) in u
        )
        problem += d[s] == mass * model.p0[s] + gamma * inflow
        problem += d[s] == lpSum(u[s, a] for a in A[s])
    return Program(problem, u, d, psi={})


def milp_4_4(model: Model, d_bar: np.ndarray, mass: float = 1.0) -> Program:
    """The best deterministic interpretable policy, given d(s) ≤ d̄(s)."""
    lp = lp_4_1(model, mass)
    problem, u, d, theta, d_bar = lp.problem, lp.u, lp.d, model.theta, mass * d_bar

    psi = {
        (o, a): problem.add_variable(f"psi_{o}_{a}", cat="Binary")
        for o, a in np.argwhere(model.allowed).tolist()
    }
    for o, allowed in enumerate(model.allowed):
        problem += lpSum(psi[o, a] for a in np.flatnonzero(allowed).tolist()) == 1
    for s, a in u:  # McCormick's inequalities for u(s, a) = ψ(θ(s), a) d(s)
        problem += d_bar[s] * (psi[theta[s], a] - 1) + d[s] <= u[s, a]
        problem += u[s, a] <= d_bar[s] * psi[theta[s], a]
    return Program(problem, u, d, psi)
