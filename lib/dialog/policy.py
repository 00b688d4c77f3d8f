"""The recommender's network (section 3.2): a state tracker and a multi-discrete policy."""

import torch
from torch import Tensor, nn

from lib.dialog.perception import Categoricals, Shelf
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
        self.critic = mlp(width + 1, width, 1)  # only a baseline for the policy gradient

    def inputs(self, visual: Tensor, text: Tensor) -> Tensor:
        # A comment is one entry among two thousand; scaled up, it is not drowned while learning starts.
        return self.match(torch.cat([visual, 16 * text], 1))


def log_prob(log_probs: Tensor, values: Tensor) -> Tensor:
    """(rows,): of drawing `values`, one for each attribute."""
    return log_probs.gather(2, values[..., None]).sum((1, 2))
