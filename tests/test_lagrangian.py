import numpy as np
import pytest

from lib.lagrangian import PID, Multiplier


def test_the_multiplier_follows_the_excess_cost_within_its_bounds():
    multiplier = Multiplier(alpha=0.5, step=0.1, cap=0.06)
    assert multiplier.updated(0.9).value == pytest.approx(0.04)
    assert multiplier.updated(0.9).updated(0.9).value == 0.06
    assert multiplier.updated(0.9).updated(0.0).value == 0
    assert multiplier.updated(0.9).penalised(1.0, 0.5) == pytest.approx(0.98)


def test_a_batch_of_sessions_takes_a_step_for_each():
    assert Multiplier(alpha=0.5, step=0.1, cap=1).updated(0.9, times=3).value == pytest.approx(0.12)


def test_pid_without_its_two_terms_is_the_gradient_rule():
    plain, pid = Multiplier(0.5, 0.1, 0.2), PID(0.5, 0.1, 0.2, kp=0)
    for cost in np.random.default_rng(0).random(200):
        plain, pid = plain.updated(cost, 2), pid.updated(cost, 2)
        assert pid.value == plain.value


def test_pid_adds_the_excess_and_only_a_rise():
    rule = PID(alpha=0.5, step=0.1, cap=9, kp=2, kd=3).updated(0.6)
    assert rule.value == pytest.approx(2 * 0.1 + 0.01)
    assert rule.updated(0.8).value == pytest.approx(2 * 0.3 + 0.04 + 3 * 0.2)
    assert rule.updated(0.55).value == pytest.approx(2 * 0.05 + 0.015)
