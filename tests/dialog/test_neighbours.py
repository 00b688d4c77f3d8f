import numpy as np
import pytest
import torch

from lib.dialog import neighbours
from lib.dialog.catalogue import EMPTY, Attributes
from lib.dialog.neighbours import Neighbours
from lib.dialog.perception import Perception


def catalogue(n_items, sizes, rng):
    beliefs = torch.tensor(np.hstack([rng.dirichlet([0.3] * size, n_items) for size in sizes])).float()
    values = tuple(tuple(map(str, range(size))) for size in sizes)
    return Perception(Attributes(tuple(map(str, range(len(sizes)))), values), None, None, beliefs)


@pytest.mark.parametrize(
    ("n_items", "sizes", "n_draws", "k"),
    [
        (7, (3, 5, 4), 2, 1),
        (100, (2, 2), 30, 3),
        (9001, (3, 5, 4), 1, 1),
        (9001, (3, 5, 4), 40, 2),
        (5000, (60,) * 12, 3, 1),
    ],
)
@pytest.mark.parametrize("with_requests", [False, True])
def test_the_search_equals_sorting_every_item(n_items, sizes, n_draws, k, with_requests, monkeypatch):
    monkeypatch.setattr(neighbours, "KEPT", 200)  # so that answers take each other's slots
    rng = np.random.default_rng(n_items)
    perception = catalogue(n_items, sizes, rng)
    search, beliefs = Neighbours(perception), perception.beliefs.double()
    for _ in range(2):
        values = rng.integers(sizes, size=(8, n_draws, len(sizes)))
        required = rng.integers(EMPTY, sizes, size=(8, 1, len(sizes))).repeat(n_draws, 1)
        required = required if with_requests else None
        barred = search(values, np.zeros((8, 0), int), 1, required)[:, :5, 0]
        found = search(values, barred, k, required)
        for session, draw in np.ndindex(8, n_draws):
            drawn = values[session, draw]
            cost = (perception.one_hot(torch.tensor(drawn)[None]) - beliefs).norm(dim=1).numpy()
            if with_requests:
                cost -= 100 * (perception.predicted.numpy() == required[session, draw]).sum(1)
            cost[barred[session]] = np.inf
            earlier = (values[session, :draw] == drawn).all(1).sum()
            expected = np.sort(cost)[k * earlier : k * (earlier + 1)]
            assert cost[found[session, draw]] == pytest.approx(expected, abs=1e-3)
