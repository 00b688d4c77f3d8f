"""The interpretable MDP (S, A, P, r, p0, O, θ) of Petrik & Luss 2016, section 3.

An *interpretable* policy gives each observation an action, as an array (observations,), or a distribution
over actions, as an array (observations, actions). Its return is ρ(π) = Σ_t γ^t p0ᵀ P_π^t r_π.

Transitions may come in two steps: P leads to a *hub*, and `spread` from there to a state, whatever came
before. A shop's menu is a hub, and so is a POMDP's state before it is observed. Without `spread`, the hubs
are the states.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import gmres, splu

from lib.errors import InputError
from lib.imdp import checks
from lib.imdp.checks import TOLERANCE
from lib.imdp.clock import FOREVER, Clock

ALWAYS_DENSE, ALWAYS_FACTORED = 150, 2000  # hubs
SWEEP_EVERY = 8  # rounds of policy iteration, which together take about as long as a sweep
LOOKAHEAD = 4  # Bellman updates between two rounds
EPSILON = float(np.finfo(float).eps)


class NeverEnds(InputError):
    """The return of an undiscounted model is not defined."""


class Chain:
    """P_π = moves @ spread, discount included. Systems are solved over the hubs, which may be far fewer."""

    def __init__(self, moves: sparse.csr_array, spread: sparse.csr_array) -> None:
        direct = spread is _identity(moves.shape[1])
        if not direct and moves.shape[1] > ALWAYS_DENSE:
            entered = np.bincount(moves.indices, minlength=moves.shape[1]) > 0
            if 0 < entered.mean() < 0.75:  # the other hubs bear on nothing
                moves, spread = moves[:, entered], spread[entered]
        self.moves, self.spread = moves, spread
        self.loop = moves if direct else spread @ moves  # (hubs, hubs)

    def values(self, reward: np.ndarray) -> np.ndarray:
        """(I - P_π)⁻¹ reward, for a vector or for each column."""
        return reward + self.moves @ self._solve(self.spread @ reward, False)

    def occupancy(self, p0: np.ndarray) -> np.ndarray:
        """p0 (I - P_π)⁻¹."""
        return p0 + self._solve(p0 @ self.moves, True) @ self.spread

    def rounding(self, p0: np.ndarray, reward: np.ndarray) -> float:
        """How far off `p0 @ values(reward)` may be: what each state's equation misses, times its visits."""
        values = self.values(reward)
        missed = np.abs(reward + self.moves @ (self.spread @ values) - values)
        unseen = EPSILON * (np.abs(reward) + np.abs(values))  # that difference is rounded too
        return float(np.abs(self.occupancy(p0)) @ (missed + unseen))

    def _solve(self, side: np.ndarray, transposed: bool) -> np.ndarray:
        if len(side) > ALWAYS_FACTORED and side.ndim == 1:
            # The factors of a large chain fill in if it mixes fast, and just then iteration is quick.
            system, x = self._system.T if transposed else self._system, 0.0 * side
            residual, before = side, np.inf
            while (size := float(np.linalg.norm(residual))) < before / 2:
                if size <= 1e-14 * np.linalg.norm(x):
                    return x
                x += gmres(system, residual, rtol=1e-8, restart=40, maxiter=1)[0]
                residual, before = side - system @ x, size
        return self._factored(side, transposed)

    @cached_property
    def _system(self) -> sparse.csr_array:
        return _identity(self.loop.shape[0]) - self.loop

    @cached_property
    def _factored(self) -> Callable[[np.ndarray, bool], np.ndarray]:
        n = self.loop.shape[0]
        if n <= ALWAYS_DENSE or self.loop.nnz > n * n / 20:
            factors = linalg.lu_factor(np.eye(n) - self.loop.toarray(), check_finite=False)
            return lambda side, transposed: linalg.lu_solve(factors, side, transposed, check_finite=False)
        lu = splu(self._system.T)  # a CSR matrix's transpose is in the CSC form that it wants
        return lambda side, transposed: lu.solve(side, "N" if transposed else "T")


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
    """Lists will do for any of the arrays."""

    # (states, actions, hubs), or sparse (states * actions, hubs). What a row lacks of 1 ends the process.
    P: np.ndarray | sparse.sparray
    r: np.ndarray  # (states, actions)
    p0: np.ndarray  # (states,)
    theta: np.ndarray  # (states,) the observation of each state
    allowed: np.ndarray  # (observations, actions)
    discount: float
    spread: np.ndarray | sparse.sparray | None = None  # (hubs, states)

    exact_gains: ClassVar[bool] = False  # `swap_gains` are estimates

    def __post_init__(self) -> None:
        def keep(field: str, value: Any) -> None:
            object.__setattr__(self, field, value)

        keep("P", checks.as_table("P", self.P))
        keep("r", checks.as_rewards("r", self.r))
        keep("p0", checks.as_floats("p0", self.p0))
        keep("theta", checks.as_array("theta", self.theta))
        keep("allowed", checks.as_array("allowed", self.allowed))
        keep("discount", checks.as_discount(self.discount))
        keep("spread", None if self.spread is None else checks.as_table("spread", self.spread))
        self._check_shapes()
        keep("theta", checks.as_indices("theta", self.theta, "state", "observation", len(self.allowed)))

        if self.allowed.dtype != bool:  # [0, 1] could be a mask, or a list of actions
            raise InputError("allowed must hold True or False for each observation and action")
        if not self.allowed.any(1).all():
            raise InputError(f"observation {self.allowed.any(1).argmin()} has no allowed action")
        checks.check_rows("P", self._rows, {"state": len(self.r), "action": self.r.shape[1]}, whole=False)
        checks.check_rows("spread", self.hubs, {"hub": self.hubs.shape[0]}, whole=False)
        checks.check_rows("p0", self.p0[None], {})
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
        return _identity(len(self.r)) if self.spread is None else sparse.csr_array(self.spread, dtype=float)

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

    def advantages(self, v: np.ndarray) -> np.ndarray:
        """(states, actions): A(s, a) = r(s, a) + γ P(s, a)·v - v(s)."""
        return self.r + self.later(v) - v[:, None]

    def by_observation(self, terms: np.ndarray) -> np.ndarray:
        """Sums the rows of states that look alike."""
        return self._members @ terms

    def chain(self, actions: np.ndarray) -> Chain:
        """Of an action for each state, or a distribution over actions for each state."""
        first = np.arange(len(self.r) + 1) * self.r.shape[1]
        if actions.ndim == 1:
            return Chain(self.moves[first[:-1] + actions], self.hubs)
        mixture = sparse.csr_array((actions.ravel(), np.arange(self.r.size), first))
        return Chain(mixture @ self.moves, self.hubs)

    def reward(self, actions: np.ndarray) -> np.ndarray:
        """r_π, for `actions` as in `chain`."""
        return self.r[np.arange(len(self.r)), actions] if actions.ndim == 1 else (self.r * actions).sum(1)

    def as_policy(self, given: ArrayLike, name: str = "the policy") -> np.ndarray:
        """`given` as an array, if it is an interpretable policy of this model."""
        policy, (n_seen, n_actions) = checks.as_array(name, given), self.allowed.shape
        shapes = {"observations,": (n_seen,), "observations, actions": (n_seen, n_actions)}
        checks.check_shape(name, policy.shape, shapes)
        if policy.ndim == 1:
            policy = checks.as_indices(name, policy, "observation", "action", n_actions)
        else:
            policy = policy.astype(float, copy=False)
            checks.check_rows(name, policy, {"observation": n_seen})
        forbidden = (self.chances(policy) > 0) & ~self.allowed
        if forbidden.any():
            o, a = np.argwhere(forbidden)[0]
            raise InputError(f"{name} gives observation {o} the action {a}, which is not allowed there")
        return policy

    def chances(self, policy: np.ndarray) -> np.ndarray:
        """(observations, actions): either kind of policy as a randomized one."""
        return policy if policy.ndim == 2 else 1.0 * (policy[:, None] == np.arange(self.r.shape[1]))

    def occupancy(self, policy: ArrayLike) -> np.ndarray:
        """u(s, a): the expected discounted number of times that `a` is taken in `s`."""
        pi = self.as_policy(policy)
        return self.chain(pi[self.theta]).occupancy(self.p0)[:, None] * self.chances(pi)[self.theta]

    def evaluate(self, policy: ArrayLike) -> float:
        """ρ(π), by an exact linear solve."""
        return self.rho(self.as_policy(policy))

    def rho(self, policy: np.ndarray) -> float:
        """`evaluate` without its checks, for the policies that a solver makes."""
        actions = policy[self.theta]
        return float(self.p0 @ self.chain(actions).values(self.reward(actions)))

    def swap_gains(self, policy: np.ndarray) -> np.ndarray:
        """(observations, actions): the slope of ρ towards each action, which estimates a swap's gain."""
        actions = policy[self.theta]
        chain = self.chain(actions)
        advantages = self.advantages(chain.values(self.reward(actions)))
        return self.by_observation(chain.occupancy(self.p0)[:, None] * advantages)

    def clairvoyant(
        self,
        allowed: np.ndarray | None = None,
        guess: np.ndarray | None = None,
        reward: np.ndarray | None = None,
        clock: Clock = FOREVER,
    ) -> Clairvoyant:
        """By policy iteration from a `guess` at the hubs' values, with any fewer actions or other reward."""
        states = np.arange(len(self.r))
        mask = (self.allowed if allowed is None else allowed)[self.theta]
        r = np.where(mask, self.r if reward is None else reward, -np.inf)
        q = r if guess is None else self._ahead(r, r + (self.moves @ guess).reshape(r.shape))
        actions = q.argmax(1)
        tried = set()  # with a discount near 1, rounding could lead in a circle
        while True:
            tried.add(hash(actions.tobytes()))
            chain = self.chain(actions)
            values = chain.values(r[states, actions])
            q, noise = r + self.later(values), 1e-13 * np.abs(values).max()
            improved, better = actions, _greatest(q) > q[states, actions] + noise
            if better.any():
                if len(tried) % SWEEP_EVERY:
                    choice = self._ahead(r, q)
                else:
                    choice = r + self.later(self._swept(r, values, better, clock))
                better = _greatest(choice) > choice[states, actions] + noise
                improved = np.where(better, choice.argmax(1), actions)
            if hash(improved.tobytes()) in tried or not clock.left:
                return Clairvoyant(actions, chain, values, q - q[states, actions, None])
            actions = improved

    def optimal_values(self) -> np.ndarray:
        """(states,): the most that a policy which sees the state can earn."""
        return self.clairvoyant().values

    def _check_shapes(self) -> None:
        n_states, n_actions = self.r.shape
        n_hubs, target = n_states, "states"
        if self.spread is not None:
            n_hubs, target = self.spread.shape[0] if self.spread.ndim else 1, "hubs"
            checks.check_shape("spread", self.spread.shape, {"hubs, states": (n_hubs, n_states)})
        shapes: dict[str, tuple[int, ...]] = {f"states, actions, {target}": (n_states, n_actions, n_hubs)}
        if sparse.issparse(self.P):
            shapes[f"states × actions, {target}"] = (self.r.size, n_hubs)
        checks.check_shape("P", self.P.shape, shapes)
        checks.check_shape("p0", self.p0.shape, {"states,": (n_states,)})
        checks.check_shape("theta", self.theta.shape, {"states,": (n_states,)})
        n_seen = max(len(self.allowed), 1) if self.allowed.ndim == 2 else 1
        checks.check_shape("allowed", self.allowed.shape, {"observations, actions": (n_seen, n_actions)})

    def _ahead(self, r: np.ndarray, q: np.ndarray) -> np.ndarray:
        """(states, actions): `q` after a few Bellman updates, which are far cheaper than a round."""
        for _ in range(LOOKAHEAD):
            q = r + self.later(_greatest(q))
        return q

    def _swept(self, r: np.ndarray, values: np.ndarray, gaining: np.ndarray, clock: Clock) -> np.ndarray:
        """Higher values, by Bellman updates in place, from the `gaining` states back to those before them.

        Policy iteration alone carries news along a corridor by one state in each round.
        """
        (n_states, n_actions), moves, hubs = r.shape, self.moves, self.hubs
        steps = _steps(self.graph.T, gaining)
        action = np.repeat(np.arange(r.size) % n_actions, np.diff(moves.indptr))  # of each transition
        first = moves.indptr[::n_actions]
        values, at_hubs = values.copy(), hubs @ values
        for node in np.argsort(steps, kind="stable")[: np.isfinite(steps).sum()].tolist():
            if not clock.left:
                break
            if node < n_states:
                own = slice(first[node], first[node + 1])
                later = np.bincount(action[own], moves.data[own] * at_hubs[moves.indices[own]], n_actions)
                values[node] = (r[node] + later).max()
            else:
                hub = node - n_states
                own = slice(hubs.indptr[hub], hubs.indptr[hub + 1])
                at_hubs[hub] = hubs.data[own] @ values[hubs.indices[own]]
        return values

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
        paying = ((self.r != 0) & self.allowed[self.theta]).any(1)
        there_and_on = _steps(self.graph, self.p0 > 0) + _steps(self.graph.T, paying)
        return np.isfinite(there_and_on[: len(self.r)])

    def _trap(self, among: np.ndarray) -> np.ndarray:
        return trap(self._rows, self.hubs, among, self.allowed[self.theta])


