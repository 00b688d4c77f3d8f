import copy

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from lib.dialog.baselines import Sessions, evaluate, evaluate_random
from lib.dialog.discriminator import build_sets, equation_4
from lib.dialog.environment import ShoppingEnv, play, session_scores
from lib.dialog.rcr import (
    Constraint,
    Decisions,
    Networks,
    Training,
    algorithm_1,
    fit_discriminator,
    fit_start,
    matching_costs,
    truth,
)
from lib.dialog.recommender import Choice, Recommender
from lib.lagrangian import Multiplier
from lib.nets import build, seeded


@pytest.fixture
def nets(store):
    return build(lambda: Networks(store.shelf), 0, "cpu")


def scores(nets, store, reader, **choice):
    return session_scores(evaluate(nets, store, reader, Choice(**choice), Sessions(300, 0, 0))).mean()


def test_equation_4_is_cross_entropy_with_the_two_sets_balanced():
    violating, respecting = torch.tensor([2.0, -1, 0.5]), torch.tensor([-3.0])
    parts = [
        F.binary_cross_entropy_with_logits(x, torch.full_like(x, y))
        for x, y in ((violating, 1), (respecting, 0))
    ]
    assert equation_4(violating, respecting).item() == pytest.approx(sum(parts).item())


@pytest.mark.parametrize("sets", ["assumption1", "attributes"])
def test_the_sets_hold_true_violations_and_true_non_violations(store, reader, sets):
    has = torch.tensor(
        [
            [
                any(
                    label >= 0 and label + offset == request
                    for label, offset in zip(row, (0, 4, 8), strict=True)
                )
                for request in range(13)
            ]
            for row in store.labels
        ]
    )
    violating, respecting = build_sets(evaluate_random(store, Sessions(60, 0, 0)), store, reader, sets)
    for pairs, expected in ((violating, True), (respecting, False)):
        assert len(pairs) > 100
        assert ((pairs.asked.bool() & ~has[pairs.item]).any(1) == expected).all()


@pytest.mark.parametrize("sets", ["assumption1", "attributes"])
def test_the_discriminator_learns_from_scratch(store, reader, nets, sets):
    probe = evaluate_random(store, Sessions(50, 1, 0)), store.shelf
    curve = fit_discriminator(nets, store, reader, sets, 2e-3, 2560, probe, 0)
    assert curve["auc"].iloc[0] < 0.7 < 0.9 < curve["auc"].iloc[-1]


def test_matching_finds_the_violations_when_perception_is_perfect(store, reader):
    turns = evaluate_random(store, Sessions(30, 0, 0))
    labelled = (store.labels[turns.query("turn > 1")["item"]] >= 0).all(1)
    assert (matching_costs(turns, store.shelf, reader).numpy() == truth(turns))[labelled].all()


def test_the_item_shown_is_the_nearest_one_left(store, reader, nets):
    agent = nets.agent(store, reader, Choice())
    with seeded(0):
        turns = play(ShoppingEnv(store, 1), agent, 3)
    assert len(turns) > 5
    for number, values in enumerate(agent.actions, 1):
        distance = torch.cdist(store.shelf.one_hot(torch.tensor(values)), store.shelf.beliefs)[0]
        distance[turns["item"][:number].tolist()] = torch.inf
        assert distance[turns["item"][number]].item() == pytest.approx(distance.min().item(), abs=1e-3)


def test_naive_matching_and_rejection_each_cut_violations(store, reader, nets):
    plain = scores(nets, store, reader)
    assert scores(nets, store, reader, naive=True)["nv"] < plain["nv"] / 10

    def oracle(asked, visual):
        return 20 * (asked * (1 - visual[..., -13:])).sum(-1) - 10

    rejecting = Recommender(nets.policy, oracle, store.shelf, reader, Choice(retries=30), 1)
    with seeded(0):
        assert session_scores(play(ShoppingEnv(store, 100), rejecting, 0))["nv"].mean() < plain["nv"] / 5


def test_training_sees_the_probabilities_that_the_agent_acted_on(store, reader, nets):
    acted = []
    hook = nets.policy.actor.register_forward_hook(lambda _, __, output: acted.append(output))
    played = play(ShoppingEnv(store, 10), nets.agent(store, reader, Choice()), 0)
    hook.remove()
    replayed, _ = Decisions.of(played, reader).forward(nets.policy, store.shelf)
    assert torch.allclose(replayed, torch.cat(acted), atol=1e-4)
    decisions = Decisions.of(played, reader)
    some = torch.where(decisions.place[1] % 3 == 1)[0]
    assert torch.allclose(decisions[some].forward(nets.policy, store.shelf)[0], replayed[some], atol=1e-4)


def test_advantages_are_the_textbook_sum(store, reader):
    decisions = Decisions.of(evaluate_random(store, Sessions(10, 0, 0)), reader)
    reward, session = decisions.reward, decisions.place[1]
    value = torch.randn(len(reward), generator=torch.Generator().manual_seed(0))
    ours = decisions.advantages(value, 0.7)
    for rows in (torch.where(session == number)[0] for number in session.unique()):
        errors = (0.3 * reward[rows] + 0.7 * F.pad(value[rows][1:], (0, 1)) - value[rows]).numpy()
        expected = [errors[t:] @ (0.7 * 0.8) ** np.arange(len(rows) - t) for t in range(len(rows))]
        assert ours[rows].tolist() == pytest.approx(expected, abs=1e-4)


def test_the_supervised_start_learns(store, reader, nets):
    before = scores(nets, store, reader)["ni"]
    fit_start(nets, store, reader, 2560, 0)
    assert scores(nets, store, reader)["ni"] < before / 3


def test_rl_learns_from_the_reward_alone(store, reader, nets):
    before = scores(nets, store, reader)["ni"]
    algorithm_1(nets, store, reader, Training(3072, 1e-3, Choice(), 0.5, 0.05), 0)
    assert scores(nets, store, reader)["ni"] < 0.6 * before


@pytest.mark.parametrize("per_session", [False, True])
def test_the_multiplier_is_projected_and_reaches_the_policy(store, reader, nets, per_session):
    def train(cap):
        trained, constraint = (
            copy.deepcopy(nets),
            Constraint(Multiplier(0.1, 0.02, cap), 1e-3, "assumption1", per_session),
        )
        return trained.policy, algorithm_1(
            trained, store, reader, Training(514, 1e-3, Choice(), 0.5, 0.05, constraint), 0
        )

    (free, free_curve), (bound, bound_curve) = train(0), train(0.3)
    assert bound_curve["sessions"].tolist() == [256, 512, 514]
    assert (free_curve["lambda"].max(), bound_curve["lambda"].max()) == (0, 0.3)
    assert not torch.equal(free.tracker.weight_hh_l0, bound.tracker.weight_hh_l0)
