"""What the shoe and text studies share: LSTMs over sentences, and seeded training that can be resumed.

The user simulator, the comment reader, the VAE and the language model are all made of `Encoder`, which reads
a sentence, and `Decoder`, which writes one. A training loop is given a `TrainState`, and changes only that.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lib.files import progress, replacing

PAD, END, UNKNOWN = 0, 1, 2
_SPECIAL = ("<pad>", "<end>", "<unk>")
CPU = torch.device("cpu")
SECONDS_BETWEEN = 20.0  # checkpoints
STAGES = (0.025, 0.05, 0.1, 0.2, 0.4, 0.7)  # shares of a run, after which its weights can be kept

Net = TypeVar("Net", bound=nn.Module)
States = dict[str, Tensor]  # of random generators, by the kind of device
Weights = dict[str, Tensor]


@dataclass(frozen=True)
class Vocabulary:
    words: tuple[str, ...]

    @classmethod
    def of(cls, sentences: Iterable[str], min_count: int = 1) -> Self:
        counts = Counter(word for sentence in sentences for word in sentence.split())
        return cls(
            _SPECIAL + tuple(sorted(w for w, n in counts.items() if n >= min_count and w not in _SPECIAL))
        )

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words) if number > UNKNOWN}

    def encode(self, sentences: Sequence[str], device: torch.device | str = "cpu") -> Tensor:
        """(sentences, length): each row is its words, then END, then PAD."""
        rows = [[*(self._numbers.get(word, UNKNOWN) for word in text.split()), END] for text in sentences]
        tokens = np.full((len(rows), max(map(len, rows))), PAD)
        for padded, row in zip(tokens, rows, strict=True):
            padded[: len(row)] = row
        return torch.as_tensor(tokens, device=device)

    def decode(self, tokens: Tensor) -> list[str]:
        return [" ".join(self.words[number] for number in row if number > END) for row in tokens.tolist()]


def lengths(tokens: Tensor) -> Tensor:
    return (tokens != PAD).sum(1)


def trimmed(tokens: Tensor) -> Tensor:
    return tokens[:, : int(lengths(tokens).max())]


class Encoder(nn.Module):
    """Embedding, LSTM, linear map."""

    def __init__(self, n_words: int, width: int, n_outputs: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(n_words, width // 2)
        self.lstm = nn.LSTM(width // 2, width, batch_first=True)
        self.out = nn.Linear(width, n_outputs)

    def forward(self, tokens: Tensor) -> Tensor:
        states, _ = self.lstm(self.embed(trimmed(tokens)))  # (sentences, length, width)
        return self.out(states[torch.arange(len(tokens)), lengths(tokens) - 1])


class Decoder(nn.Module):
    """p(sentence | code). With a code of size 0 it is a language model."""

    def __init__(self, n_words: int, width: int, code_size: int) -> None:
        super().__init__()
        self.code_size = code_size
        self.embed = nn.Embedding(n_words, width // 2)
        self.lstm = nn.LSTM(width // 2 + code_size, width, batch_first=True)
        self.out = nn.Linear(width, n_words - 1)  # every token but PAD, which is number 0

    def logits(self, states: Tensor) -> Tensor:
        return self.out(states)

    def log_prob(self, tokens: Tensor, code: Tensor) -> Tensor:
        """(sentences,): the log-probability of each whole sentence, its END included."""
        tokens = trimmed(tokens)
        states, _ = self.lstm(self._inputs(F.pad(tokens[:, :-1], (1, 0), value=END), code))
        real = tokens != PAD  # the softmax is most of the work, so padding is left out of it
        each = -F.cross_entropy(self.logits(states[real]), tokens[real] - 1, reduction="none")
        return each.new_zeros(tokens.shape).masked_scatter(real, each).sum(1)

    @torch.no_grad()
    def sample(self, code: Tensor, max_tokens: int, temperature: float = 1.0) -> Tensor:
        """(sentences, max_tokens). A sentence leaves the batch when it ends."""
        tokens = torch.full((len(code), max_tokens), PAD, device=code.device)
        rows = torch.arange(len(code), device=code.device)
        word, state = torch.full_like(rows, END), None
        for position in range(max_tokens):
            output, state = self.lstm(self._inputs(word[:, None], code), state)
            word = draw((self.logits(output[:, 0]) / temperature).softmax(-1), 1)[:, 0] + 1
            tokens[rows, position] = word
            (going,) = torch.where(word != END)
            if not len(going):
                break
            if len(going) < len(rows):
                rows, word, code = rows[going], word[going], code[going]
                state = tuple(part.index_select(1, going) for part in state)
        return tokens

    def _inputs(self, previous: Tensor, code: Tensor) -> Tensor:
        return torch.cat([self.embed(previous), code[:, None].expand(-1, previous.shape[1], -1)], -1)


def draw(probabilities: Tensor, n: int) -> Tensor:
    """`n` indices for each distribution along the last axis; far faster than `torch.multinomial`."""
    cumulative = probabilities.cumsum(-1)
    total = cumulative[..., -1:]
    return torch.searchsorted(cumulative, total * (1 - torch.rand(*total.shape[:-1], n, device=total.device)))


def device_of(net: nn.Module) -> torch.device:
    return next(net.parameters()).device


@contextmanager
def seeded(seed: int, device: torch.device | str = CPU) -> Iterator[None]:
    """Layers draw from torch's global generators, so a stage seeds them and then puts them back.

    Only those of the CPU and of `device`: `torch.manual_seed` and `fork_rng` reach every card that the
    driver lists, and fail if the driver is too old.
    """
    device = torch.device(device)
    before = generator_states(device)
    fresh = {place.type: torch.Generator(place).manual_seed(seed).get_state() for place in (CPU, device)}
    set_generator_states(fresh, device)
    try:
        yield
    finally:
        set_generator_states(before, device)


def generator_states(device: torch.device) -> States:
    states = {"cpu": torch.get_rng_state()}
    if device.type != "cpu":
        states[device.type] = torch.get_device_module(device).get_rng_state(device)
    return states


def set_generator_states(states: States, device: torch.device) -> None:
    torch.set_rng_state(states["cpu"])
    if device.type != "cpu":
        torch.get_device_module(device).set_rng_state(states[device.type], device)


@dataclass
class TrainState(Generic[Net]):
    """All that a training loop changes. From its checkpoint, a loop goes on to an unbroken run's numbers."""

    net: Net
    checkpoint: Path | None = None
    optimisers: list[torch.optim.Optimizer] = field(default_factory=list)
    rivals: list[nn.Module] = field(default_factory=list)  # networks that learn beside `net`
    multiplier: Any = None  # a dataclass of numbers, such as `Multiplier`
    memory: dict[str, Any] = field(default_factory=dict)  # tensors, alone or in lists
    curve: list[dict[str, float]] = field(default_factory=list)
    stages: dict[int, Weights] = field(default_factory=dict)  # of `net`, by the steps done

    def adam(self, part: nn.Module, rate: float) -> torch.optim.Optimizer:
        self.optimisers.append(torch.optim.Adam(part.parameters(), lr=rate, fused=True))
        return self.optimisers[-1]

    def steps(self, n_steps: int, label: str, staged: bool = False) -> Iterator[int]:
        """`range(n_steps)`, less the steps that are done. A step may draw only from torch's generators."""
        first, saved_at = self._restore(), time.monotonic()
        kept = {round(share * n_steps) for share in STAGES} - {n_steps} if staged else set()
        for step in progress(range(first, n_steps), label):
            yield step
            if step + 1 in kept:
                self.stages[step + 1] = weights_of(self.net)
            if time.monotonic() - saved_at >= SECONDS_BETWEEN:
                self._save(step + 1)
                saved_at = time.monotonic()

    def _save(self, done: int) -> None:
        if not self.checkpoint:
            return
        saved = {
            "done": done,
            "parts": [part.state_dict() for part in self._parts],
            "multiplier": self.multiplier and asdict(self.multiplier),
            "memory": self.memory,
            "curve": self.curve,
            "stages": self.stages,
            "generators": generator_states(device_of(self.net)),
        }
        with replacing(self.checkpoint) as draft:
            torch.save(saved, draft)

    def _restore(self) -> int:
        """The number of steps done."""
        if not self.checkpoint:
            return 0
        try:
            saved = torch.load(self.checkpoint, weights_only=True)  # runs no code
        except Exception:  # it is missing or damaged; the error depends on where
            return 0
        for part, weights in zip(self._parts, saved["parts"], strict=True):
            part.load_state_dict(weights)
        self.multiplier = self.multiplier and replace(self.multiplier, **saved["multiplier"])
        self.memory, self.curve, self.stages = saved["memory"], saved["curve"], saved["stages"]
        set_generator_states(saved["generators"], device_of(self.net))
        return saved["done"]

    @property
    def _parts(self) -> list[nn.Module | torch.optim.Optimizer]:
        return [self.net, *self.rivals, *self.optimisers]


