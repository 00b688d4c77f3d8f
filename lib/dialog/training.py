"""The supervised start, and Algorithm 1. RL, RL + Naive and RCR are the same loop with other `Training`s."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from torch import nn

from lib.dialog.agents import Choice, Recommender
from lib.dialog.discriminator import Discriminator, OnlineLearner, Sets, recommended_pairs
from lib.dialog.environment import ShoppingEnv, Store
from lib.dialog.perception import Shelf
from lib.dialog.policy import Policy
from lib.dialog.reader import Reader
from lib.dialog.sessions import play, session_scores
from lib.dialog.updates import Decisions, supervised_steps, trust_region_steps
from lib.lagrangian import Multiplier
from lib.nets.devices import device_of, seeded
from lib.nets.fitting import adam, anneal, training
from lib.nets.resume import State, resumable

BATCH = 256  # sessions between updates
START_RATE = 5e-3
torch.serialization.add_safe_globals([Multiplier])  # for checkpoints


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
    store: Store, agent: Recommender, n_sessions: int, label: str, state: State
) -> Iterator[tuple[int, pd.DataFrame]]:
    """Played sessions, with the count so far. A batch with no decision in it is left out."""
    env = ShoppingEnv(store, BATCH)
    for number in resumable(math.ceil(n_sessions / BATCH), label, state):
        done = number * BATCH
        if n_sessions - done < BATCH:
            env = ShoppingEnv(store, n_sessions - done)
        played = play(env, agent, int(torch.randint(2**62, ())))
        if agent.actions:
            yield done + env.num_envs, played


def fit_start(nets: Networks, store: Store, reader: Reader, n_sessions: int, seed: int) -> pd.DataFrame:
    """Algorithm 1's pretrained recommender, which learns from its own dialogues with supervision."""
    agent, optimiser = nets.agent(store, reader, Choice()), adam(nets.policy, START_RATE)
    labels = torch.as_tensor(store.labels, device=store.shelf.visual.device)
    curve: list[dict] = []
    with seeded(seed, device_of(nets)), training(nets):
        for done, played in batches(store, agent, n_sessions, "start", [nets, optimiser, curve]):
            supervised_steps(nets.policy, optimiser, Decisions.of(played, reader), store.shelf, labels)
            anneal(optimiser, START_RATE, done / n_sessions)
            curve.append({"sessions": done, **session_scores(played).mean().to_dict()})
    return pd.DataFrame(curve)


def algorithm_1(nets: Networks, store: Store, reader: Reader, how: Training, seed: int) -> pd.DataFrame:
    """Reward Constrained Recommendation. Without a constraint it is plain RL."""
    agent, optimiser = nets.agent(store, reader, how.choice), adam(nets.policy, how.policy_rate)
    curve: list[dict] = []
    state: list = [nets, optimiser, curve]
    if constraint := how.constraint:
        learner = OnlineLearner(nets.discriminator, store, reader, constraint.sets, constraint.rate)
        multipliers = [constraint.multiplier]
        state += [learner.optimiser, learner.memory, multipliers]

    with seeded(seed + 1, device_of(nets)), training(nets):
        for done, played in batches(store, agent, how.n_sessions, "RCR" if constraint else "RL", state):
            anneal(optimiser, how.policy_rate, (done - BATCH) / how.n_sessions)
            decisions = Decisions.of(played, reader)
            row = {"sessions": done, **session_scores(played).mean().to_dict()}
            if constraint:
                cost = recommended_pairs(played, reader).costs(nets.discriminator, store.shelf)
                weights = decisions.share_of_session() if constraint.per_session else torch.ones_like(cost)
                penalised = multipliers[-1].penalised(decisions.reward, weights * cost)  # (6)
                decisions = replace(decisions, reward=penalised)
                row["cost"] = float(cost @ weights / weights.sum())
                row["loss"] = learner.learn(played)  # (4), in place of (9)
                multipliers.append(multipliers[-1].updated(row["cost"], played["session"].nunique()))  # (10)
                row["lambda"] = multipliers[-1].value
            actions = torch.as_tensor(np.concatenate(agent.actions), device=decisions.item.device)
            exploration = how.exploration * (1 - done / how.n_sessions)
            trust_region_steps(  # (8)
                nets.policy, optimiser, decisions, store.shelf, actions, how.discount, exploration
            )
            curve.append(row)
    return pd.DataFrame(curve)
