import matplotlib.pyplot as plt
import pandas as pd

from lib.report import plots
from lib.studies import hardness


def test_a_formula_is_undecided_if_time_ran_out_before_any_answer():
    rushed, whole = (hardness.growth(8, 3, limit, seed=0) for limit in (1e-9, 60))
    assert (whole["satisfiable"] == whole["satisfied"]).all() and whole["satisfiable"].nunique() == 2
    known = rushed["satisfiable"].notna()
    assert not known.all() and (rushed["satisfiable"][known] == whole["satisfiable"][known]).all()


def test_a_time_out_is_not_drawn_as_a_proof():
    rows = [(4, 1.0, "optimal"), (8, 2.0, "optimal"), (8, 30.0, "time_limit")]
    times = pd.DataFrame(rows, columns=["variables", "seconds", "status"]).assign(
        method="best", satisfiable=False
    )
    plots.growth(times)
    drawn = {line.get_marker(): list(line.get_ydata()) for line in plt.gcf().axes[1].lines}
    plt.close()
    assert drawn == {"None": [1], "o": [1, 2], "x": [30]}


def test_n_trials_sets_the_formulas_timed_and_the_descents(monkeypatch):
    asked = {}
    monkeypatch.setattr(hardness, "cached", lambda stage, *given: asked.setdefault(stage.__name__, given))
    extras = hardness.experiment(hardness.Settings(max_variables=4, n_trials=3)).extras
    assert list(extras) == ["growth", "freedoms", "descents"]
    assert hardness.growth(*asked["growth"])["method"].value_counts().to_dict() == {"milp": 3, "best": 3}
    assert asked["descents"][1] == 30
