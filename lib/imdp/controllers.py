"""Controllers: policies with a few nodes of memory (Remark 4.4), each grown from the best smaller one.

A controller's *choice* is an action and the next node, numbered `action * nodes + node`. Its policy has a
choice for each *edge*: an observation in a node, numbered `observation * nodes + node`, and last the start.
That is also the layout of a policy for `cross_product(with_memory(pomdp, nodes))`.
"""

from contextlib import suppress
from typing import ClassVar

import numpy as np
from scipy import sparse

from lib.imdp.clock import Clock, one_thread
from lib.imdp.model import Chain, Model
from lib.imdp.pomdp import (
    MAX_ENTRIES,
    Pomdp,
    TooLarge,
    check_entries,
    check_memory,
    cross_product,
    with_memory,
)
from lib.imdp.search import NOISE, RELATIVE_GAP, Best, local_search, swapped
from lib.imdp.solve import Solution, solve

GROWING = 0.5  # of the time, for all the controllers with fewer nodes
PROVING = 0.4  # of the time then left, for the branch and bound on a small model
PROVABLE = 100_000  # entries; a larger cross product gives no bound in useful time
PATIENCE = 30  # failed shakes for each node, before a size is left or a proof is tried
BUSIEST = 30  # edges, of which one may get a node of its own

Found = tuple[np.ndarray, float]  # a policy and its value


