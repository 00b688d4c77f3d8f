"""POMDPs, the cross-product reduction of Proposition 5.1, and the controllers of Remark 4.4."""

import math
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from lib.errors import InputError
from lib.imdp import checks
from lib.imdp.model import Model

MAX_ENTRIES = 30_000_000  # in any one table


@dataclass(frozen=True)
class Pomdp:
    """Lists will do for any of the arrays. Without Z it is an MDP, whose observations name its states."""

    # (states, actions, next states), or sparse (states * actions, next states)
    T: np.ndarray | sparse.sparray
    Z: np.ndarray | None  # (actions, next states, observations)
    R: np.ndarray  # (states, actions)
    start: np.ndarray  # (states,)
    discount: float
    actions: tuple[str, ...]
    observations: tuple[str, ...]
    costs: bool = False  # R is then the negative of a cost

    def __post_init__(self) -> None:
        def keep(field: str, value: Any) -> None:
            object.__setattr__(self, field, value)

        keep("T", checks.as_table("T", self.T))
        keep("Z", None if self.Z is None else checks.as_floats("Z", self.Z))
        keep("R", checks.as_rewards("R", self.R))
        keep("start", checks.as_floats("start", self.start))
        keep("discount", checks.as_discount(self.discount))
        keep("actions", _as_names("actions", self.actions))
        keep("observations", _as_names("observations", self.observations))

        n_states, n_actions = self.R.shape
        shapes: dict[str, tuple[int, ...]] = {"states, actions, states": (n_states, n_actions, n_states)}
        if sparse.issparse(self.T):
            shapes["states × actions, states"] = (self.R.size, n_states)
        checks.check_shape("T", self.T.shape, shapes)
        checks.check_shape("start", self.start.shape, {"states,": (n_states,)})
        checks.check_shape("actions", (len(self.actions),), {"columns of R,": (n_actions,)})
        rows = self.rows
        checks.check_rows("T", rows, {"state": n_states, "action": n_actions}, whole=False)
        checks.check_rows("start", self.start[None], {})
        if self.Z is None:
            checks.check_shape("observations", (len(self.observations),), {"states,": (n_states,)})
            return
        shape = n_actions, n_states, len(self.observations)
        checks.check_shape("Z", self.Z.shape, {"actions, next states, observations": shape})
        reached = np.zeros((n_actions, n_states), dtype=bool)  # other rows are never used, and may be empty
        row, column = rows.nonzero()
        reached[row % n_actions, column] = True
        axes = {"action": n_actions, "next state": n_states}
        checks.check_rows("Z", self.Z.reshape(self.R.size, shape[2]), axes, reached.ravel())

    @property
    def rows(self) -> sparse.csr_array:
        return sparse.csr_array(self.T.reshape((self.R.size, len(self.R))))


