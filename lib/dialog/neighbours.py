"""The items whose predicted attributes are nearest to given values (section 3.2).

The search is exact. It is most of a run's time if done plainly, as rejection asks for it up to a hundred
times in a turn. So it skips the groups of items that cannot hold an answer, and remembers its answers.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lib.dialog.perception import Perception

GROUP = 64  # similar items that share a bound on their scores
KEPT = 2**23  # item numbers remembered for each depth of search
SHALLOW, DEEPER = 4, 8  # a search finds that many items, and where they are too few, that many times more
FIRST_TRY = 18  # groups that are scored at first, besides one for each item wanted
JOINT = 2048  # combinations of values that a bundle of attributes may have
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

        by_size = np.argsort(perception.attributes.sizes)
        self._items = np.lexsort(perception.predicted.cpu().numpy().T[by_size])  # alike ones side by side
        padded = F.pad(terms[self._items].T, (0, -self._n_items % GROUP), value=-1e6).contiguous()
        self._scores = padded.unflatten(1, (-1, GROUP)).transpose(0, 1).contiguous()  # (groups, terms, GROUP)
        sizes = np.array(perception.attributes.sizes)
        self._bound(padded, sizes)
        # A query's key has its terms as digits. Odd bases keep keys apart even if they overflow.
        self._digits = np.cumprod([1, *(sizes | 1), *np.full(n_attributes - 1, (2 * sizes.sum() + 1))])
        self._known: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # by depth: keys, and their items
        self._taken = np.zeros((0, self._n_items), dtype=bool)  # all false between calls

    def _bound(self, terms: Tensor, sizes: np.ndarray) -> None:
        """Each group's highest score for each term, and then for each combination of a bundle's values.

        A group seldom holds one item that is best in several terms, so a bundle's bound is far tighter.
        """
        bundles = _bundles(sizes)
        bounds = [self._scores.amax(2).T]
        self._strides = np.zeros((len(sizes), len(bundles)), dtype=np.int64)  # from values to rows of bounds
        self._first_row = np.zeros(len(bundles), dtype=np.int64)
        for number, bundle in enumerate(bundles):
            self._strides[bundle, number] = np.cumprod([1, *sizes[bundle][:0:-1]])[::-1]
            self._first_row[number] = sum(map(len, bounds))
            combinations = torch.from_numpy(np.argwhere(np.ones(sizes[bundle])) + self._offsets[bundle])
            for some in combinations.split(16):
                bounds.append(F.embedding_bag(some, terms, mode="sum").unflatten(1, (-1, GROUP)).amax(2))
        self._bounds = torch.cat(bounds)  # (rows, groups)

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
            np.argsort(keys.reshape(-1, n_draws), kind="stable") + np.arange(0, len(keys), n_draws)[:, None]
        )
        starts = np.ones(order.shape, dtype=bool)
        starts[:, 1:] = np.diff(keys[order]) != 0
        first, lengths = order[starts], np.diff(np.flatnonzero(starts), append=starts.size)

        found = np.empty((len(keys), k), dtype=np.int64)
        with self._barring(barred):
            free = self._free(terms[first], keys[first], first // n_draws, k * lengths, SHALLOW * k)
        found[order.ravel()] = free.reshape(-1, k)
        return found.reshape(n_sessions, n_draws, k)

    @contextmanager
    def _barring(self, barred: np.ndarray) -> Iterator[None]:
        if len(barred) > len(self._taken):
            self._taken = np.zeros((len(barred), self._n_items), dtype=bool)
        places = np.arange(len(barred))[:, None], barred
        self._taken[places] = True
        try:
            yield
        finally:
            self._taken[places] = False

    def _free(
        self, terms: np.ndarray, keys: np.ndarray, session: np.ndarray, needed: np.ndarray, depth: int
    ) -> np.ndarray:
        """For each row in turn, as many of its nearest items as it needs, of those that are not barred."""
        ranked = self._remembered(terms, keys, min(depth, self._n_items))
        free = ~self._taken.ravel()[ranked + self._n_items * session[:, None]]
        place = free.cumsum(1)
        short = place[:, -1] < needed
        items = ranked[free & (place <= np.where(short, 0, needed)[:, None])]
        if not short.any():
            return items
        found, deeper = np.empty(needed.sum(), dtype=items.dtype), short.repeat(needed)
        found[~deeper] = items
        found[deeper] = self._free(terms[short], keys[short], session[short], needed[short], DEEPER * depth)
        return found

    def _terms(self, values: np.ndarray, required: np.ndarray | None) -> np.ndarray:
        if required is None:
            return values + self._offsets
        n_values = self._scores.shape[1] // 2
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
            ranked[missing] = self._search(terms[missing[first]], depth, FIRST_TRY + depth)[same]
            missing = missing[np.unique(slots[missing], return_index=True)[1]]
            holder[slots[missing]], items[slots[missing]] = keys[missing], ranked[missing]
        return ranked

    def _search(self, terms: np.ndarray, depth: int, n_groups: int) -> np.ndarray:
        """In the `n_groups` groups with the highest bounds, and in more where that may miss an item."""
        all_groups, n_terms, _ = self._scores.shape
        n_groups, parts = min(n_groups, all_groups), []
        for rows in np.array_split(terms, min(len(terms), 1 + len(terms) * n_groups * GROUP // SCORED)):
            values, requests = np.hsplit(rows, [len(self._offsets)])
            bundled = np.hstack([(values - self._offsets) @ self._strides + self._first_row, requests])
            bounds = F.embedding_bag(torch.from_numpy(bundled), self._bounds, mode="sum").numpy()
            groups = np.argpartition(-bounds, n_groups - 1)[:, :n_groups]
            wanted = torch.from_numpy(groups * n_terms)[:, :, None] + torch.from_numpy(rows)[:, None]
            scores = F.embedding_bag(wanted.flatten(0, 1), self._scores.flatten(0, 1), mode="sum")
            best, places = scores.view(len(rows), -1).topk(depth)
            each = np.arange(len(rows))
            group, member = np.divmod(places.numpy(), GROUP)
            items = self._items[GROUP * groups[each[:, None], group] + member]
            # No group that was left out has a higher bound than the last one taken.
            unsure = best[:, -1].numpy() < bounds[each, groups[:, -1]]
            if n_groups < all_groups and unsure.any():
                items[unsure] = self._search(rows[unsure], depth, 3 * n_groups)
            parts.append(items)
        return np.concatenate(parts)


def _bundles(sizes: np.ndarray) -> list[list[int]]:
    """The attributes in few sets, each with at most `JOINT` combinations of values or with one member."""
    bundles: list[list[int]] = []
    for attribute in np.argsort(-sizes):
        roomy = [bundle for bundle in bundles if sizes[[*bundle, attribute]].prod() <= JOINT]
        if roomy:
            roomy[0].append(attribute)
        else:
            bundles.append([attribute])
    return bundles
