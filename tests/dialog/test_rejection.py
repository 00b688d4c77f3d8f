import numpy as np
import pytest
import torch

from lib.dialog.rejection import Draws, Screen, reject


@pytest.mark.parametrize("most", [1, 2, 11, 12, 150])
def test_rounds_of_draws_give_what_drawing_one_by_one_does(most):
    """Session s draws the items 0, 1, 2, ... in that order."""
    costs = np.random.default_rng(most).random((200, 150)) ** (1 / np.arange(1, 201))[:, None]

    def propose(rows, barred, n):
        assert (barred == np.arange(barred.shape[1])).all(), "all that was tried is barred"
        items = np.tile(barred.shape[1] + np.arange(n), (len(rows), 1))[..., None]
        return Draws(-items, items)

    first = Draws(np.zeros((200, 1), int), np.zeros((200, 1), int))
    shown = reject(
        first,
        np.zeros((200, 0), int),
        propose,
        lambda rows, items: costs[rows[:, None], items[..., 0]],
        0.9,
        most,
    )
    expected = [next((j for j in range(most) if row[j] <= 0.9), row[:most].argmin()) for row in costs]
    assert shown.items[:, 0].tolist() == (-shown.values[:, 0]).tolist() == expected
    assert not first.items.any(), "the policy's own draw is kept for learning"


@torch.no_grad()
def test_the_screen_gives_the_discriminators_costs_as_comments_arrive(task, reader, nets):
    rng, screen = np.random.default_rng(0), Screen(nets.discriminator, task.perception, 9)
    asked = torch.zeros(9, 13)
    for _ in range(12):
        session = np.flatnonzero(rng.random(9) < 0.7)
        text, items = (
            reader(rng.integers(4, size=len(session)).astype(str)),
            rng.integers(30, size=(len(session), 50, 2)),
        )
        asked[session] = torch.maximum(asked[session], text)
        screen.hear(session, text)
        expected = (
            nets.discriminator(asked[session, None, None], task.perception.visual[items]).sigmoid().mean(2)
        )
        assert screen(session, items) == pytest.approx(expected.numpy(), abs=1e-5)
