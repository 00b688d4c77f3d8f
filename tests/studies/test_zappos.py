from types import SimpleNamespace

import pandas as pd
import pytest

from lib.dialog.recommender import Choice
from lib.dialog.updates import Equation6
from lib.errors import InputError
from lib.studies import recorded, zappos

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
    assert training.choice == Choice()
    assert (
        entry.training(zappos.Settings(reject_in_training=True, match_in_training=True, **parameters)).choice
        == choice
    )


def test_methods_share_a_training_where_it_is_the_same():
    def trainings(**parameters):
        settings = zappos.Settings(methods="rl,rl_naive,rcr_rejection,rcr_penalty,rcr", **parameters)
        return len({zappos.METHODS[method].training(settings) for method in settings.methods})

    assert trainings() == 2
    assert trainings(lambda_max=0) == 1
    assert trainings(match_in_training=True) == 3
    assert trainings(match_in_training=True, reject_in_training=True) == 5


def test_the_papers_learner_has_its_own_defaults():
    how = zappos.METHODS["rl"].training(zappos.Settings(learner="reinforce", trust_radius=0.3))
    assert (how.update, how.optimiser, how.batch_size) == (Equation6(0.3, baseline=False), "adam", 32)
    with pytest.raises(InputError, match="learner = 'a2c'"):
        zappos.Settings(learner="a2c")


@pytest.mark.slow
def test_scores_along_the_way_end_with_the_tables():
    results = zappos.experiment(
        zappos.Settings(
            methods="ranking,rl",
            learner="reinforce",
            n_sessions=200,
            batch_sessions=5,
            eval_sessions=20,
            score_stages=True,
        )
    )
    stages = results.extras["stages"]
    assert stages["sessions"].tolist() == [5, 10, 20, 40, 80, 140, 200]
    assert stages["ni"].iloc[-1] == results.table["ni"].iloc[-1] and stages["nv"].nunique() > 3


@pytest.mark.slow
def test_an_experiment_holds_all_that_the_chapter_shows_and_records():
    settings = zappos.Settings(methods="random,start,ranking", n_dialogues=2)
    results = zappos.experiment(settings)
    table, gain = results.table.set_index("method"), results.gain(over="start").set_index("method")
    expected = table.loc[["random", "ranking"], ["ni", "nv"]] - table.loc["start", ["ni", "nv"]].astype(float)
    pd.testing.assert_frame_equal(gain[["ni", "nv"]], expected)

    assert list(results.extras) == ["dialogues", "perception", "language", "sessions"]
    assert results.extras["dialogues"].groupby("method")["session"].nunique().between(2, 3).all()
    assert results.extras["perception"]["shelf"].tolist() == ["seen", "unseen"]
    stored = SimpleNamespace(extras={"sessions": results.extras["sessions"].to_dict("records")})
    sessions = recorded.session_scores(stored)
    pd.testing.assert_frame_equal(sessions, results.scores[list(sessions)], check_dtype=False)
    assert recorded.session_scores(recorded.records("zappos_supervised")[0]).empty
    assert not results.turns.duplicated(["method", "session", "item"]).any()

    again = zappos.experiment(zappos.Settings(methods="start", greedy=True, repeats=True))
    assert again.turns.duplicated(["session", "item"]).any()
