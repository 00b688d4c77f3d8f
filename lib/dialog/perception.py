"""What a recommender can know of an item: its ResNet features and the attributes predicted from them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lib.dialog.catalogue import EMPTY, Attributes
from lib.nets.fitting import device_of, minimise

N_FEATURES = 2048


@dataclass(frozen=True)
class Shelf:
    """A catalogue as an agent sees it. No true label is in here."""

    attributes: Attributes
    visual: Tensor  # (items, features + values): the paper's c_vis

    def __len__(self) -> int:
        return len(self.visual)

    @property
    def features(self) -> Tensor:
        """ResNet(a), standardised on the training items and scaled to length 1."""
        return self.visual[:, :N_FEATURES]

    @cached_property
    def beliefs(self) -> Tensor:
        """AttrNet(a): the probability of each value, one distribution for each attribute."""
        return self.visual[:, N_FEATURES:].contiguous()

    @cached_property
    def predicted(self) -> Tensor:
        """(items, attributes): the most probable labels."""
        return torch.stack([part.argmax(1) for part in self.beliefs.split(self.attributes.sizes, 1)], 1)

    def one_hot(self, labels: Tensor) -> Tensor:
        """(rows, attributes) of labels, as (rows, values) laid out like `beliefs`."""
        offsets = torch.as_tensor(self.attributes.offsets, device=labels.device)
        return self.beliefs.new_zeros(len(labels), self.beliefs.shape[1]).scatter_(1, labels + offsets, 1)


class Categoricals(nn.Module):
    """A last layer with one softmax for each attribute, padded to the largest so that they run as one."""

    real: Tensor

    def __init__(self, width: int, sizes: list[int]) -> None:
        super().__init__()
        self.out = nn.Linear(width, len(sizes) * max(sizes))
        self.register_buffer("real", torch.arange(max(sizes)) < torch.tensor(sizes)[:, None])

    def forward(self, hidden: Tensor) -> Tensor:
        """(rows, attributes, values) of log-probabilities."""
        return self.out(hidden).unflatten(1, self.real.shape).masked_fill(~self.real, -1e9).log_softmax(-1)


def label_loss(log_probs: Tensor, labels: Tensor) -> Tensor:
    """(rows,): cross-entropy, summed over the attributes that have a label."""
    return F.nll_loss(log_probs.transpose(1, 2), labels, ignore_index=EMPTY, reduction="none").sum(1)


class AttrNet(nn.Module):
    def __init__(self, attributes: Attributes, width: int = 512) -> None:
        super().__init__()
        self.hidden = nn.Sequential(nn.Dropout(0.3), nn.Linear(N_FEATURES, width), nn.ReLU(), nn.Dropout(0.3))
        self.heads = Categoricals(width, attributes.sizes)

    def forward(self, features: Tensor) -> Tensor:
        return self.heads(self.hidden(features * math.sqrt(N_FEATURES)))  # back to unit variance


def standardise(features: np.ndarray, training_features: np.ndarray, device: str) -> Tensor:
    scaled = (features - training_features.mean(0)) / (training_features.std(0) + 1e-6)
    return F.normalize(torch.as_tensor(scaled, device=device), dim=1)


def fit_attrnet(net: AttrNet, features: Tensor, labels: np.ndarray, epochs: int, seed: int) -> pd.DataFrame:
    truth = torch.as_tensor(labels, device=device_of(net))

    def loss(rows: Tensor) -> Tensor:
        return label_loss(net(features[rows]), truth[rows]).mean()

    return minimise(
        net, loss, len(labels), epochs=epochs, rate=1e-3, seed=seed, label="AttrNet", batch_size=128
    )


@torch.no_grad()
def perceive(net: AttrNet, features: Tensor, attributes: Attributes) -> Shelf:
    return Shelf(attributes, torch.cat([features, net(features).exp()[:, net.heads.real]], 1))


def accuracy(shelf: Shelf, labels: np.ndarray) -> pd.Series:
    """For each attribute, over the items that have a label for it."""
    right = shelf.predicted.cpu().numpy() == labels
    return pd.Series(right.sum(0) / (labels != EMPTY).sum(0).clip(1), index=shelf.attributes.names)
