"""The words of a dialogue: templates, the user simulator that writes comments, and the text encoder."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lib.dialog.catalogue import EMPTY, Attributes
from lib.nets import END, Decoder, Encoder, TrainState, Vocabulary, device_of, minimise, seeded

FRAMES = (
    "show me {}",
    "i would like {}",
    "can i see {}",
    "have you got {}",
    "i am after {}",
    "{} would be better",
    "no , i need {}",
    "{} please",
)

# "Flat" is a subcategory and a heel height, so every phrase tells its attribute.
PHRASES = {
    "Category": ("{}", "some {}"),
    "SubCategory": ("the {} style", "something from the {} range"),
    "HeelHeight": ("a heel that is {}", "a pair with {} heel height"),
    "Closure": ("a {} closure", "a pair with {} fastening"),
    "Gender": ("a pair for {}", "something made for {}"),
    "ToeStyle": ("{} at the front", "a pair with a {} front"),
}
ANY_ATTRIBUTE = ("{name} {}", "something whose {name} is {}")

CODE_SIZE = 256  # of the simulator, as in the paper
MAX_TOKENS = 20
TEMPERATURE = 0.6  # at 1, one comment in twenty is garbled


def template_sentences(attributes: Attributes) -> list[list[str]]:
    """For each request, every sentence that makes it."""
    shoes = set(attributes.names) == set(PHRASES)
    return [
        [
            frame.format(phrase.format(_spoken(value), name=_spoken(name)))
            for frame in FRAMES
            for phrase in (PHRASES[name] if shoes else ANY_ATTRIBUTE)
        ]
        for name, value in attributes.requests
    ]


def _spoken(value: str) -> str:
    return re.sub(r"\s*[;&]\s*", " and ", value.lower())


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
    """The user (section 5.1): a sequence-to-sequence LSTM, from one difference to a comment."""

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
    state: TrainState[Simulator], sentences: pd.DataFrame, words: Vocabulary, epochs: int, seed: int
) -> None:
    net = state.net
    inputs, tokens = net.inputs(sentences), words.encode(list(sentences["sentence"]), device_of(net))

    def loss(rows: Tensor) -> Tensor:
        return -net.decoder.log_prob(tokens[rows], net.encoder(inputs[rows])).mean()

    minimise(state, loss, len(tokens), epochs=epochs, rate=1e-3, seed=seed, label="user simulator")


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


def fit_reader(
    state: TrainState[Encoder], sentences: pd.DataFrame, words: Vocabulary, epochs: int, seed: int
) -> None:
    net = state.net
    tokens = words.encode(list(sentences["sentence"]), device_of(net))
    requests = torch.tensor(sentences["request"].to_numpy(), device=tokens.device)

    def loss(rows: Tensor) -> Tensor:
        return F.cross_entropy(net(tokens[rows]), requests[rows])

    minimise(state, loss, len(tokens), epochs=epochs, rate=5e-3, seed=seed, label="text encoder")


@dataclass(frozen=True)
class Reader:
    """The text encoder."""

    net: Encoder
    words: Vocabulary

    def __call__(self, comments: Iterable[str]) -> Tensor:
        """(comments, values): the paper's c_txt, a distribution over requests; zeros for no comment."""
        return torch.as_tensor(np.array([*map(self._read, comments)]), device=self._device)

    @cached_property
    def _device(self) -> torch.device:
        return device_of(self.net)

    @cached_property
    def _read(self) -> Callable[[str], np.ndarray]:
        # The weights are frozen and sentences recur. Reading one at a time keeps rounding, and so a
        # whole run, independent of what was read before.
        @lru_cache(maxsize=100_000)
        @torch.no_grad()
        def read(comment: str) -> np.ndarray:
            logits = self.net(self.words.encode([comment], self._device))[0]
            return logits.softmax(0).cpu().numpy() * bool(comment)

        return read
