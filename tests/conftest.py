import numpy as np
import pytest

from lib.imdp.model import Model


@pytest.fixture(autouse=True)
def no_real_data(monkeypatch):
    monkeypatch.delenv("RECBOOK_DATA", raising=False)


@pytest.fixture
def root(pytestconfig):
    return pytestconfig.rootpath


@pytest.fixture
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("RECBOOK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def random_model():
    """Sparse, with ties, negative rewards, unreachable states, forbidden actions and any discount."""

    def make(seed):
        rng = np.random.default_rng(seed)
        n_states, n_actions, n_seen = rng.integers(2, 9), rng.integers(2, 4), rng.integers(1, 5)
        discount = rng.choice([0.0, 0.5, 0.9, 0.99, 0.9999, 1.0])
        P = rng.random((n_states, n_actions, n_states)) * (rng.random((n_states, n_actions, n_states)) < 0.4)
        P *= (0.9 if discount == 1 else 1) / P.sum(2, keepdims=True).clip(1e-9)
        p0 = rng.integers(0, 2, n_states) + np.eye(n_states)[0]
        allowed = rng.random((n_seen, n_actions)) < 0.8
        allowed[np.arange(n_seen), rng.integers(n_actions, size=n_seen)] = True
        r = rng.integers(-3, 4, (n_states, n_actions)) * rng.choice([1e-4, 1.0, 1e3])
        return Model(P, r, p0 / p0.sum(), rng.integers(n_seen, size=n_states), allowed, discount)

    return make
