import dataclasses
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from gymnasium.vector import VectorEnv

from lib.dialog.baselines import RandomItems, evaluate_random
from lib.dialog.catalogue import EMPTY
from lib.dialog.environment import Sessions, ShoppingEnv, play, play_sessions, session_scores
from lib.dialog.rcr import evaluate
from lib.dialog.recommender import Choice
from lib.errors import InputError
from lib.nets import seeded


def test_played_sessions_follow_the_protocol_turn_by_turn(task):
    turns = evaluate_random(replace(task, lambda_att=0.7), Sessions(60, 0, 0))
    scores, perception = session_scores(turns), task.perception
    assert set(turns.groupby("session")["found"].any()) == {True, False}
    for session, rows in turns.groupby("session"):
        assert rows["item"].is_unique
        assert rows["turn"].tolist() == list(range(1, len(rows) + 1))
        asked, violations = set(), 0
        for row in rows.itertuples():
            shown, wanted = task.labels[row.item], task.labels[row.target]
            wrong = {a for a in range(3) if wanted[a] != EMPTY and shown[a] != wanted[a]}
            violations += len(wrong & asked)
            distance = (perception.features[row.item] - perception.features[row.target]).norm().item()
            differing = (perception.predicted[row.item] != perception.predicted[row.target]).sum().item()
            penalty = 3 * (row.turn == 50 and bool(wrong))
            assert row.reward == pytest.approx(-distance - 0.7 * differing - penalty, abs=1e-5)
            assert row.found == (not wrong)
            if wrong:
                name, value = perception.attributes.requests[int(row.comment)]
                attribute = perception.attributes.names.index(name)
                assert attribute in wrong
                assert value == perception.attributes.values[attribute][wanted[attribute]]
                asked.add(attribute)
        assert row.found or row.turn == 50
        assert scores.loc[session].tolist() == [
            *(row.found and row.turn <= n for n in (10, 20, 30)),
            row.turn,
            violations,
        ]


def test_the_attribute_commented_on_is_uniform_among_the_wrong_ones(task):
    first = evaluate_random(task, Sessions(3000, 0, 0)).query("turn == 1")
    wanted = task.labels[first["target"]]
    all_wrong = first[((task.labels[first["item"]] != wanted) & (wanted != EMPTY)).all(1)]
    attribute = np.digitize(all_wrong["request"], task.perception.attributes.offsets) - 1
    assert np.bincount(attribute) / len(attribute) == pytest.approx([1 / 3] * 3, abs=0.05)


def test_in_evaluation_an_agent_receives_no_reward_label_or_target(task):
    received = []

    class Spy(RandomItems):
        def begin(self, *args, **kwargs):
            received.append((args, kwargs))

        def recommend(self, turn):
            received.append(turn)
            return super().recommend(turn)

    turns = play_sessions(Spy(len(task.perception), 1, np.random.default_rng(0)), task, Sessions(20, 0, 0))
    assert received[0] == ((20,), {})
    for number, turn in enumerate(received[1:], 1):
        assert set(vars(turn)) == {"session", "item", "comment", "shown"}
        history = turns[turns["session"].isin(turn.session) & (turns["turn"] <= number)]
        assert turn.shown.tolist() == history.groupby("session")["item"].agg(list).tolist()
        assert turn.comment == history.query("turn == @number")["comment"].tolist()
        assert turn.item.tolist() == turn.shown[:, -1].tolist()
    assert [field.name for field in dataclasses.fields(task.perception)] == [
        "attributes",
        "features",
        "components",
        "beliefs",
    ]


@pytest.mark.parametrize("choice", [Choice(), Choice(naive=True), Choice(retries=3, threshold=0.4)])
def test_the_recommender_acts_on_what_it_was_told_alone(task, reader, nets, choice):
    """Replayed without the environment, its labels or its rewards, it makes the same choices."""
    told = []
    weights = {name: value.clone() for name, value in nets.state_dict().items()}
    agent = nets.agent(task, reader, choice)
    recommend = agent.recommend
    agent.recommend = lambda turn: told.append((turn, recommend(turn))) or told[-1][1]
    play_sessions(agent, task, Sessions(20, 0, 0))
    blind = nets.agent(replace(task, labels=None, comments=None), reader, choice)
    with seeded(0):
        blind.begin(20)
        assert all((blind.recommend(turn) == items).all() for turn, items in told)
    assert all(torch.equal(value, weights[name]) for name, value in nets.state_dict().items())


def test_every_agent_meets_the_same_sessions(task, reader, nets):
    played = (
        evaluate_random(task, Sessions(40, 7, 1)),
        evaluate(nets, task, reader, Choice(), Sessions(40, 7, 2)),
    )
    pd.testing.assert_frame_equal(*(turns.query("turn == 1") for turns in played))


def test_more_items_a_turn_end_sessions_sooner(task):
    one, four = (evaluate_random(replace(task, k=k), Sessions(200, 0, 0)) for k in (1, 4))
    assert session_scores(four)["ni"].mean() < 0.6 * session_scores(one)["ni"].mean()


def test_it_is_a_gymnasium_vector_env_whose_slots_reset_alone(task):
    env = ShoppingEnv(task, 3)
    assert isinstance(env, VectorEnv)
    observation, before = env.reset(seed=0)
    assert observation in env.observation_space
    observation, *_ = env.step(env.action_space.sample())
    assert observation in env.observation_space
    again, after = env.reset(options={"reset_mask": np.array([False, True, False])})
    assert again["comment"] == (observation["comment"][0], "", observation["comment"][2])
    assert (before["target"] == after["target"]).tolist() == [True, False, True]


def test_a_repeated_item_and_too_small_a_catalogue_are_refused(task):
    class Stubborn(RandomItems):
        def recommend(self, turn):
            return turn.item[:, None]

    with pytest.raises(InputError, match="shown before"):
        play(ShoppingEnv(task, 5), Stubborn(0, 1, None), 0)
    with pytest.raises(InputError, match="lower k"):
        ShoppingEnv(replace(task, k=5), 1)


def test_with_repeats_allowed_nothing_is_barred(task):
    class Stubborn(RandomItems):
        def recommend(self, turn):
            assert turn.shown.shape == (len(turn.item), 0)
            return turn.item[:, None]

    turns = pd.DataFrame(play(ShoppingEnv(replace(task, repeats=True), 5), Stubborn(0, 1, None), 0))
    assert turns["turn"].max() == 50
    assert (turns.groupby("session")["item"].nunique() == 1).all()


@pytest.mark.parametrize("answer", [lambda n: np.arange(n), lambda n: np.ones((n, 1)), lambda n: [[1]]])
def test_an_answer_of_the_wrong_shape_or_type_is_refused(task, answer):
    class Careless(RandomItems):
        def recommend(self, turn):
            return answer(len(turn.item))

    with pytest.raises(InputError, match=r"whole numbers in the shape \(5, 1\)"):
        play(ShoppingEnv(task, 5), Careless(0, 1, None), 0)
