import numpy as np
import pytest
import torch
from torch.nn import functional as F

from lib.dialog.baselines import evaluate_random
from lib.dialog.discriminator import SETS, Dialogues, equation_4, matching_costs
from lib.dialog.environment import Sessions, as_arrays
from lib.dialog.rcr import fit_discriminator
from lib.nets import TrainState


def test_equation_4_is_cross_entropy_with_the_two_sets_balanced():
    violating, respecting = torch.tensor([2.0, -1, 0.5]), torch.tensor([-3.0])
    parts = [
        F.binary_cross_entropy_with_logits(x, torch.full_like(x, y))
        for x, y in ((violating, 1), (respecting, 0))
    ]
    assert equation_4(violating, respecting).item() == pytest.approx(sum(parts).item())


@pytest.mark.parametrize("sets", SETS)
def test_the_sets_hold_true_violations_and_true_non_violations(task, reader, sets):
    has = torch.tensor(
        [
            [
                any(
                    label >= 0 and label + offset == request
                    for label, offset in zip(row, (0, 4, 8), strict=True)
                )
                for request in range(13)
            ]
            for row in task.labels
        ]
    )
    violating, respecting = SETS[sets](
        Dialogues(as_arrays(evaluate_random(task, Sessions(60, 0, 0))), reader), task
    )
    for pairs, expected in ((violating, True), (respecting, False)):
        assert len(pairs) > 100
        assert ((pairs.asked.bool() & ~has[pairs.item]).any(1) == expected).all()


def test_a_repeated_request_counts_once(task, reader):
    turns = evaluate_random(task, Sessions(30, 0, 0))
    requests = turns.query("not found").groupby("session")["request"].nunique().sum()
    assert [len(pairs) for pairs in SETS["assumption1"](Dialogues(as_arrays(turns), reader), task)] == [
        requests
    ] * 2


def test_an_item_is_judged_by_all_the_comments_before_it_and_no_other(task, reader):
    turns = evaluate_random(task, Sessions(10, 0, 0))
    pairs = Dialogues(as_arrays(turns), reader).recommendations()
    for row, asked in zip(turns.query("turn > 1").itertuples(), pairs.asked, strict=True):
        earlier = turns["request"][(turns["session"] == row.session) & (turns["turn"] < row.turn)]
        assert set(np.flatnonzero(asked.numpy())) == set(earlier)


@pytest.mark.parametrize("sets", SETS)
def test_the_discriminator_learns_from_scratch(task, reader, nets, sets):
    probe = as_arrays(evaluate_random(task, Sessions(50, 1, 0))), task.perception
    fit_discriminator(state := TrainState(nets), task, reader, sets, 2e-3, 1280, probe, 0)
    assert state.curve[0]["auc"] < 0.7 < 0.9 < state.curve[-1]["auc"]


def test_matching_finds_the_violations_when_perception_is_perfect(task, reader):
    turns = evaluate_random(task, Sessions(30, 0, 0))
    labelled = (task.labels[turns.query("turn > 1")["item"]] >= 0).all(1)
    played = Dialogues(as_arrays(turns), reader)
    assert (matching_costs(played.recommendations(), task.perception) == played.violates())[labelled].all()
