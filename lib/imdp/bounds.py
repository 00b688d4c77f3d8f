"""Bounds on occupancy, which the MILP needs, and which the paper says only "must be estimated"."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from lib.imdp.clock import FOREVER, Clock
from lib.imdp.model import Model

MAX_CELLS = 20_000_000  # of an array (states, actions, columns)


@dataclass(frozen=True)
class Columns:
    """Counts the visits to every state at once. States that can never meet share a column."""

    part: np.ndarray  # (states,) the connected part of each state
    column: np.ndarray  # (states,) its number within that part

    @classmethod
    def of(cls, model: Model) -> "Columns":
        part = np.unique(connected_components(model.graph)[1][: len(model.r)], return_inverse=True)[1]
        rank = part.argsort(kind="stable").argsort()
        return cls(part, rank - np.searchsorted(np.sort(part), part))

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.part.max()) + 1, int(self.column.max()) + 1

    def rewards(self) -> np.ndarray:
        """(states, columns): 1 for a visit."""
        return 1.0 * (self.column[:, None] == np.arange(self.shape[1]))

    def from_start(self, p0: np.ndarray, visits: np.ndarray) -> np.ndarray:
        """(states,), from the visits (states, columns) that follow each state."""
        total = np.zeros(self.shape)
        np.add.at(total, self.part, p0[:, None] * visits)
        return total[self.part, self.column]


def occupancy_range(
    model: Model, clock: Clock = FOREVER, max_sweeps: int = 500
) -> tuple[np.ndarray, np.ndarray]:
    """d_lo and d_hi: every policy's occupancy of each state lies between the two.

    The most visits to `t` are the value of an MDP that pays 1 in `t`, and the fewest of one that charges 1.
    Value iteration solves all those MDPs at once. It falls from above, so it is a bound wherever it stops.
    """
    columns, forbidden = Columns.of(model), ~model.allowed[model.theta]
    if model.r.size * columns.shape[1] > MAX_CELLS:
        return model.p0, np.full(len(model.r), model.lifetime)

    def most(reward: np.ndarray, above: float, clock: Clock) -> np.ndarray:
        values = np.full(reward.shape, above)
        for _ in range(max_sweeps):
            later = model.later(values)
            later[forbidden] = -np.inf
            before, values = values, reward + later.max(1)
            if not clock.left or np.allclose(before, values, rtol=1e-6, atol=1e-12):
                break
        return columns.from_start(model.p0, values)

    d_hi = most(columns.rewards(), model.lifetime, clock.share(0.7))
    return np.minimum(-most(-columns.rewards(), 0.0, clock), d_hi), d_hi
