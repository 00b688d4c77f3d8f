"""POMDPs, the cross-product reduction of Proposition 5.1, and the controllers of Remark 4.4."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from lib.errors import InputError
from lib.imdp.model import Model

MAX_ENTRIES = 30_000_000  # in any one table


@dataclass(frozen=True)
class Pomdp:
    T: (
        np.ndarray | sparse.sparray
    )  # (states, actions, next states), or sparse (states * actions, next states)
    Z: np.ndarray  # (actions, next states, observations)
    R: np.ndarray  # (states, actions)
    start: np.ndarray  # (states,)
    discount: float
    actions: tuple[str, ...]
    observations: tuple[str, ...]
    costs: bool = False  # R is then the negative of a cost

    @property
    def rows(self) -> sparse.csr_array:
        return sparse.csr_array(self.T.reshape((self.R.size, len(self.R))))


def cross_product(pomdp: Pomdp) -> Model:
    """The MDP over (state, last observation) whose interpretable policies are the POMDP's memoryless ones.

    The first action comes before any observation, so one more observation, the last, stands for "none yet".
    A hub is a next state with its chances of each observation; actions that agree on those share it.
    """
    (n_states, n_actions), T = pomdp.R.shape, pomdp.rows.tocoo()
    Z = np.pad(pomdp.Z, ((0, 0), (0, 0), (0, 1)))
    state, seen = np.nonzero(np.column_stack([pomdp.Z.any(0), pomdp.start]))  # the pairs that can occur
    check_entries("the cross product", np.bincount(T.row // n_actions, minlength=n_states)[state].sum())

    twin = np.array([(Z[: a + 1] == Z[a]).all(2).argmax(0) for a in range(n_actions)])  # (action, next state)
    kinds, hub = np.unique(twin[T.row % n_actions, T.col] * n_states + T.col, return_inverse=True)
    by, at = np.divmod(kinds, n_states)
    chances = sparse.coo_array(Z[by, at])
    pair = np.searchsorted(state * Z.shape[2] + seen, at[chances.row] * Z.shape[2] + chances.col)
    return Model(
        P=sparse.csr_array((T.data, (T.row, hub)), (T.shape[0], len(kinds)))[
            (state[:, None] * n_actions + np.arange(n_actions)).ravel()  # it ignores what was seen
        ],
        spread=sparse.csr_array((chances.data, (chances.row, pair)), (len(kinds), len(state))),
        r=pomdp.R[state],
        p0=pomdp.start[state] * (seen == Z.shape[2] - 1),
        theta=seen,
        allowed=np.ones((Z.shape[2], n_actions), dtype=bool),
        discount=pomdp.discount,
    )


def with_memory(pomdp: Pomdp, nodes: int) -> Pomdp:
    """Its memoryless policies are the controllers with that many nodes: they see a node, and pick the next.

    An action is (action, next node), so `factors=(len(pomdp.actions), nodes)` suits the MILPs.
    """
    if nodes < 1:
        raise InputError(f"a controller needs at least 1 node, not {nodes}")
    check_entries("the controller's table of observations", pomdp.Z.size * nodes**3)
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


def check_entries(what: str, entries: float) -> None:
    if entries > MAX_ENTRIES:
        raise InputError(f"{what} would have {int(entries):,} entries, and the limit is {MAX_ENTRIES:,}")
