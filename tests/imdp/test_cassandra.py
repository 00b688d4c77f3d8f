import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lib import cli
from lib.errors import InputError
from lib.imdp import cassandra
from lib.imdp.cassandra import read_pomdp
from lib.imdp.model import Model
from lib.imdp.pomdp import cross_product, with_memory
from lib.imdp.solve import solve

SHARED = Path(os.environ.get("RECBOOK_DATA") or Path(__file__).parents[3] / "shared/data")
HEAD = "discount: 0.9\nvalues: reward\nstates: a b c\nactions: go stay\nobservations: x y\n"
MDP = HEAD.replace("observations: x y", "")
BODY = "T: * uniform\nO: * uniform\n"


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (tmp_path / "m.pomdp").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_pomdp(tmp_path / "m.pomdp", **options)

    return from_text


def dense(pomdp):
    return pomdp.rows.toarray().reshape(*pomdp.R.shape, -1).transpose(1, 0, 2)


@pytest.mark.parametrize("seed", range(25))
def test_random_statements_equal_assignments_to_dense_arrays(read, seed):
    rng, names = np.random.default_rng(seed), (["go", "stay"], list("abc"), list("abc"), ["x", "y"])
    T, Z, R = np.full((2, 3, 3), 1 / 3), np.full((2, 3, 2), 1 / 2), np.zeros((2, 3, 3, 2))
    lines = [HEAD, "start: 0.2 0 0.8", BODY]

    def pick(axes):
        index = [slice(None) if rng.random() < 0.3 else rng.integers(len(axis)) for axis in axes]
        words = [
            "*" if isinstance(i, slice) else rng.choice([axis[i], str(i)])
            for i, axis in zip(index, axes, strict=True)
        ]
        return tuple(index), rng.choice([":", " : ", "\n:"]).join(words)

    for _ in range(12):
        for key, table, axes in (("T", T, names[:3]), ("O", Z, (*names[:2], names[3])), ("R", R, names)):
            depth = rng.integers(1, len(axes) + (key == "R"))
            index, text = pick(axes[:depth])
            shape, form = table.shape[depth:], rng.integers(5)
            if key == "R":
                value = rng.integers(-3, 4, shape)
            elif key == "T" and form == 0:
                value, text = (
                    (np.eye(3), f"{text} identity") if depth == 1 else ([0.2, 0, 0.8], f"{text} reset")
                )
            elif form == 1:
                value, text = 1 / shape[-1], f"{text} uniform"
            elif form == 2 and depth == 2:
                value, text = np.eye(shape[0])[1], f"{text} : * 0.0 {key}: {text} : 1 1"
            else:
                value = rng.multinomial(4, np.ones(shape[-1]) / shape[-1], shape[:-1]) / 4
            written = key == "R" or (
                text.split()[-1] not in ("identity", "reset", "uniform") and f"{key}:" not in text
            )
            lines.append(f"{key}: {text} {' '.join(map(str, np.ravel(value))) * written} # a comment: T: 1")
            table[index] = value
    pomdp = read("\n".join(lines))
    assert dense(pomdp) == pytest.approx(T)
    np.testing.assert_allclose(pomdp.Z, Z)
    np.testing.assert_allclose(pomdp.R, np.einsum("ast,ato,asto->sa", T, Z, R), atol=1e-12)


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("", [1, 1, 1]),
        ("start: uniform", [1, 1, 1]),
        ("start:\n0.333333 0.333333 0.333333", [1, 1, 1]),
        ("start: 0 1 0", [0, 1, 0]),
        ("start: 2.5e-1 .75 0", [1, 3, 0]),
        ("start: c", [0, 0, 1]),
        ("start: 1", [0, 1, 0]),
        ("start: a c", [1, 0, 1]),
        ("start include: 0 c", [1, 0, 1]),
        ("start  exclude : b", [1, 0, 1]),
    ],
)
def test_every_form_of_start(read, line, start):
    assert read(f"{HEAD}{line}\n{BODY}").start == pytest.approx(np.array(start) / sum(start))


