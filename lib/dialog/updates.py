"""Gradient steps on the policy from a batch of sessions: by PPO (equation 8), and with supervision."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.optim import Optimizer

from lib.dialog.environment import MAX_TURNS, Places, by_turn, column, places
from lib.dialog.perception import label_loss
from lib.dialog.recommender import Policy, Recommender, log_prob
from lib.nets import descend

CLIP = 0.2  # the trust region Γ_θ
GAE = 0.8  # the decay of generalised advantage estimates
MINIBATCH = 32  # sessions in a gradient step


@dataclass(frozen=True)
class Decisions:
    """A row for each turn after a session's first: what the policy had just seen, and what came of it."""

    place: Places
    visual: Tensor  # c_vis
    text: Tensor  # c_txt
    action: Tensor  # a value for each attribute
    reward: Tensor
    target: Tensor
    privileged: Tensor  # for the critic alone: the time, the last reward and the mean of those so far

    @classmethod
    def of(cls, turns: pd.DataFrame, agent: Recommender) -> Self:
        """From the sessions that `agent` has just played."""
        seen = turns[turns["turn"] < turns.groupby("session")["turn"].transform("max")]
        chosen, text = turns[turns["turn"] > 1], agent.reader(seen["comment"].tolist())
        mean = seen.groupby("session")["reward"].cumsum() / seen["turn"]
        return cls(
            place=places(seen, text),
            visual=agent.perception.visual[column(seen, "item", text)],
            text=text,
            action=torch.as_tensor(np.concatenate(agent.actions), device=text.device),
            reward=column(chosen, "reward", text),
            target=column(chosen, "target", text),
            privileged=text.new_tensor(np.stack([seen["turn"] / MAX_TURNS, seen["reward"], mean], 1)),
        )

    def __getitem__(self, rows: Tensor) -> Self:
        (turn, session), *others = vars(self).values()
        return type(self)((turn[rows], session[rows]), *(values[rows] for values in others))

    def minibatches(self) -> list[Tensor]:
        """Rows, in sets of whole sessions. The sessions of a batch are already in random order."""
        number = self.place[1] // MINIBATCH
        return [torch.where(number == each)[0] for each in number.unique()]

    def forward(self, policy: Policy) -> tuple[Tensor, Tensor]:
        """The policy's log-probabilities, and the critic's estimate of the discounted mean reward."""
        state = policy.track(policy.inputs(self.visual, self.text), *self.place)
        # Detached, so that fitting the baseline does not move the policy out of its trust region.
        return policy.actor(state), policy.critic(torch.cat([state.detach(), self.privileged], 1))[:, 0]

    def advantages(self, value: Tensor, discount: float) -> Tensor:
        """Generalised advantage estimates. Rewards are scaled by 1 - discount, so values keep their size."""
        values = by_turn(value, self.place)
        errors = (1 - discount) * by_turn(self.reward, self.place) - values
        errors[:-1] += discount * values[1:]
        turns = torch.arange(len(errors), device=errors.device)
        decay = ((discount * GAE) ** (turns - turns[:, None]).clamp(min=0)).triu()
        return (decay @ errors)[self.place]

    def share_of_session(self) -> Tensor:
        """1 / T, for a session of T decisions."""
        session = self.place[1]
        return 1 / session.bincount()[session]


class PolicyUpdate(Protocol):
    """Equation 8. Make it a frozen dataclass, as its fields are part of the cache's key."""

    def __call__(self, policy: Policy, optimiser: Optimizer, decisions: Decisions, progress: float) -> None:
        """Move `policy` towards more `decisions.reward`. `progress` rises to 1 over the run."""


@dataclass(frozen=True)
class PPO:
    """One pass of gradient steps, held near the old policy by a clipped ratio (Schulman et al. 2017)."""

    discount: float
    exploration: float  # the weight of the policy's entropy, which falls to 0 over the run

    def __call__(self, policy: Policy, optimiser: Optimizer, decisions: Decisions, progress: float) -> None:
        with torch.no_grad():
            log_probs, value = decisions.forward(policy)
        old = log_prob(log_probs, decisions.action)
        advantage = decisions.advantages(value, self.discount)
        returns = advantage + value
        advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-6)
        exploration = self.exploration * (1 - progress)
        for rows in decisions.minibatches():
            log_probs, value = decisions[rows].forward(policy)
            ratio = (log_prob(log_probs, decisions.action[rows]) - old[rows]).exp()
            gain = torch.minimum(ratio * advantage[rows], ratio.clamp(1 - CLIP, 1 + CLIP) * advantage[rows])
            entropy = -(log_probs.exp() * log_probs).sum((1, 2))
            descend(optimiser, F.mse_loss(value, returns[rows]) - (gain + exploration * entropy).mean())


def supervised_steps(policy: Policy, optimiser: Optimizer, decisions: Decisions, labels: Tensor) -> None:
    """Towards naming the target's labels. The critic learns the reward, so that RL starts with a baseline."""
    for rows in decisions.minibatches():
        part = decisions[rows]
        log_probs, value = part.forward(policy)
        weights = part.share_of_session()  # or the long, failed sessions would drown the rest
        errors = label_loss(log_probs, labels[part.target]) @ weights / weights.sum()
        descend(optimiser, errors + F.mse_loss(value, part.reward))
