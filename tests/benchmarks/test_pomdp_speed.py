"""`recbook solve` in 10 s against PAYNT in 60 s, on every file of RECBOOK_DATA/pomdp.

PAYNT is under the GPL, and is only run as a program: PAYNT_PYTHON names an interpreter that has it.
"""

import json
import os
import re
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest

FILES = sorted(Path(os.environ.get("RECBOOK_DATA", "no data")).resolve().glob("pomdp/*"))
PAYNT = os.environ.get("PAYNT_PYTHON", sys.executable)
pytestmark = pytest.mark.benchmark


def run(*command):
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    return done, time.perf_counter() - began


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_at_least_paynts_value(path, tmp_path):
    ours = [Path(sysconfig.get_path("scripts"), "recbook"), "solve", "--json", "--time-limit", "10"]
    done, seconds = run(*ours, path)
    if "--discount" in done.stderr:
        text = re.sub(r"(?m)^discount.*", "", path.read_text())
        (path := tmp_path / path.name).write_text("discount: 0.95\n" + text)
        done, seconds = run(*ours, path)
    answer = json.loads(done.stdout)

    options = f"--sketch {path.name} --fsc-memory-size 1 --precision 1e-9 --timeout 60"
    peer, peer_seconds = run(PAYNT, "-m", "paynt", path.parent, *options.split())
    assert "No module named paynt" not in peer.stderr
    found = re.search(r"satisfiability: +: (\S+)", peer.stdout)
    print(
        f"\n{path.name}: {answer['value']:.6f}, bound {answer['bound']:.6f}, {answer['status']}, {seconds:.1f} s;",
        f"PAYNT {f'{float(found[1]):.6f}' if found else 'has no answer'}, {peer_seconds:.1f} s",
        end="",
    )
    if found:
        theirs, sign = float(found[1]), -1 if answer["objective"] == "cost" else 1
        assert sign * (answer["value"] - theirs) >= -1e-4 * abs(theirs) - 1e-6  # it does not rescale rows
