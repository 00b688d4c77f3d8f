"""Fine-grained attribute recognition, for our best recommender. The ResNet stays frozen.

A small convolutional network reads its earlier, unpooled layers. Training items that look like the same
product in another colour then vote for their own labels. Here "no label" is a class, number 0.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lib.dialog.catalogue import Attributes
from lib.dialog.perception import SLICE, Categoricals, label_loss
from lib.dialog.resnet import MAP_SHAPE, N_FEATURES
from lib.nets import TrainState, device_of, minimise

N_AXES, N_VOTERS = 768, 32


class FineGrainedNet(nn.Module):
    """Its input is a row of `image_features`."""

    centre: Tensor
    metric: Tensor

    def __init__(self, attributes: Attributes, width: int = 768) -> None:
        super().__init__()
        rows, columns, channels = MAP_SHAPE
        self.pooled = nn.Sequential(nn.BatchNorm1d(N_FEATURES), nn.Dropout(0.3), nn.Linear(N_FEATURES, width))
        self.maps = nn.Sequential(
            nn.Conv2d(channels, channels, 3, stride=2, padding=1, bias=False),
            nn.BatchNorm2d(channels),
            nn.ReLU(),
            nn.Flatten(),
            nn.Dropout(0.2),
            nn.Linear(channels * math.ceil(rows / 2) * math.ceil(columns / 2), width),
        ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.joined = nn.Sequential(nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(0.3))
        self.heads = Categoricals(width, [size + 1 for size in attributes.sizes])
        self.register_buffer("centre", torch.zeros(math.prod(MAP_SHAPE)))
        self.register_buffer("metric", torch.zeros(math.prod(MAP_SHAPE), N_AXES))
        # The network's sharpness and a vote's (as logarithms), the similarity at which a vote weighs 1,
        # and how far a vote is discounted where the network disagrees.
        self.blend = nn.Parameter(torch.tensor([0.0, 3.0, 0.5, 0.25]))

    def forward(self, features: Tensor) -> Tensor:
        maps = features[:, N_FEATURES:].unflatten(1, MAP_SHAPE).permute(0, 3, 1, 2)
        return self.heads(self.joined(self.pooled(features[:, :N_FEATURES]) + self.maps(maps)))

    def likeness(self, features: Tensor) -> Tensor:
        """Of length 1, and near for the colours of one product."""
        return F.normalize((features[:, N_FEATURES:] - self.centre) @ self.metric, dim=1)

    def blended(self, log_probs: Tensor, similarity: Tensor, votes: Tensor) -> Tensor:
        """The network's probabilities, plus `votes` of (items, voters, attributes) weighed by similarity."""
        own, sharpness, pivot, deference = self.blend
        weights = (sharpness.exp() * (similarity - pivot)).clamp(max=30).exp()[:, None]
        probs = (log_probs * own.exp()).softmax(2)
        tally = torch.zeros_like(probs).scatter_add(2, votes.mT, weights.expand_as(votes.mT))
        mass = probs + tally * (probs + 1e-9) ** deference
        return mass / mass.sum(2, keepdim=True)


def fit_fine_grained(
    state: TrainState[FineGrainedNet],
    features: np.ndarray,
    labels: np.ndarray,
    products: np.ndarray,
    epochs: int,
    seed: int,
) -> None:
    """A twentieth of the items is kept from the network and the metric, and calibrates their blend."""
    net = state.net
    truth = torch.as_tensor(labels + 1, device=device_of(net))
    order = np.random.default_rng(seed).permutation(len(labels))
    held, kept = np.split(order, [math.ceil(len(order) / 20)])
    batch = min(256, math.ceil(len(kept) / 10))
    taught = kept[: len(kept) // batch * batch]  # batch normalisation cannot take a last batch of one

    def loss(rows: Tensor) -> Tensor:
        items = taught[rows.cpu().numpy()]
        return label_loss(net(_rows(net, features, items)), truth[items]).mean()

    minimise(
        state, loss, len(taught), epochs=epochs, rate=2e-3, seed=seed, label="fine-grained", batch_size=batch
    )
    _fit_metric(net, features, kept, products)
    log_probs, similarity, voters = _evidence(net, features[held], features, kept)
    optimiser = torch.optim.LBFGS([net.blend], max_iter=40, line_search_fn="strong_wolfe")
    start = net.blend.detach().clone()

    def calibration() -> Tensor:
        optimiser.zero_grad()
        beliefs = net.blended(log_probs, similarity, truth[voters])
        # The pull towards the start matters only for a small catalogue, which could not fix four numbers.
        error = label_loss((beliefs + 1e-9).log(), truth[held]).sum() + (net.blend - start).square().sum()
        (error / len(held)).backward()
        return error / len(held)

    optimiser.step(calibration)


@torch.no_grad()
def fine_grained_beliefs(
    net: FineGrainedNet, features: np.ndarray, known: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """(items, attributes, labels) of probabilities. `known` and `labels` are the training items'."""
    log_probs, similarity, voters = _evidence(net, features, known, np.arange(len(known)))
    beliefs = net.blended(log_probs, similarity, torch.as_tensor(labels + 1, device=voters.device)[voters])
    return beliefs.cpu().numpy()


@torch.no_grad()
def _fit_metric(net: FineGrainedNet, features: np.ndarray, items: np.ndarray, products: np.ndarray) -> None:
    """Principal axes of the maps, scaled so that differences among a product's colours count little."""
    sample = _rows(net, features, items[:3000])[:, N_FEATURES:]
    net.centre[:] = sample.mean(0)
    sample -= net.centre
    variances, mixtures = torch.linalg.eigh(sample @ sample.T)
    n_axes = min(N_AXES, len(sample) // 4)
    axes = sample.T @ (mixtures[:, -n_axes:] / (variances[-n_axes:] + 1e-6 * variances[-1] + 1e-12).sqrt())
    points = torch.cat(
        [(_rows(net, features, part)[:, N_FEATURES:] - net.centre) @ axes for part in _slices(items)]
    )
    product = torch.as_tensor(np.unique(products[items], return_inverse=True)[1], device=points.device)
    sums = points.new_zeros(len(points), n_axes).index_add_(0, product, points)
    within = points - sums[product] / product.bincount()[product, None]
    spreads, directions = torch.linalg.eigh(within.T @ within / len(points))
    net.metric[:, :n_axes] = axes @ (directions / (spreads.clamp(min=0) + 1e-3 * points.var() + 1e-12).sqrt())


@torch.no_grad()
def _evidence(
    net: FineGrainedNet, features: np.ndarray, known: np.ndarray, voters: np.ndarray
) -> tuple[Tensor, Tensor, Tensor]:
    """The network's log-probabilities, and the most similar voters' similarities and rows."""
    theirs = torch.cat([net.likeness(_rows(net, known, part)) for part in _slices(voters)])
    numbers, found = torch.as_tensor(voters, device=theirs.device), []
    for part in _slices(np.arange(len(features))):
        rows = _rows(net, features, part)
        similarity, nearest = (net.likeness(rows) @ theirs.T).topk(min(N_VOTERS, len(theirs)))
        found.append((net(rows), similarity, numbers[nearest]))
    log_probs, similarity, nearest = map(torch.cat, zip(*found, strict=True))
    return log_probs, similarity, nearest


def _rows(net: FineGrainedNet, features: np.ndarray, items: np.ndarray) -> Tensor:
    return torch.as_tensor(features[items], device=device_of(net)).float()


def _slices(items: np.ndarray) -> list[np.ndarray]:
    return np.array_split(items, math.ceil(4 * len(items) / SLICE))
