"""The three rewards r(Y) that the paper names (section 3.3). None of them knows a sentence's label."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.optim import Optimizer

from lib.nets import TrainState, Vocabulary, descend, lengths
from lib.textgen.metrics import ORDERS, bleu
from lib.textgen.models import Classifier, Writer, prior

DISCRIMINATOR_RATE = 1e-3


class Reward:
    def __call__(self, tokens: Tensor) -> Tensor:
        """r(Y), between 0 and 1."""
        raise NotImplementedError

    def started(self, state: TrainState) -> Self:
        """For one run of training, which must leave this one as it is."""
        return self

    def learn(self, tokens: Tensor) -> None:
        """From sentences that the generator has just written."""


@dataclass(frozen=True)
class Fluency(Reward):
    """A language model's probability (appendix A.1)."""

    language_model: Writer

    def __call__(self, tokens: Tensor) -> Tensor:
        """A geometric mean over words, or the shortest sentence would win."""
        log_prob = self.language_model.log_prob(tokens, prior(self.language_model, len(tokens)))
        return (log_prob / lengths(tokens)).exp()


@dataclass(frozen=True)
class Overlap(Reward):
    """BLEU-4, with the training sentences as references."""

    sentences: list[str]
    words: Vocabulary

    def __call__(self, tokens: Tensor) -> Tensor:
        scores = bleu(self.words.decode(tokens), self._references)[:, ORDERS.index(4)]
        return torch.tensor(scores, dtype=torch.float32, device=tokens.device)

    @cached_property
    def _references(self) -> frozenset[str]:
        return frozenset(self.sentences)


@dataclass(frozen=True)
class Realness(Reward):
    """The chance of being real, by a discriminator that goes on learning, as in SeqGAN (Yu et al. 2017)."""

    discriminator: Classifier  # its logit is that of "generated"
    real: Tensor  # (sentences, length)
    optimiser: Optimizer | None = None

    def __call__(self, tokens: Tensor) -> Tensor:
        return (-self.discriminator(tokens)).sigmoid()

    def started(self, state: TrainState) -> Self:
        own = copy.deepcopy(self.discriminator)
        state.rivals.append(own)
        return replace(self, discriminator=own, optimiser=state.adam(own, DISCRIMINATOR_RATE))

    def learn(self, tokens: Tensor) -> None:
        assert self.optimiser, "it has been started"
        real = self.real[torch.randint(len(self.real), (len(tokens),))]
        loss = F.softplus(-self.discriminator(tokens)) + F.softplus(self.discriminator(real))
        descend(self.optimiser, loss.mean())
