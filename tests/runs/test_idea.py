"""The manual's page from an idea to a figure: plug-ins, their sweeps, and `recbook compare`."""

import re
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from lib.errors import InputError
from lib.runs.cache import entry
from lib.runs.grid import read_grid
from lib.runs.notebooks import read_record
from lib.studies import background, yelp, zappos
from lib.studies.plan import plan

MISTAKES = """
class Bare(Multiplier):
    pass


@dataclass(frozen=True)
class Number(Multiplier):
    def updated(self, mean_cost, times=1):
        return 0.5


@dataclass(frozen=True)
class Short(Multiplier):
    def updated(self, mean_cost):
        return self


@dataclass(frozen=True)
class Lost(Multiplier):
    def updated(self, mean_cost, times=1):
        return replace(self, value=float("nan"))
"""


@pytest.fixture
def page(root, mine):
    text = (root / "book/manual/idea.md").read_text()
    mine.write_text(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1] + MISTAKES)
    return text


@pytest.mark.slow
def test_the_page_leads_from_a_file_to_a_figure(page, chapter, script, tmp_path):
    chapter().rename(tmp_path / "notebooks/01_background.ipynb")
    for command in re.findall(r"(?m)^\$ (.*)", page):
        done = subprocess.run(script(*shlex.split(command)), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert "warning" not in done.stderr and "mine:Eager, options.gain=5" in done.stdout
    record = read_record("out.ipynb")
    assert "class Eager" in record.extras["sources"][0]["text"] and not record.patched
    runs = pd.read_csv("sweep/results.csv").query("method == 'average'").fillna({"options.gain": 0})
    cost = runs.groupby("options.gain")["cost"].mean()
    table = pd.read_csv("comparison/comparison.csv").set_index("arm")
    ours = table.loc["average, multiplier=mine:Eager, options.gain=5"]
    assert len(runs) == 9 and (ours["against"], ours["seeds"]) == ("average, multiplier=gradient", 3)
    assert ours["d_cost"] == pytest.approx(cost[5] - cost[0])
    assert "lp" in table.index, "a row that no parameter changes stands once"
    assert (tmp_path / "comparison/curves.pdf").read_bytes().startswith(b"%PDF")
    assert "options.gain=5" in (tmp_path / "comparison/curves.svg").read_text()
    assert r"\toprule" in (tmp_path / "comparison/comparison.tex").read_text()


@pytest.mark.parametrize("study", [background, zappos, yelp])
@pytest.mark.parametrize(
    ("multiplier", "options", "message"),
    [
        ("pi", None, "cannot be loaded as gradient, pid or module:Class"),
        ("mine:replace", None, "must be a subclass"),
        ("mine:Bare", None, "needs the line @dataclass"),
        ("mine:Number", None, r"mine:Number.updated\(0.9\) must return a Number, and gave 0.5"),
        ("mine:Short", None, r"mine:Short.updated\(0.1, 32\) must return .* raised TypeError"),
        ("mine:Lost", None, "λ must be a number, not nan"),
        ("mine:Eager", "{gian: 1}", "no option 'gian'; the nearest is 'gain'"),
        ("mine:Eager", "{gain: high}", r"updated\(0.9\)"),
        ("gradient", "{kp: 1}", "gradient has no option 'kp'"),
        ("pid", "kp=1", "valid dictionary"),
    ],
)
def test_a_mistake_is_named_before_any_work(page, empty_cache, study, multiplier, options, message):
    with pytest.raises(InputError, match=message):
        study.run(study.Settings(multiplier=multiplier, options=options))
    assert not empty_cache.exists()


def test_an_edit_changes_the_keys_of_just_the_trainings_that_use_the_rule(page, tmp_path, monkeypatch):
    def keys():
        settings = zappos.Settings(multiplier="mine:Eager")
        return [entry(zappos.fit_policy, zappos.METHODS[name].training(settings)) for name in ("rl", "rcr")]

    monkeypatch.delitem(sys.modules, "helper", raising=False)
    (tmp_path / "helper.py").write_text("X = 1")
    (tmp_path / "mine.py").write_text("import helper\n" + (tmp_path / "mine.py").read_text())
    before = keys()
    assert all(before) and keys() == before
    (tmp_path / "helper.py").write_text("X = 22")
    after = keys()
    assert (after[0], sys.modules["helper"].X) == (before[0], 22) and after[1] != before[1]


def test_an_option_that_no_rule_of_the_grid_has_is_refused(chapter):
    with pytest.raises(InputError, match="no option 'k'"):
        plan(chapter(), read_grid(["multiplier=gradient,pid", "options.k=1"]))


@pytest.mark.slow
def test_a_readers_own_parameter_can_be_swept(chapter, recbook, tmp_path):
    path = chapter("settings = settings.model_copy(update={'alpha': share / 10})")
    path.write_text(path.read_text().replace("# fmt: off", r"share = 1\n# fmt: off"))
    assert recbook("sweep", path, "-g", "share=1,2.5", "-g", "n_steps=10", "-o", "out").returncode == 0
    table = pd.read_csv(tmp_path / "out/results.csv").query("method == 'lp'")
    assert table.set_index("share")["cost"].to_dict() == pytest.approx({1: 0.1, 2.5: 0.25})
    assert "this is text" in recbook("sweep", path, "-g", "share=most", "-o", "out").stderr


def test_a_sweep_of_the_first_format_can_be_compared(root, recbook, tmp_path):
    (stored,) = root.glob("tests/runs/sweep_format_1/runs/*.json")
    shutil.copy(stored, tmp_path / "run.ipynb")
    done = recbook("compare", ".", "--against", "lp", "-o", "out")
    assert done.returncode == 0 and "one seed" in done.stderr
    table = pd.read_csv(tmp_path / "out/comparison.csv").set_index("arm")
    assert table["d_cost"]["last"] == pytest.approx(table["cost"]["last"] - table["cost"]["lp"])
    assert "have only" in recbook("compare", ".", "--against", "rcr").stderr
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/curves.pdf").write_text("mine")
    assert recbook("compare", ".", "--against", "lp", "-o", "mine").returncode == 2
    assert (tmp_path / "mine/curves.pdf").read_text() == "mine"
