"""Meeting the constraint: by training the generator on equation 11, or by rejecting its samples.

A whole sentence Y is one episode, with the reward r(Y) and the cost C(Y).
"""

import copy
from dataclasses import dataclass

import pandas as pd
import torch
from torch import Tensor
from torch.optim import Optimizer

from lib.errors import InputError
from lib.lagrangian import Multiplier
from lib.nets import TrainState, Vocabulary, anneal, descend, device_of, seeded, training
from lib.textgen.models import Classifier, Rater, Writer, flags, generate, prior
from lib.textgen.rewards import Reward

BATCH = 64
MAX_ROUNDS = 50  # of rejection


@dataclass(frozen=True)
class Reinforce:
    """Equation 8 by REINFORCE, with the batch's mean gain as the baseline."""

    rate: float  # η1

    def step(self, adam: Optimizer, log_prob: Tensor, gain: Tensor) -> None:
        descend(adam, -((gain - gain.mean()) * log_prob).mean())


@dataclass(frozen=True)
class Tuning:
    """How a generator is trained."""

    label: str
    n_steps: int
    update: Reinforce  # the rule for θ
    multiplier: Multiplier  # the rule for λ
    anchor: float = 0.0  # weight of the KL to the pretrained generator; the paper has no such term
    fluency: float = 1.0  # weight of the reward


def fit_generator(
    state: TrainState[Writer],
    reward: Reward,
    constraint: Classifier,
    how: Tuning,
    seed: int,
) -> None:
    """Equation 11: θ climbs r(Y) - λ C(Y), and λ follows C(Y) - α."""
    policy, pretrained = state.net, copy.deepcopy(state.net)
    adam = state.adam(policy, how.update.rate)
    state.multiplier, reward = how.multiplier, reward.started(state)
    with seeded(seed, device_of(policy)), training(policy.lstm):  # no dropout
        for k in state.steps(how.n_steps, how.label, staged=True):
            z = prior(policy, BATCH)
            Y = policy.sample(z, policy.max_tokens)
            log_prob = policy.log_prob(Y, z)
            with torch.no_grad():
                r, C = reward(Y), constraint(Y).sigmoid()
                kl = log_prob - pretrained.log_prob(Y, z)
            gain = state.multiplier.penalised(how.fluency * r, C)  # (11)
            anneal(adam, how.update.rate, k / how.n_steps)
            how.update.step(adam, log_prob, gain - how.anchor * kl)  # (8)
            state.multiplier = state.multiplier.updated(C.mean().item())  # (10)
            reward.learn(Y)  # only if it is a discriminator
            _note(state, k, reward=r, cost=C, kl=kl)


def _note(state: TrainState, step: int, **scores: Tensor) -> None:
    means = {name: values.mean().item() for name, values in scores.items()}
    state.curve.append({"step": step + 1, "lambda": state.multiplier.value, **means})


def generate_rejecting(net: Writer, words: Vocabulary, rater: Rater, n: int, seed: int) -> pd.DataFrame:
    """`n` sentences that `rater` does not flag."""
    kept: list[str] = []
    for number in range(MAX_ROUNDS):
        drawn = generate(net, words, max(n // 2, 100), seed * MAX_ROUNDS + number)["sentence"]
        kept += list(drawn[~flags(*rater, list(drawn))])
        if len(kept) >= n:
            return pd.DataFrame({"sentence": kept[:n]})
    raise InputError(
        "the constraint flags nearly every sample: leave reject out of methods, or train for longer"
    )
