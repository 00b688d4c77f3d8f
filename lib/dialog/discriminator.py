"""The learned constraint C_φ: does this item go against the comments so far? (equation 4, appendix A.2)"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lib.dialog.catalogue import EMPTY
from lib.dialog.environment import Task, Turns, by_turn, places, tensor
from lib.dialog.language import Reader
from lib.dialog.perception import Perception
from lib.nets import TrainState, descend, device_of, mlp, seeded

MEMORY = 20_000  # pairs kept of each set
BATCH = 128  # pairs of each set in a gradient step


class Discriminator(nn.Module):
    """Three layers over an item's c_vis and the comments' pooled c_txt."""

    def __init__(self, perception: Perception, width: int = 256) -> None:
        super().__init__()
        n_values = perception.beliefs.shape[1]
        self.width = width
        self.sizes = [perception.components.shape[1], n_values]
        self.text = nn.Linear(n_values, width, bias=False)
        self.visual = nn.Linear(sum(self.sizes), width)
        self.layers = mlp(width, width // 2, 1)

    def forward(self, asked: Tensor, visual: Tensor) -> Tensor:
        """The logit of C_φ."""
        return self.join(self.of_comments(asked), self.of_items(visual))

    def of_comments(self, asked: Tensor) -> Tensor:
        return self.text(8 * asked)

    def of_items(self, visual: Tensor) -> Tensor:
        components, beliefs = visual.split(self.sizes, -1)
        # Unscaled, it learns the image features first, and memorises items.
        return self.visual(torch.cat([components, 8 * beliefs], -1))

    def join(self, comments: Tensor, items: Tensor) -> Tensor:
        """From the first layer's two halves, which can each be reused."""
        return self.layers((comments + items).relu_())[..., 0]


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

    def logits(self, net: Discriminator, perception: Perception) -> Tensor:
        return net(self.asked, perception.visual[self.item])

    @torch.no_grad()
    def costs(self, net: Discriminator, perception: Perception) -> Tensor:
        return self.logits(net, perception).sigmoid()


torch.serialization.add_safe_globals([Pairs])


class Dialogues:
    """Played turns as pairs. Comments are pooled by their element-wise maximum."""

    def __init__(self, turns: Turns, reader: Reader) -> None:
        self.turns = turns
        text = reader(turns["comment"])
        place = places(turns, text)
        pooled = by_turn(text, place).cummax(0).values
        self.before = F.pad(pooled, (0, 0, 0, 0, 1, 0))[place]  # the comments before each turn's item
        self.after = pooled[place]  # and with the reply to it
        self.item, self.target = tensor(turns["item"], text), tensor(turns["target"], text)

    def recommendations(self) -> Pairs:
        """Each item after a session's first, with the comments that came before it."""
        return Pairs(self.before, self.item)[tensor(self.turns["turn"] > 1, self.item)]

    def violates(self) -> Tensor:
        """For each recommendation, whether the item truly lacks something that had been asked for."""
        return tensor(self.turns["violations"][self.turns["turn"] > 1] > 0, self.item)

    def new_request(self) -> Tensor:
        """Failed sessions repeat a request for dozens of turns, and would supply most pairs."""
        session, request = self.turns["session"], self.turns["request"]
        first = np.unique(session * (request.max() + 2) + request, return_index=True)[1]
        new = np.zeros(len(request), dtype=bool)
        new[first] = True
        return tensor(new & (request != EMPTY), self.item)

    def misses_a_request(self, items: Tensor, task: Task) -> Tensor:
        """For each turn, whether its entry in `items` truly lacks something asked for by the turn's end."""
        wanted, offsets = task.labels[self.turns["target"]], task.perception.attributes.offsets
        requested = (wanted != EMPTY) & (wanted + offsets == self.turns["request"][:, None])
        place = places(self.turns, items)
        asked = by_turn(tensor(requested, items).long(), place).cumsum(0)[place] > 0
        return (asked & tensor(task.labels[items.cpu().numpy()] != wanted, items)).any(1)


def by_assumption_1(played: Dialogues, task: Task) -> tuple[Pairs, Pairs]:
    """Samples of p_f (violations) and of p_r, from the dialogues alone."""
    new = played.new_request()
    drew_a_complaint = Pairs(played.after, played.item)[new]
    wanted = Pairs(played.after, played.target)[new]
    return drew_a_complaint, wanted


def by_attributes(played: Dialogues, task: Task) -> tuple[Pairs, Pairs]:
    """Samples of p_f and of p_r, from the training items' true labels."""
    _, wanted = by_assumption_1(played, task)
    shown, broke = played.recommendations(), played.violates()
    other = torch.randint_like(played.item, len(task.labels))
    drawn = Pairs(played.after, other)
    misses = played.misses_a_request(other, task)
    violating = shown[broke] + drawn[misses]
    respecting = wanted + shown[~broke] + drawn[~misses]
    return violating, respecting


SETS = {"assumption1": by_assumption_1, "attributes": by_attributes}  # appendix A.2


class OnlineLearner:
    """Descends equation 4 on the most recent pairs, as sessions arrive.

    Equation 9 as printed climbs the Lagrangian instead, which would teach C_φ to see no violation.
    """

    def __init__(self, state: TrainState, task: Task, sets: str, rate: float, steps: int, seed: int) -> None:
        self.state, self.task, self.sets, self.steps = state, task, SETS[sets], steps
        self.net = state.net.discriminator
        self.optimiser = state.adam(self.net, rate)
        none = Pairs(task.perception.beliefs[:0].clone(), task.perception.predicted[:0, 0].clone())
        state.memory |= {"pairs": [none, none], "seed": (seed + 1) * 1_000_003}

    @property
    def memory(self) -> list[Pairs]:
        """Of p_f and of p_r."""
        return self.state.memory["pairs"]

    def learn(self, played: Dialogues) -> float:
        """Returns the mean loss. Its random numbers are its own, and leave the policy's as they are."""
        self.state.memory["seed"] += 1
        with seeded(self.state.memory["seed"], device_of(self.net)):
            return self._learn(played)

    def _learn(self, played: Dialogues) -> float:
        fresh = self.sets(played, self.task)
        self.memory[:] = [(old + new)[-MEMORY:] for old, new in zip(self.memory, fresh, strict=True)]
        if not all(self.memory):
            return float("nan")
        return float(np.mean([self._step() for _ in range(self.steps)]))

    def _step(self) -> float:
        violating, respecting = (pairs[torch.randint(len(pairs), (BATCH,))] for pairs in self.memory)
        logits = (violating + respecting).logits(self.net, self.task.perception)
        return descend(self.optimiser, equation_4(*logits.split(BATCH)))


def matching_costs(pairs: Pairs, perception: Perception) -> Tensor:
    """The hard constraint that needs no learning: 1 if a predicted label differs from a request."""
    has = perception.one_hot(perception.predicted)[pairs.item]
    return ((pairs.asked > 0.5) & (has == 0)).any(1).float()
