import pandas as pd
import pytest

from lib.dialog.recommender import Choice
from lib.studies import zappos

REJECTING = Choice(retries=3, threshold=0.7)


@pytest.mark.parametrize(
    ("method", "choice", "cap"),
    [
        ("rl", Choice(), None),
        ("rl_naive", Choice(naive=True), None),
        ("rcr", REJECTING, 2),
        ("rcr_penalty", Choice(), 2),
        ("rcr_rejection", REJECTING, 0),
    ],
)
def test_each_method_has_its_parts_of_rcr(method, choice, cap):
    entry, parameters = zappos.METHODS[method], {"retries": 3, "threshold": 0.7, "lambda_max": 2}
    settings = zappos.Settings(**parameters)
    training = entry.training(settings)
    assert entry.choice(settings) == choice
    assert (training.constraint and training.constraint.multiplier.cap) == cap
    assert training.choice == Choice(naive=choice.naive)
    assert entry.training(zappos.Settings(reject_in_training=True, **parameters)).choice == choice


@pytest.mark.slow
def test_an_experiment_holds_all_that_the_chapter_shows_and_records():
    settings = zappos.Settings(methods="random,start,ranking", n_dialogues=2)
    results = zappos.experiment(settings)
    table, gain = results.table.set_index("method"), results.gain(over="start").set_index("method")
    expected = table.loc[["random", "ranking"], ["ni", "nv"]] - table.loc["start", ["ni", "nv"]].astype(float)
    pd.testing.assert_frame_equal(gain[["ni", "nv"]], expected)

    assert list(results.extras) == ["dialogues", "perception", "language"]
    assert results.extras["dialogues"].groupby("method")["session"].nunique().between(2, 3).all()
    assert results.extras["perception"]["shelf"].tolist() == ["seen", "unseen"]
    assert not results.turns.duplicated(["method", "session", "item"]).any()

    again = zappos.experiment(zappos.Settings(methods="start", greedy=True, repeats=True))
    assert again.turns.duplicated(["session", "item"]).any()
