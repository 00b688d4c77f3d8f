"""The text encoder: embedding, LSTM and linear map, pretrained to name the value that a comment asks for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional as F

from lib.nets.devices import device_of
from lib.nets.fitting import minimise
from lib.nets.sequence import Encoder
from lib.nets.words import Vocabulary


def fit_reader(
    net: Encoder, sentences: pd.DataFrame, words: Vocabulary, epochs: int, seed: int
) -> pd.DataFrame:
    tokens = words.encode(list(sentences["sentence"]), device_of(net))
    requests = torch.tensor(sentences["request"].to_numpy(), device=tokens.device)

    def loss(rows: Tensor) -> Tensor:
        return F.cross_entropy(net(tokens[rows]), requests[rows])

    return minimise(net, loss, len(tokens), epochs=epochs, rate=5e-3, seed=seed, label="text encoder")


@dataclass(frozen=True)
class Reader:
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
