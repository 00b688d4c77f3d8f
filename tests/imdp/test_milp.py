import numpy as np
import pytest
from scipy import sparse

from lib.imdp import highs, milp
from lib.imdp.clock import Clock
from lib.imdp.search import Best
from lib.imdp.solve import brute_force, solve, solve_milp
from lib.shop.simulation import invent_customers


def shop(seed, n_products):
    return invent_customers(np.random.default_rng(seed), n_products=n_products)


def test_a_false_proof_from_highs_is_withdrawn(monkeypatch):
    model = shop(0, 4).model()
    monkeypatch.setattr(
        milp, "maximise", lambda arrays, _, report: report(None, arrays["col_cost"] @ arrays["point"])
    )
    solution, best = solve_milp(model, start=np.arange(4)), brute_force(model).value
    assert (solution.value, solution.status) == (pytest.approx(best, rel=1e-6), "optimal")
    assert min(at.bound for at in solution.trace) >= best * (1 - 1e-9)


def test_highs_receives_the_warm_start(monkeypatch):
    """Allowed no search, HiGHS has the optimum only if it was handed it."""
    model, objectives = shop(0, 8).model(), []

    def stopped(arrays, options, report):
        note = lambda point, bound: point is None or objectives.append(arrays["col_cost"] @ point)  # noqa: E731
        highs.maximise(arrays, options | {"mip_max_improving_sols": 1, "mip_max_nodes": 0}, note)

    monkeypatch.setattr(milp, "maximise", stopped)
    optimum = solve(model)
    solve_milp(model, start=optimum.policy)
    assert objectives[0] * Best(model, Clock()).unit / 1000 == pytest.approx(optimum.value)


@pytest.mark.parametrize("method", ["milp", "tight"])
@pytest.mark.parametrize("factors", [(), (4, 4), (2, 8)])
def test_the_warm_start_is_a_whole_feasible_point(monkeypatch, method, factors):
    """HiGHS would complete any other by a solve of its own, with a second time limit."""
    model, programs = shop(0, 4).model(slate=2), []
    monkeypatch.setattr(milp, "maximise", lambda *program: programs.append(program[:2]))
    solution = solve(model, method=method, start=[6, 11, 1, 2], factors=factors)
    arrays, options = programs[0]
    point = arrays["point"]
    sides = sparse.csr_array((arrays["value"], arrays["index"], arrays["start"])) @ point
    assert (arrays["row_lower"] - 1e-7 <= sides).all() and (sides <= arrays["row_upper"] + 1e-7).all()
    assert arrays["col_cost"] @ point * Best(model, Clock()).unit / 1000 == pytest.approx(solution.value)

    found = []
    highs.maximise(arrays, options | {"mip_max_improving_sols": 1}, lambda x, _: x is None or found.append(x))
    assert found[0] == pytest.approx(point, abs=1e-6)


def test_in_a_process_of_its_own_highs_gives_the_same_answer_or_is_killed(monkeypatch):
    monkeypatch.setattr(highs, "OWN_PROCESS", 0)
    model = shop(0, 4).model()
    assert (found := solve_milp(model)).status == "optimal"
    assert found.value == pytest.approx(brute_force(model).value)
    monkeypatch.setattr(highs, "GRACE", -60)
    assert (killed := solve_milp(model, 60)).policy is None and killed.bound > found.value


def test_factored_actions_give_the_same_optimum_with_fewer_binaries(monkeypatch):
    model, binaries = shop(0, 3).model(slate=2), []

    def counted(arrays, *rest):
        binaries.append(arrays["integrality"].sum())
        highs.maximise(arrays, *rest)

    monkeypatch.setattr(milp, "maximise", counted)
    for factors, count in {(): 3 * 9, (3, 3): 3 * 6}.items():
        solution = solve(model, method="milp", factors=factors)
        assert (solution.status, binaries[-1]) == ("optimal", count)
        assert solution.value == pytest.approx(brute_force(model).value, rel=1e-6)
