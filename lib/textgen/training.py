"""Equation 11 by REINFORCE. RL is the same loop with λ_max = 0."""

import copy
from dataclasses import dataclass

import pandas as pd
import torch

from lib.lagrangian import Multiplier
from lib.nets.devices import device_of, seeded
from lib.nets.fitting import adam, anneal, descend, training
from lib.nets.resume import resumable
from lib.nets.words import lengths
from lib.textgen.generator import Writer, prior
from lib.textgen.sentiment import Classifier

BATCH = 64
torch.serialization.add_safe_globals([Multiplier])  # for checkpoints


@dataclass(frozen=True)
class Training:
    label: str
    n_steps: int
    rate: float
    multiplier: Multiplier
    anchor: float  # weight of the KL to the pretrained generator; the paper has no such term
    fluency: float = 1.0  # weight of the language model's reward


def reinforce(
    generator: Writer, language_model: Writer, constraint: Classifier, how: Training, seed: int
) -> pd.DataFrame:
    pretrained = copy.deepcopy(generator)
    optimiser = adam(generator, how.rate)
    multipliers = [how.multiplier]
    curve: list[dict] = []
    # No dropout: the policy must be the one that is scored.
    with seeded(seed, device_of(generator)), training(generator.lstm):
        for step in resumable(how.n_steps, how.label, [generator, optimiser, multipliers, curve]):
            z = prior(generator, BATCH)
            tokens = generator.sample(z, generator.max_tokens)
            log_prob = generator.log_prob(tokens, z)
            with torch.no_grad():
                # A geometric mean over words, or the shortest sentence would win.
                fluency = language_model.log_prob(tokens, prior(language_model, BATCH))
                reward = (fluency / lengths(tokens)).exp()
                cost = constraint(tokens).sigmoid()
                drift = log_prob - pretrained.log_prob(tokens, z)
                gain = multipliers[-1].penalised(how.fluency * reward, cost) - how.anchor * drift
            anneal(optimiser, how.rate, step / how.n_steps)
            descend(optimiser, -((gain - gain.mean()) * log_prob).mean())
            multipliers.append(multipliers[-1].updated(cost.mean().item()))
            row = {"reward": reward.mean().item(), "cost": cost.mean().item(), "kl": drift.mean().item()}
            curve.append({"step": step + 1, "lambda": multipliers[-1].value, **row})
    return pd.DataFrame(curve)
