"""Frozen agents on sessions that are the same for every method."""

import numpy as np
import pandas as pd

from lib.dialog.agents import Choice, RandomItems
from lib.dialog.environment import ShoppingEnv, Store
from lib.dialog.reader import Reader
from lib.dialog.sessions import Agent, play
from lib.dialog.training import Networks
from lib.nets.fitting import seeded
from lib.progress import progress

BATCH = 500  # bounds the (sessions, items) array of distances


def play_sessions(agent: Agent, store: Store, n_sessions: int, sessions_seed: int) -> pd.DataFrame:
    played = []
    for first in progress(range(0, n_sessions, BATCH), "evaluation"):
        turns = play(ShoppingEnv(store, min(BATCH, n_sessions - first)), agent, sessions_seed + first)
        played.append(turns.assign(session=turns["session"] + first))
    return pd.concat(played, ignore_index=True)


def evaluate(
    nets: Networks,
    store: Store,
    reader: Reader,
    choice: Choice,
    n_sessions: int,
    sessions_seed: int,
    seed: int,
) -> pd.DataFrame:
    with seeded(seed):
        return play_sessions(nets.agent(store, reader, choice), store, n_sessions, sessions_seed)


def evaluate_random(store: Store, n_sessions: int, sessions_seed: int, seed: int) -> pd.DataFrame:
    agent = RandomItems(len(store.shelf), store.rules.k, np.random.default_rng(seed))
    return play_sessions(agent, store, n_sessions, sessions_seed)
