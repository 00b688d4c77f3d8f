import numpy as np
import pytest

from lib.imdp.clock import Clock
from lib.imdp.examples import figure_1, figure_2, random_model
from lib.imdp.randomized import solve_randomized, solve_relaxation
from lib.imdp.search import Best
from lib.imdp.solve import brute_force


@pytest.mark.parametrize("seed", range(12))
def test_randomized_policies_lie_between_the_deterministic_ones_and_the_relaxation(seed):
    model = random_model(seed)
    mixed, relaxed, slack = solve_randomized(model), solve_relaxation(model), 1e-6 * Best(model, Clock()).unit
    assert brute_force(model).value - slack <= mixed.value <= relaxed.bound + slack
    for solution in (mixed, relaxed):
        assert solution.value == model.evaluate(solution.policy)
        assert np.allclose(solution.policy.sum(1), 1) and not solution.policy[~model.allowed].any()


@pytest.mark.parametrize("model", [figure_1(0.9), figure_2(0.9), figure_2(0.5)])
def test_the_gradient_finds_the_best_mixture(model):
    on_a_grid = max(model.evaluate(np.array([[p, 1 - p]])) for p in np.linspace(0, 1, 401))
    assert solve_randomized(model).value == pytest.approx(on_a_grid, rel=1e-4)
