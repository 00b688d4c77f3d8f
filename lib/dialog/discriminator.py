"""The learned constraint C_φ: does this item go against the comments so far? (equation 4, appendix A.2)"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lib.dialog.catalogue import EMPTY
from lib.dialog.environment import Store, by_turn, column, places
from lib.dialog.language import Reader
from lib.dialog.perception import Shelf
from lib.nets import TrainState, descend, mlp

Sets = Literal["assumption1", "attributes"]
MEMORY = 20_000  # pairs kept of each set
STEPS, BATCH = 16, 128  # gradient steps after each batch of sessions, and pairs of each set in a step


class Discriminator(nn.Module):
    """Three layers over an item's c_vis and the comments' c_txt, pooled by their maximum."""

    def __init__(self, shelf: Shelf, width: int = 256) -> None:
        super().__init__()
        self.n_looks = shelf.looks.shape[1]
        self.text = nn.Linear(shelf.beliefs.shape[1], width, bias=False)
        self.visual = nn.Linear(shelf.visual.shape[1], width)
        self.layers = mlp(width, width // 2, 1)

    def forward(self, asked: Tensor, visual: Tensor) -> Tensor:
        """The logit of C_φ."""
        # Unscaled, the looks are learnt first, and the network memorises items.
        visual = torch.cat([visual[..., : self.n_looks], 8 * visual[..., self.n_looks :]], -1)
        return self.layers((self.text(8 * asked) + self.visual(visual)).relu())[..., 0]


def equation_4(violating: Tensor, respecting: Tensor) -> Tensor:
    """-E_pf[log C] - E_pr[log(1 - C)], from logits."""
    return -F.logsigmoid(violating).mean() - F.logsigmoid(-respecting).mean()


@dataclass(frozen=True)
class Pairs:
    """Pooled comments, each with an item."""

    asked: Tensor  # (pairs, values)
    item: Tensor  # (pairs,)

    def __len__(self) -> int:
        return len(self.item)

    def __getitem__(self, rows: Tensor | slice) -> "Pairs":
        return Pairs(self.asked[rows], self.item[rows])

    def __add__(self, other: "Pairs") -> "Pairs":
        return Pairs(torch.cat([self.asked, other.asked]), torch.cat([self.item, other.item]))

    def logits(self, net: Discriminator, shelf: Shelf) -> Tensor:
        return net(self.asked, shelf.visual[self.item])

    @torch.no_grad()
    def costs(self, net: Discriminator, shelf: Shelf) -> Tensor:
        return self.logits(net, shelf).sigmoid()


torch.serialization.add_safe_globals([Pairs])


def comments_so_far(turns: pd.DataFrame, reader: Reader) -> tuple[Tensor, Tensor]:
    """For each turn, the pooled comments before its item was shown, and after the user's reply to it."""
    text = reader(turns["comment"].tolist())
    place = places(turns, text)
    after = by_turn(text, place).cummax(0).values
    return F.pad(after, (0, 0, 0, 0, 1, 0))[place], after[place]


def recommended_pairs(turns: pd.DataFrame, reader: Reader) -> Pairs:
    """Each item after a session's first, with the comments that came before it."""
    before, _ = comments_so_far(turns, reader)
    return Pairs(before, column(turns, "item", before))[column(turns, "turn", before) > 1]


def build_sets(turns: pd.DataFrame, store: Store, reader: Reader, sets: Sets) -> tuple[Pairs, Pairs]:
    """Samples of p_f (violations) and of p_r from played sessions."""
    _, after = comments_so_far(turns, reader)
    item, target = column(turns, "item", after), column(turns, "target", after)
    # A request counts once. Failed sessions repeat one for dozens of turns, and would supply most pairs.
    new = (turns["request"] != EMPTY) & ~turns.duplicated(["session", "request"])
    replied = torch.tensor(new.to_numpy(), device=item.device)
    wanted = Pairs(after, target)[replied]
    if sets == "assumption1":  # an item that drew a complaint violates; the desired item never does
        return Pairs(after, item)[replied], wanted
    # Offline attributes tell which items broke an earlier request, and can label items never shown.
    shown = recommended_pairs(turns, reader)
    broke = column(turns[turns["turn"] > 1], "violations", after) > 0
    other = torch.randint_like(item, len(store.shelf))
    misses = torch.as_tensor(_misses_a_request(turns, other.cpu().numpy(), store), device=item.device)
    drawn = Pairs(after, other)
    return shown[broke] + drawn[misses], wanted + shown[~broke] + drawn[~misses]


def _misses_a_request(turns: pd.DataFrame, items: np.ndarray, store: Store) -> np.ndarray:
    wanted = store.labels[turns["target"]]
    requested = (wanted != EMPTY) & (wanted + store.shelf.attributes.offsets == turns[["request"]].to_numpy())
    asked = pd.DataFrame(requested).groupby(turns["session"].to_numpy()).cummax().to_numpy()
    return (asked & (store.labels[items] != wanted)).any(1)


class OnlineLearner:
    """Descends equation 4 on the most recent pairs, as sessions arrive.

    Equation 9 as printed climbs the Lagrangian instead, which would teach C_φ to see no violation.
    """

    def __init__(self, state: TrainState, store: Store, reader: Reader, sets: Sets, rate: float) -> None:
        self.state, self.net, self.store, self.reader, self.sets = (
            state,
            state.net.discriminator,
            store,
            reader,
            sets,
        )
        self.optimiser = state.adam(self.net, rate)
        state.memory["pairs"] = [
            Pairs(store.shelf.beliefs[:0].clone(), store.shelf.predicted[:0, 0].clone())
        ] * 2

    @property
    def memory(self) -> list[Pairs]:
        return self.state.memory["pairs"]

    def learn(self, turns: pd.DataFrame) -> float:
        """Returns the mean loss."""
        fresh = build_sets(turns, self.store, self.reader, self.sets)
        self.memory[:] = [(old + new)[-MEMORY:] for old, new in zip(self.memory, fresh, strict=True)]
        if not all(self.memory):
            return float("nan")
        return float(np.mean([self._step() for _ in range(STEPS)]))

    def _step(self) -> float:
        violating, respecting = (pairs[torch.randint(len(pairs), (BATCH,))] for pairs in self.memory)
        logits = (violating + respecting).logits(self.net, self.store.shelf)
        return descend(self.optimiser, equation_4(*logits.split(BATCH)))
