"""The supervised start, and Algorithm 1. RL, RL + Naive and RCR are the same loop with other `Training`s."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from lib.dialog.agents import Choice, Recommender
from lib.dialog.discriminator import Discriminator, OnlineLearner, Sets, by_turn, column, recommended_pairs
from lib.dialog.environment import MAX_TURNS, ShoppingEnv, Store
from lib.dialog.perception import Shelf, label_loss
from lib.dialog.policy import Policy, log_prob
from lib.dialog.reader import Reader
from lib.dialog.sessions import play, session_scores
from lib.lagrangian import Multiplier
from lib.nets.fitting import adam, anneal, descend, seeded, training
from lib.progress import progress

BATCH = 64  # sessions between updates
CLIP, MAX_KL, PASSES = 0.2, 0.02, 4  # the trust region Γ_θ
GAE = 0.8
START_RATE, REPLAYS = 5e-3, 3


class Networks(nn.Module):
    def __init__(self, shelf: Shelf) -> None:
        super().__init__()
        self.policy = Policy(shelf)
        self.discriminator = Discriminator(shelf)

    def agent(self, store: Store, reader: Reader, choice: Choice) -> Recommender:
        return Recommender(self.policy, self.discriminator, store.shelf, reader, choice, store.rules.k)


@dataclass(frozen=True)
class Constraint:
    multiplier: Multiplier  # its step, η3, is taken once for each session
    discriminator_rate: float  # η2
    sets: Sets
    per_session: bool  # J_C is the mean of each session's mean cost, not the mean over all turns


@dataclass(frozen=True)
class Training:
    label: str
    n_sessions: int
    policy_rate: float  # η1
    choice: Choice
    constraint: Constraint | None = None


@dataclass(frozen=True)
class Decisions:
    """The turns after the first, which are the policy's choices, with what it had seen before each."""

    turns: pd.DataFrame
    shelf: Shelf
    item: Tensor
    text: Tensor

    @classmethod
    def of(cls, played: pd.DataFrame, shelf: Shelf, reader: Reader) -> "Decisions":
        last_turn = played.groupby("session")["turn"].transform("max")
        seen = played[played["turn"] < last_turn]
        text = reader(seen["comment"].tolist())
        return cls(played[played["turn"] > 1], shelf, column(seen, "item", text), text)

    def forward(self, policy: Policy) -> tuple[Tensor, Tensor]:
        """The policy's log-probabilities, and the critic's value in units of reward."""
        grid, place = by_turn(self.turns, policy.inputs(self.shelf.visual[self.item], self.text))
        state = policy.tracker(grid[1:])[0][place[0] - 1, place[1]]
        # Detached, so that fitting the baseline does not move the policy out of its trust region.
        value = policy.critic(torch.cat([state.detach(), place[0][:, None] / MAX_TURNS], 1))[:, 0]
        return policy.actor(state), MAX_TURNS * value

    def advantages(self, reward: Tensor, value: Tensor) -> Tensor:
        """Generalised advantage estimates. The paper's return has no discount, and the cap ends it."""
        (rewards, place), (values, _) = by_turn(self.turns, reward), by_turn(self.turns, value)
        advantage = rewards - values
        advantage[:-1] += values[1:]
        for turn in reversed(range(len(advantage) - 1)):
            advantage[turn] += GAE * advantage[turn + 1]
        return advantage[place]

    def share_of_session(self) -> Tensor:
        """1 / T, for a session of T decisions."""
        session = column(self.turns, "session", self.text)
        return 1 / session.bincount()[session]


def batches(
    store: Store, agent: Recommender, n_sessions: int, seed: int, label: str
) -> Iterator[tuple[int, pd.DataFrame]]:
    """Played sessions, with the count so far. A batch with no decision in it is left out."""
    rng, env = np.random.default_rng(seed), ShoppingEnv(store, BATCH)
    for done in progress(range(0, n_sessions, BATCH), label):
        if n_sessions - done < BATCH:
            env = ShoppingEnv(store, n_sessions - done)
        played = play(env, agent, int(rng.integers(2**63)))
        if agent.actions:
            yield done + env.num_envs, played


