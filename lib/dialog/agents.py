"""Agents: the paper's recommender in its three forms, and random items."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lib.dialog.discriminator import Discriminator
from lib.dialog.perception import Shelf
from lib.dialog.policy import Policy
from lib.dialog.reader import Reader
from lib.dialog.sessions import Turn
from lib.nets.sequence import draw


@dataclass(frozen=True)
class Choice:
    """How the policy's attribute values become items."""

    naive: bool = False  # only among the items whose predicted labels match the most requests
    retries: int = 0  # how often a choice that the discriminator rejects is made again
    threshold: float = 0.5  # C_φ above this rejects
    greedy: bool = False  # the most probable values in place of a sample


class Recommender:
    def __init__(
        self,
        policy: Policy,
        discriminator: Discriminator,
        shelf: Shelf,
        reader: Reader,
        choice: Choice,
        k: int,
    ) -> None:
        self.policy, self.discriminator, self.shelf, self.reader = policy, discriminator, shelf, reader
        self.choice, self.k = choice, k
        self._half_norms = shelf.beliefs.square().sum(1) / 2
        self._predicted = shelf.one_hot(shelf.predicted)

    def begin(self, n_sessions: int) -> None:
        self._state = self.shelf.visual.new_zeros(2, 1, n_sessions, self.policy.tracker.hidden_size)
        self._asked = self.shelf.visual.new_zeros(n_sessions, self.shelf.beliefs.shape[1])
        self._read = torch.zeros_like(self._asked)
        self.actions: list[Tensor] = []  # the values behind each turn's items, for the policy gradient

    @torch.no_grad()
    def recommend(self, turn: Turn) -> np.ndarray:
        device = self.shelf.visual.device
        session, item, shown = (
            torch.as_tensor(a, device=device) for a in (turn.session, turn.item, turn.shown)
        )
        text = self.reader(turn.comment)
        inputs = self.policy.inputs(self.shelf.visual[item], text)
        state, memory = self.policy.tracker(inputs[None], tuple(self._state[:, :, session]))
        self._state[:, :, session] = torch.stack(memory)
        self._asked[session] = torch.maximum(self._asked[session], text)
        self._read[session, text.argmax(1)] = 1

        probs = self.policy.actor(state[0]).exp()
        values, items = self._propose(probs, session, shown)
        if self.choice.retries:
            self._reject(values, items, probs, session, shown)
        self.actions.append(values)
        return items.cpu().numpy()

    def _propose(self, probs: Tensor, session: Tensor, barred: Tensor) -> tuple[Tensor, Tensor]:
        """A value for each attribute, and the k items nearest to those values."""
        values = probs.argmax(2) if self.choice.greedy else draw(probs)
        # The largest v·b - |b|²/2 is the least Euclidean distance between values v and beliefs b.
        closeness = torch.addmm(-self._half_norms, self.shelf.one_hot(values), self.shelf.beliefs.T)
        if self.choice.naive:  # one more match outweighs any difference in closeness
            closeness.addmm_(self._read[session], self._predicted.T, alpha=2 * values.shape[1])
        return values, closeness.scatter_(1, barred, -torch.inf).topk(self.k).indices

    def _reject(self, values: Tensor, items: Tensor, probs: Tensor, session: Tensor, barred: Tensor) -> None:
        """Choose again, in place, where the discriminator objects. If it always does, keep the least bad."""
        cost = self._cost(session, items)
        rows, tried = torch.arange(len(items), device=items.device), items
        for _ in range(self.choice.retries):
            again = cost[rows] > self.choice.threshold
            rows, barred = rows[again], torch.cat([barred, tried], 1)[again]
            if not len(rows) or barred.shape[1] + self.k > len(self.shelf):
                break
            new_values, tried = self._propose(probs[rows], session[rows], barred)
            new_cost = self._cost(session[rows], tried)
            better = new_cost < cost[rows]
            changed = rows[better]
            values[changed], items[changed], cost[changed] = (
                new_values[better],
                tried[better],
                new_cost[better],
            )

    def _cost(self, session: Tensor, items: Tensor) -> Tensor:
        """C_φ, averaged over the k items."""
        asked = self._asked[session].repeat_interleave(self.k, 0)
        return self.discriminator(asked, self.shelf.visual[items.flatten()]).sigmoid().view_as(items).mean(1)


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
