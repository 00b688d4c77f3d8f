import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import numpy as np
import pandas as pd
import pytest
import torch

from lib.nets.fitting import build
from lib.runs.cache import cached, cached_in_slices, entry
from lib.runs.fingerprint import LIB, fingerprint, imported_files
from lib.runs.weights import cached_fit

pytestmark = pytest.mark.usefixtures("empty_cache")


def test_a_stage_runs_once_for_each_content_even_when_asked_together():
    calls = []

    def double(values):
        calls.append(values)
        return 2 * values

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: cached(double, np.arange(n)), [3, 3, 3, 4]))
    assert [result.tolist() for result in results] == [[0, 2, 4]] * 3 + [[0, 2, 4, 6]]
    assert len(calls) == 2


def test_a_failed_write_leaves_no_entry():
    results = [np.array([object()]), np.ones(2)]  # the first could be saved only as a pickle

    def stage():
        return results.pop(0)

    with pytest.raises(ValueError, match="allow_pickle"):
        cached(stage)
    assert cached(stage).tolist() == [1, 1]


def test_trained_weights_come_back_and_depend_on_the_start():
    calls = []

    def fit(net):
        calls.append(net)
        net.weight.data += 1
        return pd.DataFrame({"loss": [0.1]})

    first, again, other = (build(lambda: torch.nn.Linear(2, 2), seed, "cpu") for seed in (0, 0, 1))
    expected = first.weight + 1
    assert [cached_fit(fit, net)["loss"].item() for net in (first, again, other)] == [0.1] * 3
    assert calls == [first, other]
    assert torch.equal(again.weight, expected)


def test_fingerprints_tell_values_apart():
    long = np.zeros(5000)
    values = [
        1,
        1.0,
        "1",
        None,
        ["a", "b"],
        ["ab"],
        [["a"], "b"],
        long,
        np.eye(5000)[2500],
        long.reshape(50, 100),
    ]
    values += [
        long.astype(int),
        pd.DataFrame({"a": ["x"]}),
        pd.DataFrame({"a": ["y"]}),
        pd.DataFrame({"b": ["x"]}),
    ]
    assert len(set(map(fingerprint, values))) == len(values)
    assert fingerprint(np.eye(4)[:, 1]) == fingerprint(np.array([0.0, 1, 0, 0]))
    with pytest.raises(TypeError):
        fingerprint(object())


def test_image_features_depend_on_no_other_code():
    assert [path.relative_to(LIB) for path in imported_files("lib.dialog.resnet")] == [
        Path("dialog/resnet.py")
    ]


def test_a_key_follows_the_logic_that_a_stage_imports_and_nothing_else(tmp_path):
    shutil.copytree(LIB, tmp_path / "lib")

    def key_after(name, addition):
        with (tmp_path / "lib" / name).open("a") as file:
            file.write(addition)
        code = "from lib.runs.fingerprint import *; print(code_fingerprint('lib.dialog.training'))"
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)

    key = key_after("textgen/training.py", "X = 1\n")
    assert key_after("lagrangian.py", "# a comment\n") == key
    assert key_after("nets/words.py", "X = 1\n") != key


def test_processes_that_start_together_share_the_slices_of_a_stage():
    calls, both_working = [], Barrier(2, timeout=30)

    def square(items):
        calls.append(items)
        both_working.wait()  # passed only if neither merely waits for the other
        return np.square(items)

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: cached_in_slices(square, [1, 2, 3], 2), range(2)))
    assert [np.concatenate(list(result)).tolist() for result in results] == [[1, 4, 9]] * 2
    assert sorted(calls) == [[1, 2], [3]]


def test_the_draft_of_a_killed_process_is_never_read():
    def stage():
        return np.ones(2)

    draft = entry(stage, ((), {})).with_suffix(".draft")
    draft.mkdir(parents=True)
    np.save(draft / "result.npy", np.zeros(1))
    assert cached(stage).tolist() == [1, 1]
