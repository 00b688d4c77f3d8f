"""The Markov chain of one policy, and the two linear systems that it poses."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import gmres, splu

ALWAYS_DENSE, ALWAYS_FACTORED = 150, 2000  # hubs
EPSILON = float(np.finfo(float).eps)


class Chain:
    """P_π = moves @ spread, discount included. Systems are solved over the hubs, which may be far fewer."""

    def __init__(self, moves: sparse.csr_array, spread: sparse.csr_array) -> None:
        self.moves, self.spread = moves, spread
        self.loop = spread @ moves  # (hubs, hubs)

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
        return sparse.eye_array(self.loop.shape[0], format="csr") - self.loop

    @cached_property
    def _factored(self) -> Callable[[np.ndarray, bool], np.ndarray]:
        n = self.loop.shape[0]
        if n <= ALWAYS_DENSE or self.loop.nnz > n * n / 20:
            factors = linalg.lu_factor(np.eye(n) - self.loop.toarray(), check_finite=False)
            return lambda side, transposed: linalg.lu_solve(factors, side, transposed, check_finite=False)
        lu = splu(self._system.T)  # a CSR matrix's transpose is in the CSC form that it wants
        return lambda side, transposed: lu.solve(side, "N" if transposed else "T")
