"""Algorithm 1, the policy's updates, and the supervised start."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch.nn import functional as F

from lib.dialog.discriminator import Discriminator, OnlineLearner, Sets, recommended_pairs
from lib.dialog.environment import (
    MAX_TURNS,
    Places,
    ShoppingEnv,
    Store,
    by_turn,
    column,
    places,
    play,
    session_scores,
)
from lib.dialog.language import Reader
from lib.dialog.perception import Shelf, label_loss
from lib.dialog.recommender import Choice, Policy, Recommender, log_prob
from lib.lagrangian import Multiplier
from lib.nets import TrainState, anneal, descend, device_of, seeded, training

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


BATCH = 256  # sessions between updates
START_RATE = 5e-3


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
    rate: float  # η2, the discriminator's
    sets: Sets
    per_session: bool  # J_C is the mean of each session's mean cost, not the mean over all turns


@dataclass(frozen=True)
class Training:
    n_sessions: int
    policy_rate: float  # η1
    choice: Choice
    discount: float
    exploration: float  # the weight of the policy's entropy, which falls to 0 over the run
    constraint: Constraint | None = None


def batches(
    store: Store, agent: Recommender, n_sessions: int, label: str, state: TrainState
) -> Iterator[tuple[int, pd.DataFrame]]:
    """Played sessions, with the count so far. A batch with no decision in it is left out."""
    env = ShoppingEnv(store, BATCH)
    for number in state.steps(math.ceil(n_sessions / BATCH), label):
        done = number * BATCH
        if n_sessions - done < BATCH:
            env = ShoppingEnv(store, n_sessions - done)
        played = play(env, agent, int(torch.randint(2**62, ())))
        if agent.actions:
            yield done + env.num_envs, played


def fit_start(state: TrainState[Networks], store: Store, reader: Reader, n_sessions: int, seed: int) -> None:
    """Algorithm 1's pretrained recommender, which learns from its own dialogues with supervision."""
    nets = state.net
    agent, optimiser = nets.agent(store, reader, Choice()), state.adam(nets.policy, START_RATE)
    labels = torch.as_tensor(store.labels, device=store.shelf.visual.device)
    with seeded(seed, device_of(nets)), training(nets):
        for done, played in batches(store, agent, n_sessions, "start", state):
            supervised_steps(nets.policy, optimiser, Decisions.of(played, reader), store.shelf, labels)
            anneal(optimiser, START_RATE, done / n_sessions)
            state.curve.append({"sessions": done, **session_scores(played).mean().to_dict()})


def algorithm_1(state: TrainState[Networks], store: Store, reader: Reader, how: Training, seed: int) -> None:
    """Reward Constrained Recommendation. Without a constraint it is plain RL."""
    nets = state.net
    agent, optimiser = nets.agent(store, reader, how.choice), state.adam(nets.policy, how.policy_rate)
    if constraint := how.constraint:
        learner = OnlineLearner(state, store, reader, constraint.sets, constraint.rate)
        state.multiplier = constraint.multiplier

    with seeded(seed + 1, device_of(nets)), training(nets):
        for done, played in batches(store, agent, how.n_sessions, "RCR" if constraint else "RL", state):
            anneal(optimiser, how.policy_rate, (done - BATCH) / how.n_sessions)
            decisions = Decisions.of(played, reader)
            row = {"sessions": done, **session_scores(played).mean().to_dict()}
            if constraint:
                cost = recommended_pairs(played, reader).costs(nets.discriminator, store.shelf)
                weights = decisions.share_of_session() if constraint.per_session else torch.ones_like(cost)
                penalised = state.multiplier.penalised(decisions.reward, weights * cost)  # (6)
                decisions = replace(decisions, reward=penalised)
                row["cost"] = float(cost @ weights / weights.sum())
                row["loss"] = learner.learn(played)  # (4), in place of (9)
                state.multiplier = state.multiplier.updated(row["cost"], played["session"].nunique())  # (10)
                row["lambda"] = state.multiplier.value
            actions = torch.as_tensor(np.concatenate(agent.actions), device=decisions.item.device)
            exploration = how.exploration * (1 - done / how.n_sessions)
            trust_region_steps(  # (8)
                nets.policy, optimiser, decisions, store.shelf, actions, how.discount, exploration
            )
            state.curve.append(row)


CHECKS = 25  # points on a learning curve


def fit_discriminator(
    state: TrainState[Networks],
    store: Store,
    reader: Reader,
    sets: Sets,
    rate: float,
    n_sessions: int,
    probe: tuple[pd.DataFrame, Shelf],
    seed: int,
) -> None:
    """`probe` is held-out turns and their shelf. Nothing learns from it or stops by it."""
    nets = state.net
    learner = OnlineLearner(state, store, reader, sets, rate)
    turns, shelf = probe
    pairs, violates = recommended_pairs(turns, reader), truth(turns)

    def auc() -> float:
        return float(roc_auc_score(violates, pairs.costs(nets.discriminator, shelf).cpu()))

    state.curve.append({"sessions": 0, "auc": auc()})
    agent = nets.agent(store, reader, Choice())
    with seeded(seed + 1, device_of(nets)), training(nets):
        for done, played in batches(store, agent, n_sessions, f"discriminator ({sets})", state):
            loss = learner.learn(played)
            if done - state.curve[-1]["sessions"] >= n_sessions / CHECKS or done == n_sessions:
                state.curve.append({"sessions": done, "loss": loss, "auc": auc()})


def truth(turns: pd.DataFrame) -> pd.Series:
    """For each recommendation, whether the item truly lacks something that had been asked for."""
    return turns.loc[turns["turn"] > 1, "violations"] > 0


def matching_costs(turns: pd.DataFrame, shelf: Shelf, reader: Reader) -> torch.Tensor:
    """The hard constraint that needs no learning: 1 if a predicted label differs from a request."""
    pairs = recommended_pairs(turns, reader)
    return ((pairs.asked > 0.5) & (shelf.one_hot(shelf.predicted)[pairs.item] == 0)).any(1).float()
