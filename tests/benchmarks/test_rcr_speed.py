"""On the real catalogue. Image features come from your cache, or are computed before any clock starts."""

import os
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from lib.dialog.environment import MAX_TURNS, ShoppingEnv, first_free
from lib.dialog.perception import Perception
from lib.dialog.rcr import BATCH, Networks, fit_policy
from lib.dialog.recommender import Neighbours
from lib.nets import TrainState, build
from lib.runs.cache import cache_dir
from lib.studies import shoes, zappos

DATA = os.environ.get("RECBOOK_DATA")
pytestmark = [pytest.mark.benchmark, pytest.mark.skipif(not DATA, reason="needs RECBOOK_DATA")]


def settings(**parameters):
    return zappos.Settings(profile="paper", data_dir=DATA, **parameters)


@pytest.fixture(scope="module")
def world():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECBOOK_CACHE", os.environ["RECBOOK_USUAL_CACHE"])
        yield shoes.prepare(settings())


def test_100_000_sessions_with_all_their_pretraining(world, timed, root, tmp_path):
    for stage in cache_dir().glob("lib.dialog.resnet.*"):
        (tmp_path / stage.name).symlink_to(stage)
    command = f"papermill notebooks/03_zappos_rcr.ipynb {tmp_path}/out.ipynb -p profile paper -p methods rcr"
    seconds, gigabytes = timed(command, root, RECBOOK_CACHE=str(tmp_path), RECBOOK_DATA=DATA)
    print(f"\nchapter 3, RCR alone, only features cached: {seconds:.0f} s, {gigabytes:.1f} GB")


def turns_a_second(task, reader, method, n_sessions):
    nets = build(lambda: Networks(task.perception), 0, "cpu")
    how = zappos.METHODS[method].training(settings(n_sessions=n_sessions))
    began = time.perf_counter()
    fit_policy(state := TrainState(nets), task, reader, how, 0)
    curve = pd.DataFrame(state.curve)
    turns = int(np.diff(curve["sessions"], prepend=0) @ (curve["ni"] - 1))  # the first is not the agent's
    return turns, turns / (time.perf_counter() - began), nets


def test_against_recurrent_ppo(world, monkeypatch):
    """From random weights, for as many turns. The peer gets our environment and nearest-item search."""
    from gymnasium import spaces
    from sb3_contrib import RecurrentPPO
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
    from stable_baselines3.common.vec_env import VecEnv

    task, reader = world.tasks["seen"], world.reader
    visual, n_inputs = (
        task.perception.visual.numpy(),
        task.perception.visual.shape[1] + task.perception.beliefs.shape[1],
    )

    class Shopping(VecEnv):
        get_attr = set_attr = env_method = env_is_wrapped = lambda self, *_: [None] * self.num_envs

        def __init__(self):
            super().__init__(
                BATCH,
                spaces.Box(-20, 20, (n_inputs,)),
                spaces.MultiDiscrete(task.perception.attributes.sizes),
            )
            self.env, self.nearest = ShoppingEnv(task, BATCH), Neighbours(task.perception, MAX_TURNS)

        def reset(self):
            self.env.reset(seed=0)
            return self.advance(np.zeros((BATCH, 1), int))[0]

        def step_async(self, values):
            self.items = first_free(self.nearest(values), self.shown, 1)

        def step_wait(self):
            return *self.advance(self.items), [{} for _ in range(BATCH)]

        def advance(self, items):
            seen, reward, found, failed, _ = self.env.step(items)
            self.env.reset(options={"reset_mask": found | failed})
            self.shown = seen["shown"][:, : MAX_TURNS - 1, 0]
            return (
                np.hstack([visual[seen["item"]], 16 * reader(seen["comment"]).numpy()]),
                reward,
                found | failed,
            )

        def close(self):
            pass

    class Match(BaseFeaturesExtractor):
        def __init__(self, space):
            super().__init__(space, 128)
            self.layers = Networks(task.perception).policy.match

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
    searching, search = [], Neighbours.__call__

    def clocked(*args):
        began = time.perf_counter()
        found = search(*args)
        searching.append(time.perf_counter() - began)
        return found

    def outside_search(turns, rate):
        """Turns a second in all but the search, which is the same code on both sides."""
        seconds = turns / rate - sum(searching)
        searching.clear()
        return turns / seconds

    monkeypatch.setattr(Neighbours, "__call__", clocked)
    turns, ours, nets = turns_a_second(task, reader, "rl", 5120)
    our_own = outside_search(turns, ours)
    print(f"\nours, {size(nets.policy):,} weights: {ours:,.0f} turns/s, {our_own:,.0f} outside the search")
    for n_steps, batch_size in (
        (32, 1024),
        (8, 1024),
        (128, 128),
    ):  # two with our minibatch, then its defaults
        peer = RecurrentPPO(
            "MlpLstmPolicy",
            Shopping(),
            learning_rate=1e-3,
            n_steps=n_steps,
            batch_size=batch_size,
            n_epochs=1,
            gamma=0.5,
            gae_lambda=0.8,
            ent_coef=0.025,
            policy_kwargs=network,
            seed=0,
            device="cpu",
        )
        began = time.perf_counter()
        peer.learn(turns)
        theirs = peer.num_timesteps / (time.perf_counter() - began)
        print(f"RecurrentPPO, {size(peer.policy):,} weights, n_steps {n_steps}: {theirs:,.0f} turns/s")
        their_own = outside_search(peer.num_timesteps, theirs)
        print(
            f"  ours is {ours / theirs:.1f} times as fast, and {our_own / their_own:.1f} outside the search"
        )


def size(net):
    return sum(weights.numel() for weights in net.parameters())


def test_ten_times_the_catalogue(world, timed, root):
    for copies in (1, 10):
        seconds, gigabytes = timed(f"{sys.executable} {__file__} {copies}", root, RECBOOK_DATA=DATA)
        print(f"\n{copies} x the training catalogue: {seconds:.0f} s, {gigabytes:.1f} GB")


if __name__ == "__main__":  # a process of its own, for its memory
    prepared, copies = shoes.prepare(settings()), int(sys.argv[1])
    seen = prepared.tasks["seen"]
    features, components, beliefs = (
        part.repeat(copies, 1)
        for part in (seen.perception.features, seen.perception.components, seen.perception.beliefs)
    )
    perception = Perception(
        seen.perception.attributes, features, components, beliefs * (1 - torch.rand_like(beliefs) / 100)
    )
    large = replace(seen, perception=perception, labels=np.tile(seen.labels, (copies, 1)))
    print(f"{turns_a_second(large, prepared.reader, 'rcr', 5120)[1]:,.0f} turns/s", file=sys.stderr)
