"""A sparse table written by rules with wildcards, in which a later rule overrides an earlier one."""

from array import array

import numpy as np

from lib.imdp.pomdp import check_entries

ANY = -1


class Overrides:
    def __init__(self, name: str, shape: tuple[int, ...]) -> None:
        self.name, self.shape = name, shape
        # Rule 0 makes everything 0. A rule's `place` is whatever its writer needs to find it again.
        self.indices, self.values, self.places = (
            array("q", [ANY] * len(shape)),
            array("d", [0]),
            array("q", [-1]),
        )

    def add(self, index: list[int], value: float, place: int) -> None:
        self.indices.extend(index)
        self.values.append(value)
        self.places.append(place)

    def rules_at(self, points: np.ndarray) -> np.ndarray:
        """The last rule that covers each of `points` (axes, n). Time grows with rules plus points."""
        last = np.zeros(points.shape[1], dtype=int)
        for wild, rules, indices in self._by_pattern():
            keys = np.ravel_multi_index(indices.clip(0), self.shape)
            order = np.argsort(keys, kind="stable")
            wanted = np.ravel_multi_index(tuple(points * ~wild[:, None]), self.shape)
            found = order[np.searchsorted(keys[order], wanted, side="right") - 1]
            last = np.maximum(last, rules[found] * (keys[found] == wanted))
        return last

    def at(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(self.values)[self.rules_at(points)]

    def nonzero(self) -> tuple[np.ndarray, np.ndarray]:
        """Points (axes, n) in order, and their values."""
        keys, total = [], 0
        for wild, rules, indices in self._by_pattern():
            corners = np.ravel_multi_index(indices.clip(0), self.shape)[np.asarray(self.values)[rules] != 0]
            if len(corners := np.unique(corners)):
                box = np.where(wild, self.shape, 1)
                total += len(corners) * box.prod()
                check_entries(self.name, total)
                keys.append(
                    np.add.outer(
                        corners, np.ravel_multi_index(tuple(np.indices(box.tolist())), self.shape)
                    ).ravel()
                )
        points = np.array(np.unravel_index(np.unique(np.concatenate([[0], *keys])), self.shape))
        values = self.at(points)
        return points[:, values != 0], values[values != 0]

    def _by_pattern(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each pattern of wildcards: the wild axes, its rules, and their indices (axes, rules)."""
        indices = np.array(self.indices).reshape(-1, len(self.shape))
        pattern = (indices == ANY) @ 2 ** np.arange(len(self.shape))
        groups = [np.flatnonzero(pattern == kind) for kind in np.unique(pattern)]
        return [(indices[rules[0]] == ANY, rules, indices[rules].T) for rules in groups]
