"""Users who look for a shoe, as a Gymnasium vector environment with one session in each slot."""

import string
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from lib.dialog.catalogue import EMPTY
from lib.dialog.perception import Shelf
from lib.dialog.simulator import Comments
from lib.errors import InputError

MAX_TURNS = 50
FAILURE_REWARD = -3.0


@dataclass(frozen=True)
class Rules:
    k: int = 1  # items shown in a turn
    lambda_att: float = 0.5  # weight of the attribute distance in the reward
    repeats: bool = False  # an item may be shown again


@dataclass(frozen=True)
class Store:
    """All that the environment knows of a catalogue and its users. An agent gets only the shelf."""

    shelf: Shelf
    labels: np.ndarray
    comments: Comments
    rules: Rules


class ShoppingEnv(VectorEnv):
    """An action is `k` item numbers. One step is one turn.

    The first turn shows a random item, whatever the action. The user reacts to the item with the fewest
    wrong attributes: the session ends if there are none, and otherwise a comment names one at random.
    A finished slot ignores its actions until it is reset, alone by `options={"reset_mask": ...}`.

    An observation holds that `item`, the `comment`, and the items `shown` so far (padded with the first),
    which may not be shown again unless the rules allow repeats.
    The reward and `info` give the target away, so they are for training and scoring only.
    """

    metadata = {"autoreset_mode": AutoresetMode.DISABLED}  # noqa: RUF012

    def __init__(self, store: Store, num_envs: int) -> None:
        n_items, k = len(store.shelf), store.rules.k
        if n_items < MAX_TURNS * k:
            raise InputError(
                f"a session may show {MAX_TURNS * k} different items ({MAX_TURNS} turns, k = {k}), "
                f"but this catalogue has {n_items}: raise n_items or lower k"
            )
        self.store, self.num_envs = store, num_envs
        self.single_action_space = spaces.MultiDiscrete([n_items] * k)
        self.single_observation_space = spaces.Dict(
            item=spaces.Discrete(n_items),
            comment=spaces.Text(1000, min_length=0, charset=string.printable),
            shown=spaces.MultiDiscrete(np.full((MAX_TURNS, k), n_items)),
        )
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)

        self._features = store.shelf.features.cpu().numpy()
        self._predicted = store.shelf.predicted.cpu().numpy()
        self._offsets = store.shelf.attributes.offsets
        self._target, self._item, self._turns = np.zeros((3, num_envs), dtype=np.int64)
        self._shown = np.zeros((num_envs, MAX_TURNS, k), dtype=np.int64)
        self._asked = np.zeros((num_envs, len(self._offsets)), dtype=bool)
        self._comment = np.full(num_envs, "", dtype=object)
        self._found = np.zeros(num_envs, dtype=bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        fresh = np.flatnonzero((options or {}).get("reset_mask", np.ones(self.num_envs)))
        self._target[fresh], self._item[fresh] = self.np_random.integers(
            len(self.store.shelf), size=(2, len(fresh))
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
        reward[live] = self.visual_reward(item, self._target[live]) + FAILURE_REWARD * failed[live]
        return (
            self._observation(),
            reward,
            self._found.copy(),
            failed,
            {"violations": violations, "request": request},
        )

    def visual_reward(self, item: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Section 5.1. Features have length 1, so the two terms are of like size, as the paper intends."""
        looks = np.linalg.norm(self._features[item] - self._features[target], axis=1)
        attributes = (self._predicted[item] != self._predicted[target]).sum(1)
        return -looks - self.store.rules.lambda_att * attributes

    def _show(self, live: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The item that each user reacts to, and which of its attributes are wrong."""
        opening = self._turns[live] == 0
        repeated = (items[:, None, :, None] == self._shown[live][:, :, None, :]).any((1, 2, 3))
        unknown = ((items < 0) | (items >= len(self.store.shelf))).any(1)
        if (((repeated & (not self.store.rules.repeats)) | unknown) & ~opening).any():
            raise InputError("the agent chose an item that was shown before or is not in the catalogue")
        items = np.where(opening[:, None], self._item[live, None], items)
        self._shown[live, self._turns[live]] = items
        self._turns[live] += 1

        wanted = self.store.labels[self._target[live], None]
        wrong = (self.store.labels[items] != wanted) & (wanted != EMPTY)  # (live, k, attributes)
        best = np.arange(len(live)), wrong.sum(2).argmin(1)
        self._item[live] = items[best]
        return items[best], wrong[best]

    def _complain(self, slots: np.ndarray, wrong: np.ndarray, chance: np.ndarray) -> np.ndarray:
        attribute = np.where(wrong, chance[:, 1:], -1).argmax(1)
        request = self._offsets[attribute] + self.store.labels[self._target[slots], attribute]
        shown = self.store.labels[self._item[slots], attribute]
        self._comment[slots] = self.store.comments.say(request, shown, chance[:, 0])
        self._asked[slots, attribute] = True
        return request

    def _observation(self) -> dict[str, Any]:
        return {"item": self._item.copy(), "comment": tuple(self._comment), "shown": self._shown.copy()}
