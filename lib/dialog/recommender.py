"""The paper's recommender (section 3.2): its policy, the nearest items, and rejecting or matching those."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lib.dialog.catalogue import EMPTY
from lib.dialog.discriminator import Discriminator
from lib.dialog.environment import MAX_TURNS, Turn, by_turn, first_free
from lib.dialog.language import Reader
from lib.dialog.perception import Categoricals, Perception
from lib.nets import draw, mlp

GROUP = 32  # items whose best stands for all in the first round of a search
KEPT = 2**24  # item numbers remembered, at most


class Policy(nn.Module):
    """π_θ: from the state s_t = f(g([c_vis, c_txt]), s_t-1), a distribution for each attribute."""

    def __init__(self, perception: Perception, width: int = 128) -> None:
        super().__init__()
        n_inputs = perception.visual.shape[1] + perception.beliefs.shape[1]
        self.match = nn.Sequential(mlp(n_inputs, width, width), nn.LayerNorm(width))  # the paper's g
        self.tracker = nn.LSTM(width, width)  # the paper's f
        forget_gate = self.tracker.get_parameter("bias_hh_l0").data[width : 2 * width]
        forget_gate += 3  # it starts by forgetting little
        self.actor = nn.Sequential(
            nn.LayerNorm(width),
            mlp(width, width, width),
            nn.ReLU(),
            Categoricals(width, perception.attributes.sizes),
        )
        self.critic = mlp(width + 3, width, 1)  # only a baseline for the policy gradient

    def inputs(self, visual: Tensor, text: Tensor) -> Tensor:
        # Scaled up, a comment is not drowned by the picture while learning starts.
        return self.match(torch.cat([visual, 16 * text], 1))

    def step(self, inputs: Tensor, state: Tensor) -> Tensor:
        """One turn of the tracker. `state` is (2, sessions, width): its output and its memory."""
        return torch.stack(torch.lstm_cell(inputs, tuple(state), *self.tracker.parameters()))

    def track(self, inputs: Tensor, turn: Tensor, session: Tensor) -> Tensor:
        """The tracker's output for each row of whole sessions."""
        lengths = session.bincount()
        column = lengths.argsort(descending=True, stable=True).argsort()[session]
        outputs, state = torch.empty_like(inputs), None
        # Most sessions are short and a few are long, so each stretch runs only those that reach it.
        for first, end in pairwise([0, 5, 15, int(lengths.max())]):
            rows = torch.where((turn >= first) & (turn < end))[0]
            if len(rows):
                place = turn[rows] - first, column[rows]
                grid = by_turn(inputs[rows], place)
                grid, state = self.tracker(grid, state and tuple(s[:, : grid.shape[1]] for s in state))
                outputs = outputs.index_put((rows,), grid[place])
        return outputs


def log_prob(log_probs: Tensor, values: Tensor) -> Tensor:
    """(rows,): of drawing `values`, one for each attribute."""
    return log_probs.gather(2, values[..., None]).sum((1, 2))


class Neighbours:
    """Finds the items whose predicted attributes are nearest to given values.

    A policy soon draws the same few thousand combinations of values again, so answers are kept.
    """

    def __init__(self, perception: Perception, depth: int) -> None:
        self.depth = min(depth, len(perception))
        self._offsets = perception.attributes.offsets
        n_attributes = len(self._offsets)
        # The largest v·b - |b|²/2 is the least Euclidean distance between values v and beliefs b.
        closeness = perception.beliefs - perception.beliefs.square().sum(1, keepdim=True) / (2 * n_attributes)
        # One more matching label outweighs any difference in closeness.
        matches = 2 * n_attributes * perception.one_hot(perception.predicted)
        table = torch.cat([closeness, matches, torch.zeros_like(matches[:, :1])], 1).T
        self._table = F.pad(table, (0, -len(perception) % GROUP), value=-1e6).contiguous()
        self._known: dict[bytes, np.ndarray] = {}

    def __call__(self, values: np.ndarray, required: np.ndarray | None = None) -> np.ndarray:
        """(rows, depth) items, nearest first. Those that match most `required` labels precede the rest."""
        terms = values + self._offsets
        if required is not None:
            n_values = len(self._table) // 2
            terms = np.hstack([terms, np.where(required < 0, n_values, required + self._offsets) + n_values])
        keys = np.ascontiguousarray(terms, np.int32).view(f"V{4 * terms.shape[1]}")[:, 0].tolist()
        if len(self._known) * self.depth > KEPT:
            self._known.clear()
        new = {key: row for row, key in enumerate(keys) if key not in self._known}
        if new:
            queries = torch.as_tensor(terms[list(new.values())], device=self._table.device)
            found = torch.cat([self._search(part) for part in queries.split(16)])
            self._known.update(zip(new, found.int().cpu().numpy(), strict=True))
        return np.array([self._known[key] for key in keys], dtype=np.int64)

    def _search(self, terms: Tensor) -> Tensor:
        scores = F.embedding_bag(terms, self._table, mode="sum")  # (rows, items)
        grouped = scores.view(len(terms), GROUP, -1)
        n_groups = grouped.shape[2]
        # The best items all lie in the groups with the best maxima. Sorting only those is much faster.
        groups = grouped.amax(1).topk(min(self.depth, n_groups), sorted=False).indices
        items = (groups[:, :, None] + n_groups * torch.arange(GROUP, device=terms.device)).flatten(1)
        return items.gather(1, scores.gather(1, items).topk(self.depth).indices)


