"""Sessions: simulated users who look for an item, an agent that serves them, and their scores (section 5.1).

Played sessions are a table, `turns`, with a row for each turn. In training it is a dictionary of arrays,
as a DataFrame would cost more than a small batch does. The last functions lay it out as tensors.
"""

import string
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd
import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from torch import Tensor

from lib.dialog.catalogue import EMPTY
from lib.dialog.language import Comments
from lib.dialog.perception import Perception
from lib.errors import InputError
from lib.files import progress
from lib.nets import seeded

MAX_TURNS = 50
FAILURE_REWARD = -3.0
EVALUATION_BATCH = 500  # sessions; bounds an agent's (sessions, items) array of scores

Turns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Task:
    """A catalogue, its users and the rules of a session. An agent is given only the `perception`."""

    perception: Perception
    labels: np.ndarray
    comments: Comments
    k: int = 1  # items shown in a turn
    lambda_att: float = 0.5  # weight of the attribute distance in the reward
    repeats: bool = False  # an item may be shown again

    @property
    def shelf(self) -> Perception:
        """Its name in the kit of a user's own agent."""
        return self.perception

    def reward(self, item: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Section 5.1. Features have length 1, so the two terms are of like size, as the paper intends."""
        features, predicted = self._arrays
        difference = features[item]
        difference -= features[target]  # in place, as new arrays of this size are most of a turn's time
        visual = np.sqrt(np.vecdot(difference, difference))
        return -visual - self.lambda_att * (predicted[item] != predicted[target]).sum(1)

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray]:
        return self.perception.features.cpu().numpy(), self.perception.predicted.cpu().numpy()


class ShoppingEnv(VectorEnv):
    """A Gymnasium vector environment with a session in each slot. A step is a turn, and an action `k` items.

    The first turn shows a random item, whatever the action. The user reacts to the item with the fewest
    wrong attributes: the session ends if there are none, and otherwise a comment names one at random.
    A finished slot ignores its actions until it is reset, alone by `options={"reset_mask": ...}`.

    An observation holds that `item`, the `comment`, and the items `shown` so far (padded with the first),
    which may not be shown again unless the task allows repeats.
    The reward and `info` give the target away, so they are for training and scoring only.
    """

    metadata = {"autoreset_mode": AutoresetMode.DISABLED}  # noqa: RUF012

    def __init__(self, task: Task, num_envs: int) -> None:
        n_items, k = len(task.perception), task.k
        if n_items < MAX_TURNS * k:
            raise InputError(
                f"a session may show {MAX_TURNS * k} different items ({MAX_TURNS} turns, k = {k}), "
                f"but this catalogue has {n_items}: raise n_items or lower k"
            )
        self.task, self.num_envs = task, num_envs
        self.single_action_space = spaces.MultiDiscrete([n_items] * k)
        self.single_observation_space = spaces.Dict(
            item=spaces.Discrete(n_items),
            comment=spaces.Text(1000, min_length=0, charset=string.printable),
            shown=spaces.MultiDiscrete(np.full((MAX_TURNS, k), n_items)),
        )
        self.action_space = batch_space(self.single_action_space, num_envs)

        self._offsets = task.perception.attributes.offsets
        self._target, self._item, self._turns = np.zeros((3, num_envs), dtype=np.int64)
        self._shown = np.zeros((num_envs, MAX_TURNS, k), dtype=np.int64)
        self._asked = np.zeros((num_envs, len(self._offsets)), dtype=bool)
        self._comment = np.full(num_envs, "", dtype=object)
        self._found = np.zeros(num_envs, dtype=bool)

    @cached_property
    def observation_space(self) -> spaces.Space:  # type: ignore[override]
        """Only on request: copying the space of comments for each slot takes longer than playing."""
        return batch_space(self.single_observation_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        fresh = np.flatnonzero((options or {}).get("reset_mask", np.ones(self.num_envs)))
        self._target[fresh], self._item[fresh] = self.np_random.integers(
            len(self.task.perception), size=(2, len(fresh))
        )
        self._shown[fresh] = self._item[fresh, None, None]
        self._turns[fresh], self._asked[fresh], self._comment[fresh], self._found[fresh] = 0, False, "", False
        return self._observation(), {"target": self._target.copy()}

    def step(self, actions: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        live = np.flatnonzero(~self._found & (self._turns < MAX_TURNS))
        # Drawn for finished slots too, so that a session's luck does not depend on the agent.
        chance = self.np_random.random((self.num_envs, len(self._offsets) + 1))[live]
        item, wrong = self._show(live, np.asarray(actions)[live])
        violations, request = np.zeros(self.num_envs, dtype=int), np.full(self.num_envs, EMPTY)
        violations[live] = (wrong & self._asked[live]).sum(1)
        self._found[live] = ~wrong.any(1)
        self._comment[live] = ""
        speaks = wrong.any(1)
        request[live[speaks]] = self._complain(live[speaks], wrong[speaks], chance[speaks])

        failed = ~self._found & (self._turns == MAX_TURNS)
        reward = np.zeros(self.num_envs)
        reward[live] = self.task.reward(item, self._target[live]) + FAILURE_REWARD * failed[live]
        return (
            self._observation(),
            reward,
            self._found.copy(),
            failed,
            {"violations": violations, "request": request},
        )

    def _show(self, live: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The item that each user reacts to, and which of its attributes are wrong."""
        opening = self._turns[live] == 0
        repeated = (items[:, None, :, None] == self._shown[live][:, :, None, :]).any((1, 2, 3))
        unknown = ((items < 0) | (items >= len(self.task.perception))).any(1)
        if (((repeated & (not self.task.repeats)) | unknown) & ~opening).any():
            raise InputError("the agent chose an item that was shown before or is not in the catalogue")
        items = np.where(opening[:, None], self._item[live, None], items)
        self._shown[live, self._turns[live]] = items
        self._turns[live] += 1

        wanted = self.task.labels[self._target[live], None]
        wrong = (self.task.labels[items] != wanted) & (wanted != EMPTY)  # (live, k, attributes)
        best = np.arange(len(live)), wrong.sum(2).argmin(1)
        self._item[live] = items[best]
        return items[best], wrong[best]

    def _complain(self, slots: np.ndarray, wrong: np.ndarray, chance: np.ndarray) -> np.ndarray:
        attribute = np.where(wrong, chance[:, 1:], -1).argmax(1)
        request = self._offsets[attribute] + self.task.labels[self._target[slots], attribute]
        shown = self.task.labels[self._item[slots], attribute]
        self._comment[slots] = self.task.comments.say(request, shown, chance[:, 0])
        self._asked[slots, attribute] = True
        return request

    def _observation(self) -> dict[str, Any]:
        return {"item": self._item.copy(), "comment": tuple(self._comment), "shown": self._shown.copy()}


@dataclass(frozen=True)
class Turn:
    """All that an agent is told: a row for each session that is still going."""

    session: np.ndarray  # its number in the batch
    item: np.ndarray  # the item that the comment is about
    comment: list[str]
    shown: np.ndarray  # (sessions, any) items that may not be shown again


class Agent(Protocol):
    def begin(self, n_sessions: int) -> None:
        """A new batch of sessions starts."""

    def recommend(self, turn: Turn) -> np.ndarray:
        """(sessions, k) item numbers."""


def play(env: ShoppingEnv, agent: Agent, seed: int) -> Turns:
    """One batch of sessions to their end: a row for each turn, in order of turn and then session.

    A row holds the item shown, its reward and violations, and the comment that it drew (none if `found`).
    """
    _, start = env.reset(seed=seed)
    agent.begin(env.num_envs)
    task = env.task
    actions = np.zeros((env.num_envs, task.k), dtype=np.int64)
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
        shown = seen["shown"].reshape(env.num_envs, -1)[live, : 0 if task.repeats else number * task.k]
        chosen = np.asarray(
            agent.recommend(Turn(live.copy(), seen["item"][live], list(comment[live]), shown))
        )
        if chosen.shape != (len(live), task.k) or chosen.dtype.kind not in "iu":
            raise InputError(
                f"an agent's recommend() must give whole numbers in the shape {(len(live), task.k)}, "
                f"(sessions, k), and gave {chosen.dtype} in the shape {chosen.shape}"
            )
        actions[live] = chosen
    return {name: np.concatenate([turn[name] for turn in turns]) for name in turns[0]}


@dataclass(frozen=True)
class Sessions:
    """Those of an evaluation. With one `users_seed`, every agent meets the same users."""

    number: int
    users_seed: int
    agent_seed: int


def play_sessions(agent: Agent, task: Task, sessions: Sessions) -> pd.DataFrame:
    played = []
    with seeded(sessions.agent_seed, task.perception.beliefs.device):
        for first in progress(range(0, sessions.number, EVALUATION_BATCH), "evaluation"):
            env = ShoppingEnv(task, min(EVALUATION_BATCH, sessions.number - first))
            turns = pd.DataFrame(play(env, agent, sessions.users_seed + first))
            played.append(turns.assign(session=turns["session"] + first))
    return pd.concat(played, ignore_index=True)


def session_scores(turns: Turns | pd.DataFrame) -> pd.DataFrame:
    """A row for each session: success within 10, 20 and 30 turns, turns used (NI) and violations (NV)."""
    names, session = np.unique(turns["session"], return_inverse=True)
    ni, found = np.bincount(session), np.bincount(session, turns["found"]) > 0
    successes = {f"sr{limit}": (found & (ni <= limit)).astype(float) for limit in (10, 20, 30)}
    nv = np.bincount(session, turns["violations"]).astype(int)
    return pd.DataFrame({**successes, "ni": ni, "nv": nv}, pd.Index(names, name="session"))


def as_arrays(turns: pd.DataFrame) -> Turns:
    return {name: turns[name].to_numpy() for name in turns}


Places = tuple[Tensor, Tensor]  # each row's turn, counted from 0, and session


def tensor(values: np.ndarray, like: Tensor) -> Tensor:
    kind = torch.float32 if values.dtype.kind == "f" else None  # Apple's GPUs have no float64
    return torch.tensor(values, dtype=kind, device=like.device)


def places(turns: Turns, like: Tensor) -> Places:
    return tensor(turns["turn"] - 1, like), tensor(turns["session"], like)


def by_turn(values: Tensor, place: Places) -> Tensor:
    """`values` laid out as (turns, sessions, ...), with zeros where a session has ended."""
    grid = values.new_zeros([*(int(axis.max()) + 1 for axis in place), *values.shape[1:]])
    return grid.index_put(place, values)
