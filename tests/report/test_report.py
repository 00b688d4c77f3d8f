import numpy as np
import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from myst_nb import glue
from scipy import stats

from lib.project import claims, published, verdict_rules
from lib.report.page import glue_values, show
from lib.report.statistics import means


def test_intervals_equal_scipys():
    values = np.random.default_rng(0).normal(size=12)
    row = means(pd.DataFrame({"method": "a", "x": [*values, np.nan]}), by=["method"]).iloc[0]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (row["x"] - row["x_ci"], row["x"] + row["x_ci"]) == pytest.approx(expected)


def test_a_table_keeps_text_as_text_and_joins_intervals():
    frame = pd.DataFrame({"text": ["<script>" + "long " * 40], "x": [0.25], "x_ci": [0.01], "y": [np.nan]})
    html = show(frame, {"text": ("<b>", ""), "x": ("x", ".0%"), "y": ("y", ".1f")}).data
    assert "&lt;script&gt;" + "long " * 39 in html
    assert "<b>" not in html
    assert "25%\u00a0±\u00a01%" in html
    assert "<td>–</td>" in html


def test_every_claim_has_a_known_rule():
    listed = claims()
    assert listed.notna().all(axis=None)
    assert listed["id"].is_unique
    assert set(listed["rule"]) == set(verdict_rules()["rule"])


def test_the_published_scores_have_the_means_that_the_claims_quote():
    scores = published("imdp_table1").groupby("method")["score"].mean()
    assert scores[["static", "milp_50min"]].round(2).tolist() == [0.34, 0.62]


@pytest.mark.parametrize("value", [0.25, "words", show(pd.DataFrame({"x": [1]}))])
def test_a_glued_value_is_what_myst_nb_would_write(value):
    InteractiveShell.instance()
    with capture_output() as captured:
        glue_values(key=value)
        glue("key", value, display=False)
    InteractiveShell.clear_instance()
    ours, theirs = captured.outputs
    assert (ours.data, ours.metadata) == (theirs.data, theirs.metadata)
