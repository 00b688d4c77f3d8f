"""The user simulator: a sequence-to-sequence LSTM from a difference on one attribute to a comment."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from lib.dialog.catalogue import EMPTY, Attributes
from lib.nets.devices import device_of, seeded
from lib.nets.fitting import minimise
from lib.nets.sequence import Decoder, Encoder
from lib.nets.words import END, Vocabulary

CODE_SIZE = 256  # the paper's
MAX_TOKENS = 20
TEMPERATURE = 0.6  # at 1, one comment in twenty is garbled


def differences(attributes: Attributes) -> pd.DataFrame:
    """Every input of the simulator: a request, and the shown item's other label for that attribute."""
    rows = [
        (attribute, shown, offset + wanted)
        for attribute, (size, offset) in enumerate(zip(attributes.sizes, attributes.offsets, strict=True))
        for wanted in range(size)
        for shown in range(EMPTY, size)
        if shown != wanted
    ]
    return pd.DataFrame(rows, columns=["attribute", "shown", "request"])


def labelled_sentences(
    attributes: Attributes, templates: list[list[str]], n_sentences: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Differences with a template sentence each. Requests are equally common, so rare ones are learnt."""
    inputs = differences(attributes)
    weights = 1 / inputs.groupby("request")["request"].transform("size")
    drawn = inputs.sample(n_sentences, replace=True, weights=weights, random_state=rng, ignore_index=True)
    return drawn.assign(sentence=[templates[r][rng.integers(len(templates[r]))] for r in drawn["request"]])


class Simulator(nn.Module):
    def __init__(self, attributes: Attributes, n_words: int) -> None:
        super().__init__()
        self.encoder = Encoder(END + 1 + len(attributes.requests), 128, CODE_SIZE)
        self.decoder = Decoder(n_words, 128, CODE_SIZE)

    def inputs(self, table: pd.DataFrame) -> Tensor:
        """(rows, 3): the attribute, the shown label and the request, numbered clear of PAD."""
        return torch.tensor(
            table[["attribute", "shown", "request"]].to_numpy() + END + 1, device=device_of(self)
        )


def fit_simulator(
    net: Simulator, sentences: pd.DataFrame, words: Vocabulary, epochs: int, seed: int
) -> pd.DataFrame:
    inputs, tokens = net.inputs(sentences), words.encode(list(sentences["sentence"]), device_of(net))

    def loss(rows: Tensor) -> Tensor:
        return -net.decoder.log_prob(tokens[rows], net.encoder(inputs[rows])).mean()

    return minimise(net, loss, len(tokens), epochs=epochs, rate=1e-3, seed=seed, label="user simulator")


@torch.no_grad()
def sample_comments(
    net: Simulator, attributes: Attributes, words: Vocabulary, each: int, seed: int
) -> pd.DataFrame:
    """`each` unfiltered comments for every difference. Inputs are few, so no session need run the LSTM."""
    inputs = differences(attributes)
    code = net.encoder(net.inputs(inputs))
    with seeded(seed, device_of(net)):
        draws = [words.decode(net.decoder.sample(code, MAX_TOKENS, TEMPERATURE)) for _ in range(each)]
    return pd.concat(
        [inputs.assign(draw=i, sentence=draw) for i, draw in enumerate(draws)], ignore_index=True
    )


@dataclass(frozen=True)
class Comments:
    """The simulator's samples, arranged for look-up."""

    sentences: np.ndarray  # (requests, shown labels + 1, draws); EMPTY indexes the last label

    @classmethod
    def of(cls, sampled: pd.DataFrame) -> "Comments":
        request, shown, draw = sampled[["request", "shown", "draw"]].to_numpy().T
        sentences = np.full((request.max() + 1, shown.max() + 2, draw.max() + 1), "", dtype=object)
        sentences[request, shown, draw] = sampled["sentence"].to_numpy()
        return cls(sentences)

    def say(self, request: np.ndarray, shown: np.ndarray, chance: np.ndarray) -> np.ndarray:
        return self.sentences[request, shown, (chance * self.sentences.shape[2]).astype(int)]
