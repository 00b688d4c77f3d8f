"""The VAE whose decoder is the generator, and the language model that rewards it. Neither sees a label."""

import math

import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lib.nets.devices import device_of, seeded
from lib.nets.fitting import minimise
from lib.nets.sequence import Decoder, Encoder
from lib.nets.words import Vocabulary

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


def fit_vae(net: VAE, sentences: list[str], words: Vocabulary, epochs: int, seed: int) -> pd.DataFrame:
    tokens = words.encode(sentences, device_of(net))

    def loss(rows: Tensor) -> Tensor:
        reconstruction, kl = net(tokens[rows])
        return reconstruction.mean() + kl.mean(0).clamp(min=FREE_NATS).sum()

    return minimise(
        net, loss, len(tokens), epochs=epochs, rate=RATE, seed=seed, label="VAE", batch_size=_batch(tokens)
    )


def fit_language_model(
    net: Writer, sentences: list[str], words: Vocabulary, epochs: int, seed: int, rate: float = RATE
) -> pd.DataFrame:
    tokens = words.encode(sentences, device_of(net))

    def loss(rows: Tensor) -> Tensor:
        return -net.log_prob(tokens[rows], prior(net, len(rows))).mean()

    return minimise(
        net,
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
