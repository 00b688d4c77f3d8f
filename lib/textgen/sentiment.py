"""A convolutional classifier of negative sentences: the constraint C_φ (equation 13), and the judge."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lib.nets.devices import device_of
from lib.nets.fitting import minimise
from lib.nets.words import PAD, Vocabulary, trimmed
from lib.textgen.corpus import Reviews


class Classifier(nn.Module):
    def __init__(self, n_words: int, width: int = 128) -> None:
        super().__init__()
        self.embed = nn.Embedding(n_words, width // 2, padding_idx=PAD)
        self.embed.weight.data *= 0.1  # a rare word then starts out as saying nothing
        self.filters = nn.ModuleList(
            nn.Conv1d(width // 2, width, size, padding=size // 2) for size in (1, 3, 5)
        )
        self.out = nn.Sequential(nn.Dropout(0.5), nn.Linear(3 * width, 1))

    def forward(self, tokens: Tensor) -> Tensor:
        """The logit of "negative"."""
        tokens = trimmed(tokens)
        words, real = self.embed(tokens).transpose(1, 2), (tokens != PAD)[:, None]
        return self.out(torch.cat([(layer(words).relu() * real).amax(2) for layer in self.filters], 1))[:, 0]


def fit_classifier(
    net: Classifier, reviews: Reviews, words: Vocabulary, epochs: int, seed: int
) -> pd.DataFrame:
    tokens = words.encode(reviews.sentences, device_of(net))
    negative = torch.tensor(reviews.is_negative, device=tokens.device).float()
    # Equation 13 gives the two sets equal weight, whatever their sizes.
    weight = torch.where(negative > 0, 0.5 / negative.mean(), 0.5 / (1 - negative.mean()))

    def loss(rows: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(net(tokens[rows]), negative[rows], weight[rows])

    return minimise(
        net, loss, len(tokens), epochs=epochs, rate=2e-3, seed=seed, label="sentiment", batch_size=128
    )


@torch.no_grad()
def flags(net: Classifier, words: Vocabulary, sentences: Sequence[str]) -> np.ndarray:
    """Which sentences are more probably negative than not."""
    return (
        torch.cat([net(batch) > 0 for batch in words.encode(sentences, device_of(net)).split(512)])
        .cpu()
        .numpy()
    )
