"""The items whose predicted attributes are nearest to given values (section 3.2).

The search is exact. It is most of a run's time if done plainly, as rejection asks for it up to a hundred
times in a turn. So it skips the groups of items that cannot hold an answer, and remembers its answers.
"""

import numpy as np
import torch
from torch.nn import functional as F

from lib.dialog.perception import Perception

GROUP = 32  # similar items that share a bound on their scores
KEPT = 2**23  # item numbers remembered for each depth of search
SHALLOW, DEEPER = 4, 8  # a search finds that many items, and where they are too few, that many times more
SCORED = 2**17  # scores held at once, so that they stay in the processor's cache


class Neighbours:
    def __init__(self, perception: Perception) -> None:
        self._offsets, self._n_items = np.array(perception.attributes.offsets), len(perception)
        n_attributes = len(self._offsets)
        # The largest v·b - |b|²/2 is the least Euclidean distance between values v and beliefs b.
        closeness = perception.beliefs - perception.beliefs.square().sum(1, keepdim=True) / (2 * n_attributes)
        # One more matching label outweighs any difference in closeness.
        matches = 2 * n_attributes * perception.one_hot(perception.predicted)
        # An item's score is a sum of terms, one for each value and one for each request.
        terms = torch.cat([closeness, matches, torch.zeros_like(matches[:, :1])], 1).cpu()

        self._items = np.lexsort(
            perception.predicted.cpu().numpy().T[np.argsort(perception.attributes.sizes)]
        )
        padded = F.pad(terms[self._items].T, (0, -self._n_items % GROUP), value=-1e6)
        self._scores = padded.unflatten(1, (-1, GROUP)).transpose(0, 1).contiguous()  # (groups, terms, GROUP)
        self._bounds = self._scores.amax(2).T.contiguous()  # (terms, groups)
        # A query's key has its terms as digits. Odd bases keep keys apart even if they overflow.
        sizes = np.array(perception.attributes.sizes)
        self._digits = np.cumprod([1, *(sizes | 1), *np.full(n_attributes - 1, (2 * sizes.sum() + 1))])
        self._known: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # by depth: keys, and their items

    def __call__(
        self,
        values: np.ndarray,  # (sessions, draws, attributes)
        barred: np.ndarray,  # (sessions, any) items that may not be shown
        k: int,
        required: np.ndarray | None = None,  # like `values`; the items that match most of these come first
    ) -> np.ndarray:
        """(sessions, draws, k) items. Values that a session draws again get the next k nearest.

        The catalogue must hold k items for each draw, besides those that are barred.
        """
        n_sessions, n_draws, _ = values.shape
        terms = self._terms(values, required).reshape(n_sessions * n_draws, -1)
        keys = terms @ self._digits[: terms.shape[1]] + 1  # 0 marks an empty slot

        # Sorted, a session's equal draws form a run, which one search serves.
        order = (
            np.argsort(keys.reshape(-1, n_draws), kind="stable") + n_draws * np.arange(n_sessions)[:, None]
        )
        starts = np.ones(order.shape, dtype=bool)
        starts[:, 1:] = np.diff(keys[order]) != 0
        draw, needed = order[starts], k * np.diff(np.append(np.flatnonzero(starts), starts.size))

        found, left = np.empty(starts.size * k, dtype=np.int64), np.arange(len(draw))
        ends, depth, barred = needed.cumsum(), SHALLOW * k, barred.astype(np.int32)
        while len(left):
            ranked = self._remembered(terms[draw[left]], keys[draw[left]], min(depth, self._n_items))
            ranked = ranked[:, : barred.shape[1] + needed[left].max()]
            free = (barred[draw[left] // n_draws].T[:, None] != ranked.T).all(0).T
            place = free.cumsum(1)
            row, rank = np.nonzero(free & (place <= needed[left, None]))
            found[(ends - needed)[left[row]] + place[row, rank] - 1] = ranked[row, rank]
            left, depth = left[place[:, -1] < needed[left]], depth * DEEPER
        return found.reshape(-1, k)[order.ravel().argsort()].reshape(n_sessions, n_draws, k)

    def _terms(self, values: np.ndarray, required: np.ndarray | None) -> np.ndarray:
        if required is None:
            return values + self._offsets
        n_values = len(self._bounds) // 2
        asked = np.where(required < 0, n_values, required + self._offsets)
        return np.concatenate([values + self._offsets, asked + n_values], -1)

    def _remembered(self, terms: np.ndarray, keys: np.ndarray, depth: int) -> np.ndarray:
        """(rows, depth) items, nearest first. Each key has one slot, which a later key may take over."""
        if depth not in self._known:
            n_slots = KEPT // depth + 1
            self._known[depth] = np.zeros(n_slots, np.int64), np.zeros((n_slots, depth), np.int32)
        holder, items = self._known[depth]
        slots = keys % len(holder)
        ranked, missing = items[slots], np.flatnonzero(holder[slots] != keys)
        if len(missing):
            _, first, same = np.unique(keys[missing], return_index=True, return_inverse=True)
            ranked[missing] = self._search(terms[missing[first]], depth, 56 + 2 * depth)[same]
            missing = missing[np.unique(slots[missing], return_index=True)[1]]
            holder[slots[missing]], items[slots[missing]] = keys[missing], ranked[missing]
        return ranked

    def _search(self, terms: np.ndarray, depth: int, n_groups: int) -> np.ndarray:
        """In the `n_groups` groups with the highest bounds, and in more where that may miss an item."""
        all_groups, n_terms, _ = self._scores.shape
        n_groups, parts = min(n_groups, all_groups), []
        for rows in np.array_split(terms, min(len(terms), 1 + len(terms) * n_groups * GROUP // SCORED)):
            bounds = F.embedding_bag(torch.from_numpy(rows), self._bounds, mode="sum").numpy()
            groups = np.argpartition(-bounds, n_groups - 1)[:, :n_groups]
            wanted = (
                torch.from_numpy(groups * n_terms)[:, :, None] + torch.from_numpy(rows)[:, None]
            ).flatten(0, 1)
            scores = F.embedding_bag(wanted, self._scores.flatten(0, 1), mode="sum").view(len(rows), -1)
            best, places = scores.topk(depth)
            each = np.arange(len(rows))
            group, member = np.divmod(places.numpy(), GROUP)
            items = self._items[GROUP * groups[each[:, None], group] + member]
            unsure = best[:, -1].numpy() < bounds[each, groups[:, -1]]
            if n_groups < all_groups and unsure.any():
                items[unsure] = self._search(rows[unsure], depth, 3 * n_groups)
            parts.append(items)
        return np.concatenate(parts)
