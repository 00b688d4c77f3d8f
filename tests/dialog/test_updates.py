import numpy as np
import pytest
import torch
from torch.nn import functional as F

from lib.dialog.environment import ShoppingEnv, play
from lib.dialog.recommender import Choice
from lib.dialog.updates import PPO, Decisions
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


class Bandit(Decisions):
    """Sessions of one choice between two values. The "policy" is their two logits and the critic's value."""

    @classmethod
    def paying(cls, rewards):
        session = torch.arange(3200)
        action, unused = session % 2, torch.zeros_like(session)
        reward = torch.tensor(rewards)[action]
        return cls((unused, session), unused, unused, action[:, None], reward, unused, unused)

    def forward(self, policy):
        return policy[:2].log_softmax(0).expand(len(self.reward), 1, 2), policy[2].repeat(len(self.reward))


def after_ppo(rewards, logit=0.0, exploration=0.0, progress=0.0):
    """The chance of the first value, and the critic's estimate."""
    policy = torch.tensor([logit, 0, 0], requires_grad=True)
    PPO(0, exploration)(policy, torch.optim.SGD([policy], 0.05), Bandit.paying(rewards), progress)
    return policy[:2].softmax(0)[0].item(), policy[2].item()


@pytest.mark.parametrize(("rewards", "edge"), [([3.0, 1.0], 0.5 * 1.2), ([1.0, 3.0], 0.5 * 0.8)])
def test_equation_8_moves_to_the_edge_of_the_trust_region_and_no_further(rewards, edge):
    chance, value = after_ppo(rewards)
    assert chance == pytest.approx(edge, abs=0.015)
    assert value == pytest.approx(2, abs=0.01), "the critic learns the mean reward"


def test_the_entropy_bonus_evens_the_chances_until_the_run_ends():
    early, last = (after_ppo([1.0, 1.0], logit=1.0, exploration=2, progress=done)[0] for done in (0, 1))
    assert early == pytest.approx(0.5, abs=0.01)
    assert last == pytest.approx(1 / (1 + np.exp(-1)))
