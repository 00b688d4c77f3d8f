"""Evidence that the VAE's decoder uses z."""

import pandas as pd
import torch

from lib.nets.devices import device_of, seeded
from lib.nets.words import Vocabulary
from lib.textgen.generator import VAE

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
