"""Chapter 4's table of methods."""

import pytest

from lib.lagrangian import Multiplier
from lib.studies import yelp
from lib.textgen.training import Reinforce, Tuning


@pytest.mark.parametrize(
    ("name", "multiplier", "anchor", "fluency"),
    [
        ("rl", Multiplier(0, 0, 0), 0.4, 1),
        ("rcr", Multiplier(0.2, 0.05, 3), 0.4, 1),
        ("rl_unanchored", Multiplier(0, 0, 0), 0, 1),
        ("rcr_unanchored", Multiplier(0.2, 0.05, 3), 0, 1),
        ("best", Multiplier(0.07, 0.05, 3), 0.4, -2),
    ],
)
def test_each_method_trains_with_its_own_parameters(cafe, monkeypatch, name, multiplier, anchor, fluency):
    shared = {"n_steps": 7, "policy_rate": 0.01, "multiplier_rate": 0.05, "lambda_max": 3, "anchor": 0.4}
    settings = yelp.Settings(alpha=0.2, best_alpha=0.07, best_fluency=-2, **shared)
    monkeypatch.setattr(yelp, "_finetuned", lambda *args: cafe.language_model)
    monkeypatch.setattr(yelp, "_tuned", lambda generator, how, *args: how)
    expected = Tuning(name, 7, Reinforce(0.01), multiplier, anchor, fluency)
    assert yelp.METHODS[name](name, cafe, settings) == expected