class Controllers:
    """Those of one size, for `local_search`. It never spells out the cross product, which grows too fast."""

    exact_gains: ClassVar[bool] = False

    def __init__(self, pomdp: Pomdp, nodes: int) -> None:
        assert pomdp.Z is not None
        self.pomdp, self.nodes = pomdp, nodes
        n_states, n_actions = pomdp.R.shape
        self.T = [pomdp.rows[action::n_actions] for action in range(n_actions)]
        self.Z, self.kind = np.unique(pomdp.Z, axis=0, return_inverse=True)  # actions may share theirs
        # The chain's states are (choice, state), and its hubs (kind of Z, node, next state).
        blocks = [
            sparse.kron(np.eye(len(self.Z))[[kind]], sparse.kron(sparse.eye_array(nodes), T))
            for T, kind in zip(self.T, self.kind.ravel(), strict=True)
        ]
        self.moves = pomdp.discount * sparse.csr_array(sparse.vstack(blocks))
        self.moves.eliminate_zeros()
        self.reward = pomdp.R.T.repeat(nodes, axis=0).ravel()
        self.allowed = np.ones((pomdp.Z.shape[2] * nodes + 1, n_actions * nodes), dtype=bool)
        kind, state, seen = np.nonzero(self.Z)
        node = np.arange(nodes)[:, None]
        self._chance = np.tile(self.Z[kind, state, seen], nodes)
        self._hub = ((kind * nodes + node) * n_states + state).ravel()
        self._edge, self._state = (seen * nodes + node).ravel(), np.tile(state, nodes)
        self._last: tuple[bytes, Chain, np.ndarray] | None = None

    def evaluate(self, policy: np.ndarray) -> float:
        return float(self._solved(policy)[1][policy[-1]] @ self.pomdp.start)

    def swap_gains(self, policy: np.ndarray) -> np.ndarray:
        earned = self._beliefs(policy) @ self._solved(policy)[1].T  # (edges, choices)
        return earned - earned[np.arange(len(policy)), policy, None]

    def grown(self, policy: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        """With one more node, for the edge that gains most by looking a step further ahead.

        With `rng`, for an edge that is drawn by its gain.
        """
        beliefs, values = self._beliefs(policy), self._solved(policy)[1]
        edges = np.argsort(-beliefs.sum(1), kind="stable")[:BUSIEST]
        gains, rows = [], []
        for T, kind, reward in zip(self.T, self.kind.ravel(), self.pomdp.R.T, strict=True):
            arriving = beliefs[edges] @ T + 1e-12  # an observation that cannot follow gets a fair choice too
            later = np.stack([(arriving * chances) @ values.T for chances in self.Z[kind].T], 1)
            gains.append(beliefs[edges] @ reward + self.pomdp.discount * later.max(2).sum(1))
            rows.append(later.argmax(2))  # (edges, observations)
        gain = (np.array(gains) - (beliefs[edges] * values[policy[edges]]).sum(1)).clip(min=0) + 1e-12
        if rng:
            gain *= rng.exponential(size=gain.shape)
        action, edge = np.unravel_index(gain.argmax(), gain.shape)

        table = np.column_stack([policy[:-1].reshape(-1, self.nodes), rows[action][edge]])
        choices = np.append(table, policy[-1])
        larger = choices + choices // self.nodes  # each action has one more node to go to
        place = edges[edge] + edges[edge] // self.nodes
        return swapped(larger, place, action * (self.nodes + 1) + self.nodes)

    def shrunk(self, policy: np.ndarray, node: int) -> np.ndarray:
        """Without that node. The edges that led to it take their best other choice."""
        gains = self.swap_gains(policy)
        gains[:, node :: self.nodes] = -np.inf
        action, onward = np.divmod(np.where(policy % self.nodes == node, gains.argmax(1), policy), self.nodes)
        choices = action * (self.nodes - 1) + onward - (onward > node)
        return np.append(np.delete(choices[:-1].reshape(-1, self.nodes), node, axis=1), choices[-1])

    def _solved(self, policy: np.ndarray) -> tuple[Chain, np.ndarray]:
        """The chain, and (choices, states): the value of making that choice in that state."""
        if not self._last or self._last[0] != policy.tobytes():
            n_states = len(self.pomdp.R)
            place = self._hub, policy[self._edge] * n_states + self._state
            chain = Chain(self.moves, sparse.csr_array((self._chance, place), self.moves.shape[::-1]))
            self._last = policy.tobytes(), chain, chain.values(self.reward).reshape(-1, n_states)
        return self._last[1:]

    def _beliefs(self, policy: np.ndarray) -> np.ndarray:
        """(edges, states): the discounted visits."""
        chain, values = self._solved(policy)
        first = np.zeros_like(values)
        first[policy[-1]] = self.pomdp.start
        at_hubs = (chain.occupancy(first.ravel()) @ self.moves).reshape(len(self.Z), self.nodes, -1)
        seeing = np.einsum("kns,kso->ons", at_hubs, self.Z)
        return np.vstack([seeing.reshape(-1, values.shape[1]), self.pomdp.start])


@one_thread()
def solve_controller(
    pomdp: Pomdp, nodes: int, time_limit: float = 60, seed: int = 0, max_entries: float = MAX_ENTRIES
) -> Solution:
    """A deterministic controller, its exact return, and a bound on all those with as many nodes."""
    clock, rng = Clock(time_limit), np.random.default_rng(seed)
    check_memory(pomdp, nodes)
    memoryless = cross_product(pomdp, max_entries)
    if nodes == 1:
        return solve(memoryless, max(clock.left, 1e-9), seed=seed)
    check_entries("the controller's chain", (memoryless.P.size + memoryless.hubs.size) * nodes, max_entries)
    provable, best = _cross_product_if_small(pomdp, nodes), Best(memoryless, clock)
    growing, smaller = clock.share(GROWING), Controllers(pomdp, 1)
    policy = np.asarray(solve(memoryless, growing.left / nodes + 1e-9, seed=seed).policy)
    for size in range(2, nodes):
        these, turn = Controllers(pomdp, size), growing.share(1 / (nodes - size))
        (policy, _), smaller = _search(smaller, these, policy, turn, rng, PATIENCE * size), these

    turn, patience = (clock.share(1 - PROVING), PATIENCE * nodes) if provable else (clock, np.inf)
    policy, value = _search(smaller, Controllers(pomdp, nodes), policy, turn, rng, patience, best.bound)
    if provable:
        return solve(provable, max(clock.left, 1e-9), start=policy, seed=seed)
    # The clairvoyant's bound holds whatever the memory.
    return Solution(
        policy, value, max(best.bound, value), "optimal" if _meets(value, best.bound) else "time_limit"
    )


def _cross_product_if_small(pomdp: Pomdp, nodes: int) -> Model | None:
    with suppress(TooLarge):
        check_entries("it", pomdp.rows.nnz * nodes**2, PROVABLE)
        return cross_product(with_memory(pomdp, nodes), PROVABLE)
    return None


def _meets(value: float, bound: float) -> bool:
    return bound <= value + RELATIVE_GAP * abs(value)


def _search(
    smaller: Controllers,
    these: Controllers,
    policy: np.ndarray,
    clock: Clock,
    rng: np.random.Generator,
    patience: float,
    bound: float = np.inf,
) -> Found:
    """From a `smaller` policy. A shake changes a few choices, or takes out a node and grows another."""

    def descended(start: np.ndarray, search: Controllers = these) -> Found:
        return list(local_search(search, search.allowed, start, clock, doubts=0))[-1]

    best = current = descended(smaller.grown(policy))
    failures = 0
    while clock.left and failures < patience and not _meets(best[1], bound):
        if rng.random() < 0.5:
            pruned, _ = descended(these.shrunk(current[0], int(rng.integers(these.nodes))), smaller)
            start = smaller.grown(pruned, rng)
        else:
            edges = rng.permutation(len(current[0]))[: rng.integers(2, 4 + len(current[0]) // 4)]
            start = swapped(current[0], edges, rng.integers(these.allowed.shape[1], size=len(edges)))
        found = descended(start)
        failures = 0 if found[1] > best[1] + NOISE * abs(best[1]) else failures + 1
        best = max(best, found, key=lambda each: each[1])
        current = found if found[1] >= current[1] or rng.random() < 0.1 else current
    return best