def cross_product(pomdp: Pomdp, max_entries: float = MAX_ENTRIES) -> Model:
    """The MDP over (state, last observation) whose interpretable policies are the POMDP's memoryless ones.

    The first action comes before any observation, so one more observation, the last, stands for "none yet".
    A hub is a next state with its chances of each observation; actions that agree on those share it.
    An MDP needs none of this: its policies see the state, from the first action on.
    """
    n_states, n_actions = pomdp.R.shape
    if pomdp.Z is None:
        allowed = np.ones((n_states, n_actions), dtype=bool)
        return Model(pomdp.rows, pomdp.R, pomdp.start, np.arange(n_states), allowed, pomdp.discount)

    T, n_seen = pomdp.rows.tocoo(), pomdp.Z.shape[2] + 1
    state, seen = np.nonzero(possible_pairs(pomdp.Z, pomdp.start))
    each_state = np.bincount(T.row // n_actions, minlength=n_states).clip(n_actions)
    check_entries("the cross product", each_state[state].sum(), max_entries)

    Z = sparse.csr_array(pomdp.Z.reshape(n_actions * n_states, -1))
    arrival = _first_alike(Z, n_states)[T.row % n_actions * n_states + T.col]
    used = np.bincount(arrival, minlength=Z.shape[0]) > 0
    kinds, hub = np.flatnonzero(used), (used.cumsum() - 1)[arrival]
    chances = Z[kinds].tocoo()
    pair = np.searchsorted(state * n_seen + seen, kinds[chances.row] % n_states * n_seen + chances.col)
    return Model(
        P=sparse.csr_array((T.data, (T.row, hub)), (T.shape[0], len(kinds)))[
            (state[:, None] * n_actions + np.arange(n_actions)).ravel()  # it ignores what was seen
        ],
        spread=sparse.csr_array((chances.data, (chances.row, pair)), (len(kinds), len(state))),
        r=pomdp.R[state],
        p0=pomdp.start[state] * (seen == n_seen - 1),
        theta=seen,
        allowed=np.ones((n_seen, n_actions), dtype=bool),
        discount=pomdp.discount,
    )


def possible_pairs(Z: np.ndarray, start: np.ndarray) -> np.ndarray:
    """(states, observations + 1): which can occur together."""
    return np.column_stack([Z.any(0), start > 0])


def with_memory(pomdp: Pomdp, nodes: int) -> Pomdp:
    """Its memoryless policies are the controllers with that many nodes: they see a node, and pick the next.

    An action is (action, next node), so `factors=(len(pomdp.actions), nodes)` suits the MILPs.
    """
    check_memory(pomdp, nodes)
    assert pomdp.Z is not None
    check_entries("the controller's table of observations", pomdp.Z.size * int(nodes) ** 3)
    check_entries("the controller's table of transitions", pomdp.rows.nnz * int(nodes) ** 2)
    (n_states, n_actions), same = pomdp.R.shape, np.eye(nodes)
    onward = sparse.kron(pomdp.rows, sparse.eye_array(nodes), format="csr")  # ((s, a, node), (s', node))
    rows = np.arange(onward.shape[0]).reshape(n_states, n_actions * nodes).repeat(nodes, axis=0)
    return replace(
        pomdp,
        T=onward[rows.ravel()],
        Z=np.kron(pomdp.Z, same).repeat(nodes, axis=0),
        R=np.kron(pomdp.R, np.ones((nodes, nodes))),
        start=np.kron(pomdp.start, same[0]),
        actions=tuple(f"{name}, then node {node}" for name in pomdp.actions for node in range(nodes)),
        observations=tuple(f"{name} in node {node}" for name in pomdp.observations for node in range(nodes)),
    )


def check_memory(pomdp: Pomdp, nodes: int) -> None:
    if not isinstance(nodes, Integral) or nodes < 1:
        raise InputError(f"a controller needs a whole number of nodes, at least 1, not {nodes!r}")
    if pomdp.Z is None:
        raise InputError("this is an MDP, and a policy that sees the state gains nothing from memory")


class TooLarge(InputError):
    def __init__(self, message: str, entries: float = math.inf) -> None:
        super().__init__(message)
        self.entries = entries


def check_entries(what: str, entries: float, max_entries: float = MAX_ENTRIES) -> None:
    limit = MAX_ENTRIES if entries > MAX_ENTRIES else max_entries
    if entries > limit:
        raise TooLarge(
            f"{what} would have {int(entries):,} entries, and the limit is {int(limit):,}", entries
        )


def _as_names(field: str, given: Any) -> tuple[str, ...]:
    if not np.iterable(given):
        raise InputError(f"{field} must be a list of names, not {given!r}")
    return tuple(given)


def _first_alike(Z: sparse.csr_array, n_states: int) -> np.ndarray:
    """For each row (action, next state) of Z, the first row of that state which equals it."""
    rows = np.arange(Z.shape[0]).reshape(-1, n_states)
    # Equal rows have equal weighted sums, so sorting by those brings them together.
    sums = (Z @ np.random.default_rng(0).random(Z.shape[1])).reshape(rows.shape)
    order = np.take_along_axis(rows, sums.argsort(0, kind="stable"), 0).T.ravel()
    differs = np.diff((Z[order[1:]] != Z[order[:-1]]).indptr) > 0
    leads = np.r_[True, differs | (np.diff(order % n_states) != 0)]
    first = np.empty_like(order)
    first[order] = order[leads][leads.cumsum() - 1]
    return first
