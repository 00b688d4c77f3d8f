"""The VAE whose decoder is the generator, and the language model that rewards it. Neither sees a label."""

import math

import pandas as pd
import torch
from torch import Tensor, nn

from lib.nets.fitting import device_of, minimise, seeded
from lib.nets.sequence import Decoder, Encoder
from lib.nets.words import Vocabulary

CODE_SIZE = 16
FREE_NATS = 0.25  # of KL for each coordinate of z; without them the decoder learns to ignore z
MAX_TOKENS = 20  # Yelp's sentences have at most 15 words
RATE = 4e-3


class VAE(nn.Module):
    def __init__(self, n_words: int, width: int) -> None:
        super().__init__()
        self.encoder = Encoder(n_words, width // 2, 2 * CODE_SIZE)
        self.decoder = Decoder(n_words, width, CODE_SIZE)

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

    return minimise(net, loss, len(tokens), epochs=epochs, rate=RATE, seed=seed, label="VAE")


def fit_language_model(
    net: Decoder, sentences: list[str], words: Vocabulary, epochs: int, seed: int
) -> pd.DataFrame:
    tokens = words.encode(sentences, device_of(net))

    def loss(rows: Tensor) -> Tensor:
        return -net.log_prob(tokens[rows], prior(net, len(rows))).mean()

    return minimise(net, loss, len(tokens), epochs=epochs, rate=RATE, seed=seed, label="language model")


def prior(net: Decoder, n: int) -> Tensor:
    """z ~ N(0, I). For the language model, z has no coordinates."""
    return torch.randn(n, net.code_size, device=device_of(net))


def generate(net: Decoder, words: Vocabulary, n: int, seed: int) -> pd.DataFrame:
    """`n` sentences at temperature 1, unfiltered."""
    with seeded(seed):
        batches = prior(net, n).chunk(math.ceil(n / 500))
        return pd.DataFrame(
            {"sentence": [text for z in batches for text in words.decode(net.sample(z, MAX_TOKENS))]}
        )