def fit_start(nets: Networks, store: Store, reader: Reader, n_sessions: int, seed: int) -> pd.DataFrame:
    """The pretrained recommender of Algorithm 1: it learns to name the target's labels from its own dialogues."""
    optimiser = adam(nets.policy, START_RATE)
    labels = torch.as_tensor(store.labels, device=store.shelf.visual.device)
    recent: deque[Decisions] = deque(maxlen=50)
    curve = []
    with seeded(seed), training(nets):
        for done, played in batches(
            store, nets.agent(store, reader, Choice()), n_sessions, seed, "supervised start"
        ):
            recent.append(Decisions.of(played, store.shelf, reader))
            # Playing costs more than learning, so earlier batches are used again.
            for decisions in (recent[i] for i in [-1, *torch.randint(len(recent), (REPLAYS,)).tolist()]):
                descend(optimiser, _start_loss(nets.policy, decisions, labels))
            anneal(optimiser, START_RATE, done / n_sessions)
            curve.append({"sessions": done, **session_scores(played).mean()})
    return pd.DataFrame(curve)


def _start_loss(policy: Policy, decisions: Decisions, labels: Tensor) -> Tensor:
    log_probs, value = decisions.forward(policy)
    errors = label_loss(log_probs, labels[column(decisions.turns, "target", labels)])
    weights = decisions.share_of_session()  # or the long, failed sessions would drown the rest
    advantage = decisions.advantages(column(decisions.turns, "reward", value).float(), value.detach())
    return errors @ weights / weights.sum() + _value_loss(value, advantage + value.detach())


def algorithm_1(nets: Networks, store: Store, reader: Reader, how: Training, seed: int) -> pd.DataFrame:
    """Reward Constrained Recommendation. Without a constraint it is plain RL."""
    agent = nets.agent(store, reader, how.choice)
    optimiser = adam(nets.policy, how.policy_rate)
    if constraint := how.constraint:
        learner = OnlineLearner(
            nets.discriminator, store, reader, constraint.sets, constraint.discriminator_rate
        )
        multiplier = constraint.multiplier
    curve = []
    with seeded(seed), training(nets):
        for done, played in batches(store, agent, how.n_sessions, seed + 1, how.label):
            decisions = Decisions.of(played, store.shelf, reader)
            reward = column(decisions.turns, "reward", decisions.text).float()
            row = {"sessions": done, **session_scores(played).mean()}
            if constraint:
                cost = recommended_pairs(played, reader).costs(nets.discriminator, store.shelf)
                weights = decisions.share_of_session() if constraint.per_session else torch.ones_like(cost)
                reward = multiplier.penalised(reward, weights * cost)
                row |= {"cost": float(cost @ weights / weights.sum()), "loss": learner.learn(played)}  # (4)
                for _ in range(played["session"].nunique()):
                    multiplier = multiplier.updated(row["cost"])  # (10)
                row["lambda"] = multiplier.value
            _improve(nets.policy, optimiser, decisions, torch.cat(agent.actions), reward)  # (8)
            anneal(optimiser, how.policy_rate, done / how.n_sessions)
            curve.append(row)
    return pd.DataFrame(curve)


def _improve(
    policy: Policy, optimiser: torch.optim.Optimizer, decisions: Decisions, actions: Tensor, reward: Tensor
) -> None:
    """Policy-gradient steps within a trust region: PPO's clipped ratio, and a limit on the KL."""
    for step in range(PASSES):
        log_probs, value = decisions.forward(policy)
        if step == 0:
            old = log_probs.detach()
            advantage = decisions.advantages(reward, value.detach())
            returns = advantage + value.detach()
            advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-6)
        elif (old.exp() * (old - log_probs)).sum((1, 2)).mean() > MAX_KL:
            break
        ratio = (log_prob(log_probs, actions) - log_prob(old, actions)).exp()
        gain = torch.minimum(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
        descend(optimiser, _value_loss(value, returns) - gain.mean())


def _value_loss(value: Tensor, returns: Tensor) -> Tensor:
    return ((value - returns) / MAX_TURNS).square().mean()
