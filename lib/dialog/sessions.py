"""Playing sessions between an agent and the environment, and scoring them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from lib.dialog.environment import MAX_TURNS, ShoppingEnv
from lib.errors import InputError


@dataclass(frozen=True)
class Turn:
    """All that an agent is told: one row for each session that is still going."""

    session: np.ndarray  # its number in the batch
    item: np.ndarray  # the item that the comment is about
    comment: list[str]
    shown: np.ndarray  # (sessions, any) items that may not be shown again


class Agent(Protocol):
    def begin(self, n_sessions: int) -> None:
        """A new batch of sessions starts."""

    def recommend(self, turn: Turn) -> np.ndarray:
        """(sessions, k) item numbers."""


def play(env: ShoppingEnv, agent: Agent, seed: int) -> pd.DataFrame:
    """One batch of sessions to their end: a row for each turn, in order of turn and then session.

    A row holds the item shown, its reward and violations, and the comment that it drew (none if `found`).
    """
    _, start = env.reset(seed=seed)
    agent.begin(env.num_envs)
    rules = env.store.rules
    actions = np.zeros((env.num_envs, rules.k), dtype=np.int64)
    live = np.arange(env.num_envs)
    turns = []
    for number in range(1, MAX_TURNS + 1):
        seen, reward, found, failed, info = env.step(actions)
        comment = np.array(seen["comment"], dtype=object)
        columns = {
            "item": seen["item"],
            "comment": comment,
            "reward": reward,
            "found": found,
            **start,
            **info,
        }
        turns.append(
            {"session": live, "turn": np.full(len(live), number), **{k: v[live] for k, v in columns.items()}}
        )
        live = np.flatnonzero(~(found | failed))
        if not len(live):
            break
        shown = seen["shown"].reshape(env.num_envs, -1)[live, : 0 if rules.repeats else number * rules.k]
        chosen = np.asarray(
            agent.recommend(Turn(live.copy(), seen["item"][live], list(comment[live]), shown))
        )
        if chosen.shape != (len(live), rules.k) or chosen.dtype.kind not in "iu":
            raise InputError(
                f"an agent's recommend() must give whole numbers in the shape {(len(live), rules.k)}, "
                f"(sessions, k), and gave {chosen.dtype} in the shape {chosen.shape}"
            )
        actions[live] = chosen
    return pd.DataFrame({name: np.concatenate([turn[name] for turn in turns]) for name in turns[0]})


def session_scores(turns: pd.DataFrame) -> pd.DataFrame:
    """A row for each session: success within 10, 20 and 30 turns, turns used (NI) and violations (NV)."""
    sessions = turns.groupby("session")
    ni, found = sessions["turn"].max(), sessions["found"].any()
    successes = {f"sr{limit}": (found & (ni <= limit)).astype(float) for limit in (10, 20, 30)}
    return pd.DataFrame({**successes, "ni": ni, "nv": sessions["violations"].sum()})
