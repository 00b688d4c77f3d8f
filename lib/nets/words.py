"""Sentences as rows of token numbers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

PAD, END, UNKNOWN = 0, 1, 2
_SPECIAL = ("<pad>", "<end>", "<unk>")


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
