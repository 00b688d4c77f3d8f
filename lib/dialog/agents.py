"""The paper's recommender in its three forms: plain, Naive, and rejecting by the discriminator."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lib.dialog.catalogue import EMPTY
from lib.dialog.discriminator import Discriminator
from lib.dialog.environment import MAX_TURNS
from lib.dialog.neighbours import Neighbours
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
        self._nearest = Neighbours(shelf, depth=(MAX_TURNS + choice.retries) * k)
        self._predicted = shelf.predicted.cpu().numpy()

    def begin(self, n_sessions: int) -> None:
        self._state = self.shelf.visual.new_zeros(2, n_sessions, self.policy.tracker.hidden_size)
        self._asked = self.shelf.visual.new_zeros(n_sessions, self.shelf.beliefs.shape[1])
        self._required = np.full((n_sessions, self._predicted.shape[1]), EMPTY)
        self.actions: list[np.ndarray] = []  # the values behind each turn's items, for the policy gradient

    @torch.inference_mode()
    def recommend(self, turn: Turn) -> np.ndarray:
        session, text = self._tensor(turn.session), self.reader(turn.comment)
        inputs = self.policy.inputs(self.shelf.visual[self._tensor(turn.item)], text)
        self._state[:, session] = state = self.policy.step(inputs, self._state[:, session])
        probs = self.policy.actor(state[0]).exp()
        values, items = self._propose(probs, turn.shown)
        if self.choice.naive:
            self._match(values, items, text, turn)
        if self.choice.retries:
            self._asked[session] = asked = torch.maximum(self._asked[session], text)
            self._reject(values, items, probs, asked, turn.shown)
        self.actions.append(values)
        return items

    def _propose(self, probs: Tensor, barred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A value for each attribute, and the k items nearest to those values."""
        values = (probs.argmax(2) if self.choice.greedy else draw(probs)).cpu().numpy()
        return values, first_free(self._nearest(values), barred, self.k)

    def _match(self, values: np.ndarray, items: np.ndarray, text: Tensor, turn: Turn) -> None:
        """Choose again, in place, where a predicted label differs from a request."""
        attribute, label = self.shelf.attributes.split(text.argmax(1).cpu().numpy())
        self._required[turn.session, attribute] = label
        required = self._required[turn.session]
        rows = ((self._predicted[items] != required[:, None]) & (required[:, None] != EMPTY)).any((1, 2))
        if rows.any():
            items[rows] = first_free(self._nearest(values[rows], required[rows]), turn.shown[rows], self.k)

    def _reject(
        self, values: np.ndarray, items: np.ndarray, probs: Tensor, asked: Tensor, barred: np.ndarray
    ) -> None:
        """Choose again, in place, where the discriminator objects. If it always does, keep the least bad."""
        cost = self._cost(asked, items)
        rows, tried = np.arange(len(items)), items
        for _ in range(self.choice.retries):
            again = cost[rows] > self.choice.threshold
            rows, barred = rows[again], np.hstack([barred, tried])[again]
            if not len(rows) or barred.shape[1] + self.k > len(self.shelf):
                break
            drawn, tried = self._propose(probs[self._tensor(rows)], barred)
            new_cost = self._cost(asked[self._tensor(rows)], tried)
            better = new_cost < cost[rows]
            changed = rows[better]
            values[changed], items[changed], cost[changed] = drawn[better], tried[better], new_cost[better]

    def _cost(self, asked: Tensor, items: np.ndarray) -> np.ndarray:
        """C_φ, averaged over the k items."""
        visual = self.shelf.visual[self._tensor(items)]
        return self.discriminator(asked[:, None], visual).sigmoid().mean(1).cpu().numpy()

    def _tensor(self, numbers: np.ndarray) -> Tensor:
        return torch.as_tensor(numbers, device=self.shelf.visual.device)


def first_free(nearest: np.ndarray, barred: np.ndarray, k: int) -> np.ndarray:
    """In each row of `nearest`, the first k items that are not in that row of `barred`."""
    nearest = nearest[:, : barred.shape[1] + k]
    taken = (nearest == barred.T[:, :, None]).any(0)
    return np.take_along_axis(nearest, np.argsort(taken, axis=1, kind="stable")[:, :k], 1)