@dataclass(frozen=True)
class Choice:
    """How the policy's attribute values become items."""

    naive: bool = False  # only among the items whose predicted labels match the most requests
    retries: int = 0  # how often a choice that the discriminator rejects is made again
    threshold: float = 0.5  # C_φ above this rejects
    greedy: bool = False  # the most probable values in place of a sample


class Recommender:
    """The agent: the policy names attribute values, and the items nearest to them are shown."""

    def __init__(
        self,
        policy: Policy,
        discriminator: Discriminator,
        perception: Perception,
        reader: Reader,
        choice: Choice,
        k: int,
    ) -> None:
        self.policy, self.discriminator, self.perception, self.reader = (
            policy,
            discriminator,
            perception,
            reader,
        )
        self.choice, self.k = choice, k
        self._nearest = Neighbours(perception, depth=(MAX_TURNS + choice.retries) * k)
        self._predicted = perception.predicted.cpu().numpy()

    def begin(self, n_sessions: int) -> None:
        self._state = self.perception.visual.new_zeros(2, n_sessions, self.policy.tracker.hidden_size)
        self._asked = self.perception.visual.new_zeros(n_sessions, self.perception.beliefs.shape[1])
        self._required = np.full((n_sessions, self._predicted.shape[1]), EMPTY)
        self.actions: list[np.ndarray] = []  # the values behind each turn's items, for the policy gradient

    @torch.inference_mode()
    def recommend(self, turn: Turn) -> np.ndarray:
        session, text = self._tensor(turn.session), self.reader(turn.comment)
        inputs = self.policy.inputs(self.perception.visual[self._tensor(turn.item)], text)
        self._state[:, session] = state = self.policy.step(inputs, self._state[:, session])
        probs = self.policy.actor(state[0]).exp()
        values, items = self.propose(probs, turn.shown)
        if self.choice.naive:
            self._match(values, items, text, turn)
        if self.choice.retries:
            self._asked[session] = asked = torch.maximum(self._asked[session], text)
            self._reject(values, items, probs, asked, turn.shown)
        self.actions.append(values)
        return items

    def propose(
        self,
        probs: Tensor,  # (sessions, attributes, values)
        barred: np.ndarray,  # (sessions, any) items that may not be shown
    ) -> tuple[np.ndarray, np.ndarray]:
        """A value for each attribute, and the k items nearest to those."""
        chosen = probs.argmax(2) if self.choice.greedy else draw(probs)
        values = chosen.cpu().numpy()
        return values, first_free(self._nearest(values), barred, self.k)

    def _match(self, values: np.ndarray, items: np.ndarray, text: Tensor, turn: Turn) -> None:
        """Choose again, in place, where a predicted label differs from a request."""
        attribute, label = self.perception.attributes.split(text.argmax(1).cpu().numpy())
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
            if not len(rows) or barred.shape[1] + self.k > len(self.perception):
                break
            drawn, tried = self.propose(probs[self._tensor(rows)], barred)
            new_cost = self._cost(asked[self._tensor(rows)], tried)
            better = new_cost < cost[rows]
            changed = rows[better]
            values[changed], items[changed], cost[changed] = drawn[better], tried[better], new_cost[better]

    def _cost(self, asked: Tensor, items: np.ndarray) -> np.ndarray:
        """C_φ, averaged over the k items."""
        visual = self.perception.visual[self._tensor(items)]
        return self.discriminator(asked[:, None], visual).sigmoid().mean(1).cpu().numpy()

    def _tensor(self, numbers: np.ndarray) -> Tensor:
        return torch.as_tensor(numbers, device=self.perception.visual.device)
