"""Where an undiscounted policy can go on for ever."""

import numpy as np
from scipy import sparse

from lib.imdp.checks import TOLERANCE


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
