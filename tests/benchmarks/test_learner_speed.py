"""How soon each learner reaches NI 15 on the real training catalogue, from random weights, on one thread.

The peer is sb3-contrib's RecurrentPPO with a network of our size. It is given our vectorised environment, our
text encoder and our search for the nearest items, and its sessions restart one by one.
"""

import os
import time
from contextlib import suppress

import numpy as np
import pytest
from torch import nn

from lib.dialog.environment import MAX_TURNS, Sessions, ShoppingEnv, play_sessions, session_scores
from lib.dialog.neighbours import Neighbours
from lib.dialog.rcr import Networks, fit_policy
from lib.dialog.recommender import Choice
from lib.nets import TrainState, build
from lib.studies import zappos

pytestmark = [
    pytest.mark.benchmark,
    pytest.mark.skipif(not os.environ.get("RECBOOK_DATA"), reason="needs RECBOOK_DATA"),
]

TARGET, USERS = 15, Sessions(1000, 0, 0)
PATIENCE = 150  # seconds
TUNED = {  # the best of the settings in the manual's page on performance
    "n_envs": 256,
    "n_steps": 8,
    "batch_size": 1024,
    "n_epochs": 2,
    "learning_rate": 3e-3,
    "gamma": 0.5,
    "gae_lambda": 0.8,
    "ent_coef": 0.025,
}


class Over(Exception):
    pass


class Watch:
    """Stops the clock now and then, to score the learner's agent on the same users."""

    def __init__(self, task, patience=PATIENCE):
        self.task, self.patience, self.resumed = task, patience, time.process_time()
        self.scores = [(0.0, MAX_TURNS)]  # seconds of training, and NI

    def look(self, agent):
        (before, ni), since = self.scores[-1], time.process_time() - self.resumed
        if since > np.clip((ni - TARGET) / 8, 0.7, 5):
            ni = session_scores(play_sessions(agent, self.task, USERS))["ni"].mean()
            self.scores.append((before + since, ni))
            if ni <= TARGET or before + since > self.patience:
                raise Over
            self.resumed = time.process_time()

    @property
    def seconds(self):
        (earlier, above), (later, below) = self.scores[-2:]
        return np.interp(TARGET, [below, above], [later, earlier]) if below <= TARGET else np.inf


def ours(task, reader, seed, patience=PATIENCE, **parameters):
    how = zappos.METHODS["rl"].training(zappos.Settings(profile="paper", **parameters))
    nets = build(lambda: Networks(task.perception), seed, "cpu")
    agent, watch = nets.agent(task, reader, Choice()), Watch(task, patience)

    class Curve(list):
        def append(self, batch):
            watch.look(agent)

    with suppress(Over):
        fit_policy(TrainState(nets, curve=Curve()), task, reader, how, seed)
    return watch


def recurrent_ppo(task, reader, seed, n_envs, patience=PATIENCE, **parameters):
    from gymnasium import spaces
    from sb3_contrib import RecurrentPPO
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
    from stable_baselines3.common.vec_env import VecEnv

    perception = task.perception
    visual, n_inputs = perception.visual.numpy(), perception.visual.shape[1] + perception.beliefs.shape[1]

    def inputs(item, comment):
        return np.hstack([visual[item], 16 * reader(comment).numpy()])

    class Agent:
        nearest = Neighbours(perception)

        def begin(self, n_sessions):
            self.state = np.zeros((2, 1, n_sessions, 128), np.float32)

        def recommend(self, turn):
            values, state = peer.predict(inputs(turn.item, turn.comment), self.state[:, :, turn.session])
            self.state[:, :, turn.session] = state
            return self.nearest(values[:, None], turn.shown, 1)[:, 0]

    class Shopping(VecEnv):
        get_attr = set_attr = env_method = env_is_wrapped = lambda self, *_: [None] * self.num_envs

        def __init__(self):
            actions = spaces.MultiDiscrete(perception.attributes.sizes)
            super().__init__(n_envs, spaces.Box(-20, 20, (n_inputs,)), actions)
            self.env, self.nearest = ShoppingEnv(task, n_envs), Neighbours(perception)

        def reset(self):
            self.env.reset(seed=seed)
            return self.advance(np.zeros((n_envs, 1), int))[0]

        def step_async(self, values):
            self.items = self.nearest(values[:, None], self.shown, 1)[:, 0]

        def step_wait(self):
            watch.look(agent)
            return *self.advance(self.items), [{} for _ in range(n_envs)]

        def advance(self, items):
            seen, reward, found, failed, _ = self.env.step(items)
            ended = found | failed
            self.env.reset(options={"reset_mask": ended})
            self.shown = seen["shown"][:, : MAX_TURNS - 1, 0]
            scaled = (1 - parameters["gamma"]) * reward  # as ours are
            return inputs(seen["item"], seen["comment"]), scaled, ended

        def close(self):
            pass

    class Match(BaseFeaturesExtractor):
        def __init__(self, space):
            super().__init__(space, 128)
            self.layers = Networks(perception).policy.match

        def forward(self, inputs):
            return self.layers(inputs)

    network = {
        "features_extractor_class": Match,
        "lstm_hidden_size": 128,
        "shared_lstm": True,
        "enable_critic_lstm": False,
        "net_arch": {"pi": [128, 128], "vf": [128]},
        "activation_fn": nn.ReLU,
    }
    agent, watch = Agent(), Watch(task, patience)
    peer = RecurrentPPO(
        "MlpLstmPolicy", Shopping(), policy_kwargs=network, seed=seed, device="cpu", **parameters
    )
    peer.policy.lstm_actor.bias_hh_l0.data[128:256] += 3  # as ours, it starts by forgetting little
    with suppress(Over):
        peer.learn(10**9)
    return watch


def test_against_recurrent_ppo(shoe_world):
    task, reader, seconds = shoe_world.tasks["seen"], shoe_world.reader, {"ours": [], "RecurrentPPO": []}
    ours(
        task, reader, 0
    )  # or the first to be timed would pay for torch's imports and for reading the comments
    for seed in (1, 2, 3, 10, 11, 12, 13):  # neither was tuned with these
        for name, watch in (
            ("ours", ours(task, reader, seed)),
            ("RecurrentPPO", recurrent_ppo(task, reader, seed, **TUNED)),
        ):
            seconds[name].append(watch.seconds)
            print(f"\n{name}, seed {seed}: {watch.seconds:.1f} s", end="")
    our_time, their_time = map(np.median, seconds.values())
    print(f"\nours takes {our_time / their_time:.2f} of the peer's time")
