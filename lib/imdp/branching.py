"""Branch and bound over the actions of observations, with either of two bounds.

Where occupancies vary little among good policies, as in a shop, the Lagrangian bound often closes the gap
with no branching. Where they vary a lot, as in a maze, it is no better than a clairvoyant's, which is
cheaper. The first node decides.
"""

import heapq
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lib.imdp.bounds import MAX_CELLS, Packing, Region, certificate, descend, narrow, occupancy_range
from lib.imdp.informed import informed
from lib.imdp.model import Clairvoyant, Model
from lib.imdp.search import Best, vote

MAX_WAITING = 20_000_000  # numbers in waiting regions; with more, the search goes depth first
PROGRESS = 0.9  # a region is tightened again while each round shrinks its lead by this factor
SMALL_LOSS = 0.01  # of a node's lead: one side of a split may lose nothing, and the other still count


@dataclass(frozen=True)
class Choices:
    """A set of policies, for a clairvoyant's bound."""

    allowed: np.ndarray  # (observations, actions)
    guess: np.ndarray  # (hubs,): their values in a larger set


class Node(NamedTuple):
    region: Region | Choices
    bound: float
    slack: np.ndarray  # (observations, actions): how much each choice lowers the bound, at least
    observation: int  # to branch on
    parts: np.ndarray  # (children, actions): what each child leaves to that observation


def branch_and_bound(best: Best) -> Iterator[None]:
    """Improves `best`, and yields after each node. If it ends, no policy is left to try."""
    assess, root = _root(best)
    room, order = MAX_WAITING // (sum(array.size for array in vars(root).values()) + 100), itertools.count()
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


def _children(node: Node, ceiling: float) -> Iterator[tuple[float, Region | Choices]]:
    """A lone policy has been offered, and has none."""
    if (node.region.allowed.sum(1) > 1).any():
        for part in node.parts:
            fewer = node.region.allowed.copy()
            fewer[node.observation] = part
            bound = node.bound - node.slack[node.observation, part].min()
            yield min(ceiling, bound), replace(node.region, allowed=fewer)


def _root(best: Best) -> tuple[Callable[[Any], Node], Region | Choices]:
    model, packing = best.model, Packing.of(best.model)
    region = Region(model.allowed, *occupancy_range(model, best.clock.share(0.05), 30), best.seeing.values)
    if max(model.r.size, model.allowed.size * packing.shape[0]) * packing.shape[1] <= MAX_CELLS / 4:
        seeing, node = best.bound, _by_lagrangian(best, packing, region, whole=True)
        if node.bound - best.value < (seeing - best.value) / 2:
            return partial(_by_lagrangian, best, packing), node.region
    if (late := informed(model)) is not model:
        values = late.clairvoyant(clock=best.clock).values
        if late.p0 @ values < model.p0 @ region.v - best.noise:
            return partial(_by_clairvoyant, best, late, late.p0), Choices(model.allowed, late.hubs @ values)
    return partial(_by_clairvoyant, best, model, region.d_lo), Choices(model.allowed, model.hubs @ region.v)


def _by_lagrangian(best: Best, packing: Packing, region: Region, whole: bool = False) -> Node:
    """A child for each action of the most disputed observation.

    The bound of the `whole` set of policies is passed on as it falls.
    """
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
            region = narrow(model, packing, region, slack, bound - best.value)
            bound, slack = certified(region)
        if whole:
            best.cap(bound)
        if bound - best.value > PROGRESS * lead:
            break
    best.offer(slack.argmin(1))
    advantages = np.abs(model.advantages(region.v))
    loose = model.by_observation((region.d_hi - region.d_lo)[:, None] * advantages)
    o = int(np.where(region.allowed.sum(1) > 1, (loose * (slack <= loose)).max(1), -np.inf).argmax())
    parts = np.flatnonzero(region.allowed[o])[:, None] == np.arange(slack.shape[1])
    return Node(region, bound, slack, o, parts)


def _by_clairvoyant(best: Best, model: Model, d_lo: np.ndarray, region: Choices) -> Node:
    """Two children: one must take some action on some observation, and the other must not.

    The split is that with the greatest product of their estimated losses.
    """
    allowed = region.allowed
    seeing = model.clairvoyant(allowed, region.guess, clock=best.clock)
    regrets = np.where(allowed[model.theta], np.minimum(seeing.advantages, 0), 0)
    terms = np.where(allowed, model.by_observation(d_lo[:, None] * regrets), -np.inf)
    bound = model.p0 @ seeing.values + model.lifetime * seeing.regret + terms.max(1).sum() + best.margin
    slack = terms.max(1, keepdims=True) - terms
    if bound <= best.target:  # most nodes are leaves, and are spared the rest
        return Node(region, bound, slack, 0, allowed[:0])

    d = seeing.chain.occupancy(model.p0)
    votes = vote(model, seeing, allowed, d)
    best.offer(votes.argmax(1))
    losses = np.stack([-votes, _loss_without(model, seeing, d)]) / max(bound - best.value, best.noise, 1e-300)
    open_choices = allowed & (allowed.sum(1, keepdims=True) > 1)
    scores = np.where(open_choices, (losses.clip(0, 1) + SMALL_LOSS).prod(0), -1)
    o, a = divmod(int(scores.argmax()), allowed.shape[1])
    alone = np.arange(allowed.shape[1]) == a
    parts = np.array([alone, allowed[o] & ~alone])
    return Node(Choices(allowed, model.hubs @ seeing.values), bound, slack, o, parts)


def _loss_without(model: Model, seeing: Clairvoyant, d: np.ndarray) -> np.ndarray:
    """(observations, actions): what the clairvoyant first loses if it may not take that action there."""
    taken = model.chances(seeing.actions) > 0
    second = np.where(taken, -np.inf, seeing.advantages).max(1)
    return model.by_observation(taken * (d * np.where(np.isfinite(second), -second, 0))[:, None])
