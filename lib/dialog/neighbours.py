"""The items nearest to some attribute values (section 3.2), exactly and with few scans of the catalogue."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lib.dialog.perception import Shelf

GROUP = 32  # items whose best stands for all in the first round of a search
KEPT = 2**24  # item numbers remembered, at most


class Neighbours:
    """A policy soon draws the same few thousand combinations of values again, so answers are kept."""

    def __init__(self, shelf: Shelf, depth: int) -> None:
        self.depth = min(depth, len(shelf))
        self._offsets = shelf.attributes.offsets
        n_attributes = len(self._offsets)
        # The largest v·b - |b|²/2 is the least Euclidean distance between values v and beliefs b.
        closeness = shelf.beliefs - shelf.beliefs.square().sum(1, keepdim=True) / (2 * n_attributes)
        # One more matching label outweighs any difference in closeness.
        matches = 2 * n_attributes * shelf.one_hot(shelf.predicted)
        table = torch.cat([closeness, matches, torch.zeros_like(matches[:, :1])], 1).T
        self._table = F.pad(table, (0, -len(shelf) % GROUP), value=-1e6).contiguous()
        self._known: dict[bytes, np.ndarray] = {}

    def __call__(self, values: np.ndarray, required: np.ndarray | None = None) -> np.ndarray:
        """(rows, depth) items, nearest first. Those that match most `required` labels precede the rest."""
        terms = values + self._offsets
        if required is not None:
            n_values = len(self._table) // 2
            terms = np.hstack([terms, np.where(required < 0, n_values, required + self._offsets) + n_values])
        keys = np.ascontiguousarray(terms, np.int32).view(f"V{4 * terms.shape[1]}")[:, 0].tolist()
        if len(self._known) * self.depth > KEPT:
            self._known.clear()
        new = {key: row for row, key in enumerate(keys) if key not in self._known}
        if new:
            queries = torch.as_tensor(terms[list(new.values())], device=self._table.device)
            found = torch.cat([self._search(part) for part in queries.split(16)])
            self._known.update(zip(new, found.int().cpu().numpy(), strict=True))
        return np.array([self._known[key] for key in keys], dtype=np.int64)

    def _search(self, terms: Tensor) -> Tensor:
        scores = F.embedding_bag(terms, self._table, mode="sum")  # (rows, items)
        grouped = scores.view(len(terms), GROUP, -1)
        n_groups = grouped.shape[2]
        # The best items all lie in the groups with the best maxima. Sorting only those is much faster.
        groups = grouped.amax(1).topk(min(self.depth, n_groups), sorted=False).indices
        items = (groups[:, :, None] + n_groups * torch.arange(GROUP, device=terms.device)).flatten(1)
        return items.gather(1, scores.gather(1, items).topk(self.depth).indices)
