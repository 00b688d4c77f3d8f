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
pytestmark = [pytest.mark.benchmark, pytest.mark.skipif(not PAYNT, reason="needs PAYNT_PYTHON")]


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


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_at_least_paynts_value(path, tmp_path):
    ours = [Path(sysconfig.get_path("scripts"), "recbook"), "solve", "--json", "--time-limit", "10"]
    done, seconds = run(*ours, path)
    if discount := 0.95 if "--discount" in done.stderr else None:
        done, seconds = run(*ours, path, "--discount", str(discount))
    answer, pomdp = json.loads(done.stdout), read_pomdp(path, discount)

    (tmp_path / "model.pomdp").write_text(spelt_out(pomdp))
    options = "--sketch model.pomdp --fsc-memory-size 1 --precision 1e-9 --timeout 60"
    peer, peer_seconds = run(PAYNT, "-m", "paynt", tmp_path, *options.split())
    assert peer.returncode == 0, peer.stderr
    theirs, sign = float(re.search(r"satisfiability: +: (\S+)", peer.stdout)[1]), -1 if pomdp.costs else 1
    print(
        f"\n{path.name}: {answer['value']:.6f}, bound {answer['bound']:.6f}, {answer['status']},",
        f"{seconds:.1f} s; PAYNT {sign * theirs:.6f}, {peer_seconds:.1f} s",
        end="",
    )
    assert theirs - 1e-5 * abs(theirs) - 1e-6 <= sign * answer["value"] <= sign * answer["bound"]
