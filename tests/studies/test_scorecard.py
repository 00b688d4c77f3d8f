import pandas as pd
import pytest
from scipy import stats

from lib.project import claims, published
from lib.report import statistics
from lib.report.statistics import Check, differs, reaches, verdict
from lib.studies import recorded, recorded_reviews, recorded_shoes
from lib.studies.headline import headline
from lib.studies.scorecard import CHECKS, scorecard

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
    assert [reaches("", (ours, 1), (10, 0), -1, ".1f").passed for ours in (5, 10.5, 12)] == [
        True,
        True,
        False,
    ]


def test_reaching_it_allows_for_the_papers_own_error():
    assert [reaches("", (ours, 3), (10, 4 / 1.96), -1, ".1f").passed for ours in (14.9, 15.1)] == [
        True,
        False,
    ]


def test_verdicts_follow_the_records(monkeypatch):
    def verdicts():
        return scorecard().set_index("id")["verdict"]

    def no_better(name, *parameters):
        rows = recorded.unseen(name, *parameters).copy()
        rows.loc[rows["method"] == "rcr", ["sr10", "sr20", "sr30", "ni", "nv"]] -= [0.5, 0.5, 0.5, -25, -60]
        return rows

    before = verdicts()
    monkeypatch.setattr("lib.studies.scorecard.unseen", no_better)
    assert (before["rcr-beats-rl"], verdicts()["rcr-beats-rl"]) == ("replicated", "not replicated")
    assert (before["occupancy-form"], before["np-hard"], before["milp-exact"]) == (
        "replicated",
        "replicated",
        "partly",
    )


def test_the_front_pages_words_on_shoes_are_what_the_records_show():
    """The paper's gap appears with its learner, is small with PPO, and vanishes where the penalty is idle."""
    turns = headline().query("measure.str.startswith('Turns')").set_index("method")
    assert (turns.loc["plain RL", ["ours", "paper"]] > 2 * turns.loc["RCR", ["ours", "paper"]]).all()
    saved = recorded_shoes.turns_saved().set_index(["pair", "reading"])
    over_rl, over_naive = saved.loc["RCR over RL"], saved.loc["RCR over Naive"]
    assert set(over_rl.query("saved <= saved_ci").index) == {"our learner", "supervised start"}
    assert set(over_naive.query("saved > 1").index) == {"repeats in evaluation", "repeats in both"}
    final = recorded_shoes.budget().query("sessions == 100000").set_index("method")
    ours, theirs = (rows["ni"] for _, rows in final.groupby("learner"))
    assert abs(ours.rl - ours.rcr) < 0.5 and ours.rl < theirs.rcr
    assert theirs.rcr_rejection - 1 < theirs.rcr < theirs.rcr_penalty < theirs.rl
    gain = statistics.differences(recorded.unseen("zappos_supervised"), [("rcr", "rl")]).iloc[0]
    assert abs(gain["ni"]) < gain["ni_ci"]
    peaks = [
        recorded.frame(name, "curves")["lambda"].max() for name in ("zappos_supervised", "zappos_table1")
    ]
    assert peaks[0] < 0.01 and peaks[1] > 0.5


def test_the_front_page_compares_generators_at_one_alpha():
    rows = statistics.over_seeds(recorded_reviews.frontier().query("alpha == 0.02"), "method")
    best, rcr = (rows.set_index("method").loc[name] for name in ("best", "rcr"))
    assert abs(best.vr - rcr.vr) < best.vr_ci
    assert best.self_bleu4 + best.self_bleu4_ci < rcr.self_bleu4 - rcr.self_bleu4_ci


def test_each_verdict_has_its_sentence():
    assert [claim.id for claim in scorecard().itertuples() if claim.verdict not in claim.says] == []


def test_the_readmes_figures_are_the_records(root):
    def mean(rows, score):
        return rows.groupby("method")[score].mean()

    shoes, new = (mean(recorded.unseen(name), "ni") for name in ("zappos_table1", "zappos_products"))
    papers = mean(published("zappos_table1").query("catalogue == 'unseen'"), "ni")
    ppo = mean(recorded_shoes.budget().query("learner == 'our learner' and sessions == 100000"), "ni")
    printed, text = mean(recorded_reviews.as_printed(), "vr"), mean(recorded.frame("yelp_table2"), "vr")
    rules = mean(recorded.frame("imdp_figure3").query("log == 'tours2018'"), "score")
    seconds = recorded.rules_table().query("log == 'tours2018' and method == 'best'")["seconds"].median()
    readme = " ".join((root / "README.md").read_text().replace("*", "").split())
    for words in (
        f"RCR needs {shoes.rcr:.1f} turns and plain RL {shoes.rl:.1f}",
        f"the paper has {papers.rcr:.1f} and {papers.rl:.1f}",
        f"about as well ({shoes.rl_naive:.1f})",
        f"plain RL needs {ppo.rl:.1f} and RCR {ppo.rcr:.1f}",
        f"needs {shoes.best:.1f} turns, or {new.best:.1f}",
        f"{recorded_reviews.training_sentences():,} of the paper's",
        f"{printed.rcr:.0%} of RCR's are negative at α = 0.1, against {printed.rl:.0%}",
        f"comes to {text.best:.1%}, and the judge flags {text['real']:.1%}",
        f"win {rules.best:.0%} of a clairvoyant's gain and the usual ones {rules.static:.0%}",
        f"optimal in {seconds:.2f} s",
    ):
        assert words in readme


def test_a_rule_that_was_changed_with_hindsight_says_so():
    changed = claims().query("afterwards != ''")
    assert {"rcr-beats-rl", "text-violations", "traffic-matters"} < set(changed["id"])
    assert all(claim.test.endswith(claim.afterwards) for claim in changed.itertuples())


def test_each_claim_that_can_be_tested_has_checks():
    card = scorecard().set_index("id").query("rule != 'untestable'")
    assert card["ours"].str.contains("[✓✗]").all()
    assert set(CHECKS) < set(card.index)


def test_a_limit_decides_the_check_and_stands_in_the_rules_text():
    claim = claims().set_index("id").loc["text-variety"]
    assert f"at most {claim['limits']['gap']}," in claim["test"]
    assert [all(check.passed for check in CHECKS["text-variety"](gap=gap)) for gap in (0.01, 1)] == [
        False,
        True,
    ]
