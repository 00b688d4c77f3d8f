"""The pretrained networks of the paper's appendix A.1: the VAE, the language model and the classifier."""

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
ACTIVE = 0.01  # the variance of a coordinate's posterior mean above which it counts as used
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
    """Its decoder is the generator."""

    def __init__(self, n_words: int, width: int, max_tokens: int) -> None:
        super().__init__()
        self.encoder = Encoder(n_words, width // 2, 2 * CODE_SIZE)
        self.decoder = Writer(n_words, width, CODE_SIZE, max_tokens)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Each sentence's reconstruction loss (equation 12), and its KL for each coordinate of z."""
        _, z, kl = self.posterior(tokens)
        return -self.decoder.log_prob(tokens, z), kl

    def posterior(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The mean of q(z | sentence), a draw from it, and its KL from the prior. Each is (sentences, z)."""
        mean, log_variance = self.encoder(tokens).chunk(2, 1)
        z = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        return mean, z, (mean.square() + log_variance.exp() - 1 - log_variance) / 2


def fit_vae(state: TrainState[VAE], sentences: list[str], words: Vocabulary, epochs: int, seed: int) -> None:
    net = state.net
    tokens = words.encode(sentences, device_of(net))

    def loss(rows: Tensor) -> Tensor:
        reconstruction, kl = net(tokens[rows])
        return reconstruction.mean() + kl.mean(0).clamp(min=FREE_NATS).sum()

    n = len(tokens)
    minimise(state, loss, n, epochs=epochs, rate=RATE, seed=seed, label="VAE", batch_size=_batch(n))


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

    n, label = len(tokens), "language model"
    minimise(state, loss, n, epochs=epochs, rate=rate, seed=seed, label=label, batch_size=_batch(n))


def _batch(n_sentences: int) -> int:
    """Smaller for a small corpus, which would otherwise get too few steps."""
    return min(BATCH, math.ceil(n_sentences / 100))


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


@torch.no_grad()
def usage(net: VAE, words: Vocabulary, sentences: list[str], seed: int) -> pd.DataFrame:
    """In nats a sentence: the KL, and the reconstruction loss from its own z and from another sentence's."""
    tokens = words.encode(sentences, device_of(net))
    with seeded(seed, device_of(net)):
        mean, z, kl = net.posterior(tokens)
        own, other = (-net.decoder.log_prob(tokens, code) for code in (z, z[torch.randperm(len(z))]))
        row = {"kl": kl.sum(1).mean(), "own_z": own.mean(), "other_z": other.mean()}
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


class Classifier(nn.Module):
    """Filters over 1, 3 and 5 words, each taken where it is largest."""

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
        largest = [(layer(words).relu() * real).amax(2) for layer in self.filters]
        return self.out(torch.cat(largest, 1))[:, 0]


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
    different = sorted(dict.fromkeys(sentences), key=len)  # so a batch has little padding
    batches = words.encode(different, device_of(net)).split(256)
    negative = torch.cat([net(batch) > 0 for batch in batches]).tolist()
    verdicts = dict(zip(different, negative, strict=True))
    return np.array([verdicts[sentence] for sentence in sentences])
