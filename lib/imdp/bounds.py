"""A Lagrangian bound that is cheap, and valid wherever its minimisation stops.

For any vector v with advantages A(s, a) = r(s, a) + γ P(s, a)·v - v(s), every policy has
ρ(π) = p0·v + Σ_s d_π(s) A(s, π(θ(s))). So if d_lo ≤ d_π ≤ d_hi,

    ρ(π) ≤ p0·v + Σ_o max_a term(o, a),   term(o, a) = Σ_{s in o} max(d_lo(s) A(s, a), d_hi(s) A(s, a)).

An action's *slack* is how far its term falls short of the best one. A policy that beats a known value can
spend no more slack in all than the bound's lead over that value. That rules out actions, and it narrows d_lo
and d_hi, which lowers the bound again.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.optimize import OptimizeResult, minimize
from scipy.sparse.csgraph import connected_components

from lib.imdp.clock import FOREVER, Clock
from lib.imdp.model import Model

MAX_CELLS = 20_000_000  # of an array (states, actions, columns)
SMOOTHING = 0.05  # of the lead, spent on rounding off the bound's corners
STEPS = 50  # of L-BFGS
PRICES = 0.01, 0.04, 0.15, 0.4  # of slack, relative to the most at which any could be worth buying


@dataclass(frozen=True)
class Packing:
    """Counts the visits to every state at once. States that can never meet share a column."""

    part: np.ndarray  # (states,) the connected part of each state
    column: np.ndarray  # (states,) its number within that part

    @classmethod
    def of(cls, model: Model) -> "Packing":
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
    packing, forbidden = Packing.of(model), ~model.allowed[model.theta]
    if model.r.size * packing.shape[1] > MAX_CELLS:
        return model.p0, np.full(len(model.r), model.lifetime)

    def most(reward: np.ndarray, above: float, clock: Clock) -> np.ndarray:
        values = np.full(reward.shape, above)
        for _ in range(max_sweeps):
            later = model.later(values)
            later[forbidden] = -np.inf
            before, values = values, reward + later.max(1)
            if not clock.left or np.allclose(before, values, rtol=1e-6, atol=1e-12):
                break
        return packing.from_start(model.p0, values)

    d_hi = most(packing.rewards(), model.lifetime, clock.share(0.7))
    return np.minimum(-most(-packing.rewards(), 0.0, clock), d_hi), d_hi


@dataclass(frozen=True)
class Region:
    """A set of policies. Those in it that beat the best known have occupancies from d_lo to d_hi."""

    allowed: np.ndarray  # (observations, actions)
    d_lo: np.ndarray
    d_hi: np.ndarray
    v: np.ndarray


def certificate(model: Model, region: Region) -> tuple[float, np.ndarray]:
    """The bound B, and the slack (observations, actions) of each action."""
    A = model.advantages(region.v)
    d_lo, d_hi = region.d_lo[:, None], region.d_hi[:, None]
    T = model.by_observation(np.maximum(d_lo * A, d_hi * A))
    T = np.where(region.allowed, T, -np.inf)
    B = model.p0 @ region.v + T.max(1).sum()
    return float(B), T.max(1, keepdims=True) - T


def descend(model: Model, region: Region, target: float, lead: float, clock: Clock) -> Region:
    """Moves v down a smooth function that lies just above the bound, until that reaches `target`."""
    s, a = np.nonzero(region.allowed[model.theta])
    o = np.nonzero(region.allowed)[0]
    choice = (region.allowed.cumsum() - 1).reshape(region.allowed.shape)[model.theta[s], a]
    firsts = np.flatnonzero(np.diff(o, prepend=-1))
    moves, r = model.moves[s * model.r.shape[1] + a], model.r[s, a]
    moves_t, hubs_t = moves.T, model.hubs.T

    d = np.maximum(region.d_hi + region.d_lo, 1e-9 * region.d_hi.max()) / 2
    middle, radius = d[s], (region.d_hi - region.d_lo)[s] / 2
    corner = SMOOTHING * lead / max((region.d_hi - region.d_lo).sum() / 2, 1e-6 * d.sum())
    heat = SMOOTHING * lead * np.maximum(model.by_observation(d) / d.sum(), 1e-9)
    scale = np.sqrt(corner * lead / d)

    def smooth(x: np.ndarray) -> tuple[float, np.ndarray]:
        v = region.v + scale * x
        A = r + moves @ (model.hubs @ v) - v[s]
        size = np.sqrt(A * A + corner**2)
        terms = np.bincount(choice, middle * A + radius * size, len(o))
        top = np.maximum.reduceat(terms, firsts)
        odds = np.exp((terms - top[o]) / heat[o])
        total = np.add.reduceat(odds, firsts)
        u = (odds / total[o])[choice] * (middle + radius * A / size)
        slope = model.p0 + hubs_t @ (moves_t @ u) - np.bincount(s, u, len(v))
        return (model.p0 @ v + top.sum() + heat @ np.log(total) - target) / lead, scale * slope / lead

    def watch(intermediate_result: OptimizeResult) -> None:
        if intermediate_result.fun < 0 or not clock.left:
            raise StopIteration

    found = minimize(
        smooth, 0 * d, jac=True, method="L-BFGS-B", callback=watch, options={"maxiter": STEPS, "maxcor": 6}
    )
    return replace(region, v=region.v + scale * found.x)


def narrow(model: Model, packing: Packing, region: Region, slack: np.ndarray, lead: float) -> Region:
    """Fewer actions and a tighter d_lo and d_hi, for the policies that spend at most `lead` in slack.

    Occupancy of `t` is the return of a reward of 1 in `t`, so the same bound applies to it, with v the visits
    under the policy of no slack. Choosing actions within the budget is a knapsack, bounded by pricing slack.
    """
    region = replace(region, allowed=slack < lead)
    rewards, (n_parts, n_columns) = packing.rewards(), packing.shape
    visits = model.chain(slack.argmin(1)[model.theta]).values(rewards)
    s, a = np.nonzero(region.allowed[model.theta])
    A = (rewards - visits)[s] + model.moves[s * model.r.shape[1] + a] @ (model.hubs @ visits)

    rank = region.allowed.cumsum(1) - 1  # allowed actions are packed to the left
    shape = len(slack), rank.max() + 1, n_parts * n_columns
    cost = np.full(shape[:2], 1e6)
    cost[np.nonzero(region.allowed)[0], rank[region.allowed]] = slack[region.allowed] / lead
    rows = (model.theta[s] * shape[1] + rank[model.theta[s], a]) * n_parts + packing.part[s]

    def summed(weights: np.ndarray, terms: np.ndarray) -> np.ndarray:
        pick = sparse.csc_array((weights[s], rows, np.arange(len(s) + 1)), (cost.size * n_parts, len(s)))
        return (pick @ terms).reshape(shape)

    middle, radius = (
        summed((region.d_hi + region.d_lo) / 2, A),
        summed((region.d_hi - region.d_lo) / 2, np.abs(A)),
    )
    terms = np.dstack([radius + middle, radius - middle])  # for the most visits, and for the fewest
    free = terms.max(1).sum(0)
    priced = [price + (terms - cost[..., None] * price).max(1).sum(0) for price in np.outer(PRICES, free)]
    most = np.min([free, *priced], axis=0)
    up, down = most.reshape(2, n_parts, n_columns)[:, packing.part, packing.column]
    d = packing.from_start(model.p0, visits)
    d_hi = np.minimum(region.d_hi, d + up)
    return replace(region, d_lo=np.minimum(np.maximum(region.d_lo, d - down), d_hi), d_hi=d_hi)
