"""A model in which every interpretable policy earns the same, but whose clairvoyant knows less.

That clairvoyant learns each state one step late, and must act on the last state and action and the present
observation. For a POMDP its return is the *fast informed bound* (Hauskrecht 2000).
"""

import numpy as np
from scipy import sparse

from lib.imdp.model import Model

MAX_MOVES, MAX_ENTRIES = 50_000, 2_000_000  # of the given model's states × actions, and of the new table


def informed(model: Model) -> Model:
    """Its hubs are the distinct *moves*, a state with an action. A move and what is seen next make a state.

    A model that is too large for this comes back as it is.
    """
    n_seen, n_actions = model.allowed.shape
    if model.r.size > MAX_MOVES or not model.discount:
        return model
    firsts, move = _distinct(model.moves)
    moves = model.moves[firsts] / model.discount
    if np.diff(model.hubs.indptr)[moves.indices].sum() * n_actions > MAX_ENTRIES:
        return model

    start = sparse.csr_array(model.p0[None])
    arrivals = sparse.vstack([moves @ model.hubs, start], format="coo")
    arrivals.eliminate_zeros()
    pairs, state = np.unique(arrivals.row * np.int64(n_seen) + model.theta[arrivals.col], return_inverse=True)
    after, seen = np.divmod(pairs, n_seen)
    chance = np.bincount(state, arrivals.data)
    belief = sparse.csr_array(
        (arrivals.data / chance[state], (state, arrivals.col)), (len(pairs), len(model.r))
    )
    making = sparse.csr_array((np.ones(len(move)), move, np.arange(len(move) + 1)))
    spread = sparse.csr_array((chance, (after, np.arange(len(pairs)))))
    return Model(
        P=sparse.kron(belief, sparse.eye_array(n_actions), format="csr") @ making,
        spread=spread[:-1],
        r=belief @ model.r,
        p0=chance * (after == len(firsts)),
        theta=seen,
        allowed=model.allowed,
        discount=model.discount,
    )


def _distinct(table: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each kind, and each row's kind."""
    kinds: dict[tuple[bytes, bytes], int] = {}
    rows = zip(*(np.split(part, table.indptr[1:-1]) for part in (table.indices, table.data)), strict=True)
    kind = np.array([kinds.setdefault((at.tobytes(), of.tobytes()), len(kinds)) for at, of in rows])
    return np.unique(kind, return_index=True)[1], kind
