import pandas as pd
import pytest
from scipy import stats

from lib.report.verdicts import Check, differs, reaches, verdict
from lib.studies import evidence, recorded
from lib.studies.scorecard import headline, scorecard

YES, NO, OPPOSITE = Check("", True), Check("", False), Check("", False, contrary=True)


@pytest.mark.parametrize(
    ("rule", "checks", "expected"),
    [
        ("beats", [YES, YES], "replicated"),
        ("beats", [YES, NO], "partly"),
        ("beats", [YES, OPPOSITE], "not replicated"),
        ("reaches", [YES, NO], "partly"),
        ("reaches", [YES, NO, NO], "not replicated"),
        ("holds", [YES, NO, NO], "partly"),
        ("holds", [NO], "not replicated"),
        ("holds", [], "not replicated"),
        ("untestable", [], "not testable"),
    ],
)
def test_the_rules_say_what_their_words_do(rule, checks, expected):
    assert verdict(rule, checks) == expected


@pytest.mark.parametrize("shift", [-3, -0.5, 0, 0.5, 3])
def test_a_difference_passes_when_a_t_test_does(shift):
    values = pd.Series([-1.0, 0, 0.5, 1]) + shift
    clear = stats.ttest_1samp(values, 0).pvalue < 0.05
    assert differs("", values, -1, ".1f")[1:] == (clear and shift < 0, clear and shift > 0)


def test_reaching_the_papers_value_respects_its_direction():
    assert [reaches("", ours, 1, 10, -1, ".1f").passed for ours in (5, 10.5, 12)] == [True, True, False]


def test_verdicts_follow_the_records(monkeypatch):
    def verdicts():
        return scorecard().set_index("id")["verdict"]

    def much_better(name, *parameters):
        rows = recorded.unseen(name, *parameters).copy()
        rows.loc[rows["method"] == "rcr", ["sr10", "sr20", "sr30", "ni", "nv"]] += [0.1, 0.1, 0.1, -5, -9]
        return rows

    before = verdicts()
    monkeypatch.setattr(evidence, "unseen", much_better)
    assert before["rcr-beats-rl"] != verdicts()["rcr-beats-rl"] == "replicated"
    assert (before["occupancy-form"], before["np-hard"], before["milp-exact"]) == (
        "replicated",
        "replicated",
        "partly",
    )


def test_the_front_pages_figure_has_both_sides():
    bars = headline()
    assert (
        bars["ours"].notna().all()
        and bars["paper"].isna().tolist() == (bars["method"] == "our best").tolist()
    )