@pytest.mark.parametrize("word", ["only", "0", "1", "1.0"])
def test_the_start_of_a_lone_state(read, word):
    assert read(f"{HEAD.replace('a b c', 'only')}start: {word}\n{BODY}").start.tolist() == [1]


def test_spelling_that_the_grammar_allows(read):
    text = "states: T R\r\nactions : O\robservations: 2 discount:1e-1\nT:O:T : R 1 T: O : R : R 1.0\n"
    pomdp = read((text + "O: * : * : uniform O: 0 : R : 1.0 0.0 R: O : R : R : 0 - 5").encode("utf-16"))
    assert (pomdp.R.tolist(), pomdp.Z.tolist(), pomdp.discount) == ([[0], [-5]], [[[0.5, 0.5], [1, 0]]], 0.1)


@pytest.mark.parametrize(
    ("head", "values"),
    [
        ("T: go : a : * 0 T: go : a : c", "1"),
        ("O: go : a : * 0 O: go : a : y", "1.0"),
        ("R: go : a : b : y", "-2"),
        ("T: go : b", "0.5 0.5 0"),
        ("T: go : b", "0 0 1"),
        ("T: go : b", "reset"),
        ("T: go", "identity"),
        ("T: go", "0 1 0 0 0 1 1 0 0"),
        ("O: go : c", "0.25 0.75"),
    ],
)
def test_a_colon_may_stand_before_the_values(read, head, values):
    plain, spelt = (read(f"{HEAD}start: a\n{BODY}{head}{colon} {values}") for colon in ("", " :"))
    tables = [(dense(p).tolist(), p.Z.tolist(), p.R.tolist()) for p in (read(HEAD + BODY), plain, spelt)]
    assert tables[0] != tables[1] == tables[2]


def test_identity_overrides_and_is_overridden(read):
    text = "T: * : a : b 1 T: * identity T: go : a : a 0 T: go : a : c 1 O: * uniform O: stay identity"
    pomdp = read(HEAD.replace("x y", "x y z") + text)
    assert dense(pomdp).argmax(2).tolist() == [[2, 1, 2], [0, 1, 2]]
    np.testing.assert_allclose(pomdp.Z, [np.full((3, 3), 1 / 3), np.eye(3)])


@pytest.mark.parametrize("names", ["2 1 0", "1 2 3", "0 1 2", "10 20 30", "-1 0.5 1e3", "1st (0,1) 0"])
def test_a_name_may_be_a_number_and_wins_over_an_index(read, names):
    a, b, c = names.split()
    head = f"discount: 0.9 states: {names} actions: 1 0 observations: 7 0 start: {c}\n"
    pomdp = read(f"{head}T: * identity T: 0 : * : * 0 T: 0 : * : {a} 1 O: * : * : 0 1 R: 1 : {b} : * : 0 5")
    assert (pomdp.start.tolist(), pomdp.R.tolist()) == ([0, 0, 1], [[0, 0], [5, 0], [0, 0]])
    assert dense(pomdp).argmax(2).tolist() == [[0, 1, 2], [0, 0, 0]]
    assert pomdp.Z[..., 1].all()


@pytest.mark.parametrize(("words", "start"), [("0 1 0", [0, 1, 0]), ("2 0", [0.5, 0, 0.5]), ("0", [0, 0, 1])])
def test_the_start_among_names_that_are_numbers(read, words, start):
    assert read(f"{HEAD.replace('a b c', '2 1 0')}start: {words}\n{BODY}").start.tolist() == start


