"""The interpretable MDP (S, A, P, r, p0, O, θ) of Petrik & Luss 2016, section 3.

An *interpretable* policy gives each observation an action, as an array (observations,), or a distribution
over actions, as an array (observations, actions). Its return is ρ(π) = Σ_t γ^t p0ᵀ P_π^t r_π.

Transitions may come in two steps: P leads to a *hub*, and `spread` from there to a state, whatever came
before. A shop's menu is a hub, and so is a POMDP's state before it is observed. Without `spread`, the hubs
are the states.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from lib.errors import InputError
from lib.imdp.chain import Chain
from lib.imdp.clock import FOREVER, Clock

TOLERANCE = 1e-9


class Clairvoyant(NamedTuple):
    """The best policy that sees the state."""

    actions: np.ndarray  # (states,)
    chain: Chain
    values: np.ndarray  # (states,)
    advantages: np.ndarray  # (states, actions); -inf where forbidden

    @property
    def regret(self) -> float:
        """The most that a step could still gain: 0 but for rounding, unless time ran out."""
        return max(float(self.advantages.max()), 0.0)


@dataclass(frozen=True)
class Model:
    # (states, actions, hubs), or sparse (states * actions, hubs). What a row lacks of 1 ends the process.
    P: np.ndarray | sparse.sparray
    r: np.ndarray  # (states, actions)
    p0: np.ndarray  # (states,)
    theta: np.ndarray  # (states,) the observation of each state
    allowed: np.ndarray  # (observations, actions)
    discount: float
    spread: np.ndarray | sparse.sparray | None = None  # (hubs, states)

    exact_gains: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.r.ndim != 2 or not self.r.size:
            raise InputError("r must have a row for each state and a column for each action")
        (n_states, n_actions), n_hubs = self.r.shape, self.P.shape[-1]
        shapes = self.p0.shape, self.theta.shape, self.allowed.shape[1:], self.hubs.shape
        fits = self.P.shape[:-1] == self.r.shape or (
            sparse.issparse(self.P) and self.P.shape[:-1] == (self.r.size,)
        )
        if not fits or shapes != ((n_states,), (n_states,), (n_actions,), (n_hubs, n_states)):
            raise InputError(
                f"P, p0, theta, allowed and spread do not all fit {n_states} states and {n_actions} actions"
            )
        if self.allowed.dtype != bool or self.theta.dtype.kind not in "iu":
            raise InputError("allowed must hold truth values, and theta whole numbers")
        if not np.isfinite(self.r).all():
            raise InputError("a reward is not a finite number")
        for name, rows in {"P": self._rows, "spread": self.hubs}.items():
            if not ((rows.data >= 0).all() and (rows.sum(1) <= 1 + TOLERANCE).all()):
                raise InputError(f"each row of {name} must be non-negative and sum to at most 1")
        if not ((self.p0 >= 0).all() and abs(self.p0.sum() - 1) <= TOLERANCE):
            raise InputError("p0 must be non-negative and sum to 1")
        if not (0 <= self.theta.min() <= self.theta.max() < len(self.allowed) and self.allowed.any(1).all()):
            raise InputError("each state needs an observation, and each observation an allowed action")
        if not 0 <= self.discount <= 1:
            raise InputError(f"the discount is {self.discount}, and must lie between 0 and 1")
        if self._loops.any() and self._trap(self._loops & self._matter).any():
            raise NeverEnds("the discount is 1, but some policy never ends: use a discount below 1")

    @cached_property
    def moves(self) -> sparse.csr_array:
        """γP as (states * actions, hubs). Undiscounted, a loop that pays nothing counts as the end."""
        if not self._loops.any():
            return self.discount * self._rows
        goes_on = (self._matter | ~self._loops).repeat(self.r.shape[1])
        return sparse.diags_array(1.0 * goes_on).tocsr() @ self._rows

    @cached_property
    def hubs(self) -> sparse.csr_array:
        """`spread`, in one form."""
        return sparse.csr_array(
            sparse.eye_array(len(self.r)) if self.spread is None else self.spread, dtype=float
        )

    @cached_property
    def graph(self) -> sparse.csr_array:
        """What can follow what, among the states and then the hubs."""
        rows = self._rows.tocoo()
        live = self.allowed[self.theta].ravel()[rows.row] & (rows.data > 0)
        place = rows.row[live] // self.r.shape[1], rows.col[live]
        onward = sparse.csr_array((rows.data[live], place), (len(self.r), rows.shape[1]))
        return sparse.block_array([[None, onward > 0], [self.hubs > 0, None]], format="csr")

    @cached_property
    def lifetime(self) -> float:
        """No policy takes more discounted steps than this, from any state."""
        going = min(self.later(np.ones(len(self.r))).max(), self.discount)
        if going <= 0.99 or self.discount < 1:
            return float(1 / (1 - going))
        return float(self.clairvoyant(reward=np.ones_like(self.r, dtype=float)).values.max())

    def fully_observed(self) -> Self:
        """The plain MDP, whose best policy is the paper's clairvoyant."""
        return replace(self, theta=np.arange(len(self.r)), allowed=self.allowed[self.theta])

    def later(self, values: np.ndarray) -> np.ndarray:
        """(states, actions, ...): γ P values."""
        return (self.moves @ (self.hubs @ values)).reshape(*self.r.shape, *values.shape[1:])

    def by_observation(self, terms: np.ndarray) -> np.ndarray:
        """Sums the rows of states that look alike."""
        return self._members @ terms

    def chain(self, actions: np.ndarray) -> Chain:
        """Of an action for each state, or a distribution over actions for each state."""
        first = np.arange(len(self.r) + 1) * self.r.shape[1]
        if actions.ndim == 1:
            return Chain(self.moves[first[:-1] + actions], self.hubs)
        return Chain(
            sparse.csr_array((actions.ravel(), np.arange(self.r.size), first)) @ self.moves, self.hubs
        )

    def reward(self, actions: np.ndarray) -> np.ndarray:
        """r_π, for `actions` as in `chain`."""
        return self.r[np.arange(len(self.r)), actions] if actions.ndim == 1 else (self.r * actions).sum(1)

    def occupancy(self, policy: np.ndarray) -> np.ndarray:
        """u(s, a): the expected discounted number of times that `a` is taken in `s`."""
        pi = (policy if policy.ndim == 2 else np.eye(self.r.shape[1])[policy])[self.theta]
        return self.chain(policy[self.theta]).occupancy(self.p0)[:, None] * pi

    def evaluate(self, policy: np.ndarray) -> float:
        """ρ(π), by an exact linear solve."""
        actions = policy[self.theta]
        return float(self.p0 @ self.chain(actions).values(self.reward(actions)))

    def swap_gains(self, policy: np.ndarray) -> np.ndarray:
        """(observations, actions): the slope of ρ towards each action, which estimates a swap's gain."""
        actions = policy[self.theta]
        chain = self.chain(actions)
        values = chain.values(self.reward(actions))
        advantages = self.r + self.later(values) - values[:, None]
        return self.by_observation(chain.occupancy(self.p0)[:, None] * advantages)

    def clairvoyant(
        self,
        allowed: np.ndarray | None = None,
        guess: np.ndarray | None = None,
        reward: np.ndarray | None = None,
        clock: Clock = FOREVER,
    ) -> Clairvoyant:
        """By policy iteration from a `guess` at the values, with fewer actions or another reward if given."""
        states = np.arange(len(self.r))
        mask = (self.allowed if allowed is None else allowed)[self.theta]
        r = np.where(mask, self.r if reward is None else reward, -np.inf)
        actions = (r if guess is None else r + self.later(guess)).argmax(1)
        tried = set()  # with a discount near 1, rounding could lead in a circle
        while True:
            tried.add(hash(actions.tobytes()))
            chain = self.chain(actions)
            values = chain.values(r[states, actions])
            q = r + self.later(values)
            better = q.max(1) > q[states, actions] + 1e-13 * np.abs(values).max()
            improved = np.where(better, q.argmax(1), actions)
            if hash(improved.tobytes()) in tried or not clock.left:
                return Clairvoyant(actions, chain, values, q - q[states, actions, None])
            actions = improved

    def optimal_values(self) -> np.ndarray:
        """(states,): the most that a policy which sees the state can earn."""
        return self.clairvoyant().values

    @cached_property
    def _rows(self) -> sparse.csr_array:
        return sparse.csr_array(self.P.reshape((self.r.size, self.P.shape[-1])), dtype=float)

    @cached_property
    def _members(self) -> sparse.csr_array:
        states = np.arange(len(self.r))
        return sparse.csr_array(
            (np.ones(len(states)), (self.theta, states)), (len(self.allowed), len(states))
        )

    @cached_property
    def _loops(self) -> np.ndarray:
        """The states in which a policy can go on for ever, undiscounted."""
        return self._trap(np.full(len(self.r), self.discount == 1))

    @cached_property
    def _matter(self) -> np.ndarray:
        """The states that can be reached, and from which some reward or cost can still come."""

        def linked(sources: np.ndarray, graph: sparse.sparray) -> np.ndarray:
            steps = dijkstra(sparse.csr_matrix(graph), indices=np.flatnonzero(sources), min_only=True)
            return np.isfinite(steps[: len(self.r)])

        paying = ((self.r != 0) & self.allowed[self.theta]).any(1)
        return linked(self.p0 > 0, self.graph) & linked(paying, self.graph.T)

    def _trap(self, among: np.ndarray) -> np.ndarray:
        """What remains after peeling off the states that cannot stay among the rest for sure."""
        allowed = self.allowed[self.theta]
        while among.any():
            staying = (self._rows @ (self.hubs @ among)).reshape(self.r.shape)
            before, among = among, among & ((staying >= 1 - TOLERANCE) & allowed).any(1)
            if (among == before).all():
                break
        return among


class NeverEnds(InputError):
    """The return of an undiscounted model is not defined."""
