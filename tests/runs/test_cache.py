import errno
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from threading import Barrier

import numpy as np
import pandas as pd
import pytest
import torch

from lib import lagrangian, nets, stock
from lib.errors import InputError
from lib.nets import build, minimise
from lib.runs.cache import cached, cached_in_slices, entry
from lib.runs.fingerprint import LIB, fingerprint, imported_modules
from lib.runs.weights import cached_fit
from lib.studies import plugins, yelp
from lib.textgen import training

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

    def fit(state):
        calls.append(state.net)
        state.net.weight.data += 1
        state.curve.append({"loss": 0.1})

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


def test_image_features_depend_on_little_other_code():
    always = {"lib", "lib.stock", "lib.dialog"}  # the packages' own files, and what they import
    assert set(imported_modules("lib.dialog.resnet")) == {"lib.dialog.resnet", "lib.errors", *always}


def test_a_key_follows_the_logic_that_a_stage_imports_and_nothing_else(tmp_path):
    shutil.copytree(LIB, tmp_path / "lib")

    def key_after(name, addition):
        with (tmp_path / "lib" / name).open("a") as file:
            file.write(addition)
        code = "from lib.runs.fingerprint import *; print(code_fingerprint('lib.dialog.rcr'))"
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)

    key = key_after("textgen/training.py", "X = 1\n")
    assert key_after("lagrangian.py", "# a comment\n") == key
    assert key_after("nets.py", "X = 1\n") != key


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


@pytest.mark.parametrize("damage", [lambda path: os.truncate(path, path.stat().st_size // 2), Path.unlink])
@pytest.mark.parametrize("kind", ["npy", "parquet", "safetensors"])
def test_a_damaged_entry_is_made_again(empty_cache, kind, damage):
    def fit(state):
        state.net.weight.data += 1
        state.curve.append({"loss": 0.1})

    def results():
        net = build(lambda: torch.nn.Linear(2, 2), 0, "cpu")
        return cached(np.ones, 500).tolist(), cached_fit(fit, net).to_dict(), net.weight.tolist()

    whole = results()
    (file,) = empty_cache.rglob(f"*.{kind}")
    content = file.read_bytes()
    damage(file)
    assert results() == whole
    assert file.read_bytes() == content


def test_training_starts_afresh_from_a_damaged_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(nets, "SECONDS_BETWEEN", 0)

    def losses():
        state = nets.TrainState(build(lambda: torch.nn.Linear(1, 1), 0, "cpu"), tmp_path / "checkpoint")
        minimise(state, lambda rows: state.net.weight.sum(), 9, epochs=3, rate=0.1, seed=0, label="")
        return state.curve

    whole = losses()
    os.truncate(tmp_path / "checkpoint", 500)
    assert losses() == whole


def test_a_cache_that_cannot_be_written_is_named(empty_cache, monkeypatch):
    def refuse(*args, **kwargs):
        raise OSError(errno.EROFS, "Read-only file system")

    cached(np.ones, 2)
    monkeypatch.setattr(Path, "mkdir", refuse)
    assert cached(np.ones, 2).tolist() == [1, 1], "what it holds can be read"
    with pytest.raises(InputError, match=r"Read-only file system.*RECBOOK_CACHE"):
        cached(np.ones, 3)


def test_code_that_is_changed_as_it_runs_neither_reads_nor_writes_stock_entries(empty_cache, monkeypatch):
    settings = yelp.Settings(
        train_lines=100, held_out_lines=500, epochs=1, n_steps=2, n_samples=10, methods="rcr"
    )
    shared, level = yelp.prepare(settings), [0.7]

    def last_lambda():
        return yelp.METHODS["rcr"]("rcr", shared, settings).curve["lambda"].iloc[-1]

    def updated(self, mean_cost):
        return replace(self, value=level[0])

    @dataclass(frozen=True)
    class Multiplier(lagrangian.Multiplier):
        def updated(self, mean_cost):
            return updated(self, mean_cost)

    @wraps(training.fit_generator)
    def fit_generator(state, *args):
        training.fit_generator(state, *args)
        state.curve[-1]["lambda"] = level[0]

    patches = [
        (lagrangian.Multiplier, "updated", updated),
        (plugins, "RULES", {"gradient": Multiplier}),
        (yelp, "fit_generator", fit_generator),
    ]
    for _ in ("before the stock entry is there", "and after"):
        for patch in patches:
            with monkeypatch.context() as patched:
                patched.setattr(*patch)
                for level[0] in (0.7, 0.9):  # no key could tell these apart
                    assert last_lambda() == level[0]
        assert (usual := last_lambda()) < 0.1
    assert not stock.changes()

    with monkeypatch.context() as patched:
        patched.setattr(training, "BATCH", 3)
        assert stock.changes() == {"lib.textgen.training.BATCH": 3}
        assert last_lambda() != usual
    assert last_lambda() == usual
    assert len(list(empty_cache.glob("*.fit_generator/*/"))) == 2, "a constant is part of the key"
