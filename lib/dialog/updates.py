"""The policy's two ways of learning from a batch of sessions: supervised, and by policy gradient."""

from dataclasses import dataclass

import pandas as pd
import torch
from torch import Tensor

from lib.dialog.environment import MAX_TURNS
from lib.dialog.perception import Shelf, label_loss
from lib.dialog.policy import Policy, log_prob
from lib.dialog.reader import Reader
from lib.dialog.tensors import Places, by_turn, column, places
from lib.nets.fitting import descend

CLIP, MAX_KL, PASSES = 0.2, 0.02, 4  # the trust region Γ_θ
GAE = 0.8


@dataclass(frozen=True)
class Decisions:
    """A row for each turn after a session's first: what the policy had just seen, and what came of it."""

    place: Places
    item: Tensor
    text: Tensor
    reward: Tensor
    target: Tensor

    @classmethod
    def of(cls, played: pd.DataFrame, reader: Reader) -> "Decisions":
        seen = played[played["turn"] < played.groupby("session")["turn"].transform("max")]
        chosen, text = played[played["turn"] > 1], reader(seen["comment"].tolist())
        reward, target = column(chosen, "reward", text).float(), column(chosen, "target", text)
        return cls(places(seen, text), column(seen, "item", text), text, reward, target)

    def forward(self, policy: Policy, shelf: Shelf) -> tuple[Tensor, Tensor]:
        """The policy's log-probabilities, and the critic's value in units of reward."""
        inputs = by_turn(policy.inputs(shelf.visual[self.item], self.text), self.place)
        state = policy.tracker(inputs)[0][self.place]
        # Detached, so that fitting the baseline does not move the policy out of its trust region.
        value = policy.critic(torch.cat([state.detach(), self.place[0][:, None] / MAX_TURNS], 1))[:, 0]
        return policy.actor(state), MAX_TURNS * value

    def advantages(self, value: Tensor) -> Tensor:
        """Generalised advantage estimates. The paper's return has no discount, and the cap ends it."""
        values = by_turn(value.detach(), self.place)
        advantage = by_turn(self.reward, self.place) - values
        advantage[:-1] += values[1:]
        for turn in reversed(range(len(advantage) - 1)):
            advantage[turn] += GAE * advantage[turn + 1]
        return advantage[self.place]

    def share_of_session(self) -> Tensor:
        """1 / T, for a session of T decisions."""
        session = self.place[1]
        return 1 / session.bincount()[session]


torch.serialization.add_safe_globals([Decisions])


def supervised_step(
    policy: Policy, optimiser: torch.optim.Optimizer, decisions: Decisions, shelf: Shelf, labels: Tensor
) -> None:
    """Towards naming the target's labels. The critic learns too, so that RL starts with a baseline."""
    log_probs, value = decisions.forward(policy, shelf)
    weights = decisions.share_of_session()  # or the long, failed sessions would drown the rest
    errors = label_loss(log_probs, labels[decisions.target]) @ weights / weights.sum()
    descend(optimiser, errors + _value_loss(value, decisions.advantages(value) + value.detach()))


def trust_region_steps(
    policy: Policy, optimiser: torch.optim.Optimizer, decisions: Decisions, shelf: Shelf, actions: Tensor
) -> None:
    """Equation 8: gradient steps, held near the old policy by PPO's clipped ratio and a limit on KL."""
    for step in range(PASSES):
        log_probs, value = decisions.forward(policy, shelf)
        if step == 0:
            old, advantage = log_probs.detach(), decisions.advantages(value)
            returns = advantage + value.detach()
            advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-6)
        elif (old.exp() * (old - log_probs)).sum((1, 2)).mean() > MAX_KL:
            break
        ratio = (log_prob(log_probs, actions) - log_prob(old, actions)).exp()
        gain = torch.minimum(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
        descend(optimiser, _value_loss(value, returns) - gain.mean())


def _value_loss(value: Tensor, returns: Tensor) -> Tensor:
    return ((value - returns) / MAX_TURNS).square().mean()
