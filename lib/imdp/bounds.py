"""The bound d̄(s) on occupancy that the MILP needs, and that the paper says only "must be estimated"."""

from dataclasses import replace

import numpy as np

from lib.imdp.model import Model


def occupancy_bound(model: Model, max_sweeps: int = 500) -> np.ndarray:
    """(states,): no policy occupies a state more than this.

    The most visits to `t` are the value of an MDP that pays 1 in `t`. Value iteration solves all those MDPs
    at once. It starts from the longest lifetime and falls, so that it is a bound wherever it is stopped.
    """
    n_states = len(model.r)
    allowed = model.allowed[model.theta]
    lifetime = replace(model, r=np.ones_like(model.r)).optimal_values()
    visits = np.tile(lifetime[:, None], n_states)  # (from, to)
    for _ in range(max_sweeps):
        later = (model.P.reshape(-1, n_states) @ visits).reshape(model.P.shape)
        before, visits = visits, np.eye(n_states) + model.discount * (later * allowed[..., None]).max(1)
        if np.allclose(model.p0 @ before, model.p0 @ visits, rtol=1e-6, atol=1e-12):
            break
    return model.p0 @ visits
