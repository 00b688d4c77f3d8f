from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from lib.dialog.environment import ShoppingEnv, play
from lib.dialog.recommender import Choice
from lib.dialog.updates import PPO, Decisions, Equation6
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
    assert torch.allclose(replayed, decisions.log_probs, atol=1e-4)
    some = torch.where(decisions.place[1] % 3 == 1)[0]
    assert torch.allclose(decisions[some].forward(nets.policy)[0], replayed[some], atol=1e-4)


def test_advantages_are_the_textbook_sum(decisions):
    reward, session = decisions.reward, decisions.place[1]
    value = torch.randn(len(reward), generator=torch.Generator().manual_seed(0))
    ours = decisions.advantages(value, 0.7, 0.8)
    for rows in (torch.where(session == number)[0] for number in session.unique()):
        errors = (0.3 * reward[rows] + 0.7 * F.pad(value[rows][1:], (0, 1)) - value[rows]).numpy()
        expected = [errors[t:] @ (0.7 * 0.8) ** np.arange(len(rows) - t) for t in range(len(rows))]
        assert ours[rows].tolist() == pytest.approx(expected, abs=1e-4)


class Bandit(Decisions):
    """Sessions of one choice between two values. The "policy" is their two logits and the critic's value."""

    @classmethod
    def paying(cls, rewards, logit=0.0):
        session = torch.arange(3200)
        action, unused = session % 2, torch.zeros_like(session)
        reward = torch.tensor(rewards)[action]
        log_probs = torch.tensor([logit, 0]).log_softmax(0).expand(len(session), 1, 2)
        drawn = action[:, None]
        return cls(
            (unused, session), *[unused] * 3, log_probs, drawn, unused, reward, unused, 0 * drawn, unused
        )

    def states(self, policy):
        return len(self.reward)

    def value(self, policy, state):
        return policy[2].repeat(len(self.reward))

    def forward(self, policy):
        return policy[:2].log_softmax(0).expand(len(self.reward), 1, 2), self.value(policy, None)


def after_ppo(rewards, logit=0.0, exploration=0.0, progress=0.0, factored=True):
    """The chance of the first value, and the critic's estimate."""
    policy = torch.tensor([logit, 0, 0], requires_grad=True)
    PPO(0.0, 0.0, exploration, 1, factored)(
        policy, torch.optim.SGD([policy], 0.05), Bandit.paying(rewards, logit), progress
    )
    return policy[:2].softmax(0)[0].item(), policy[2].item()


@pytest.mark.parametrize(("rewards", "edge"), [([3.0, 1.0], 0.5 * 1.2), ([1.0, 3.0], 0.5 * 0.8)])
@pytest.mark.parametrize("factored", [False, True])
def test_equation_8_moves_to_the_edge_of_the_trust_region_and_no_further(rewards, edge, factored):
    chance, value = after_ppo(rewards, factored=factored)
    assert chance == pytest.approx(edge, abs=0.015)
    assert value == pytest.approx(2, abs=0.01), "the critic learns the mean reward"


def test_advantages_by_attribute_keep_the_gradient_and_lose_noise(decisions):
    n, chances = 200_000, torch.tensor([[0.2, 0.8], [0.5, 0.5], [0.7, 0.3]])
    with seeded(0):
        action = torch.multinomial(chances, n, replacement=True).T
    wanted = torch.zeros_like(action)
    hits = (action == wanted).float()
    reward = hits @ torch.tensor([1.0, 2, 3]) + hits[:, 0] * hits[:, 1]
    drawn = replace(decisions, action=action, wanted=wanted, log_probs=chances.log().expand(n, 3, 2))
    advantage = drawn.by_attribute(reward - reward.mean())
    # For the logit of the wanted value: p (1 - p) times what that value adds to the mean reward.
    exact = chances.prod(1) * torch.tensor([1 + 0.5, 2 + 0.2, 3])
    assert ((hits - chances[:, 0]) * advantage).mean(0).tolist() == pytest.approx(exact.tolist(), abs=0.005)
    assert (advantage.var(0) < 0.6 * reward.var()).all()


class Logits(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.theta = torch.nn.Parameter(torch.zeros(3))

    def actor(self, n_rows):
        return self.theta[:2].log_softmax(0).expand(n_rows, 1, 2)


@pytest.mark.parametrize(
    ("radius", "baseline", "moved"), [(1, False, 0.5), (0.1, False, 0.1 / 2**0.5), (1, True, 0)]
)
def test_equation_6_climbs_the_reward_and_stays_in_its_ball(radius, baseline, moved):
    """Only the first value was drawn, and it paid -1. A baseline leaves no gradient."""
    policy, played = Logits(), Bandit.paying([-1.0, 0.0])[torch.arange(0, 100, 2)]
    Equation6(radius, baseline)(policy, torch.optim.SGD(policy.parameters(), 1), played, 0)
    assert policy.theta.tolist() == pytest.approx([-moved, moved, 0])


@pytest.mark.parametrize("choice", [Choice(naive=True), Choice(retries=5, threshold=0)])
def test_a_policy_can_be_credited_with_its_own_draws(task, reader, nets, choice):
    agent = nets.agent(task, reader, choice)
    with seeded(0):
        shown = Decisions.of(play(ShoppingEnv(task, 20), agent, 0), agent)
    own = shown.as_drawn(agent.steps, task)
    assert (own.item != shown.item).float().mean() > 0.5
    matched = (task.perception.predicted[own.item] == own.action).all(1)
    assert matched.float().mean() > 0.95, "every kind is there three times, so few are used up"
    for decisions in (shown, own):
        failed = -3.0 * (
            decisions.reward < torch.tensor(-2.9 + task.reward(decisions.item, decisions.target))
        )
        assert (decisions.reward - failed).numpy() == pytest.approx(
            task.reward(decisions.item, decisions.target), abs=1e-5
        )
        assert (decisions.place[0][failed < 0] == 48).all()


def test_the_entropy_bonus_evens_the_chances_until_the_run_ends():
    early, last = (after_ppo([1.0, 1.0], logit=1.0, exploration=2, progress=done)[0] for done in (0, 1))
    assert early == pytest.approx(0.5, abs=0.01)
    assert last == pytest.approx(1 / (1 + np.exp(-1)))
