"""An LSTM that reads a sentence and one that writes it.

The user simulator, the comment reader, the VAE and the language model are all made of these two.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lib.nets.words import END, PAD, lengths, trimmed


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
        """(sentences, max_tokens)"""
        tokens = torch.full((len(code), max_tokens), PAD, device=code.device)
        rows = torch.arange(len(code), device=code.device)
        word, state = torch.full_like(rows, END), None
        for position in range(max_tokens):
            output, (hidden, cell) = self.lstm(self._inputs(word[:, None], code[rows]), state)
            word = draw((self.logits(output[:, 0]) / temperature).softmax(-1)) + 1
            tokens[rows, position] = word
            going = word != END
            rows, word, state = rows[going], word[going], (hidden[:, going], cell[:, going])
            if not len(rows):
                break
        return tokens

    def _inputs(self, previous: Tensor, code: Tensor) -> Tensor:
        return torch.cat([self.embed(previous), code[:, None].expand(-1, previous.shape[1], -1)], -1)


def draw(probabilities: Tensor) -> Tensor:
    """One index for each distribution along the last axis; far faster than `torch.multinomial`."""
    cumulative = probabilities.cumsum(-1)
    total = cumulative[..., -1:]
    return torch.searchsorted(cumulative, total * (1 - torch.rand_like(total)))[..., 0]
