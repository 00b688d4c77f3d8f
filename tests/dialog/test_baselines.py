import itertools

import numpy as np
import pytest
import torch

from lib.dialog.baselines import Posterior, Ranking, evaluate_posterior, evaluate_ranking
from lib.dialog.catalogue import Attributes
from lib.dialog.environment import Sessions, Turn, session_scores

ATTRIBUTES = Attributes(tuple("xyz"), (tuple("ab"),) * 3)
KINDS = np.array(list(itertools.product(range(3), repeat=3)))


def read(comments):
    return torch.eye(6)[[int(comment) for comment in comments]]


@pytest.mark.parametrize("seed", range(5))
def test_the_posterior_equals_bayes_rule_by_enumeration(seed):
    rng = np.random.default_rng(seed)
    beliefs = rng.dirichlet([1] * 3, (12, 3))
    is_kind = beliefs[:, np.arange(3), KINDS].prod(2)  # (items, kinds)
    wrong = (KINDS[:, None] != KINDS) & (KINDS != 0)  # (the item's kind, the target's, attributes)
    agent = Posterior(ATTRIBUTES, torch.tensor(beliefs).float(), torch.tensor(KINDS), read, 1)
    agent.begin(1)
    expected, shown = is_kind.sum(0), [0]
    for attribute in rng.permutation(3)[:2]:
        label = rng.integers(2)
        picked = wrong[:, :, attribute] / wrong.sum(2).clip(1) * (KINDS[:, attribute] == label + 1)
        expected = expected * (is_kind[shown[-1]] @ picked)
        expected /= expected.sum()
        turn = Turn(np.array([0]), np.array(shown[-1:]), [str(2 * attribute + label)], np.array([shown]))
        chosen = agent.recommend(turn)[0, 0]
        assert agent.weights[0].numpy() == pytest.approx(expected[agent.kinds.numpy() @ [9, 3, 1]], abs=1e-3)
        success = is_kind @ ~wrong.any(2) @ expected
        success[shown] = 0
        assert success[chosen] == pytest.approx(success.max(), abs=1e-3)
        shown.append(chosen)


def test_the_ranking_multiplies_the_chances_of_what_was_asked_for():
    beliefs = torch.tensor([[0.5] * 6, [0.9, 0, 0.2, 0, 0, 0], [0.6, 0, 0.6, 0, 0, 0], [1, 0, 0.1, 0, 0, 0]])
    agent = Ranking(beliefs, read, 2)
    agent.begin(1)
    turns = [Turn(np.array([0]), np.array([0]), [comment], np.array([[0]])) for comment in "02"]
    assert [agent.recommend(turn).tolist() for turn in turns] == [[[3, 1]], [[2, 1]]]


def test_with_true_labels_nothing_is_violated_and_the_posterior_is_no_slower(task, reader):
    truth, sessions = np.eye(6, dtype=np.float32)[task.labels + 1], Sessions(500, 0, 0)
    floor = session_scores(evaluate_posterior(truth, task.labels, task, reader, sessions))
    assert floor["nv"].max() == 0
    assert floor["ni"].max() <= 4, "a turn for each attribute, after the first"
    assert floor["ni"].mean() < session_scores(evaluate_ranking(task, reader, sessions))["ni"].mean()
