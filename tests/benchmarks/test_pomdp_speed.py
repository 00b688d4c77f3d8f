"""`recbook solve` in 10 s against PAYNT in 60 s, on every file of RECBOOK_DATA/pomdp.

PAYNT is under the GPL, and is only run as a program: PAYNT_PYTHON names an interpreter that has it.
"""

import json
import os
import re
import subprocess
import sysconfig
import time
from pathlib import Path

import numpy as np
import pytest

from lib.imdp.cassandra import read_pomdp

FILES = sorted(Path(os.environ.get("RECBOOK_DATA", "no data")).resolve().glob("pomdp/*"))
PAYNT = os.environ.get("PAYNT_PYTHON")
pytestmark = pytest.mark.benchmark


def run(*command):
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    return done, time.perf_counter() - began


def spelt_out(pomdp):
    """PAYNT refuses nine of the files, and gives bulkhead.A a lower value than it gives this form of it."""
    (n_states, n_actions), T = pomdp.R.shape, pomdp.rows.tocoo()
    return "\n".join(
        [
            f"discount: {pomdp.discount}\nvalues: reward\nstates: {n_states}\nactions: {n_actions}",
            f"observations: {len(pomdp.observations)}\nstart:\n" + " ".join(f"{p:.15f}" for p in pomdp.start),
            *(
                f"T: {row % n_actions} : {row // n_actions} : {t} {p:.15f}"
                for row, t, p in zip(T.row, T.col, T.data, strict=True)
            ),
            *(f"O: {a} : {t} : {o} {pomdp.Z[a, t, o]:.15f}" for a, t, o in np.argwhere(pomdp.Z)),
            *(f"R: {a} : {s} : * : * {pomdp.R[s, a]:.15f}" for s, a in np.argwhere(pomdp.R)),
            "",
        ]
    )


def ours(path, nodes):
    command = [Path(sysconfig.get_path("scripts"), "recbook"), "solve", path, "--json", "--time-limit", "10"]
    done, seconds = run(*command, "--nodes", str(nodes))
    if "--discount" in done.stderr:
        done, seconds = run(*command, "--nodes", str(nodes), "--discount", "0.95")
    return json.loads(done.stdout), seconds


def paynts(folder, nodes):
    """No value counts as the worst."""
    options = f"--sketch model.pomdp --fsc-memory-size {nodes} --precision 1e-9 --timeout 60"
    peer, seconds = run(PAYNT, "-m", "paynt", folder, *options.split())
    assert peer.returncode == 0, peer.stderr
    found = re.search(r"satisfiability: +: (\S+)", peer.stdout)
    return float(found[1]) if found else -np.inf, seconds


@pytest.mark.skipif(not PAYNT, reason="needs PAYNT_PYTHON")
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_at_least_paynts_value_with_as_many_nodes(path, tmp_path):
    answers = {nodes: ours(path, nodes) for nodes in (1, 2, 3)}
    pomdp = read_pomdp(path, answers[1][0]["discount"])
    (tmp_path / "model.pomdp").write_text(spelt_out(pomdp))
    sign, theirs, behind = -1 if pomdp.costs else 1, -np.inf, []
    for nodes, (answer, seconds) in answers.items():
        value, peer_seconds = paynts(tmp_path, nodes)
        theirs = max(theirs, value)  # PAYNT often does better with fewer nodes, which it may leave unused
        print(
            f"\n{path.name}, {nodes}: {answer['value']:.6f}, bound {answer['bound']:.6f},",
            f"{answer['status']}, {seconds:.1f} s; PAYNT {sign * value:.6f}, {peer_seconds:.1f} s",
            end="",
        )
        if not theirs - 1e-5 * abs(theirs) - 1e-6 <= sign * answer["value"] <= sign * answer["bound"]:
            behind.append(nodes)
    assert not behind


@pytest.mark.skipif(not FILES, reason="needs RECBOOK_DATA")
@pytest.mark.parametrize(("name", "nodes", "aim"), [("tiger.95", 5, 19.3), ("hallway", 10, 0.9)])
def test_larger_controllers(name, nodes, aim):
    answer, seconds = ours(FILES[0].with_name(f"{name}.POMDP"), nodes)
    print(f"\n{name}, {nodes}: {answer['value']:.4f}, {seconds:.1f} s", end="")
    assert answer["value"] >= aim
