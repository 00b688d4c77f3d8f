"""Agents that need no RL: random items, a ranking by predicted attributes, and a posterior over wishes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lib.dialog.catalogue import Attributes
from lib.dialog.environment import Sessions, Task, Turn, play_sessions
from lib.dialog.language import Reader

MAX_KINDS = 4096  # of the posterior; UT-Zappos50K has 3,520
MISREAD = 1e-4  # keeps every kind possible, whatever is said


@dataclass(frozen=True)
class RandomItems:
    n_items: int
    k: int
    rng: np.random.Generator

    def begin(self, n_sessions: int) -> None:
        pass

    def recommend(self, turn: Turn) -> np.ndarray:
        enough = min(self.n_items, turn.shown.shape[1] + self.k)
        drawn = [self.rng.choice(self.n_items, enough, replace=False) for _ in turn.session]
        free = [items[~np.isin(items, shown)] for items, shown in zip(drawn, turn.shown, strict=True)]
        return np.array([items[: self.k] for items in free])


class Ranking:
    """Shows the items that most probably have all that was asked for."""

    def __init__(self, beliefs: Tensor, reader: Reader, k: int) -> None:
        self.log_beliefs, self.reader, self.k = beliefs.clamp(min=1e-9).log(), reader, k

    def begin(self, n_sessions: int) -> None:
        self.asked = self.log_beliefs.new_zeros(n_sessions, self.log_beliefs.shape[1])

    def recommend(self, turn: Turn) -> np.ndarray:
        self.asked[turn.session, self.reader(turn.comment).argmax(1)] = 1
        scores = self.asked[turn.session] @ self.log_beliefs.T
        return best_items(scores + 1e-6 * torch.rand_like(scores[0]), turn.shown, self.k)  # ties at random


def best_items(scores: Tensor, barred: np.ndarray, k: int) -> np.ndarray:
    """(sessions, k), from scores of (sessions, items)."""
    allowed = scores.scatter(1, torch.as_tensor(barred, device=scores.device), -torch.inf)
    return allowed.topk(k).indices.cpu().numpy()


class Posterior:
    """A *kind* is a label, or none, for each attribute. Here labels count from 1, and 0 is none.

    `beliefs` is (items, attributes, labels), and `known` holds the kinds of the training items.
    """

    def __init__(
        self, attributes: Attributes, beliefs: Tensor, known: Tensor, reader: Reader, k: int
    ) -> None:
        self.attributes, self.beliefs, self.reader, self.k = attributes, beliefs, reader, k
        kinds, counts = torch.cat([known, beliefs.argmax(2)]).unique(dim=0, return_counts=True)
        kinds = kinds[counts.argsort(descending=True, stable=True)[: 2 * MAX_KINDS]]
        # The target is in the catalogue, so the prior is the expected number of items of each kind.
        expected = torch.stack([_chances(part, kinds, False).sum(0) for part in beliefs.split(1024)]).sum(0)
        self.prior, kept = expected.topk(min(MAX_KINDS, len(kinds)))
        self.kinds = kinds[kept]
        self.suits = _chances(beliefs, self.kinds, wildcard=True)

    def begin(self, n_sessions: int) -> None:
        self.weights = self.prior.repeat(n_sessions, 1)

    def recommend(self, turn: Turn) -> np.ndarray:
        request = self.reader(turn.comment).argmax(1).cpu().numpy()
        attribute, label = self.attributes.split(request)
        likelihood = self._likelihood(turn.item, attribute, label + 1)
        weights = self.weights[turn.session] * likelihood
        weights = weights / weights.sum(1, keepdim=True)
        weights = weights.clamp(min=1e-15)  # numbers near underflow are slow
        self.weights[turn.session] = weights
        return best_items(weights @ self.suits.T, turn.shown, self.k)

    def _likelihood(self, item: np.ndarray, attribute: np.ndarray, label: np.ndarray) -> Tensor:
        """(sessions, kinds): that the user picks this attribute among the item's wrong ones.

        With W other wrong attributes that is E[1 / (1 + W)], the integral of E[x^W] from 0 to 1.
        """
        n_attributes = self.kinds.shape[1]
        right = self.beliefs[item]
        right[:, :, 0] = right[np.arange(len(item)), attribute] = 1
        attributes = torch.arange(n_attributes)[:, None]
        wrong = 1 - right[:, attributes, self.kinds.T]  # (sessions, attributes, kinds)
        nodes, weights = np.polynomial.legendre.leggauss(n_attributes // 2 + 1)
        picked = sum(
            weight / 2 * (1 - wrong * (1 - x) / 2).prod(1) for x, weight in zip(nodes, weights, strict=True)
        )
        wants = self.kinds.T[attribute] == torch.as_tensor(label, device=wrong.device)[:, None]
        return wants * picked + MISREAD


def _chances(beliefs: Tensor, kinds: Tensor, wildcard: bool) -> Tensor:
    """(items, kinds): that an item is of a kind or, with `wildcard`, has all the labels that the kind has."""
    chosen = torch.nn.functional.one_hot(kinds, beliefs.shape[2]).float()
    chosen[:, :, 0] *= not wildcard
    return (beliefs.clamp(min=1e-9).log().flatten(1) @ chosen.flatten(1).T).clamp_(min=-40).exp_()


def evaluate_random(task: Task, sessions: Sessions) -> pd.DataFrame:
    agent = RandomItems(len(task.perception), task.k, np.random.default_rng(sessions.agent_seed))
    return play_sessions(agent, task, sessions)


def evaluate_ranking(task: Task, reader: Reader, sessions: Sessions) -> pd.DataFrame:
    return play_sessions(Ranking(task.perception.beliefs, reader, task.k), task, sessions)


def evaluate_posterior(
    beliefs: np.ndarray, known: np.ndarray, task: Task, reader: Reader, sessions: Sessions
) -> pd.DataFrame:
    """`known` holds the training items' labels."""
    chances, kinds = (torch.as_tensor(a, device=task.perception.beliefs.device) for a in (beliefs, known + 1))
    return play_sessions(
        Posterior(task.perception.attributes, chances, kinds, reader, task.k), task, sessions
    )
