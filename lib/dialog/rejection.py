"""Rejection (section 3.2): while the discriminator objects to the items, the policy draws again."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lib.dialog.discriminator import Discriminator
from lib.dialog.environment import tensor
from lib.dialog.perception import Perception

GROWTH = 10  # a round makes that many times the draws so far, so that few rounds are needed
ROUND = 1000  # draws that cost about as much as another round would
SCORED = 400  # pairs at once, so that they stay in the processor's cache
NEWS = 0.01  # pooled comments that have moved by less are taken to say the same


class Draws(NamedTuple):
    """Of the policy: for each session, or for each session and draw."""

    values: np.ndarray  # (..., attributes)
    items: np.ndarray  # (..., k): the nearest to those


class Screen:
    """C_φ of the candidates in a batch of sessions, during which φ stands still.

    A session that goes badly draws the same candidates in turn after turn, so nothing is computed twice.
    """

    def __init__(self, net: Discriminator, perception: Perception, n_sessions: int) -> None:
        self.net, self._visual = net, perception.visual
        self._asked = self._visual.new_zeros(n_sessions, perception.beliefs.shape[1])
        self._comments = self._visual.new_zeros(n_sessions, net.width)  # the first layer's two halves
        self._items = self._visual.new_empty(len(perception), net.width)
        self._row, self._n_rows = np.full(len(perception), -1), 0  # of each item in `_items`
        self._costs = np.full((n_sessions, len(perception)), np.nan, dtype=np.float32)

    def hear(self, session: np.ndarray, text: Tensor) -> None:
        rows = tensor(session, text)
        asked = torch.maximum(self._asked[rows], text)
        news = (asked - self._asked[rows]).amax(1) > NEWS
        self._asked[rows[news]], self._comments[rows[news]] = asked[news], self.net.of_comments(asked[news])
        self._costs[session[news.cpu().numpy()]] = np.nan

    def __call__(self, session: np.ndarray, items: np.ndarray) -> np.ndarray:
        """(sessions, draws): the mean over each draw's k items."""
        pairs, costs = session[:, None, None] * len(self._row) + items, self._costs.ravel()
        if len(new := pairs[np.isnan(costs[pairs])]):
            costs[new] = self._score(*np.divmod(new, len(self._row)))
        return costs[pairs].mean(2)

    def _score(self, session: np.ndarray, item: np.ndarray) -> np.ndarray:
        if len(new := np.unique(item[self._row[item] < 0])):
            first, self._n_rows = self._n_rows, self._n_rows + len(new)
            self._row[new] = np.arange(first, self._n_rows)
            self._items[first : self._n_rows] = self.net.of_items(self._visual[tensor(new, self._visual)])
        pairs = tensor(np.stack([session, self._row[item]]), self._visual)
        logits = [
            self.net.join(F.embedding(sessions, self._comments), F.embedding(rows, self._items))
            for sessions, rows in pairs.split(SCORED, 1)
        ]
        return torch.cat(logits).sigmoid().cpu().numpy()


def reject(
    first: Draws,
    barred: np.ndarray,  # (sessions, any) items that may not be shown
    propose: Callable[[np.ndarray, np.ndarray, int], Draws],  # given rows, their barred items and a number
    cost_of: Callable[[np.ndarray, np.ndarray], np.ndarray],  # given rows and their items
    threshold: float,
    most: int,  # draws in all
) -> Draws:
    """For each session, the first draw that passes, or else the least bad."""
    values, items = first.values.copy(), first.items.copy()
    rows, tried, made = np.arange(len(items)), items[:, None], 1
    cost = cost_of(rows, tried)[:, 0]
    while made < most and (again := cost[rows] > threshold).any():
        rows, barred = rows[again], np.hstack([barred[again], tried[again].reshape(again.sum(), -1)])
        n_draws = min(most - made, max(GROWTH * made, ROUND // len(rows)))
        drawn, tried = propose(rows, barred, n_draws)
        costs = cost_of(rows, tried)
        best = np.arange(len(rows)), costs.clip(min=threshold).argmin(1)  # of equals, argmin takes the first
        better = costs[best] < cost[rows]
        changed, made = rows[better], made + n_draws
        values[changed], items[changed], cost[changed] = (
            part[best][better] for part in (drawn, tried, costs)
        )
    return Draws(values, items)
