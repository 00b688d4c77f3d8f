"""Agents that learn nothing from sessions."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lib.dialog.reader import Reader
from lib.dialog.sessions import Turn


@dataclass(frozen=True)
class RandomItems:
    n_items: int
    k: int
    rng: np.random.Generator

    def begin(self, n_sessions: int) -> None:
        pass

    def recommend(self, turn: Turn) -> np.ndarray:
        enough = min(self.n_items, turn.shown.shape[1] + self.k)
        draws = (self.rng.choice(self.n_items, enough, replace=False) for _ in turn.session)
        return np.array(
            [drawn[~np.isin(drawn, shown)][: self.k] for drawn, shown in zip(draws, turn.shown, strict=True)]
        )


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
