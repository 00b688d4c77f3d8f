"""Reading a POMDP file of 13 MB, written entry by entry and as matrices."""

import time

import numpy as np
import pytest

from lib.imdp.cassandra import read_pomdp

pytestmark = pytest.mark.benchmark
HEADER = "discount: 0.95\nstates: {}\nactions: 5\nobservations: 20\nO: * uniform\nR: 0 : 0 : * : * 1\n"


def by_entries(rng, n=4500):
    rows = [(a, s, rng.choice(n, 20, replace=False)) for a in range(5) for s in range(n)]
    return HEADER.format(n) + "".join(f"T: {a} : {s} : {t} 0.050000\n" for a, s, row in rows for t in row)


def by_matrices(rng, n=540):
    def matrix():
        return "".join(" ".join(f"{p:.6f}" for p in row) + "\n" for row in rng.dirichlet(np.ones(n), n))

    return HEADER.format(n) + "".join(f"T: {a}\n{matrix()}" for a in range(5))


@pytest.mark.parametrize("written", [by_entries, by_matrices])
def test_reading(written, tmp_path):
    path = tmp_path / "large.pomdp"
    path.write_text(written(np.random.default_rng(0)))
    began = time.process_time()
    pomdp = read_pomdp(path)
    print(f"\n{written.__name__}: {path.stat().st_size / 1e6:.1f} MB in {time.process_time() - began:.2f} s")
    assert pomdp.rows.sum(1) == pytest.approx(1)
