from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from lib.dialog.environment import Sessions, ShoppingEnv, play, session_scores
from lib.dialog.rcr import evaluate
from lib.dialog.recommender import Choice, Recommender
from lib.nets import seeded


def scores(nets, task, reader, **choice):
    return session_scores(evaluate(nets, task, reader, Choice(**choice), Sessions(300, 0, 0))).mean()


def test_the_item_shown_is_the_nearest_one_left(task, reader, nets):
    agent = nets.agent(task, reader, Choice())
    with seeded(0):
        turns = pd.DataFrame(play(ShoppingEnv(task, 1), agent, 3))
    assert len(turns) > 5
    for number, step in enumerate(agent.steps, 1):
        values = step.shown.values
        distance = torch.cdist(task.perception.one_hot(torch.tensor(values)), task.perception.beliefs)[0]
        distance[turns["item"][:number].tolist()] = torch.inf
        assert distance[turns["item"][number]].item() == pytest.approx(distance.min().item(), abs=1e-3)


def test_naive_matching_and_rejection_each_cut_violations(task, reader, nets):
    plain = scores(nets, task, reader)
    assert scores(nets, task, reader, naive=True)["nv"] < plain["nv"] / 10

    class Oracle:
        width = 13
        of_comments, of_items = (
            staticmethod(lambda asked: asked),
            staticmethod(lambda visual: visual[:, -13:]),
        )
        join = staticmethod(lambda asked, has: 20 * (asked * (1 - has)).sum(-1) - 10)

    rejecting = Recommender(nets.policy, Oracle, task.perception, reader, Choice(retries=30), 1)
    with seeded(0):
        assert session_scores(play(ShoppingEnv(task, 100), rejecting, 0))["nv"].mean() < plain["nv"] / 5


@pytest.mark.parametrize(("k", "greedy"), [(1, False), (1, True), (3, False)])
def test_more_retries_than_items_show_nothing_twice(task, reader, nets, k, greedy):
    agent = nets.agent(replace(task, k=k), reader, Choice(retries=1000, threshold=0, greedy=greedy))
    with seeded(0):
        play(ShoppingEnv(replace(task, k=k), 1), agent, 3)  # the environment refuses a repeat
    assert any((step.first.items != step.shown.items).any() for step in agent.steps)


def test_a_greedy_agent_takes_the_most_probable_values(task, reader, nets):
    probs = torch.tensor([[[0.2, 0.5, 0.3], [0.4, 0.3, 0.3], [0.3, 0.3, 0.4]]] * 20)
    values, _ = nets.agent(task, reader, Choice(greedy=True)).propose(probs.log(), np.zeros((20, 1), int), 2)
    assert values.tolist() == [[[1, 0, 2]] * 2] * 20
