import itertools
from dataclasses import replace

import numpy as np
import pytest

from lib.imdp.bounds import Packing, Region, certificate, descend, narrow, occupancy_range
from lib.imdp.clock import FOREVER
from lib.imdp.examples import random_model
from lib.shop.simulation import invent_customers


@pytest.mark.parametrize("seed", range(20))
def test_the_range_is_each_states_least_and_greatest_occupancy(seed):
    model = random_model(seed)
    model = replace(model, discount=0.9) if 0.9 < model.discount < 1 else model
    paying = np.eye(len(model.r))[..., None] + 0 * model.r
    most, least = (
        sign * np.array([model.p0 @ replace(model, r=sign * r).optimal_values() for r in paying])
        for sign in (1, -1)
    )
    d_lo, d_hi = occupancy_range(model, max_sweeps=3)
    assert (d_lo <= least + 1e-9).all() and (d_hi >= most - 1e-9).all()
    assert np.array(occupancy_range(model)) == pytest.approx(np.array([least, most]), rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("seed", range(45))
def test_tightening_never_loses_a_policy_that_beats_the_threshold(seed):
    rng = np.random.default_rng(seed)
    model = random_model(seed) if seed % 3 else invent_customers(rng, 3, 4).model()
    policies = np.array(list(itertools.product(*map(np.flatnonzero, model.allowed))))
    d, values = zip(*((model.occupancy(p).sum(1), model.evaluate(p)) for p in policies), strict=True)
    values, noise = np.array(values), 1e-8 * model.lifetime * np.abs(model.r).max() + 1e-12
    threshold = np.sort(values)[-min(4, len(values))] - 10 * noise
    good, seen = values > threshold, np.arange(len(model.allowed))

    region = Region(model.allowed, *occupancy_range(model), rng.normal(size=len(model.r)) * values.std())
    for _ in range(5):
        region = descend(model, region, threshold, certificate(model, region)[0] - threshold, FOREVER)
        bound, slack = certificate(model, region)
        assert (bound - slack[seen, policies[good]].sum(1) >= values[good] - noise).all()
        region = narrow(model, Packing.of(model), region, slack, bound - threshold)
        assert region.allowed[seen, policies[good]].all()
        assert (np.array(d)[good] >= region.d_lo - 1e-8 * model.lifetime).all()
        assert (np.array(d)[good] <= region.d_hi + 1e-8 * model.lifetime).all()
    if seed % 3 == 0:
        assert region.allowed.sum() < model.allowed.sum(), "in a shop it does rule actions out"
