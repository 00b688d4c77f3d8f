"""On the real catalogue. Image features come from your cache, or are computed before any clock starts."""

import os
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from lib.dialog.perception import Perception
from lib.dialog.rcr import Networks, fit_policy
from lib.nets import TrainState, build
from lib.runs.cache import cache_dir
from lib.studies import shoes, zappos

DATA = os.environ.get("RECBOOK_DATA")
pytestmark = [pytest.mark.benchmark, pytest.mark.skipif(not DATA, reason="needs RECBOOK_DATA")]


def settings(**parameters):
    return zappos.Settings(profile="paper", data_dir=DATA, **parameters)


def test_100_000_sessions_with_all_their_pretraining(shoe_world, timed, root, tmp_path):
    for stage in cache_dir().glob("lib.dialog.resnet.*"):
        (tmp_path / stage.name).symlink_to(stage)
    command = f"papermill notebooks/03_zappos_rcr.ipynb {tmp_path}/out.ipynb -p profile paper -p methods rcr"
    seconds, gigabytes = timed(command, root, RECBOOK_CACHE=str(tmp_path), RECBOOK_DATA=DATA)
    print(f"\nchapter 3, RCR alone, only features cached: {seconds:.0f} s, {gigabytes:.1f} GB")


def train(task, reader, **parameters):
    """RCR's seconds, and its turns."""
    nets = build(lambda: Networks(task.perception), 0, "cpu")
    how, began = zappos.METHODS["rcr"].training(settings(**parameters)), time.process_time()
    fit_policy(state := TrainState(nets), task, reader, how, 0)
    curve = pd.DataFrame(state.curve)
    turns = np.diff(curve["sessions"], prepend=0) @ (curve["ni"] - 1)  # the first is not the agent's
    return time.process_time() - began, turns


@pytest.mark.parametrize("learner", ["ppo", "reinforce"])
def test_rejection_in_training(shoe_world, learner):
    task, reader, common = (
        shoe_world.tasks["seen"],
        shoe_world.reader,
        {"learner": learner, "n_sessions": 10_240},
    )
    plain, _ = train(task, reader, **common)
    for retries in (10, 100):
        seconds, _ = train(task, reader, **common, reject_in_training=True, retries=retries)
        print(f"\n{learner}, {retries} retries: {seconds:.0f} s, {seconds / plain:.1f} times {plain:.0f} s")


def test_ten_times_the_catalogue(shoe_world, timed, root):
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
    seconds, turns = train(large, prepared.reader, n_sessions=5120)
    print(f"{turns / seconds:,.0f} turns/s", file=sys.stderr)