def trap(
    rows: sparse.csr_array, hubs: sparse.csr_array, among: np.ndarray, allowed: np.ndarray
) -> np.ndarray:
    """What remains of the states `among`, after peeling off those that cannot stay in the rest for sure.

    A state that goes spoils the hubs that lead to it, and a hub the actions that lead to it. A state goes
    with its last unspoilt action. Each transition is followed back once, so time grows with their number.
    """
    if not among.any():
        return among
    staying = (rows @ (hubs @ among)).reshape(allowed.shape) >= 1 - TOLERANCE
    staying &= allowed & among[:, None]
    counts = staying.sum(1)
    leaving = np.flatnonzero(among & (counts == 0)).tolist()
    if not leaving or not staying.any():
        return counts > 0

    hubs_into, rows_into = _Sources(hubs), _Sources(rows)
    unspoilt, n_left, spoilt_hubs = bytearray(staying.tobytes()), counts.tolist(), set()
    while leaving:
        for hub in hubs_into[leaving.pop()]:
            if hub in spoilt_hubs:
                continue
            spoilt_hubs.add(hub)
            for row in rows_into[hub]:
                if unspoilt[row]:
                    unspoilt[row] = False
                    state = row // allowed.shape[1]
                    n_left[state] -= 1
                    if not n_left[state]:
                        leaving.append(state)
    return np.array(n_left) > 0


class _Sources:
    """The rows that lead to each column, with more chance than rounding could explain."""

    def __init__(self, chances: sparse.csr_array) -> None:
        self.links = (chances > TOLERANCE).tocsc()

    def __getitem__(self, column: int) -> list[int]:
        return self.links.indices[self.links.indptr[column] : self.links.indptr[column + 1]].tolist()


def _greatest(q: np.ndarray) -> np.ndarray:
    """`q.max(1)`, which is several times as slow for short rows."""
    return np.ascontiguousarray(q.T).max(0)


@lru_cache(8)
def _identity(n: int) -> sparse.csr_array:
    """Shared, as making one takes longer than solving a small chain."""
    return sparse.eye_array(n, format="csr")


def _steps(graph: sparse.sparray, sources: np.ndarray) -> np.ndarray:
    """How far each node is from the nearest of the `sources`, which mark states."""
    return dijkstra(sparse.csr_matrix(graph), indices=np.flatnonzero(sources), min_only=True)
