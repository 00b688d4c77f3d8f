"""A tabular constrained MDP, solved exactly by LP and approximately by the three-timescale method.

Rewards and costs are averages over the discounted occupancy, so that the threshold α lies in [0, 1].
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pulp
from scipy.special import softmax

from lib.errors import InputError
from lib.imdp.formulations import lp_4_1
from lib.imdp.model import Model
from lib.lagrangian import Multiplier

STATES = ("new", "engaged", "weary")
ACTIONS = ("suggest", "push")


@dataclass(frozen=True)
class Cmdp:
    model: Model
    cost: np.ndarray  # (states, actions): the probability of a complaint

    def returns(self, occupancy: np.ndarray) -> tuple[float, float]:
        """J_R and J_C."""
        share = (1 - self.model.discount) * occupancy
        return float((share * self.model.r).sum()), float((share * self.cost).sum())


@dataclass(frozen=True)
class Optimum:
    occupancy: np.ndarray
    multiplier: float  # the LP's dual price of the constraint


def pushy_shop() -> Cmdp:
    """Pushing a product earns more than suggesting one, but draws complaints and wears customers out."""
    P = [
        [[0.5, 0.5, 0.0], [0.4, 0.3, 0.3]],
        [[0.2, 0.8, 0.0], [0.2, 0.5, 0.3]],
        [[0.5, 0.1, 0.4], [0.3, 0.0, 0.7]],
    ]
    r = [[0.1, 0.5], [0.3, 1.0], [0.0, 0.4]]
    model = Model(
        np.array(P), np.array(r), np.eye(3)[0], np.arange(3), np.ones((3, 2), dtype=bool), discount=0.9
    )
    return Cmdp(model, cost=np.array([[0.0, 0.6], [0.0, 0.4], [0.0, 0.9]]))


def solve_exactly(cmdp: Cmdp, alpha: float) -> Optimum:
    """The MDP's linear program with one more row (Altman 1999)."""
    mass = 1 - cmdp.model.discount
    lp = lp_4_1(cmdp.model, mass)
    budget = pulp.lpSum(cmdp.cost[place] * u for place, u in lp.u.items()) <= alpha
    lp.problem.addConstraint(budget)
    if lp.problem.solve(pulp.HiGHS(msg=False)) != pulp.LpStatusOptimal:
        raise InputError(f"no policy keeps the cost within alpha = {alpha}")
    occupancy = np.zeros_like(cmdp.cost)
    for place, u in lp.u.items():
        occupancy[place] = u.value() / mass
    return Optimum(occupancy, abs(budget.pi))


def three_timescales(
    cmdp: Cmdp,
    multiplier: Multiplier,
    policy_rate: float,
    cost_rate: float,
    n_steps: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Equations 8 to 10 of Zhang et al. with tables for θ and φ. Returns J_R, J_C and λ at each step.

    The transitions are known, so the policy gradient is exact. The cost is not: φ learns it from complaints.
    """
    model = cmdp.model
    theta, phi = np.zeros_like(model.r), np.zeros_like(model.r)
    steps = []
    for _ in range(n_steps):
        policy = softmax(theta, axis=1)
        # Dense algebra, as `Model`'s sparse kind would take most of the time at this size.
        visits = np.linalg.inv(
            np.eye(len(policy)) - model.discount * np.einsum("sa,sat->st", policy, model.P)
        )
        occupancy = (model.p0 @ visits)[:, None] * policy
        steps.append((*cmdp.returns(occupancy), multiplier.value))

        reward = multiplier.penalised(model.r, phi)
        values = visits @ (policy * reward).sum(1)
        advantage = reward + model.discount * model.P @ values - values[:, None]
        theta = (theta + policy_rate * advantage).clip(-5, 5)  # (8): a natural gradient, projected
        phi += cost_rate * (rng.binomial(1, cmdp.cost) - phi)  # (9): towards the complaints just seen
        multiplier = multiplier.updated((1 - model.discount) * (occupancy * phi).sum())  # (10)
    return pd.DataFrame(steps, columns=["reward", "cost", "lambda"]).rename_axis("step")
