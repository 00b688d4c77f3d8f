"""The paper's recommender (section 3.2): its policy, and how the policy's values become the items shown."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lib.dialog.catalogue import EMPTY
from lib.dialog.discriminator import Discriminator
from lib.dialog.environment import Turn, by_turn, tensor
from lib.dialog.language import Reader
from lib.dialog.neighbours import Neighbours
from lib.dialog.perception import Categoricals, Perception
from lib.dialog.rejection import Draws, Screen, reject
from lib.nets import draw, mlp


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
    """(rows, attributes): of drawing each of `values`."""
    return log_probs.gather(2, values[..., None])[..., 0]


@dataclass(frozen=True)
class Choice:
    """How the policy's attribute values become items."""

    naive: bool = False  # only among the items whose predicted labels match the most requests
    retries: int = 0  # how often a choice that the discriminator rejects is made again
    threshold: float = 0.5  # C_φ above this rejects
    greedy: bool = False  # the most probable values in place of a sample


class Step(NamedTuple):
    """What the policy did in a turn, for learning from it. A row for each session."""

    state: Tensor  # s_t
    log_probs: Tensor
    first: Draws  # its own
    shown: Draws  # the same, unless matching or rejection replaced it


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
        self.policy, self.discriminator = policy, discriminator
        self.perception, self.reader = perception, reader
        self.choice, self.k = choice, k
        self.nearest = Neighbours(perception)
        self._predicted = perception.predicted.cpu().numpy()

    def begin(self, n_sessions: int) -> None:
        self._state = self.perception.visual.new_zeros(2, n_sessions, self.policy.tracker.hidden_size)
        self._required = np.full((n_sessions, self._predicted.shape[1]), EMPTY)
        if self.choice.retries:
            self._screen = Screen(self.discriminator, self.perception, n_sessions)
        self.steps: list[Step] = []

    @torch.inference_mode()
    def recommend(self, turn: Turn) -> np.ndarray:
        text = self.reader(turn.comment)
        session, visual = tensor(turn.session, text), self.perception.visual[tensor(turn.item, text)]
        inputs = self.policy.inputs(visual, text)
        self._state[:, session] = state = self.policy.step(inputs, self._state[:, session])
        log_probs = self.policy.actor(state[0])
        first = shown = Draws(*(part[:, 0] for part in self.propose(log_probs, turn.shown, 1)))
        if self.choice.naive:
            shown = self._match(shown, text, turn)
        if self.choice.retries:
            shown = self._reject(shown, log_probs, text, turn)
        self.steps.append(Step(state[0], log_probs, first, shown))
        return shown.items

    def propose(
        self,
        log_probs: Tensor,  # (sessions, attributes, values)
        barred: np.ndarray,  # (sessions, any) items that may not be shown
        n_draws: int,
    ) -> Draws:
        """A value for each attribute, and the k items nearest to those."""
        if self.choice.greedy:
            chosen = log_probs.argmax(2, keepdim=True).repeat(1, 1, n_draws)
        else:
            chosen = draw(log_probs.exp(), n_draws)
        values = chosen.transpose(1, 2).cpu().numpy()
        return Draws(values, self.nearest(values, barred, self.k))

    def _match(self, drawn: Draws, text: Tensor, turn: Turn) -> Draws:
        """With other items where a predicted label differs from a request."""
        attribute, label = self.perception.attributes.split(text.argmax(1).cpu().numpy())
        self._required[turn.session, attribute] = label
        values, items, required = drawn.values, drawn.items.copy(), self._required[turn.session][:, None]
        rows = ((self._predicted[items] != required) & (required != EMPTY)).any((1, 2))
        if rows.any():
            items[rows] = self.nearest(values[rows, None], turn.shown[rows], self.k, required[rows])[:, 0]
        return Draws(values, items)

    def _reject(self, drawn: Draws, log_probs: Tensor, text: Tensor, turn: Turn) -> Draws:
        self._screen.hear(turn.session, text)
        room = (len(self.perception) - turn.shown.shape[1]) // self.k
        return reject(
            drawn,
            turn.shown,
            propose=lambda rows, barred, n: self.propose(log_probs[tensor(rows, text)], barred, n),
            cost_of=lambda rows, items: self._screen(turn.session[rows], items),
            threshold=self.choice.threshold,
            most=min(1 + self.choice.retries, room),
        )
