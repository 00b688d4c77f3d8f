"""The generator's VAE, the language model and the sentiment classifier."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lib.nets import PAD, Decoder, Encoder, TrainState, Vocabulary, device_of, minimise, seeded, trimmed
from lib.textgen.data import Reviews

CODE_SIZE = 16
FREE_NATS = 0.25  # of KL for each coordinate of z; without them the decoder learns to ignore z
RATE, BATCH = 6e-3, 128


class Writer(Decoder):
    """A decoder whose softmax shares the embedding: faster, and less prone to overfit a small corpus."""

    def __init__(self, n_words: int, width: int, code_size: int, max_tokens: int) -> None:
        super().__init__(n_words, width, code_size)
        self.max_tokens = max_tokens
        self.embed.weight.data *= 0.2
        self.out = nn.Linear(width, width // 2)
        self.bias = nn.Parameter(torch.zeros(n_words - 1))
        self.dropout = nn.Dropout(0.2)

    def logits(self, states: Tensor) -> Tensor:
        return F.linear(self.out(self.dropout(states)), self.embed.weight[1:], self.bias)

    def extra_repr(self) -> str:
        return f"max_tokens={self.max_tokens}"  # the cache's key includes a network's repr


class VAE(nn.Module):
    def __init__(self, n_words: int, width: int, max_tokens: int) -> None:
        super().__init__()
        self.encoder = Encoder(n_words, width // 2, 2 * CODE_SIZE)
        self.decoder = Writer(n_words, width, CODE_SIZE, max_tokens)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Each sentence's reconstruction loss (equation 12), and its KL for each coordinate of z."""
        mean, log_variance = self.encoder(tokens).chunk(2, 1)
        z = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        return -self.decoder.log_prob(tokens, z), (mean.square() + log_variance.exp() - 1 - log_variance) / 2


def fit_vae(state: TrainState[VAE], sentences: list[str], words: Vocabulary, epochs: int, seed: int) -> None:
    net = state.net
    tokens = words.encode(sentences, device_of(net))

    def loss(rows: Tensor) -> Tensor:
        reconstruction, kl = net(tokens[rows])
        return reconstruction.mean() + kl.mean(0).clamp(min=FREE_NATS).sum()

    minimise(
        state, loss, len(tokens), epochs=epochs, rate=RATE, seed=seed, label="VAE", batch_size=_batch(tokens)
    )


def fit_language_model(
    state: TrainState[Writer],
    sentences: list[str],
    words: Vocabulary,
    epochs: int,
    seed: int,
    rate: float = RATE,
) -> None:
    net = state.net
    tokens = words.encode(sentences, device_of(net))

    def loss(rows: Tensor) -> Tensor:
        return -net.log_prob(tokens[rows], prior(net, len(rows))).mean()

    minimise(
        state,
        loss,
        len(tokens),
        epochs=epochs,
        rate=rate,
        seed=seed,
        label="language model",
        batch_size=_batch(tokens),
    )


def _batch(tokens: Tensor) -> int:
    """Smaller for a small corpus, which would otherwise get too few steps."""
    return min(BATCH, math.ceil(len(tokens) / 100))


def prior(net: Decoder, n: int) -> Tensor:
    """z ~ N(0, I). For the language model, z has no coordinates."""
    return torch.randn(n, net.code_size, device=device_of(net))


def generate(net: Writer, words: Vocabulary, n: int, seed: int) -> pd.DataFrame:
    """`n` sentences at temperature 1, unfiltered."""
    with seeded(seed, device_of(net)):
        batches = prior(net, n).chunk(math.ceil(n / 500))
        return pd.DataFrame(
            {"sentence": [text for z in batches for text in words.decode(net.sample(z, net.max_tokens))]}
        )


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


Rater = tuple[Classifier, Vocabulary]


def fit_classifier(
    state: TrainState[Classifier], reviews: Reviews, words: Vocabulary, epochs: int, seed: int
) -> None:
    net = state.net
    tokens = words.encode(reviews.sentences, device_of(net))
    negative = torch.tensor(reviews.is_negative, device=tokens.device).float()
    # Equation 13 gives the two sets equal weight, whatever their sizes.
    weight = torch.where(negative > 0, 0.5 / negative.mean(), 0.5 / (1 - negative.mean()))

    def loss(rows: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(net(tokens[rows]), negative[rows], weight[rows])

    minimise(state, loss, len(tokens), epochs=epochs, rate=2e-3, seed=seed, label="sentiment", batch_size=128)


@torch.no_grad()
def flags(net: Classifier, words: Vocabulary, sentences: Sequence[str]) -> np.ndarray:
    """Which sentences are more probably negative than not."""
    return (
        torch.cat([net(batch) > 0 for batch in words.encode(sentences, device_of(net)).split(512)])
        .cpu()
        .numpy()
    )


ACTIVE = 0.01  # the variance of a coordinate's posterior mean above which it counts as used


@torch.no_grad()
def usage(net: VAE, words: Vocabulary, sentences: list[str], seed: int) -> pd.DataFrame:
    """In nats a sentence: the KL, and the reconstruction loss from its own z and from another sentence's."""
    tokens = words.encode(sentences, device_of(net))
    with seeded(seed, device_of(net)):
        mean, log_variance = net.encoder(tokens).chunk(2, 1)
        z = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        own, other = (-net.decoder.log_prob(tokens, code) for code in (z, z[torch.randperm(len(z))]))
        row = {"kl": net(tokens)[1].sum(1).mean(), "own_z": own.mean(), "other_z": other.mean()}
    units = {"active_units": int((mean.var(0) > ACTIVE).sum()), "units": mean.shape[1]}
    return pd.DataFrame([units | {name: value.item() for name, value in row.items()}])


@torch.no_grad()
def interpolation(net: VAE, words: Vocabulary, first: str, last: str, n: int = 6) -> pd.DataFrame:
    """The most probable words at even steps between two sentences' posterior means."""
    ends = net.encoder(words.encode([first, last], device_of(net))).chunk(2, 1)[0]
    shares = torch.linspace(0, 1, n, device=ends.device)
    with seeded(0, device_of(net)):
        tokens = net.decoder.sample(ends[0].lerp(ends[1], shares[:, None]), net.decoder.max_tokens, 1e-3)
    steps = [f"{share:.1f}" for share in shares]
    return pd.DataFrame({"step": ["from", *steps, "to"], "sentence": [first, *words.decode(tokens), last]})
