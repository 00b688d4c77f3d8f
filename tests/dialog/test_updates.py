import numpy as np
import pytest
import torch
from torch.nn import functional as F

from lib.dialog.environment import ShoppingEnv, play
from lib.dialog.recommender import Choice
from lib.dialog.updates import Decisions
from lib.nets import seeded


@pytest.fixture
def decisions(task, reader, nets):
    agent = nets.agent(task, reader, Choice())
    with seeded(0):
        return Decisions.of(play(ShoppingEnv(task, 10), agent, 0), agent)


def test_training_sees_the_probabilities_that_the_agent_acted_on(task, reader, nets):
    agent, acted = nets.agent(task, reader, Choice()), []
    hook = nets.policy.actor.register_forward_hook(lambda _, __, output: acted.append(output))
    decisions = Decisions.of(play(ShoppingEnv(task, 10), agent, 0), agent)
    hook.remove()
    replayed, _ = decisions.forward(nets.policy)
    assert torch.allclose(replayed, torch.cat(acted), atol=1e-4)
    some = torch.where(decisions.place[1] % 3 == 1)[0]
    assert torch.allclose(decisions[some].forward(nets.policy)[0], replayed[some], atol=1e-4)


def test_advantages_are_the_textbook_sum(decisions):
    reward, session = decisions.reward, decisions.place[1]
    value = torch.randn(len(reward), generator=torch.Generator().manual_seed(0))
    ours = decisions.advantages(value, 0.7)
    for rows in (torch.where(session == number)[0] for number in session.unique()):
        errors = (0.3 * reward[rows] + 0.7 * F.pad(value[rows][1:], (0, 1)) - value[rows]).numpy()
        expected = [errors[t:] @ (0.7 * 0.8) ** np.arange(len(rows) - t) for t in range(len(rows))]
        assert ours[rows].tolist() == pytest.approx(expected, abs=1e-4)
