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
from lib.dialog.resnet import N_FEATURES
from lib.nets import TrainState, device_of, minimise

SLICE = 2048  # items through a network at once


@dataclass(frozen=True)
class Perception:
    """A catalogue as an agent sees it. No true label is in here."""

    attributes: Attributes
    features: Tensor  # (items, 2048): ResNet(a), standardised on the training items and scaled to length 1
    components: Tensor  # (items, components): the features along their principal axes
    beliefs: Tensor  # (items, values): AttrNet(a), one distribution for each attribute

    def __len__(self) -> int:
        return len(self.beliefs)

    @cached_property
    def visual(self) -> Tensor:
        """The paper's c_vis."""
        return torch.cat([self.components, self.beliefs], 1)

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


def standardise(features: list[np.ndarray], device: str) -> list[Tensor]:
    """Each catalogue's features, by the means and spreads of the first."""
    scaled = [torch.tensor(part, dtype=torch.float32, device=device) for part in features]
    spread, mean = torch.std_mean(scaled[0], 0)
    return [F.normalize(part.sub_(mean).div_(spread + 1e-6), dim=1, out=part) for part in scaled]


def principal_axes(features: Tensor, n_axes: int) -> np.ndarray:
    """(features, n_axes), of centred features. A sample is enough to find them."""
    sample = features[:: math.ceil(len(features) / 5000)]
    return torch.linalg.eigh(sample.T @ sample).eigenvectors[:, -n_axes:].cpu().numpy()


def fit_attrnet(
    state: TrainState[AttrNet], features: Tensor, labels: np.ndarray, epochs: int, seed: int
) -> None:
    net = state.net
    truth = torch.as_tensor(labels, device=device_of(net))

    def loss(rows: Tensor) -> Tensor:
        return label_loss(net(features[rows]), truth[rows]).mean()

    minimise(state, loss, len(labels), epochs=epochs, rate=1e-3, seed=seed, label="AttrNet", batch_size=128)


@torch.no_grad()
def perceive(net: AttrNet, features: Tensor, axes: np.ndarray, attributes: Attributes) -> Perception:
    beliefs = torch.cat([net(part).exp()[:, net.heads.real] for part in features.split(SLICE)])
    return Perception(attributes, features, features @ torch.as_tensor(axes, device=features.device), beliefs)


def accuracy(predicted: np.ndarray, labels: np.ndarray, attributes: Attributes) -> pd.Series:
    """For each attribute, over the items that have a label for it."""
    labelled = labels != EMPTY
    right = (predicted == labels) & labelled
    return pd.Series(right.sum(0) / labelled.sum(0).clip(1), index=attributes.names)
