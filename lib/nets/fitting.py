"""Seeded construction and minibatch training. A network is in evaluation mode except while it trains."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import TypeVar

import pandas as pd
import torch
from torch import Tensor, nn

from lib.nets.devices import device_of, seeded
from lib.nets.resume import resumable

Net = TypeVar("Net", bound=nn.Module)


def build(make: Callable[[], Net], seed: int, device: str) -> Net:
    with seeded(seed):  # weights are drawn on the CPU
        return make().to(device).eval()


@contextmanager
def training(net: nn.Module) -> Iterator[None]:
    """Dropout needs training mode, and so does the backward pass of an LSTM on a GPU."""
    net.train()
    try:
        yield
    finally:
        net.eval()


def mlp(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> float:
    optimiser.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], 5.0)
    optimiser.step()
    return loss.item()


def adam(net: nn.Module, rate: float) -> torch.optim.Optimizer:
    return torch.optim.Adam(net.parameters(), lr=rate, fused=True)


def anneal(optimiser: torch.optim.Optimizer, rate: float, done: float) -> None:
    """Hold the step size for half of the run, then let it fall to zero."""
    optimiser.param_groups[0]["lr"] = rate * min(1.0, 2 * (1 - done))


def minimise(
    net: nn.Module,
    loss: Callable[[Tensor], Tensor],
    n_examples: int,
    *,
    epochs: int,
    rate: float,
    seed: int,
    label: str,
    batch_size: int = 64,
) -> pd.DataFrame:
    """Adam on `loss(rows)`, over shuffled batches of row numbers. Returns the loss of each step."""
    per_epoch = math.ceil(n_examples / batch_size)
    optimiser = adam(net, rate)
    losses: list[float] = []
    batches: list[Tensor] = []
    with seeded(seed, device_of(net)), training(net):
        for step in resumable(epochs * per_epoch, label, [net, optimiser, losses, batches]):
            if step % per_epoch == 0:
                batches[:] = torch.randperm(n_examples).to(device_of(net)).split(batch_size)
            anneal(optimiser, rate, step / (epochs * per_epoch))
            losses.append(descend(optimiser, loss(batches[step % per_epoch])))
    return pd.DataFrame({"loss": losses})
