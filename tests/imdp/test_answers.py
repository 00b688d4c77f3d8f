"""`recbook solve` with memory, with chance, and on tables."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from lib.cli import app
from lib.errors import InputError
from lib.imdp.controllers import Controllers, solve_controller
from lib.imdp.examples import figure_2, tiger
from lib.imdp.pomdp import Pomdp, cross_product, with_memory
from lib.imdp.solve import brute_force

TIGER = """discount: 0.95
states: left right
actions: listen open-left open-right
observations: left right
T: listen identity
T: open-left uniform
T: open-right uniform
O: * uniform
O: listen 0.85 0.15 0.15 0.85
R: * : * : * : * 10
R: listen : * : * : * -1
R: open-left : left : * : * -100
R: open-right : right : * : * -100
"""


def solved(*arguments):
    done = CliRunner().invoke(app, ["solve", *map(str, arguments)], catch_exceptions=False)
    return json.loads(done.output) if "--json" in arguments else done.output


def random_pomdp(rng):
    T, Z = rng.dirichlet(np.ones(3) / 2, (3, 2)), rng.dirichlet(np.ones(2) / 2, (2, 3))
    return Pomdp(T, Z, rng.normal(size=(3, 2)), rng.dirichlet(np.ones(3)), 0.9, ("a", "b"), ("x", "y"))


@pytest.mark.parametrize("seed", range(5))
def test_a_controller_has_the_value_and_the_slopes_of_the_cross_product(seed):
    rng = np.random.default_rng(seed)
    pomdp, policy = random_pomdp(rng), rng.integers(6, size=7)
    model, ours = cross_product(with_memory(pomdp, 3)), Controllers(pomdp, 3)
    assert ours.evaluate(policy) == pytest.approx(model.evaluate(policy))
    assert ours.swap_gains(policy) == pytest.approx(model.swap_gains(policy), abs=1e-9)
    grown = ours.grown(policy)
    assert Controllers(pomdp, 4).evaluate(grown) >= ours.evaluate(policy) - 1e-9
    assert cross_product(with_memory(pomdp, 2)).as_policy(ours.shrunk(policy, 1)).shape == (5,)


def test_the_search_finds_the_best_controller():
    pomdp = random_pomdp(np.random.default_rng(7))
    found = solve_controller(pomdp, 2, 20)
    assert found.status == "optimal"
    assert found.value == pytest.approx(brute_force(cross_product(with_memory(pomdp, 2))).value)


def test_a_printed_controller_earns_what_is_said(tmp_path):
    (tmp_path / "tiger.pomdp").write_text(TIGER)
    answer = solved(tmp_path / "tiger.pomdp", "--nodes", 2, "--time-limit", 1, "--json")
    names = [f"{action} -> {node}" for action in ("listen", "open-left", "open-right") for node in (0, 1)]
    choices = [*answer["policy"]["left"], *answer["policy"]["right"], answer["first_action"]]
    model = cross_product(with_memory(tiger(), 2))
    assert model.evaluate(list(map(names.index, choices))) == pytest.approx(answer["value"])
    lines = solved(tmp_path / "tiger.pomdp", "--nodes", 2, "--time-limit", 1).splitlines()
    assert lines[2].split() == ["after", "in", "node", "0", "in", "node", "1"] and len(lines) == 5


@pytest.fixture
def tables(tmp_path, monkeypatch):
    """Five states, of which the last ends the process, with rows that sum to a little over 1."""
    rng = np.random.default_rng(0)
    P, R = rng.dirichlet(np.ones(5), (4, 3)), rng.normal(size=(4, 3, 5))
    rows = [(f"s{s}", a, 0, f"s{t}", P[s, a, t] * 1.000001, R[s, a, t]) for s, a, t in np.ndindex(P.shape)]
    columns = ["idstatefrom", "idaction", "idoutcome", "idstateto", "probability", "reward"]
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(rows, columns=columns).to_csv("mdp.csv", index=False)
    (tmp_path / "seen.csv").write_text("State;Observation\ns0;x\ns1;y\ns2;x\ns3;y\ns4;end\n")
    (tmp_path / "start.csv").write_text("state,probability\ns1,0.25\ns2,0.75\n")
    return P[:, :, :4], (P * R).sum(2)


OPTIONS = ("mdp.csv", "--observations", "seen.csv", "--start", "start.csv", "--discount", 0.9)


def test_tables_give_the_best_of_all_policies(tables):
    P, r = tables

    def value(x, y):
        chosen = np.arange(4), [x, y, x, y]
        return np.linalg.solve(np.eye(4) - 0.9 * P[chosen], r[chosen]) @ [0, 0.25, 0.75, 0]

    x, y = max(itertools.product(range(3), repeat=2), key=lambda policy: value(*policy))
    answer = solved(*OPTIONS, "--json")
    assert (answer["policy"], answer["value"]) == ({"x": str(x), "y": str(y)}, pytest.approx(value(x, y)))


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("mdp.csv", "reward", "prize", "mdp.csv: it needs one column named reward"),
        ("mdp.csv", "s0,0,0,s1,", "s0,1,0,s1,", "line 2: the rows of state s0 and action 0 sum to"),
        ("mdp.csv", "s0,0,0,s1,", "s0,0,0,S1,", "next state S1 has no rows, but one of"),
        ("seen.csv", "s3;y\n", "", "gives state s3 no observation"),
        ("seen.csv", "s3;y", "s2;y", "line 5: state s2 is given twice"),
        ("start.csv", "s1", "s9", "line 2: state s9 is in no transition"),
        ("start.csv", "0.25", "most", "line 2 has 'most' as its probability"),
        ("start.csv", "0.25", "0.5", "sum to 1.25"),
    ],
)
def test_a_fault_in_a_table_is_named(tables, tmp_path, file, old, new, message):
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        solved(*OPTIONS)


def test_a_decimal_comma_changes_nothing_and_a_state_with_no_rows_is_named(tables, tmp_path):
    clean, file = solved(*OPTIONS, "--json"), tmp_path / "mdp.csv"
    file.write_text(file.read_text().replace(",", ";").replace(".", ","))
    assert solved(*OPTIONS, "--json") == clean
    file.write_text(file.read_text().replace("s0;0;0;s1;", "s0;0;0;sl;"))
    assert "sl" in set(solved(*OPTIONS, "--json")["ends"]) - set(clean["ends"])


def test_chance_helps_in_the_papers_example(tmp_path, monkeypatch):
    model = figure_2(0.9)
    P = np.asarray(model.P)
    onward = np.dstack([P, 1 - P.sum(2)])
    rows = [(s, a, t, onward[s, a, t], model.r[s, a]) for s, a, t in np.argwhere(onward)]
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(rows, columns=["state", "action", "next_state", "probability", "reward"]).to_csv("mdp.csv")
    pd.DataFrame({"state": [0, 1], "observation": "o"}).to_csv("seen.csv", index=False)
    pd.DataFrame({"state": [0, 1], "probability": model.p0}).to_csv("start.csv", index=False)
    answer = solved(*OPTIONS, "--randomized", "--json")
    assert answer["value"] == pytest.approx(model.evaluate([list(answer["policy"]["o"].values())]))
    assert answer["value"] > solved(*OPTIONS, "--json")["value"] + 0.5
