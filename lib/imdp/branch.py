"""Branch and bound over the actions of observations, with either of two bounds.

Where occupancies vary little among good policies, as in a shop, the Lagrangian bound often closes the gap
with no branching. Where they vary a lot, as in a maze, it is no better than the clairvoyant's, which is
cheaper. The first node decides.
"""

import heapq
import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lib.imdp.bounds import MAX_CELLS, Columns, occupancy_range
from lib.imdp.narrowing import Region, certificate, descend, narrow
from lib.imdp.search import vote
from lib.imdp.solution import Best

MAX_WAITING = 20_000_000  # numbers in waiting regions; beyond that the search goes depth first
PROGRESS = 0.9  # a region is tightened again while each round shrinks its lead by this factor


class Node(NamedTuple):
    region: Region
    bound: float
    slack: np.ndarray  # (observations, actions): how much each choice lowers the bound, at least
    conflict: np.ndarray  # (observations,): how much the states of each disagree


def branch_and_bound(best: Best) -> Iterator[None]:
    """Improves `best`, and yields after each node. If it ends, no policy is left to try."""
    model, order = best.model, itertools.count()
    assess, root = _root(best)
    room = MAX_WAITING // (3 * len(model.r) + model.allowed.size + 100)
    waiting, closed = [(-best.bound, 0, root)], -np.inf
    while waiting and -waiting[0][0] > best.target:
        best.cap(max(-waiting[0][0], closed))
        dive = [heapq.heappop(waiting)]
        while dive:
            ceiling, _, region = dive.pop()
            node = assess(region)
            if node.bound <= best.target:
                closed = max(closed, node.bound)
            for bound, child in _children(node, -ceiling):
                if bound <= best.target:
                    closed = max(closed, bound)
                elif len(waiting) < room:
                    heapq.heappush(waiting, (-bound, -next(order), child))
                else:
                    dive.append((-bound, 0, child))
            yield
    best.cap(max([closed, *(-ceiling for ceiling, *_ in waiting[:1])]))


def _children(node: Node, ceiling: float) -> Iterator[tuple[float, Region]]:
    """One for each action of the most disputed observation. A lone policy has been offered, and has none."""
    allowed = node.region.allowed
    free = allowed.sum(1) > 1
    if free.any():
        o = np.where(free, node.conflict, -np.inf).argmax()
        for a in np.flatnonzero(allowed[o]):
            fixed = allowed.copy()
            fixed[o] = np.arange(allowed.shape[1]) == a
            yield min(ceiling, node.bound - node.slack[o, a]), replace(node.region, allowed=fixed)


def _root(best: Best) -> tuple[Callable[[Region], Node], Region]:
    model, columns = best.model, Columns.of(best.model)
    region = Region(model.allowed, *occupancy_range(model, best.clock.share(0.05), 30), best.seeing.values)
    if max(model.r.size, model.allowed.size * columns.shape[0]) * columns.shape[1] <= MAX_CELLS / 4:
        seeing, node = best.bound, _by_lagrangian(best, columns, region, whole=True)
        if node.bound - best.value < (seeing - best.value) / 2:
            return partial(_by_lagrangian, best, columns), node.region
    return partial(_by_clairvoyant, best), region


def _by_lagrangian(best: Best, columns: Columns, region: Region, whole: bool = False) -> Node:
    """The bound of the `whole` set of policies is passed on as it falls."""
    model = best.model

    def certified(region: Region) -> tuple[float, np.ndarray]:
        bound, slack = certificate(model, region)
        return bound + best.margin, slack

    bound, slack = certified(region)
    while bound > best.target and best.clock.left:
        lead = bound - best.value
        moved = descend(model, region, best.target, lead, best.clock)
        if (lower := certified(moved))[0] < bound:
            region, (bound, slack) = moved, lower
        if bound > best.target:
            region = narrow(model, columns, region, slack, bound - best.value)
            bound, slack = certified(region)
        if whole:
            best.cap(bound)
        if bound - best.value > PROGRESS * lead:
            break
    policy = slack.argmin(1)
    best.offer(policy)
    advantages = np.abs(model.r + model.later(region.v) - region.v[:, None])
    loose = model.by_observation((region.d_hi - region.d_lo)[:, None] * advantages)
    return Node(region, bound, slack, (loose * (slack <= loose)).max(1))


def _by_clairvoyant(best: Best, region: Region) -> Node:
    model = best.model
    seeing = model.clairvoyant(region.allowed, region.v, clock=best.clock)
    regrets = np.where(region.allowed[model.theta], np.minimum(seeing.advantages, 0), 0)
    terms = np.where(region.allowed, model.by_observation(region.d_lo[:, None] * regrets), -np.inf)
    bound = model.p0 @ seeing.values + model.lifetime * seeing.regret + terms.max(1).sum() + best.margin
    conflict = np.zeros(len(terms))
    if bound > best.target:  # most nodes are leaves, and are spared this
        votes = vote(model, seeing, region.allowed)
        best.offer(votes.argmax(1))
        conflict = -votes.max(1)
    return Node(replace(region, v=seeing.values), bound, terms.max(1, keepdims=True) - terms, conflict)