@pytest.mark.parametrize(
    "rewards",
    [
        "R: go : * : b 4",
        "R: go : * : b : 4",
        "R: go : * : b : * 4",
        "R: go : *\n0 4 0",
        "R: go\n0 4 0\n0 4 0\n0 4 0",
    ],
)
def test_an_mdp_has_rewards_with_no_observation(read, rewards):
    mdp = read(f"{MDP}T: * : * 0.25 0.5 0.25\n{rewards}")
    assert (mdp.R.tolist(), mdp.Z, mdp.observations) == ([[2, 0]] * 3, None, ("a", "b", "c"))
    with pytest.raises(InputError, match="gains nothing"):
        with_memory(mdp, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + BODY + "T: go\n1 0 0\n0.5 0.4 0\n0 0 1", "line 10: the row T: go : b sums to 0.9"),
        (HEAD + BODY + "\nO: stay : c : x 0.9", "line 9: the row O: stay : c sums to 1.4"),
        (HEAD + "T: go uniform\nO: * uniform", "no line gives the row T: stay : a"),
        (HEAD + BODY + "T: go : d uniform", "line 8: 'd' is none of the 3 states"),
        (HEAD + BODY + "T: 2 uniform", "line 8: '2' is none of the 2 actions"),
        (HEAD + BODY + "T: go : a\n0.5\nhalf 0", "line 10: 'half' stands where a number"),
        (HEAD + BODY + "R: * : * : * : * nan", "line 8: 'nan' stands where"),
        (HEAD + BODY + "R: * : * : * : * 1e999", "line 8: '1e999' stands where"),
        (HEAD + BODY + "R: * : * : * : * -1e308", "line 8: -1e308 is beyond the limit"),
        (HEAD + BODY + "T: go : a 1.5 -0.5 0", "line 8: the probability 1.5"),
        (HEAD + BODY + "T: go : a 0.5 0.5", "line 8: this T needs 3 numbers, and has 2"),
        (HEAD + BODY + "T: go :", "line 8: this T is cut short"),
        (HEAD + BODY + "states: 4", "line 8: states: must come before"),
        (HEAD + "start: 0.5 0.2 0\n" + BODY, "line 6: start: sums to 0.7"),
        (HEAD + "start exclude: a b c\n" + BODY, "line 6: every state is excluded"),
        (HEAD + "horizon: 5\n" + BODY, "line 6: 'horizon' begins no statement"),
        (HEAD.replace("a b c", "a b a") + BODY, "line 3: states: has a twice"),
        (HEAD.replace("0.9", "1.5") + BODY, "line 1: the discount is 1.5"),
        (HEAD.replace("reward", "joy") + BODY, "line 2: values: is reward or cost"),
        (HEAD.replace("a b c", "9" * 30) + BODY, "line 3: .* states, where 1 to 200,000"),
        (HEAD.replace("a b c", "100000").replace("x y", "5000") + BODY, "line 3: .* the limit is"),
        (HEAD.replace("a b c", "100000") + BODY, "T would have 20,000,000,000 entries"),
        (MDP + BODY, "line 7: this O: has no line `observations:`"),
        (MDP + "T: * uniform R: go : a : a : x 1", "line 6: 'x' is an observation, but there is no line"),
        (HEAD + BODY + "R: go : a : a : 5 1", "line 8: '5' is none of the 2 observations"),
        (HEAD + BODY + "T: go : a : 5 1", "line 8: '5' is none of the 3 states"),
        (HEAD.replace("a b c", "1 2 3") + BODY + "T: go : 0 uniform", "line 8: '0' is none of the 3 states"),
        (HEAD.replace("a b c", "3 a b c") + BODY, "line 3: states: takes a count or names, not both"),
        (HEAD.replace("a b c", "2.5") + BODY, "line 3: states: takes a whole number or names"),
        (HEAD.replace("a b c", "100000") + "T: * reset", "T would have 20,000,000,000 entries"),
        ("<html>", "line 1: '<html>' begins no statement"),
        ("", "no T:, O: or R:"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(read, text, message):
    with pytest.raises(InputError, match=f"m.pomdp.*{message}"):
        read(text)


def command(monkeypatch, capsys, *arguments):
    monkeypatch.setattr(sys, "argv", ["recbook", "solve", *map(str, arguments)])
    with pytest.raises(SystemExit) as stop:
        cli.main()
    return stop.value.code, *capsys.readouterr()


def test_the_command_reports_a_least_cost_and_asks_for_a_discount(tmp_path, monkeypatch, capsys):
    path = tmp_path / "m.pomdp"
    text = "discount: 1\nvalues: cost\nstates: 2\nactions: dear cheap\nobservations: 1\nO: * uniform\n"
    path.write_text(text + "T: * identity\nR: * : 0 : * : * 4\nR: cheap : 0 : * : * 2")
    status, out, err = command(monkeypatch, capsys, path, "--json")
    assert (status, out, "--discount" in err, err.count("\n")) == (2, "", True, 1)
    found = json.loads(command(monkeypatch, capsys, path, "--json", "--discount", 0.5)[1])
    assert (found["value"], found["bound"], found["status"]) == (2, pytest.approx(2), "optimal")
    assert (found["first_action"], found["policy"]) == ("cheap", {"0": "cheap"})

    path.write_text(path.read_text() + "\nT: * : 0 0.5 0.5")  # now every policy ends, in state 1
    assert command(monkeypatch, capsys, path)[1].startswith("cost 2 (proved optimal)")


def test_the_command_imports_neither_pandas_nor_torch(tmp_path):
    (tmp_path / "m.pomdp").write_text(HEAD + BODY)
    code = (
        "import sys, lib.cli; lib.cli.app(['solve', 'm.pomdp'], standalone_mode=False); print(*sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert "optimal);" in said and not {"pandas", "torch"} & set(said)


def test_an_mdps_policy_sees_the_state_from_the_first_action_on(tmp_path, monkeypatch, capsys):
    path = tmp_path / "m.mdp"
    text = (
        "discount: 0.5\nstates: left right\nactions: l r\nT: * uniform\nR: l : left : * 1\nR: r : right : * 1"
    )
    path.write_text(text)
    said = "reward 2 (proved optimal); no policy earns more than 2\nin left: l\nin right: r\n"
    assert command(monkeypatch, capsys, path)[1] == said
    found = json.loads(command(monkeypatch, capsys, path, "--json")[1])
    assert (found["model"], found["first_action"], found["policy"]) == (
        "mdp",
        None,
        {"left": "l", "right": "r"},
    )

    path.write_text(f"observations: 1\n{text}\nO: * uniform")
    assert "no deterministic memoryless policy earns more than 1\n" in command(monkeypatch, capsys, path)[1]


@pytest.mark.parametrize(
    ("sizes", "body", "message"),
    [
        ("200000 actions: 100 observations: 1", "T: * identity O: * uniform", "limit is 30,000,000"),
        ("200000 actions: 20 observations: 1", "T: * identity O: * uniform", "give --time-limit 16 or more"),
        ("2000 actions: 1", "T: * uniform", "T would have 4,000,000 entries, .* give --time-limit 8 or more"),
    ],
)
def test_a_short_file_of_a_huge_model_is_refused_before_it_is_spelt_out(
    tmp_path, monkeypatch, capsys, sizes, body, message
):
    monkeypatch.delattr(cassandra.Overrides, "nonzero")
    (tmp_path / "m.pomdp").write_text(f"discount: 0.9 states: {sizes} {body}")
    status, _, err = command(monkeypatch, capsys, tmp_path / "m.pomdp", "--time-limit", 2)
    assert status == 2 and re.search(f"m.pomdp: .*{message}", err)


def test_the_time_limit_that_a_refusal_asks_for_is_enough(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(cassandra, "QUICK_ENTRIES", 0)
    monkeypatch.setattr("lib.imdp.answers.QUICK_ENTRIES", 0)
    monkeypatch.setattr("lib.imdp.answers.ENTRIES_A_SECOND", 2)
    (tmp_path / "m.pomdp").write_text(HEAD + BODY)  # 9 pairs, 2 actions and 3 next states
    assert "--time-limit 27 or" in command(monkeypatch, capsys, tmp_path / "m.pomdp", "--time-limit", 26)[2]
    assert "optimal" in command(monkeypatch, capsys, tmp_path / "m.pomdp", "--time-limit", 27)[1]


@pytest.mark.skipif(not (SHARED / "pomdp").is_dir(), reason="needs pomdp.org's files")
def test_the_classic_files_have_their_known_values():
    exact = {
        "1d": 0.953488,
        "tiger.95": -20,
        "4x3.95": 0.441598,
        "4x4.95": 0.516654,
        "cheese.95": 0.652284,
        "shuttle.95": 18.92336,
    }
    for name, value in exact.items():
        solution = solve(cross_product(read_pomdp(SHARED / f"pomdp/{name}.POMDP")))
        assert (solution.value, solution.status) == (pytest.approx(value, rel=2e-5), "optimal")
    for path in (SHARED / "pomdp").iterdir():
        model = cross_product(read_pomdp(path, discount=0.95))
        assert model.later(np.ones(len(model.r))) == pytest.approx(0.95), "no probability is lost"


@pytest.mark.skipif(not (SHARED / "craam").is_dir(), reason="needs CRAAM's toy model")
def test_craams_model_has_its_known_policy():
    steps, start, seen = (pd.read_csv(SHARED / f"craam/{name}.csv") for name in ("mdp", "initial", "observ"))
    P, r, p0 = np.zeros((19, 7, 19)), np.zeros((19, 7)), np.zeros(19)
    np.add.at(P, (steps.idstatefrom, steps.idaction, steps.idstateto), steps.probability)
    np.add.at(r, (steps.idstatefrom, steps.idaction), steps.probability * steps.reward)
    p0[start.idstate] = start.probability
    theta = seen.sort_values("idstate").idobs.to_numpy()
    solution = solve(
        Model(P / P.sum(2, keepdims=True).clip(1), r, p0, theta, np.ones((7, 7), dtype=bool), 0.99)
    )
    assert (solution.value, solution.status) == (pytest.approx(12.735927, rel=2e-5), "optimal")
    assert solution.policy[:6].tolist() == [6, 1, 1, 2, 2, 2]


@pytest.mark.parametrize("seed", range(40))
def test_lines_read_together_mean_what_they_do_one_by_one(seed, tmp_path, monkeypatch):
    rng = np.random.default_rng(seed)
    states = [f"é{s}" for s in range(8)]
    lines = [f"T: {a} : {s} : {t} 0.125" for a in "01" for s in states for t in states]
    lines += [f"O:*:{s}:{o}\t.5 " for s in states * 4 for o in "01"]
    lines += [f"R: 1 : {rng.choice(states)} : * : {rng.integers(2)} {rng.normal():e}" for _ in range(80)]
    lines += ["T: 0\n" + "0.125 " * 64] * (seed % 2)
    slips = [".125 1", "1_0", "nan", "- 0.125", "+ 0.125", "0.5", "2", "", "x", "0.125\n3", "\n0.125", "٣"]
    if seed >= 4:
        at = rng.integers(len(lines))
        slipped = lines[at].rsplit(maxsplit=1)[0] + " " + slips[seed % len(slips)]
        lines[at] = slipped if seed < 36 else lines[at].replace("é", "e")
    path = tmp_path / "long.pomdp"
    header = f"discount: 0.9\nstates: {' '.join(states)}\nactions: 2\nobservations: 2\n"
    path.write_text(header + "\n".join(lines), encoding="utf-8")

    def outcome():
        try:
            pomdp = read_pomdp(path)
        except InputError as error:
            return str(error)
        return pomdp.rows.toarray().tolist(), pomdp.Z.tolist(), pomdp.R.tolist()

    together = outcome()
    monkeypatch.setattr("lib.imdp.statements.MANY", 10**9)
    assert together == outcome() and (seed >= 4 or not isinstance(together, str))
