"""The policy's two ways of learning from a batch of sessions: supervised, and by policy gradient."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional as F

from lib.dialog.environment import MAX_TURNS
from lib.dialog.perception import Shelf, label_loss
from lib.dialog.policy import Policy, log_prob
from lib.dialog.reader import Reader
from lib.dialog.tensors import Places, by_turn, column, places
from lib.nets.fitting import descend

CLIP = 0.2  # the trust region Γ_θ
GAE = 0.8
MINIBATCH = 32  # sessions in a gradient step


@dataclass(frozen=True)
class Decisions:
    """A row for each turn after a session's first: what the policy had just seen, and what came of it."""

    place: Places
    item: Tensor
    text: Tensor
    reward: Tensor
    target: Tensor
    hints: Tensor  # for the critic alone: the time, the last reward and the mean of those so far

    @classmethod
    def of(cls, played: pd.DataFrame, reader: Reader) -> "Decisions":
        seen = played[played["turn"] < played.groupby("session")["turn"].transform("max")]
        chosen, text = played[played["turn"] > 1], reader(seen["comment"].tolist())
        reward, target = column(chosen, "reward", text), column(chosen, "target", text)
        mean = seen.groupby("session")["reward"].cumsum() / seen["turn"]
        hints = text.new_tensor(np.stack([seen["turn"] / MAX_TURNS, seen["reward"], mean], 1))
        return cls(places(seen, text), column(seen, "item", text), text, reward, target, hints)

    def __getitem__(self, rows: Tensor) -> "Decisions":
        (turn, session), *others = vars(self).values()
        return Decisions((turn[rows], session[rows]), *(values[rows] for values in others))

    def minibatches(self) -> list[Tensor]:
        """Rows, in sets of whole sessions. The sessions of a batch are already in random order."""
        number = self.place[1] // MINIBATCH
        return [torch.where(number == each)[0] for each in number.unique()]

    def forward(self, policy: Policy, shelf: Shelf) -> tuple[Tensor, Tensor]:
        """The policy's log-probabilities, and the critic's estimate of the discounted mean reward."""
        state = policy.track(policy.inputs(shelf.visual[self.item], self.text), *self.place)
        # Detached, so that fitting the baseline does not move the policy out of its trust region.
        return policy.actor(state), policy.critic(torch.cat([state.detach(), self.hints], 1))[:, 0]

    def advantages(self, value: Tensor, discount: float) -> Tensor:
        """Generalised advantage estimates. Rewards are scaled by 1 - discount, so values keep their size."""
        values = by_turn(value, self.place)
        errors = (1 - discount) * by_turn(self.reward, self.place) - values
        errors[:-1] += discount * values[1:]
        turns = torch.arange(len(errors), device=errors.device)
        return (((discount * GAE) ** (turns - turns[:, None]).clamp(min=0)).triu() @ errors)[self.place]

    def share_of_session(self) -> Tensor:
        """1 / T, for a session of T decisions."""
        session = self.place[1]
        return 1 / session.bincount()[session]


def supervised_steps(
    policy: Policy, optimiser: torch.optim.Optimizer, decisions: Decisions, shelf: Shelf, labels: Tensor
) -> None:
    """Towards naming the target's labels. The critic learns the reward, so that RL starts with a baseline."""
    for rows in decisions.minibatches():
        part = decisions[rows]
        log_probs, value = part.forward(policy, shelf)
        weights = part.share_of_session()  # or the long, failed sessions would drown the rest
        errors = label_loss(log_probs, labels[part.target]) @ weights / weights.sum()
        descend(optimiser, errors + F.mse_loss(value, part.reward))


def trust_region_steps(
    policy: Policy,
    optimiser: torch.optim.Optimizer,
    decisions: Decisions,
    shelf: Shelf,
    actions: Tensor,
    discount: float,
    exploration: float,
) -> None:
    """Equation 8: one pass of gradient steps, held near the old policy by PPO's clipped ratio."""
    with torch.no_grad():
        log_probs, value = decisions.forward(policy, shelf)
    old, advantage = log_prob(log_probs, actions), decisions.advantages(value, discount)
    returns = advantage + value
    advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-6)
    for rows in decisions.minibatches():
        log_probs, value = decisions[rows].forward(policy, shelf)
        ratio = (log_prob(log_probs, actions[rows]) - old[rows]).exp()
        gain = torch.minimum(ratio * advantage[rows], ratio.clamp(1 - CLIP, 1 + CLIP) * advantage[rows])
        entropy = -(log_probs.exp() * log_probs).sum((1, 2))
        descend(optimiser, F.mse_loss(value, returns[rows]) - (gain + exploration * entropy).mean())
