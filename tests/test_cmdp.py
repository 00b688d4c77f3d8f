from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime, linprog
from scipy.special import softmax

from lib.cmdp import Cmdp, NaturalGradient, TabularPolicy, pushy_shop, solve_exactly, three_timescales
from lib.errors import InputError
from lib.lagrangian import Multiplier


def learned(multiplier, n_steps, cost_rate=0.02, update=None):
    update, rng = update or NaturalGradient(0.5), np.random.default_rng(0)
    return three_timescales(pushy_shop(), update, cost_rate, multiplier, n_steps, rng)


@pytest.mark.parametrize("alpha", [0.05, 0.2, 0.5, 0.9])
def test_the_lp_equals_scipys(alpha):
    shop = pushy_shop()
    model = shop.model
    flow = np.eye(3).repeat(2, axis=1) - model.discount * model.P.reshape(6, 3).T
    theirs = linprog(-model.r.ravel(), [shop.cost.ravel()], [alpha], flow, (1 - model.discount) * model.p0)
    ours = solve_exactly(shop, alpha)
    assert shop.returns(ours.occupancy)[0] == pytest.approx(-theirs.fun)
    assert ours.multiplier == pytest.approx(-theirs.ineqlin.marginals[0])


@pytest.mark.parametrize("alpha", [0.1, 0.2, 0.5, 0.9])
def test_the_average_of_the_multiplier_method_reaches_the_lps_optimum(alpha):
    shop = pushy_shop()
    optimum = solve_exactly(shop, alpha)
    steps = three_timescales(
        shop, NaturalGradient(0.5), 0.02, Multiplier(alpha, 0.01, 10), 30_000, np.random.default_rng(0)
    )
    assert steps[["reward", "cost"]].mean().tolist() == pytest.approx(
        shop.returns(optimum.occupancy), abs=0.01
    )
    assert steps["lambda"].mean() == pytest.approx(optimum.multiplier, rel=0.1, abs=0.01)


def test_a_budget_that_no_policy_meets_is_refused():
    shop = pushy_shop()
    with pytest.raises(InputError, match="no policy"):
        solve_exactly(Cmdp(shop.model, shop.cost + 0.1), alpha=0.05)


def test_occupancy_times_advantage_is_the_gradient_of_the_reward():
    shop, theta = pushy_shop(), np.random.default_rng(0).normal(size=6)

    def policy(theta):
        return TabularPolicy(shop.model, softmax(theta.reshape(3, 2), axis=1))

    gradient = approx_fprime(theta, lambda theta: policy(theta).mean(shop.model.r))
    share = (1 - shop.model.discount) * policy(theta).occupancy
    assert (share * policy(theta).advantage(shop.model.r)).ravel() == pytest.approx(gradient, abs=1e-6)


def test_the_policy_step_is_projected():
    moved = NaturalGradient(rate=0.5, limit=1).step(np.zeros(3), np.array([-4.0, 1.0, 4.0]))
    assert moved.tolist() == [-1, 0.5, 1]


def test_lambda_stays_at_zero_if_the_budget_is_slack_and_at_its_cap_if_that_is_too_low():
    assert learned(Multiplier(0.9, 0.01, 10), 200)["lambda"].eq(0).all()
    capped = learned(Multiplier(0.2, 0.01, 0.1), 200).iloc[-1]
    assert capped["lambda"] == 0.1
    assert capped["cost"] > 0.2


def test_the_learner_knows_the_cost_only_through_phi():
    free = learned(Multiplier(0, 0, 0), 50)
    blind = learned(Multiplier(0, 0.01, 10, value=5), 50, cost_rate=0)
    assert blind["cost"].equals(free["cost"])
    assert blind["lambda"].eq(5).all()


def test_the_loop_follows_the_rules_that_it_is_given():
    @dataclass(frozen=True)
    class Counting(Multiplier):
        def updated(self, mean_cost):
            return replace(self, value=self.value + 1)

    class Resting(NaturalGradient):
        def step(self, theta, advantage):
            return theta

    steps = learned(Counting(0, 0, 0), 3, update=Resting(0.5))
    assert steps["lambda"].tolist() == [0, 1, 2]
    assert steps["reward"].nunique() == 1