def weights_of(net: nn.Module) -> Weights:
    """A copy on the CPU."""
    packed = {"memory_format": torch.contiguous_format}
    return {name: value.cpu().clone(**packed) for name, value in net.state_dict().items()}


def build(make: Callable[[], Net], seed: int, device: str) -> Net:
    with seeded(seed):  # weights are drawn on the CPU
        return make().to(device).eval()


@contextmanager
def training(net: nn.Module) -> Iterator[None]:
    """Dropout needs training mode, and so does the backward pass of an LSTM on a GPU."""
    net.train()
    try:
        yield
    finally:
        net.eval()


def mlp(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> float:
    optimiser.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], 5.0)
    optimiser.step()
    return loss.item()


def anneal(optimiser: torch.optim.Optimizer, rate: float, done: float) -> None:
    """Hold the step size for half of the run, then let it fall to zero."""
    optimiser.param_groups[0]["lr"] = rate * min(1.0, 2 * (1 - done))


def minimise(
    state: TrainState,
    loss: Callable[[Tensor], Tensor],
    n_examples: int,
    *,
    epochs: int,
    rate: float,
    seed: int,
    label: str,
    batch_size: int = 64,
) -> None:
    """Adam on `loss(rows)`, over shuffled batches of row numbers."""
    per_epoch, device = math.ceil(n_examples / batch_size), device_of(state.net)
    optimiser = state.adam(state.net, rate)
    with seeded(seed, device), training(state.net):
        for step in state.steps(epochs * per_epoch, label):
            if step % per_epoch == 0:
                state.memory["batches"] = torch.randperm(n_examples).to(device).split(batch_size)
            anneal(optimiser, rate, step / (epochs * per_epoch))
            rows = state.memory["batches"][step % per_epoch]
            state.curve.append({"loss": descend(optimiser, loss(rows))})
