import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from scipy import stats

from lib.project import claims, published, verdict_rules
from lib.report.page import literal, show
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


def test_a_table_has_the_same_text_in_both_its_forms():
    texts = ["a|b", "*x* _y_ `z`", "<b>$1$</b>", "[x](y) \\", "{cite}`key`", "&amp; # 1."]
    table = show(pd.DataFrame({"|": texts}))
    for html in (table.data, MarkdownIt().enable("table").render(table.markdown)):
        assert [cell.text for cell in BeautifulSoup(html, "html.parser").select("th, td")] == ["|", *texts]


def test_literal_text_stays_one_paragraph():
    assert MarkdownIt().render(literal("1. a\n\n# b")) == "<p>1. a  # b</p>\n"
