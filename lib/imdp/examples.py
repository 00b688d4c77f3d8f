"""Small models. The paper's Figures 1 and 2 are rebuilt from its text, as our copy has no pictures."""

import numpy as np

from lib.imdp.model import Model
from lib.imdp.pomdp import Pomdp, cross_product


def figure_1(discount: float) -> Model:
    """a2 pays in s1 and leads to s2; a1 pays in s2 and leads back. The other action does nothing."""
    return _two_states(P=[[[1, 0], [0, 1]], [[1, 0], [0, 1]]], r=[[0, 1], [1, 0]], discount=discount)


def figure_2(discount: float) -> Model:
    """Example 5.3. a1 makes or keeps the customer interested (s2); there, a2 brings a purchase."""
    return _two_states(P=[[[0, 1], [1, 0]], [[0, 1], [0, 0]]], r=[[0, 0], [0, 1]], discount=discount)


def with_last_action(model: Model) -> Model:
    """The same process for a policy that sees its own last action, and nothing else."""
    n_states, n_actions = model.r.shape
    names = tuple(f"a{number + 1}" for number in range(n_actions))
    echo = np.eye(n_actions)[:, None, :].repeat(n_states, axis=1)
    return cross_product(Pomdp(model.P, echo, model.r, model.p0, model.discount, names, names))


def tiger() -> Pomdp:
    """The tiger problem of Cassandra, Kaelbling & Littman 1994, at discount 0.95."""
    reset = np.full((2, 2), 0.5)
    return Pomdp(
        T=np.stack([np.eye(2), reset, reset], axis=1),
        Z=np.stack([[[0.85, 0.15], [0.15, 0.85]], reset, reset]),
        R=np.array([[-1.0, -100, 10], [-1, 10, -100]]),
        start=np.full(2, 0.5),
        discount=0.95,
        actions=("listen", "open left", "open right"),
        observations=("tiger heard left", "tiger heard right"),
    )


def _two_states(P: list, r: list, discount: float) -> Model:
    """Both states look alike, and the process starts in the first."""
    one_observation = np.zeros(2, dtype=int), np.ones((1, 2), dtype=bool)
    return Model(
        np.array(P, dtype=float), np.array(r, dtype=float), np.array([1.0, 0]), *one_observation, discount
    )
