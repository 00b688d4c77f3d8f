"""POMDPs, and the cross-product reduction of Proposition 5.1."""

from dataclasses import dataclass

import numpy as np

from lib.imdp.model import Model


@dataclass(frozen=True)
class Pomdp:
    T: np.ndarray  # (states, actions, next states)
    Z: np.ndarray  # (actions, next states, observations)
    R: np.ndarray  # (states, actions)
    start: np.ndarray  # (states,)
    discount: float
    actions: tuple[str, ...]
    observations: tuple[str, ...]


def cross_product(pomdp: Pomdp) -> Model:
    """The MDP over (state, last observation) whose interpretable policies are the POMDP's memoryless ones.

    The first action comes before any observation, so one more observation, the last, stands for "none yet".
    """
    n_states, n_actions, n_seen = *pomdp.R.shape, len(pomdp.observations) + 1
    Z = np.pad(pomdp.Z, ((0, 0), (0, 0), (0, 1)))
    step = np.einsum("sat,ato->sato", pomdp.T, Z).reshape(n_states, n_actions, -1)
    return Model(
        P=step.repeat(n_seen, axis=0),  # where the process goes does not depend on what was seen
        r=pomdp.R.repeat(n_seen, axis=0),
        p0=np.kron(pomdp.start, np.eye(n_seen)[-1]),
        theta=np.tile(np.arange(n_seen), n_states),
        allowed=np.ones((n_seen, n_actions), dtype=bool),
        discount=pomdp.discount,
    )
