"""A tabular constrained MDP, solved exactly by LP and approximately by the three-timescale method.

Rewards and costs are averages over the discounted occupancy, so that the threshold α lies in [0, 1].
Equations are those of Zhang et al. 2019, with tables for the policy θ and the learned cost φ.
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


class TabularPolicy:
    """A policy in a known model. Dense algebra: `Model`'s sparse kind is far slower at this size."""

    def __init__(self, model: Model, probabilities: np.ndarray) -> None:
        self.model, self.probabilities = model, probabilities  # (states, actions)
        moves = np.einsum("sa,sat->st", probabilities, model.P)
        self.visits = np.linalg.inv(np.eye(len(moves)) - model.discount * moves)  # discounted, from s to t
        self.occupancy = (model.p0 @ self.visits)[:, None] * probabilities

    def mean(self, table: np.ndarray) -> float:
        return (1 - self.model.discount) * (self.occupancy * table).sum()

    def advantage(self, reward: np.ndarray) -> np.ndarray:
        values = self.visits @ (self.probabilities * reward).sum(1)
        return reward + self.model.discount * self.model.P @ values - values[:, None]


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


def one_state(rewards: tuple[float, float], costs: tuple[float, float]) -> Cmdp:
    """Small enough to solve by hand: the same two actions for ever."""
    model = Model(
        np.ones((1, 2, 1)), np.array([rewards]), np.ones(1), np.arange(1), np.ones((1, 2), bool), 0.9
    )
    return Cmdp(model, np.array([costs]))


def solve_exactly(cmdp: Cmdp, alpha: float) -> Optimum:
    """The MDP's linear program with one more row (Altman 1999)."""
    mass = 1 - cmdp.model.discount
    lp = lp_4_1(cmdp.model, mass)
    cost = pulp.lpSum(cmdp.cost[place] * u for place, u in lp.u.items())
    budget = cost <= alpha
    lp.problem.addConstraint(budget)
    if lp.problem.solve(pulp.HiGHS(msg=False)) != pulp.LpStatusOptimal:
        raise InputError(f"no policy keeps the cost within alpha = {alpha}")
    occupancy = np.zeros_like(cmdp.cost)
    for place, u in lp.u.items():
        occupancy[place] = u.value() / mass
    return Optimum(occupancy, abs(budget.pi))


@dataclass(frozen=True)
class NaturalGradient:
    """Equation 8. For a softmax, the natural gradient is the advantage."""

    rate: float  # η1
    limit: float = 5.0  # the projection keeps every action possible

    def step(self, theta: np.ndarray, advantage: np.ndarray) -> np.ndarray:
        return (theta + self.rate * advantage).clip(-self.limit, self.limit)


def three_timescales(
    cmdp: Cmdp,
    update: NaturalGradient,  # the rule for θ, with η1
    cost_rate: float,  # η2
    multiplier: Multiplier,  # the rule for λ, with η3
    n_steps: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """J_R, J_C and λ at each step. The model is known, but not the cost."""
    theta, phi = np.zeros_like(cmdp.cost), np.zeros_like(cmdp.cost)
    steps = []
    for _ in range(n_steps):
        policy = TabularPolicy(cmdp.model, softmax(theta, axis=1))
        steps.append((*cmdp.returns(policy.occupancy), multiplier.value))
        complaints = rng.binomial(1, cmdp.cost)

        reward = multiplier.penalised(cmdp.model.r, phi)  # (6)
        theta = update.step(theta, policy.advantage(reward))  # (8)
        phi = phi + cost_rate * (complaints - phi)  # (9), towards the truth
        multiplier = multiplier.updated(policy.mean(phi))  # (10)
    return pd.DataFrame(steps, columns=["reward", "cost", "lambda"])
