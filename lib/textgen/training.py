"""Equation 11 by REINFORCE. RL is the same loop with λ_max = 0."""

import copy
from dataclasses import dataclass

import pandas as pd
import torch

from lib.lagrangian import Multiplier
from lib.nets.fitting import adam, anneal, descend, seeded, training
from lib.nets.sequence import Decoder
from lib.nets.words import lengths
from lib.progress import progress
from lib.textgen.generator import MAX_TOKENS, prior
from lib.textgen.sentiment import Classifier

BATCH = 64


@dataclass(frozen=True)
class Training:
    label: str
    n_steps: int
    rate: float
    multiplier: Multiplier
    anchor: float  # weight of the KL to the pretrained generator; the paper has no such term


def reinforce(
    generator: Decoder, language_model: Decoder, constraint: Classifier, how: Training, seed: int
) -> pd.DataFrame:
    pretrained = copy.deepcopy(generator)
    optimiser = adam(generator, how.rate)
    multiplier = how.multiplier
    curve = []
    with seeded(seed), training(generator):
        for step in progress(range(how.n_steps), how.label):
            z = prior(generator, BATCH)
            tokens = generator.sample(z, MAX_TOKENS)
            log_prob = generator.log_prob(tokens, z)
            with torch.no_grad():
                # The probability of a word, as a geometric mean: a sentence's own would favour the shortest.
                reward = (
                    language_model.log_prob(tokens, prior(language_model, BATCH)) / lengths(tokens)
                ).exp()
                cost = constraint(tokens).sigmoid()
                drift = log_prob - pretrained.log_prob(tokens, z)
                gain = multiplier.penalised(reward, cost) - how.anchor * drift
            anneal(optimiser, how.rate, step / how.n_steps)
            descend(optimiser, -((gain - gain.mean()) * log_prob).mean())
            multiplier = multiplier.updated(cost.mean().item())
            means = {"reward": reward, "cost": cost, "kl": drift}
            curve.append(
                {"step": step + 1, "lambda": multiplier.value}
                | {k: v.mean().item() for k, v in means.items()}
            )
    return pd.DataFrame(curve)
