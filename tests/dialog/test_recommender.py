import numpy as np
import pytest
import torch

from lib.dialog import recommender
from lib.dialog.catalogue import EMPTY, Attributes
from lib.dialog.environment import Sessions, ShoppingEnv, Turn, play, session_scores
from lib.dialog.perception import Perception
from lib.dialog.rcr import evaluate
from lib.dialog.recommender import Choice, Neighbours, Recommender
from lib.nets import seeded


def scores(nets, task, reader, **choice):
    return session_scores(evaluate(nets, task, reader, Choice(**choice), Sessions(300, 0, 0))).mean()


@pytest.mark.parametrize(("n_items", "depth"), [(7, 50), (100, 50), (3001, 5), (3001, 60)])
@pytest.mark.parametrize("with_requests", [False, True])
def test_the_search_equals_sorting_every_item(n_items, depth, with_requests, monkeypatch):
    monkeypatch.setattr(recommender, "KEPT", 100)  # so that the memory is emptied on the way
    rng, sizes = np.random.default_rng(n_items), (3, 5, 4)
    beliefs = torch.tensor(np.hstack([rng.dirichlet([0.3] * size, n_items) for size in sizes])).float()
    perception = Perception(
        Attributes(tuple("xyz"), tuple(tuple("abcde"[:size]) for size in sizes)), None, None, beliefs
    )
    search = Neighbours(perception, depth)
    for _ in range(3):
        values = rng.integers(sizes, size=(40, 3))
        required = rng.integers(EMPTY, sizes, size=(40, 3)) if with_requests else None
        cost = torch.cdist(perception.one_hot(torch.tensor(values)).double(), beliefs.double()).numpy()
        if with_requests:
            cost -= 100 * (perception.predicted.numpy() == required[:, None]).sum(2)
        found = search(values, required)
        assert all(len(set(row)) == len(row) for row in found)
        assert np.take_along_axis(cost, found, 1) == pytest.approx(np.sort(cost)[:, :depth], abs=1e-3)


def test_the_item_shown_is_the_nearest_one_left(task, reader, nets):
    agent = nets.agent(task, reader, Choice())
    with seeded(0):
        turns = play(ShoppingEnv(task, 1), agent, 3)
    assert len(turns) > 5
    for number, values in enumerate(agent.actions, 1):
        distance = torch.cdist(task.perception.one_hot(torch.tensor(values)), task.perception.beliefs)[0]
        distance[turns["item"][:number].tolist()] = torch.inf
        assert distance[turns["item"][number]].item() == pytest.approx(distance.min().item(), abs=1e-3)


def test_naive_matching_and_rejection_each_cut_violations(task, reader, nets):
    plain = scores(nets, task, reader)
    assert scores(nets, task, reader, naive=True)["nv"] < plain["nv"] / 10

    def oracle(asked, visual):
        return 20 * (asked * (1 - visual[..., -13:])).sum(-1) - 10

    rejecting = Recommender(nets.policy, oracle, task.perception, reader, Choice(retries=30), 1)
    with seeded(0):
        assert session_scores(play(ShoppingEnv(task, 100), rejecting, 0))["nv"].mean() < plain["nv"] / 5


def test_if_every_choice_is_rejected_the_least_bad_is_shown(task, reader, nets):
    judged = []

    def objecting(asked, visual):
        judged.append(5 + visual[..., 0])
        return judged[-1]

    agent = Recommender(nets.policy, objecting, task.perception, reader, Choice(retries=5), 1)
    agent.begin(20)
    with seeded(0):
        items = agent.recommend(Turn(np.arange(20), np.zeros(20, int), ["0"] * 20, np.zeros((20, 1), int)))
    assert len(judged) == 6
    assert torch.equal(5 + task.perception.visual[items, 0], torch.stack(judged).amin(0))


def test_a_greedy_agent_takes_the_most_probable_values(task, reader, nets):
    probs = torch.tensor([[[0.2, 0.5, 0.3], [0.4, 0.3, 0.3], [0.3, 0.3, 0.4]]] * 20)
    values, _ = nets.agent(task, reader, Choice(greedy=True)).propose(probs, np.zeros((20, 1), int))
    assert values.tolist() == [[1, 0, 2]] * 20
