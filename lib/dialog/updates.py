"""Gradient steps on the policy from a batch of sessions: equation 8 in two ways, and with supervision."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.optim import Optimizer

from lib.dialog.environment import MAX_TURNS, Places, Task, Turns, by_turn, places, tensor
from lib.dialog.perception import label_loss
from lib.dialog.recommender import Policy, Recommender, Step, log_prob
from lib.nets import descend

CLIP = 0.2  # PPO's trust region
MINIBATCH = 32  # sessions in a gradient step


@dataclass(frozen=True)
class Decisions:
    """A row for each turn after a session's first: what the policy had just seen, and what came of it."""

    place: Places
    visual: Tensor  # c_vis
    text: Tensor  # c_txt
    state: Tensor  # s_t, as it was then
    log_probs: Tensor  # and π(· | s_t)
    action: Tensor  # a value for each attribute
    item: Tensor  # whose reward and cost the action is credited with
    reward: Tensor
    target: Tensor
    wanted: Tensor  # the target's predicted labels, which the reward compares with
    privileged: Tensor  # for the critic alone: the time, the last reward and the mean of those so far

    @classmethod
    def of(cls, turns: Turns, agent: Recommender) -> Self:
        """From the sessions that `agent` has just played."""
        seen, chosen = ~turns["found"] & (turns["turn"] < MAX_TURNS), turns["turn"] > 1
        text = agent.reader(turns["comment"][seen])
        place, reward = places(turns, text), tensor(turns["reward"], text)
        number = place[0] + 1
        mean = by_turn(reward, place).cumsum(0)[place] / number
        rows, target = tensor(seen, text), tensor(turns["target"][chosen], text)
        return cls(
            place=(place[0][rows], place[1][rows]),
            visual=agent.perception.visual[tensor(turns["item"][seen], text)],
            text=text,
            state=torch.cat([step.state for step in agent.steps]),
            log_probs=torch.cat([step.log_probs for step in agent.steps]),
            action=tensor(np.concatenate([step.shown.values for step in agent.steps]), text),
            item=tensor(turns["item"][chosen], text),
            reward=tensor(turns["reward"][chosen], text),
            target=target,
            wanted=agent.perception.predicted[target],
            privileged=torch.stack([number / MAX_TURNS, reward, mean], 1)[rows],
        )

    def as_drawn(self, steps: list[Step], task: Task) -> Self:
        """With the policy's own draws a ~ π, where matching or rejection showed others in their place."""
        values, items = (np.concatenate(part) for part in zip(*(step.first for step in steps), strict=True))
        replaced = (items != np.concatenate([step.shown.items for step in steps])).any(1)
        shown, target = self.item.cpu().numpy(), self.target.cpu().numpy()[replaced]
        change = np.zeros(len(shown))  # so that a failure keeps its penalty
        change[replaced] = task.reward(items[replaced, 0], target) - task.reward(shown[replaced], target)
        return replace(
            self,
            action=tensor(values, self.text),
            item=tensor(np.where(replaced, items[:, 0], shown), self.text),
            reward=self.reward + tensor(change, self.text),
        )

    def __getitem__(self, rows: Tensor) -> Self:
        (turn, session), *others = vars(self).values()
        return type(self)((turn[rows], session[rows]), *(values[rows] for values in others))

    def minibatches(self) -> list[Tensor]:
        """Rows, in sets of whole sessions. The sessions of a batch are already in random order."""
        number = self.place[1] // MINIBATCH
        return [torch.where(number == each)[0] for each in number.unique()]

    def states(self, policy: Policy) -> Tensor:
        """s_t as `policy` now makes it, with its gradient."""
        return policy.track(policy.inputs(self.visual, self.text), *self.place)

    def forward(self, policy: Policy) -> tuple[Tensor, Tensor]:
        """The policy's log-probabilities, and the critic's estimate of the discounted mean reward."""
        state = self.states(policy)
        # Detached, so that fitting the baseline does not move the policy out of its trust region.
        return policy.actor(state), self.value(policy, state.detach())

    def value(self, policy: Policy, state: Tensor) -> Tensor:
        return policy.critic(torch.cat([state, self.privileged], 1))[:, 0]

    def advantages(self, value: Tensor, discount: float, decay: float) -> Tensor:
        """Generalised advantage estimates. Rewards are scaled by 1 - discount, so values keep their size."""
        values = by_turn(value, self.place)
        errors = (1 - discount) * by_turn(self.reward, self.place) - values
        errors[:-1] += discount * values[1:]
        turns = torch.arange(len(errors), device=errors.device)
        weights = ((discount * decay) ** (turns - turns[:, None]).clamp(min=0)).triu()
        return (weights @ errors)[self.place]

    def by_attribute(self, advantage: Tensor) -> Tensor:
        """(rows, attributes): the advantage, less what luck with the other attributes' values explains.

        An attribute's luck has mean 0 whatever is drawn for another, so taking it away removes noise alone.
        """
        luck = (self.action == self.wanted).float() - log_prob(self.log_probs, self.wanted).exp()
        ridge = torch.eye(luck.shape[1], device=luck.device)
        explained = luck * torch.linalg.solve(luck.T @ luck + ridge, luck.T @ advantage)
        return (advantage - explained.sum(1))[:, None] + explained

    def share_of_session(self) -> Tensor:
        """1 / T, for a session of T decisions."""
        session = self.place[1]
        return 1 / session.bincount()[session]


