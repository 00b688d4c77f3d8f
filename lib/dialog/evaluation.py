"""Frozen agents on sessions that are the same for every method."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from lib.dialog.agents import Choice
from lib.dialog.baselines import RandomItems, Ranking
from lib.dialog.environment import ShoppingEnv, Store
from lib.dialog.posterior import Posterior
from lib.dialog.reader import Reader
from lib.dialog.sessions import Agent, play
from lib.dialog.training import Networks
from lib.nets.devices import seeded
from lib.progress import progress

BATCH = 500  # bounds the (sessions, items) array of scores


@dataclass(frozen=True)
class Sessions:
    number: int
    users_seed: int
    agent_seed: int


def play_sessions(agent: Agent, store: Store, sessions: Sessions) -> pd.DataFrame:
    played = []
    with seeded(sessions.agent_seed, store.shelf.beliefs.device):
        for first in progress(range(0, sessions.number, BATCH), "evaluation"):
            env = ShoppingEnv(store, min(BATCH, sessions.number - first))
            turns = play(env, agent, sessions.users_seed + first)
            played.append(turns.assign(session=turns["session"] + first))
    return pd.concat(played, ignore_index=True)


def evaluate(
    nets: Networks, store: Store, reader: Reader, choice: Choice, sessions: Sessions
) -> pd.DataFrame:
    return play_sessions(nets.agent(store, reader, choice), store, sessions)


def evaluate_random(store: Store, sessions: Sessions) -> pd.DataFrame:
    agent = RandomItems(len(store.shelf), store.rules.k, np.random.default_rng(sessions.agent_seed))
    return play_sessions(agent, store, sessions)


def evaluate_ranking(store: Store, reader: Reader, sessions: Sessions) -> pd.DataFrame:
    return play_sessions(Ranking(store.shelf.beliefs, reader, store.rules.k), store, sessions)


def evaluate_posterior(
    beliefs: np.ndarray, known: np.ndarray, store: Store, reader: Reader, sessions: Sessions
) -> pd.DataFrame:
    """`known` holds the training items' labels."""
    chances, kinds = (torch.as_tensor(a, device=store.shelf.beliefs.device) for a in (beliefs, known + 1))
    return play_sessions(
        Posterior(store.shelf.attributes, chances, kinds, reader, store.rules.k), store, sessions
    )
