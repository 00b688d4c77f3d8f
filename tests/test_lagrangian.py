import numpy as np
import pytest
from scipy.optimize import linprog

from lib.cmdp import Cmdp, pushy_shop, solve_exactly, three_timescales
from lib.errors import InputError
from lib.lagrangian import Multiplier


def test_the_multiplier_follows_the_excess_cost_within_its_bounds():
    multiplier = Multiplier(alpha=0.5, step=0.1, cap=0.06)
    assert multiplier.updated(0.9).value == pytest.approx(0.04)
    assert multiplier.updated(0.9).updated(0.9).value == 0.06
    assert multiplier.updated(0.9).updated(0.0).value == 0
    assert multiplier.updated(0.9).penalised(1.0, 0.5) == pytest.approx(0.98)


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
    steps = three_timescales(shop, Multiplier(alpha, 0.01, 10), 0.5, 0.02, 30_000, np.random.default_rng(0))
    assert steps[["reward", "cost"]].mean().tolist() == pytest.approx(
        shop.returns(optimum.occupancy), abs=0.01
    )
    assert steps["lambda"].mean() == pytest.approx(optimum.multiplier, rel=0.1, abs=0.01)


def test_a_budget_that_no_policy_meets_is_refused():
    shop = pushy_shop()
    with pytest.raises(InputError, match="no policy"):
        solve_exactly(Cmdp(shop.model, shop.cost + 0.1), alpha=0.05)
