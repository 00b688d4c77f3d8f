"""Meeting the constraint: equation 11 by REINFORCE, or rejecting samples."""

import copy
from dataclasses import dataclass

import pandas as pd
import torch

from lib.errors import InputError
from lib.lagrangian import Multiplier
from lib.nets import TrainState, Vocabulary, anneal, descend, device_of, lengths, seeded, training
from lib.textgen.models import Classifier, Writer, flags, generate, prior

BATCH = 64


@dataclass(frozen=True)
class Training:
    label: str
    n_steps: int
    rate: float
    multiplier: Multiplier
    anchor: float  # weight of the KL to the pretrained generator; the paper has no such term
    fluency: float = 1.0  # weight of the language model's reward


def reinforce(
    state: TrainState[Writer], language_model: Writer, constraint: Classifier, how: Training, seed: int
) -> None:
    generator = state.net
    pretrained = copy.deepcopy(generator)
    optimiser = state.adam(generator, how.rate)
    state.multiplier = how.multiplier
    # No dropout: the policy must be the one that is scored.
    with seeded(seed, device_of(generator)), training(generator.lstm):
        for step in state.steps(how.n_steps, how.label):
            z = prior(generator, BATCH)
            tokens = generator.sample(z, generator.max_tokens)
            log_prob = generator.log_prob(tokens, z)
            with torch.no_grad():
                # A geometric mean over words, or the shortest sentence would win.
                fluency = language_model.log_prob(tokens, prior(language_model, BATCH))
                reward = (fluency / lengths(tokens)).exp()
                cost = constraint(tokens).sigmoid()
                drift = log_prob - pretrained.log_prob(tokens, z)
                gain = state.multiplier.penalised(how.fluency * reward, cost) - how.anchor * drift
            anneal(optimiser, how.rate, step / how.n_steps)
            descend(optimiser, -((gain - gain.mean()) * log_prob).mean())
            state.multiplier = state.multiplier.updated(cost.mean().item())
            row = {"reward": reward.mean().item(), "cost": cost.mean().item(), "kl": drift.mean().item()}
            state.curve.append({"step": step + 1, "lambda": state.multiplier.value, **row})


MAX_ROUNDS = 50


def generate_rejecting(
    net: Writer, words: Vocabulary, rater: tuple[Classifier, Vocabulary], n: int, seed: int
) -> pd.DataFrame:
    kept: list[str] = []
    for number in range(MAX_ROUNDS):
        drawn = generate(net, words, max(n // 2, 100), seed * MAX_ROUNDS + number)["sentence"]
        kept += list(drawn[~flags(*rater, list(drawn))])
        if len(kept) >= n:
            return pd.DataFrame({"sentence": kept[:n]})
    raise InputError(
        "the constraint flags nearly every sample: leave reject out of methods, or train for longer"
    )
