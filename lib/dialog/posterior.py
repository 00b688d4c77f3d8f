"""Our best recommender: a posterior over the target's labels, and the item most likely to match them."""

import numpy as np
import torch
from torch import Tensor

from lib.dialog.baselines import best_items
from lib.dialog.catalogue import Attributes
from lib.dialog.reader import Reader
from lib.dialog.sessions import Turn

MAX_KINDS = 4096  # UT-Zappos50K has 3,520
MISREAD = 1e-4  # keeps every kind possible, whatever is said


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
        # The target is on the shelf, so the prior is how many items there are expected to be of each kind.
        expected = torch.stack([_chances(part, kinds, False).sum(0) for part in beliefs.split(1024)]).sum(0)
        self.prior, kept = expected.topk(min(MAX_KINDS, len(kinds)))
        self.kinds = kinds[kept]
        self.suits = _chances(beliefs, self.kinds, wildcard=True)

    def begin(self, n_sessions: int) -> None:
        self.weights = self.prior.repeat(n_sessions, 1)

    def recommend(self, turn: Turn) -> np.ndarray:
        attribute, label = self.attributes.split(self.reader(turn.comment).argmax(1).cpu().numpy())
        weights = self.weights[turn.session] * self._likelihood(turn.item, attribute, label + 1)
        # Numbers near underflow are very slow, hence the floor.
        self.weights[turn.session] = weights = (weights / weights.sum(1, keepdim=True)).clamp(min=1e-15)
        return best_items(weights @ self.suits.T, turn.shown, self.k)

    def _likelihood(self, item: np.ndarray, attribute: np.ndarray, label: np.ndarray) -> Tensor:
        """(sessions, kinds): that the user picks this attribute among the item's wrong ones.

        With W other wrong attributes that is E[1 / (1 + W)], the integral of E[x^W] from 0 to 1.
        """
        n_attributes = self.kinds.shape[1]
        right = self.beliefs[item]
        right[:, :, 0] = right[np.arange(len(item)), attribute] = 1
        wrong = (
            1 - right[:, torch.arange(n_attributes)[:, None], self.kinds.T]
        )  # (sessions, attributes, kinds)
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
