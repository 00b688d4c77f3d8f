"""The learned part of reading a comment: each word's role, and where a new wish starts.

It is a small two-way LSTM. Its weights are kept with the library, so it needs no network and no wait.
"""

import zlib
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor, nn

from lib.nets import Vocabulary, build

WEIGHTS = Path(__file__).with_name("tagger.safetensors")
N_ENDINGS, N_KINDS = 128, 5


class Role(IntEnum):
    NONE = 0  # a filler, or something that is owned, quoted or compared
    WANTED = 1
    REFUSED = 2
    EXCESS = 3  # "too high"
    WITHDRAWN = 4  # "never mind the colour"


class Tags(NamedTuple):
    roles: np.ndarray  # (words, roles) of probabilities
    starts: np.ndarray  # (words,): whether it begins a wish


class Tagger(nn.Module):
    def __init__(self, words: Vocabulary, width: int = 80) -> None:
        super().__init__()
        self.words = words
        self.embed = nn.ModuleList(nn.Embedding(n, 48) for n in (len(words), N_ENDINGS, N_KINDS))
        self.lstm = nn.LSTM(48, width, num_layers=2, dropout=0.1, batch_first=True, bidirectional=True)
        self.out = nn.Linear(2 * width, len(Role) + 1)

    def inputs(self, words: Sequence[str], kinds: Sequence[int]) -> Tensor:
        """(words + 1, 3): the word, its ending, and its kind of term. An empty word is an unknown one."""
        endings = [zlib.crc32(word[-2:].encode(errors="replace")) % N_ENDINGS for word in words]
        numbers = self.words.encode([" ".join(word or "<unk>" for word in words)])[0]
        return torch.stack([numbers, torch.tensor([*endings, 0]), torch.tensor([*kinds, 0])], 1)

    def forward(self, inputs: Tensor) -> Tensor:
        """(comments, words, roles + 1) of logits, for comments of one length. The last is that of a start."""
        summed = torch.stack([embed(inputs[..., part]) for part, embed in enumerate(self.embed)]).sum(0)
        return self.out(self.lstm(summed)[0])

    @torch.no_grad()
    def tag(self, words: Sequence[str], kinds: Sequence[int]) -> Tags:
        logits = self(self.inputs(words, kinds)[None])[0, :-1]
        return Tags(logits[:, :-1].softmax(1).numpy(), logits[:, -1].numpy() > 0)


@cache
def trained() -> Tagger:
    with safe_open(WEIGHTS, "pt") as file:
        net = build(lambda: Tagger(Vocabulary(tuple(file.metadata()["words"].split()))), 0, "cpu")
        net.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    return net