class PolicyUpdate(Protocol):
    """Equation 8. Make it a frozen dataclass, as its fields are part of the cache's key."""

    def __call__(self, policy: Policy, optimiser: Optimizer, decisions: Decisions, progress: float) -> None:
        """Move `policy` towards more `decisions.reward`. `progress` rises to 1 over the run."""


@dataclass(frozen=True)
class Equation6:
    """The paper's gradient: the immediate reward, with no critic and no entropy bonus."""

    radius: float  # of the trust region, a ball around the last parameters
    baseline: bool  # less the batch's mean reward, the estimate is less noisy

    def __call__(
        self,
        policy: Policy,
        optimiser: Optimizer,
        decisions: Decisions,
        progress: float,
    ) -> None:
        before = [theta.detach().clone() for theta in policy.parameters()]
        log_probs = policy.actor(decisions.states(policy))
        log_pi = log_prob(log_probs, decisions.action).sum(1)
        reward = decisions.reward
        if self.baseline:
            reward = reward - reward.mean()
        descend(optimiser, -(reward * log_pi).mean())  # (6)
        project(list(policy.parameters()), before, self.radius)  # Γ_θ of (8)


@torch.no_grad()
def project(parameters: list[Tensor], centre: list[Tensor], radius: float) -> None:
    """In place, onto the ball around `centre`."""
    pairs = list(zip(parameters, centre, strict=True))
    distance = torch.stack([theta.dist(old) for theta, old in pairs]).norm().item()
    if distance > radius:
        for theta, old in pairs:
            theta.lerp_(old, 1 - radius / distance)


@dataclass(frozen=True)
class PPO:
    """Gradient steps, held near the old policy by a clipped ratio (Schulman et al. 2017)."""

    discount: float
    decay: float  # of generalised advantage estimates
    exploration: float  # the weight of the policy's entropy, which falls to 0 over the run
    passes: int  # over the batch
    factored: bool  # each attribute's value is an action with its own advantage

    def __call__(self, policy: Policy, optimiser: Optimizer, decisions: Decisions, progress: float) -> None:
        with torch.no_grad():
            value = decisions.value(policy, decisions.state)
        old = self._log_probs(decisions.log_probs, decisions.action)
        advantage = decisions.advantages(value, self.discount, self.decay)
        returns = advantage + value
        advantage = advantage - advantage.mean()
        advantage = decisions.by_attribute(advantage) if self.factored else advantage[:, None]
        advantage = advantage / (advantage.std(correction=0) + 1e-6)
        exploration = self.exploration * (1 - progress)
        for rows in self.passes * decisions.minibatches():
            log_probs, value = decisions[rows].forward(policy)
            ratio = (self._log_probs(log_probs, decisions.action[rows]) - old[rows]).exp()
            gain = torch.minimum(ratio * advantage[rows], ratio.clamp(1 - CLIP, 1 + CLIP) * advantage[rows])
            entropy = -(log_probs.exp() * log_probs).sum((1, 2))
            loss = F.mse_loss(value, returns[rows]) - (gain.sum(1) + exploration * entropy).mean()
            descend(optimiser, loss)

    def _log_probs(self, log_probs: Tensor, values: Tensor) -> Tensor:
        """(rows, actions)."""
        each = log_prob(log_probs, values)
        return each if self.factored else each.sum(1, keepdim=True)


def supervised_steps(policy: Policy, optimiser: Optimizer, decisions: Decisions, labels: Tensor) -> None:
    """Towards naming the target's labels. The critic learns the reward, so that RL starts with a baseline."""
    for rows in decisions.minibatches():
        part = decisions[rows]
        log_probs, value = part.forward(policy)
        weights = part.share_of_session()  # or the long, failed sessions would drown the rest
        errors = label_loss(log_probs, labels[part.target]) @ weights / weights.sum()
        descend(optimiser, errors + F.mse_loss(value, part.reward))
