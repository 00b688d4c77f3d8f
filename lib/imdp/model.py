"""The interpretable MDP (S, A, P, r, p0, O, θ) of Petrik & Luss 2016, section 3.

An *interpretable* policy gives each observation an action, as an array (observations,), or a distribution
over actions, as an array (observations, actions). Its return is ρ(π) = Σ_t γ^t p0ᵀ P_π^t r_π.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lib.errors import InputError

TOLERANCE = 1e-9


@dataclass(frozen=True)
class Model:
    P: np.ndarray  # (states, actions, states); what a row lacks of 1 is the chance that the process ends
    r: np.ndarray  # (states, actions)
    p0: np.ndarray  # (states,)
    theta: np.ndarray  # (states,) the observation of each state
    allowed: np.ndarray  # (observations, actions)
    discount: float

    def __post_init__(self) -> None:
        n_states, n_actions = self.r.shape
        shapes = self.P.shape, self.p0.shape, self.theta.shape, self.allowed.shape[1:]
        if shapes != ((n_states, n_actions, n_states), (n_states,), (n_states,), (n_actions,)):
            raise InputError(
                f"P, p0, theta and allowed do not all fit {n_states} states and {n_actions} actions"
            )
        if not np.isfinite(self.r).all():
            raise InputError("a reward is not a finite number")
        if not ((self.P >= 0).all() and (self.P.sum(2) <= 1 + TOLERANCE).all()):
            raise InputError("each row of P must be non-negative and sum to at most 1")
        if not ((self.p0 >= 0).all() and abs(self.p0.sum() - 1) <= TOLERANCE):
            raise InputError("p0 must be non-negative and sum to 1")
        if not (np.isin(self.theta, np.arange(len(self.allowed))).all() and self.allowed.any(1).all()):
            raise InputError("each state needs an observation, and each observation an allowed action")
        if not 0 <= self.discount <= 1:
            raise InputError(f"the discount is {self.discount}, and must lie between 0 and 1")
        if self.discount == 1 and not self._always_ends():
            raise InputError("the discount is 1, but some policy never ends: use a discount below 1")

    def fully_observed(self) -> Self:
        """The plain MDP, whose best policy is the paper's clairvoyant."""
        return replace(self, theta=np.arange(len(self.r)), allowed=self.allowed[self.theta])

    def occupancy(self, policy: np.ndarray) -> np.ndarray:
        """u(s, a): the expected discounted number of times that `a` is taken in `s`."""
        pi = (policy if policy.ndim == 2 else np.eye(self.r.shape[1])[policy])[self.theta]
        flow = np.eye(len(self.r)) - self.discount * np.einsum("sa,sat->st", pi, self.P)
        return np.linalg.solve(flow.T, self.p0)[:, None] * pi

    def evaluate(self, policy: np.ndarray) -> float:
        """ρ(π), by an exact linear solve."""
        return float((self.occupancy(policy) * self.r).sum())

    def optimal_values(self) -> np.ndarray:
        """(states,): the most that a policy which sees the state can earn, by policy iteration."""
        states, allowed = np.arange(len(self.r)), self.allowed[self.theta]
        actions = allowed.argmax(1)
        while True:
            flow = np.eye(len(states)) - self.discount * self.P[states, actions]
            values = np.linalg.solve(flow, self.r[states, actions])
            q = np.where(allowed, self.r + self.discount * self.P @ values, -np.inf)
            better = q.max(1) > q[states, actions] + 1e-12 * np.abs(values).max()  # rounding must not cycle
            if not better.any():
                return values
            actions = np.where(better, q.argmax(1), actions)

    def _always_ends(self) -> bool:
        """Peel off the states that cannot stay among the rest for sure. None may remain."""
        trapped = np.ones(len(self.r), dtype=bool)
        while True:
            stays = trapped & ((self.P @ trapped >= 1 - TOLERANCE) & self.allowed[self.theta]).any(1)
            if (stays == trapped).all():
                return not trapped.any()
            trapped = stays
