import copy
from dataclasses import replace

import pandas as pd
import pytest
import torch

from lib.dialog.discriminator import Dialogues
from lib.dialog.environment import Sessions, ShoppingEnv, play, session_scores
from lib.dialog.rcr import Constraint, Training, evaluate, fit_policy, fit_start
from lib.dialog.recommender import Choice
from lib.dialog.updates import PPO, Equation6
from lib.lagrangian import Multiplier
from lib.nets import TrainState, seeded


def scores(nets, task, reader, **choice):
    return session_scores(evaluate(nets, task, reader, Choice(**choice), Sessions(300, 0, 0))).mean()


def test_the_supervised_start_learns(task, reader, nets):
    before = scores(nets, task, reader)["ni"]
    fit_start(TrainState(nets), task, reader, 2560, 0)
    assert scores(nets, task, reader)["ni"] < before / 3


@pytest.mark.parametrize(
    "how",
    [
        Training(1024, 64, 2e-3, PPO(0.65, 0.4, 0.015, 2, True), Choice(), optimiser="muon"),
        Training(3072, 256, 1e-3, PPO(0.5, 0.8, 0.05, 1, False), Choice()),
    ],
)
def test_rl_learns_from_the_reward_alone(task, reader, nets, how):
    before = scores(nets, task, reader)["ni"]
    fit_policy(TrainState(nets), task, reader, how, 0)
    assert scores(nets, task, reader)["ni"] < 0.6 * before


def train(nets, task, reader, n_sessions, constraint):
    """Algorithm 1 with an update that only listens. Returns what that was given, and the curve."""
    given, state = [], TrainState(copy.deepcopy(nets))

    def update(policy, optimiser, decisions, progress):
        given.append(decisions)

    fit_policy(state, task, reader, Training(n_sessions, 256, 1e-3, update, Choice(), constraint), 0)
    return given, pd.DataFrame(state.curve)


@pytest.mark.parametrize("per_session", [False, True])
def test_one_step_of_algorithm_1_follows_equations_6_and_10(task, reader, nets, per_session):
    multiplier = Multiplier(alpha=0.1, step=1e-3, cap=10, value=2)
    (plain,), _ = train(nets, task, reader, 20, None)
    (penalised,), curve = train(
        nets, task, reader, 20, Constraint(multiplier, 1e-3, 16, "assumption1", per_session)
    )

    agent = nets.agent(task, reader, Choice())
    with seeded(1):  # the same sessions again
        turns = play(ShoppingEnv(task, 20), agent, int(torch.randint(2**62, ())))
    pairs = Dialogues(turns, reader).recommendations()
    chosen = (
        pd.DataFrame(turns)
        .query("turn > 1")
        .assign(cost=pairs.costs(nets.discriminator, task.perception).numpy())
    )
    sessions = chosen.groupby("session")["cost"]
    cost = chosen["cost"] / sessions.transform("size") if per_session else chosen["cost"]
    mean_cost = sessions.mean().mean() if per_session else cost.mean()

    assert plain.reward.tolist() == pytest.approx(chosen["reward"].tolist(), abs=1e-5)
    assert penalised.reward.tolist() == pytest.approx((chosen["reward"] - 2 * cost).tolist(), abs=1e-5)
    assert curve["cost"].item() == pytest.approx(mean_cost, abs=1e-5)
    assert curve["lambda"].item() == pytest.approx(2 + 20 * 1e-3 * (mean_cost - 0.1), abs=1e-5)


def test_a_discriminator_that_only_watches_leaves_the_policy_as_it_would_be(task, reader, nets):
    plain = Training(96, 16, 1e-3, Equation6(0.1, baseline=False), Choice())
    watched = replace(plain, constraint=Constraint(Multiplier(0, 0, 0), 1e-3, 16, "attributes", False))
    states = [TrainState(copy.deepcopy(nets)) for _ in range(2)]
    for state, how in zip(states, (plain, watched), strict=True):
        fit_policy(state, task, reader, how, 0)
    before, one, other = (net.policy.tracker.weight_ih_l0 for net in (nets, *(state.net for state in states)))
    assert torch.equal(one, other) and not torch.equal(one, before)
    assert sorted(states[0].stages) == [1, 2, 4], "of its six steps"


def test_under_rejection_the_cost_is_that_of_the_shoe_which_is_credited(task, reader, nets):
    constraint = Constraint(Multiplier(0, 0, 0), 1e-3, 16, "assumption1", False)
    costs = []
    for own_draws in (False, True):
        how = Training(
            8, 8, 1e-3, Equation6(0.1, baseline=False), Choice(retries=20, threshold=0), constraint, own_draws
        )
        fit_policy(state := TrainState(copy.deepcopy(nets)), task, reader, how, 0)
        costs.append(state.curve[0]["cost"])
    assert costs[0] < costs[1] - 0.02, "the least bad of 21 draws, against the first"


def test_the_multiplier_is_projected_and_the_discriminator_learns_as_sessions_arrive(task, reader, nets):
    constraint = Constraint(Multiplier(0.1, 0.02, 0.3), 1e-3, 16, "assumption1", False)
    _, curve = train(nets, task, reader, 514, constraint)
    assert curve["sessions"].tolist() == [256, 512, 514]
    assert curve["lambda"].tolist() == [0.3] * 3
    assert curve["loss"].iloc[-1] < 0.7 * curve["loss"].iloc[0]
