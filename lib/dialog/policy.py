"""The recommender's network (section 3.2): a state tracker and a multi-discrete policy."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from lib.dialog.perception import Categoricals, Shelf
from lib.dialog.tensors import by_turn
from lib.nets.fitting import mlp


class Policy(nn.Module):
    def __init__(self, shelf: Shelf, width: int = 128) -> None:
        super().__init__()
        n_inputs = shelf.visual.shape[1] + shelf.beliefs.shape[1]
        self.match = nn.Sequential(mlp(n_inputs, width, width), nn.LayerNorm(width))  # the paper's g
        self.tracker = nn.LSTM(width, width)  # the paper's f
        self.tracker.get_parameter("bias_hh_l0").data[width : 2 * width] += (
            3  # it starts by forgetting little
        )
        self.actor = nn.Sequential(
            nn.LayerNorm(width),
            mlp(width, width, width),
            nn.ReLU(),
            Categoricals(width, shelf.attributes.sizes),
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
