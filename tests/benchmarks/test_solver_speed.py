"""Our solver beside the paper's MILP, on 10 segments and 25 products, from seeds used nowhere else."""

import os
import time
from functools import cache

import numpy as np
import pytest

from lib.imdp.solve import solve
from lib.shop.rules import no_recommendations
from lib.shop.simulation import invent_customers
from lib.studies import imdp

DATA = os.environ.get("RECBOOK_DATA")
KINDS = ["synthetic", *imdp.LOGS] if DATA else ["synthetic"]
pytestmark = pytest.mark.benchmark


@cache
def fitted(log):
    return imdp.prepare(imdp.Settings(profile="quick", data_dir=DATA, log=log, seed=2016)).customers


def instance(kind, number, n_products=25):
    rng = np.random.default_rng([2016, number])
    customers = invent_customers(rng) if kind == "synthetic" else fitted(kind)
    return customers.restricted(np.sort(rng.permutation(75)[:n_products]))


@pytest.mark.parametrize(
    ("kind", "number"), [*((kind, 0) for kind in KINDS), ("synthetic", 1), ("synthetic", 2)]
)
def test_against_the_papers_milp(kind, number):
    customers = instance(kind, number)
    began = time.perf_counter()
    model = customers.model()
    building = time.perf_counter() - began
    quick, ours = solve(model, 0.18 - building), solve(customers.model(), 10)
    tight, theirs = solve(customers.model(), 30, "tight"), solve(customers.model(), 180, "milp")

    lower = model.evaluate(no_recommendations(customers))
    point = (model.p0 @ model.optimal_values() - lower) / 100
    print(f"\n{kind} {number}:")
    for name, found in {
        "milp, 180 s": theirs,
        "tight, 30 s": tight,
        "best, 0.18 s": quick,
        "best, 10 s": ours,
    }.items():
        print(
            f"  {name}: score {(found.value - lower) / point:.2f}, gap {found.gap / point:.2f},",
            f"{found.status} after {found.trace[-1].seconds:.2f} s;",
            f"last improved at {found.reached(found.value):.3f} s",
        )
    if theirs.policy is not None:
        matched = building + quick.reached(theirs.value)
        print(f"  its value in {matched:.4f} s, {theirs.reached(theirs.value) / matched:,.0f} times as fast")
    assert max(np.nan_to_num(theirs.value), tight.value) <= ours.bound * (1 + 1e-9)
    assert ours.value <= min(theirs.bound, tight.bound) * (1 + 1e-6)


@pytest.mark.parametrize(("n_products", "n_instances"), [(25, 50), (75, 3)])
@pytest.mark.parametrize("kind", KINDS)
def test_proofs(kind, n_products, n_instances):
    found = [solve(instance(kind, 100 + number, n_products).model(), 20) for number in range(n_instances)]
    seconds, proved = [one.trace[-1].seconds for one in found], sum(one.status == "optimal" for one in found)
    print(f"\n{kind}, {n_products} products: {proved} of {n_instances} proved;", end=" ")
    print(f"median {np.median(seconds):.2f} s, longest {max(seconds):.2f} s", end="")
