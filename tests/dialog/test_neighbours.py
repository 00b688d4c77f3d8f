import numpy as np
import pytest
import torch

from lib.dialog import recommender
from lib.dialog.catalogue import EMPTY, Attributes
from lib.dialog.perception import Shelf
from lib.dialog.recommender import Neighbours


@pytest.mark.parametrize(("n_items", "depth"), [(7, 50), (100, 50), (3001, 5), (3001, 60)])
@pytest.mark.parametrize("with_requests", [False, True])
def test_the_search_equals_sorting_every_item(n_items, depth, with_requests, monkeypatch):
    monkeypatch.setattr(recommender, "KEPT", 100)  # so that the memory is emptied on the way
    rng, sizes = np.random.default_rng(n_items), (3, 5, 4)
    beliefs = torch.tensor(np.hstack([rng.dirichlet([0.3] * size, n_items) for size in sizes])).float()
    shelf = Shelf(
        Attributes(tuple("xyz"), tuple(tuple("abcde"[:size]) for size in sizes)), None, None, beliefs
    )
    search = Neighbours(shelf, depth)
    for _ in range(3):
        values = rng.integers(sizes, size=(40, 3))
        required = rng.integers(EMPTY, sizes, size=(40, 3)) if with_requests else None
        cost = torch.cdist(shelf.one_hot(torch.tensor(values)).double(), beliefs.double()).numpy()
        if with_requests:
            cost -= 100 * (shelf.predicted.numpy() == required[:, None]).sum(2)
        found = search(values, required)
        assert all(len(set(row)) == len(row) for row in found)
        assert np.take_along_axis(cost, found, 1) == pytest.approx(np.sort(cost)[:, :depth], abs=1e-3)
