import pytest

from lib.lagrangian import Multiplier


def test_the_multiplier_follows_the_excess_cost_within_its_bounds():
    multiplier = Multiplier(alpha=0.5, step=0.1, cap=0.06)
    assert multiplier.updated(0.9).value == pytest.approx(0.04)
    assert multiplier.updated(0.9).updated(0.9).value == 0.06
    assert multiplier.updated(0.9).updated(0.0).value == 0
    assert multiplier.updated(0.9).penalised(1.0, 0.5) == pytest.approx(0.98)


def test_a_batch_of_sessions_takes_a_step_for_each():
    assert Multiplier(alpha=0.5, step=0.1, cap=1).updated(0.9, times=3).value == pytest.approx(0.12)
