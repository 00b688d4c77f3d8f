import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lib.dialog.catalogue import Attributes, Catalogue
from lib.errors import InputError
from lib.runs.fingerprint import fingerprint
from lib.runs.notebooks import Record
from lib.runs.reproduce import Recipe
from lib.runs.sweep import collect
from lib.textgen.data import Corpus, Reviews

GRID = """notebook: short.ipynb
grid:
  seed: [0, 1]
  n_segments: 2
  questions: none
  methods: [[static, iterated]]
labels:
  static: plain
"""


@pytest.mark.slow
def test_records_are_made_once_and_never_overwritten(recbook, chapter, tour_data, tmp_path, monkeypatch):
    chapter(source="05_interpretable_mdp", study="imdp")
    (tmp_path / "data/grids").mkdir(parents=True)
    (tmp_path / "data/grids/imdp_small.yaml").write_text(GRID)
    records = tmp_path / "data/records"

    def stored():
        return {path.name: path.read_bytes() for path in records.rglob("*.*")}

    refusal = recbook("reproduce", "imdp")
    assert (refusal.returncode, "real data" in refusal.stderr) == (2, True)
    monkeypatch.setenv("RECBOOK_DATA", str(tour_data(0)))
    assert recbook("reproduce", "imdp").returncode == 0
    first, table = stored(), pd.read_csv(records / "imdp_small.csv")
    assert len(table) == len(table.groupby(["seed", "instance", "method"])) == 8
    assert set(table["method"]) == {"plain", "iterated"}
    assert not any(str(tmp_path).encode() in content for content in first.values())

    # A fresh clone with one record missing.
    shutil.rmtree(tmp_path / "_build")
    lost, kept = sorted(records.glob("imdp_small/*.json"))
    lost.unlink()
    result = recbook("reproduce")
    assert (result.returncode, "1 run, 1 skipped, 0 failed" in result.stdout) == (0, True)
    assert kept.read_bytes() == first[kept.name]
    assert len(list(tmp_path.glob("_build/reproduce/*/runs/*.ipynb"))) == 1
    pd.testing.assert_frame_equal(pd.read_csv(records / "imdp_small.csv"), table)

    second = stored()
    checked = recbook("reproduce", "imdp_small", "--check", "--runs", 1)
    assert re.search(r"imdp_small \(seed \d\): (\d+) of \1 figures equal", checked.stdout), checked.stderr
    assert "Reran 1 of 2" in checked.stdout and stored() == second

    # A check that can fail: a record whose score is off by one.
    record = Record.read(second[kept.name], "kept")
    record.metrics[0]["score"] += 2  # of one of two instances
    kept.write_text(record.text())
    lines = [line.split() for line in recbook("reproduce", "--check").stdout.splitlines()]
    assert sorted(round(float(line[-1]), 6) for line in lines if line[:2] == ["plain", "score"]) == [-1, 0]
    kept.write_bytes(second[kept.name])

    monkeypatch.setenv("RECBOOK_DATA", str(tour_data(1)))
    result = recbook("reproduce")
    assert result.returncode == 0, result.stderr
    assert stored() == second
    (line,) = [line for line in result.stdout.splitlines() if line.split()[:2] == ["plain", "score"]]
    theirs, ours = map(float, line.split()[-2:])
    assert theirs == pytest.approx(table.query("method == 'plain'")["score"].mean(), rel=1e-3)
    assert ours != theirs


CASES = """notebook: short.ipynb
grid: {seed: 0, n_segments: 2, questions: none, methods: static, n_instances: 1}
also: [{methods: iterated}]
cases:
  pull:
    usual: {}
    strong: {kappa_r: 0.4}
"""


@pytest.mark.slow
def test_named_cases_become_a_column(recbook, chapter, tour_data, tmp_path, monkeypatch):
    chapter(source="05_interpretable_mdp", study="imdp")
    (tmp_path / "data/grids").mkdir(parents=True)
    (grid := tmp_path / "data/grids/imdp_cases.yaml").write_text(CASES)
    monkeypatch.setenv("RECBOOK_DATA", str(tour_data(0)))
    assert "4 run, 0 skipped" in recbook("reproduce").stdout
    table = pd.read_csv(tmp_path / "data/records/imdp_cases.csv")
    assert table["pull"].tolist() == ["usual", "usual", "strong", "strong"]
    assert table.groupby("method")["conversion"].nunique().tolist() == [2, 2]
    assert "0 run, 4 skipped" in recbook("reproduce").stdout

    grid.write_text(CASES.partition("cases:")[0] + "cases: [usual, strong]")
    with pytest.raises(InputError, match="one column's name"):
        Recipe.read(grid)


def test_a_record_of_format_1_opens_whole(root):
    stored = (root / "tests/runs/record_format_1.json").read_bytes()
    record = Record.read(stored, "stored")
    assert record.text().encode() == stored
    assert record.table["method"].tolist() == ["real", "rcr"]
    with pytest.raises(InputError, match="format 2: upgrade"):
        Record.read(stored.replace(b'"format": 1', b'"format": 2'), "stored")
    with pytest.raises(InputError, match="stored has a damaged record"):
        Record.read(stored[:200], "stored")


def test_a_sweep_folder_of_format_1_gives_its_table_again(root, tmp_path, monkeypatch):
    stored = root / "tests/runs/sweep_format_1"
    (notebook,) = stored.glob("runs/*.json")  # under this suffix, nbval does not run it
    monkeypatch.chdir(tmp_path)
    Path("runs").mkdir()
    collect([Path(shutil.copy(notebook, f"runs/{notebook.stem}.ipynb"))], Path("results.csv"))
    assert Path("results.csv").read_text() == (stored / "results.csv").read_text()


def test_data_has_the_fingerprint_that_stored_records_know_it_by():
    """It takes in the names of these classes and of their fields, so a rename needs a migration."""
    text, reviews = np.array(["a"], dtype=object), Reviews(["bad"], ["good"])
    shoes = Catalogue(Attributes(("heel",), (("flat",),)), text, text, np.zeros((1, 1), np.int64), [b"image"])
    assert fingerprint(shoes) == "f14c3a8c1ef7bf21502edaa4"
    assert fingerprint(Corpus(reviews, reviews, reviews)) == "9052d2b8ec035dcbd54bc62a"


def test_make_clean_keeps_a_readers_records(root, tmp_path):
    shutil.copy(root / "Makefile", tmp_path)
    for name in (
        "_build/html/index.html",
        "_build/reproduce/imdp_small/abc/run.json",
        "book/chapters/1.ipynb",
    ):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    subprocess.run(["make", "clean"], cwd=tmp_path, check=True, capture_output=True)
    assert [path.name for path in tmp_path.rglob("*.*")] == ["run.json"]
