"""A verdict on every claim. Each function below checks one claim of `claims.yaml` against the records."""

from collections.abc import Callable

import pandas as pd

from lib.project import claims, limits, published
from lib.report.page import BREAK
from lib.report.statistics import Check, binomial_error, differs, half_width, over_seeds, reaches, verdict
from lib.studies import recorded, recorded_reviews, recorded_shoes
from lib.studies.hardness import propositions
from lib.studies.recorded import unseen
from lib.studies.recorded_reviews import PAPERS_SENTENCES

MARKS = {"replicated": "✓", "partly": "◐", "not replicated": "✗", "not testable": "–"}
SCORES = {  # label, whether more is better, format
    **{f"sr{turns}": (f"SR@{turns}", 1, ".1%") for turns in (10, 20, 30)},
    "ni": ("NI", -1, ".2f"),
    "nv": ("NV", -1, ".2f"),
    **{f"test_bleu{n}": (f"BLEU-{n}", 1, ".3f") for n in (2, 3, 4, 5)},
    **{f"self_bleu{n}": (f"self-BLEU-{n}", -1, ".3f") for n in (2, 3, 4)},
}
TABLE_1 = ("sr10", "sr20", "sr30", "ni", "nv")
PAPERS_SESSIONS = 100
TEST_BLEU = tuple(f"test_bleu{n}" for n in (2, 3, 4, 5))


def scorecard() -> pd.DataFrame:
    """`claims.yaml`, with what we found and the verdict that the claim's rule gives."""
    table, proved, remarked = claims(), propositions(), remarks()
    ours, found, verdicts = [], [], []
    for claim in table.itertuples():
        checks = CHECKS[claim.id](**claim.limits) if claim.id in CHECKS else proved.get(claim.id, [])
        lines = [f"{check.finding}\u00a0{'✓' if check.passed else '✗'}" for check in checks]
        if claim.id in remarked:
            lines.append(remarked[claim.id])
        ours.append(claim.test if claim.rule == "untestable" else BREAK.join(lines))
        found.append("; ".join(check.finding for check in checks))
        verdicts.append(verdict(claim.rule, checks))
    marked = [f"{MARKS[word]}\u00a0{word}" for word in verdicts]
    return table.drop(columns="limits").assign(ours=ours, found=found, verdict=verdicts, marked=marked)


def remarks() -> dict[str, str]:
    """What a verdict alone would leave a reader to misjudge. These decide nothing."""
    turns = unseen("zappos_table1").groupby("method")["ni"].mean()
    papers = published("zappos_table1").query("catalogue == 'unseen'").set_index("method")["ni"]
    started = _rcr_by_catalogue("zappos_supervised")["ni"]
    printed, anchored = recorded_reviews.as_printed(), recorded.frame("yelp_table2")
    outside = printed.groupby("method")["vr_outside"].mean()

    saved = recorded_shoes.turns_saved()

    def size(pair: str) -> str:
        one, other = recorded_shoes.PAIRS[pair]
        ours, theirs = (1 - ni[one] / ni[other] for ni in (turns, papers))
        readings = _readings(saved[saved["pair"] == pair])
        checks = _beats(unseen("zappos_supervised"), one, other, *TABLE_1)
        return (
            f"That is {ours:.0%} fewer turns (the paper: {theirs:.0%}).{BREAK}{readings}{BREAK}"
            "With our learner after a supervised start (zappos_supervised), the five scores give "
            f"“{verdict('beats', checks)}”: {checks[TABLE_1.index('ni')].finding}."
        )

    return {
        "rcr-beats-rl": size("RCR over RL"),
        "rcr-beats-naive": f"{size('RCR over Naive')} There plain RL beats Naive too.",
        "naive-beats-rl": f"{size('Naive over RL')} There matching in training harms our learner.",
        "rcr-level": f"With our learner after a supervised start, NI is {started['unseen']:.1f}.",
        "rcr-generalises": f"After a supervised start, NI {started['unseen'] - started['seen']:+.1f}.",
        "rcr-learns-faster": "RCR rejects shoes in these sessions, so that help counts too.",
        "constraint-accuracy": _smaller_data(),
        "text-violations": (
            "With the discriminator's reward. "
            f"By an outside judge, {outside['rcr']:.1%} against {outside['rl']:.1%}."
        ),
        "text-quality": (
            "With the discriminator's reward. With a language model's, and an anchor: "
            f"{_beats(anchored, 'rcr', 'rl', 'test_bleu4')[0].finding}."
        ),
        "text-variety": (
            "With the discriminator's reward. With a language model's, and an anchor: "
            f"{_beats(anchored, 'rcr', 'rl', 'self_bleu4')[0].finding}."
        ),
        "traffic-matters": "At the pull that we assume for a recommendation, which few visitors then follow.",
        "iterating-hurts": "At that same assumed pull.",
    }


def _readings(rows: pd.DataFrame) -> str:
    """Under which the first method of a pair needs clearly fewer turns, or clearly more."""
    groups = {
        "Clearly fewer turns": "saved > saved_ci",
        "No clear difference": "abs(saved) <= saved_ci",
        "Clearly more": "saved < -saved_ci",
    }
    named = {label: ", ".join(rows.query(test)["reading"]) for label, test in groups.items()}
    return " ".join(f"{label} under these readings: {names}." for label, names in named.items() if names)


def _smaller_data() -> str:
    accuracy, expected = recorded_reviews.accuracy_by_size()
    return (
        f"We train on {accuracy.index[-1]:,} of the paper's {PAPERS_SENTENCES:,} sentences. "
        f"Accuracy rises from {accuracy.iloc[0]:.1%} at {accuracy.index[0]:,}, "
        f"on a trend that leads to {expected:.1%} at the paper's size."
    )


def lead_kept(browsing: bool = False) -> pd.Series:
    """For each log, how much of the best table's lead over Static is won by choosing page by page."""
    if browsing:
        score = recorded.frame("imdp_browsing", "jointly", "log").pivot_table("gain", "log", "method")
    else:
        score = recorded.frame("imdp_figure3").pivot_table("score", "log", "method")
    return (score["pagewise"] - score["static"]) / (score["best"] - score["static"])


def _beats(rows: pd.DataFrame, one: str, other: str, *scores: str) -> list[Check]:
    wide = rows.set_index(["method", "seed"])
    return [differs(SCORES[s][0], (wide[s][one] - wide[s][other]).dropna(), *SCORES[s][1:]) for s in scores]


def _rcr_by_catalogue(record: str = "zappos_table1") -> pd.DataFrame:
    rows = recorded.frame(record).query("method == 'rcr'")
    return over_seeds(rows, "catalogue").set_index("catalogue")


def _rcr_level() -> list[Check]:
    ours = _rcr_by_catalogue().loc["unseen"]
    theirs = published("zappos_table1").set_index(["method", "catalogue"]).loc["rcr", "unseen"]
    checks = []
    for score in TABLE_1:
        label, sign, spec = SCORES[score]
        is_rate = score.startswith("sr")
        error = binomial_error(theirs[score], PAPERS_SESSIONS) if is_rate else theirs[f"{score}_se"]
        checks.append(reaches(label, (ours[score], ours[f"{score}_ci"]), (theirs[score], error), sign, spec))
    return checks


def _rcr_generalises(**most: float) -> list[Check]:
    rcr = _rcr_by_catalogue()
    gap = rcr.loc["unseen"] - rcr.loc["seen"]
    return [Check(f"{SCORES[s][0]} {gap[s]:+.1f} on unseen shoes", gap[s] <= most[s]) for s in most]


def early_training(sessions: int | None = None) -> pd.DataFrame:
    """Each method's and seed's mean scores over its first training sessions, by default the claim's."""
    learning = recorded.frame("zappos_table1", "curves")
    early = learning[learning["sessions"] <= (sessions or limits("rcr-learns-faster")["sessions"])]
    return early.groupby(["method", "seed"]).mean().reset_index()


def _lambda_settles(fall: float, tail: float, drift: float) -> list[Check]:
    rows = recorded.frame("zappos_table1", "curves").query("method == 'rcr'")
    multiplier = rows.groupby(rows.groupby("seed").cumcount())["lambda"].mean()
    peak, end = multiplier.max(), multiplier.tail(int(tail * len(multiplier)))
    falls = peak >= fall * end.mean()
    steady = end.min() > 0 and end.max() - end.min() < drift * peak
    return [Check(f"λ peaks at {peak:.2f}", falls), Check(f"it ends at {end.mean():.2f}", falls and steady)]


def by_cap() -> pd.DataFrame:
    """The turns with the penalty alone: a row for each seed, and a column for each cap on λ."""
    return unseen("zappos_lambda", "lambda_max").pivot(index="seed", columns="lambda_max", values="ni")


def _lambda_max(share: float) -> list[Check]:
    turns = by_cap()
    low, *_, high = turns.columns
    helps = differs(f"turns saved from {low:g} to {high:g}:", turns[low] - turns[high], 1, ".2f")
    *earlier, last = -turns.mean().diff().dropna()
    finding = f"the last step saves {last:.2f}, and the best before it {max(earlier):.2f}"
    return [helps, Check(finding, helps.passed and last < share * max(earlier))]


def by_sets() -> pd.DataFrame:
    """RCR with the discriminator's examples from dialogues, which is the closest reading, and from labels."""
    return unseen("zappos_readings", "case").query(
        "method == 'rcr' and case in ('closest', 'sets from attributes')"
    )


def _sets_alike(share: float) -> list[Check]:
    rows = by_sets().set_index(["case", "seed"])
    usual, offline = rows.loc["closest"], rows.loc["sets from attributes"]
    checks = []
    for score in ("ni", "nv"):
        apart, margin = offline[score] - usual[score], share * (offline[score] + usual[score]).mean() / 2
        gap, half = abs(apart.mean()), half_width(apart)
        finding = differs(SCORES[score][0], apart, 1, ".2f").finding
        checks.append(Check(f"{finding} may be within ± {margin:.2f}", gap - half <= margin))
        checks.append(Check("it is surely within that", gap + half <= margin))
    return checks


def _constraint_accuracy(accuracy: float, sentences: int) -> list[Check]:
    raters = recorded.frame("yelp_table2", "raters")
    ours = raters.query("classifier == 'constraint' and on == 'dev'")["accuracy"]
    theirs = accuracy, binomial_error(accuracy, sentences)
    return [reaches("accuracy", (ours.mean(), half_width(ours)), theirs, 1, ".1%")]


def _reviews(score: str) -> pd.DataFrame:
    return recorded_reviews.as_printed().pivot(index="seed", columns="method", values=score)


def _text_violations(share: float) -> list[Check]:
    rate = _reviews("vr")
    label = f"{rate['rcr'].mean():.1%}, less {share:.0%} of RL's {rate['rl'].mean():.1%}:"
    return [differs(label, rate["rcr"] - share * rate["rl"], -1, ".1%")]


def _text_variety(gap: float) -> list[Check]:
    checks = []
    for n in (2, 3, 4):
        more = _reviews(f"self_bleu{n}").eval("rcr - rl")
        checks.append(Check(differs(f"self-BLEU-{n}", more, 1, ".3f").finding, more.mean() <= gap))
    return checks


def _on_2018(table: pd.DataFrame, column: str = "score") -> pd.DataFrame:
    return table.query("log == 'tours2018'").pivot(index="instance", columns="method", values=column)


def _milp_scores() -> pd.Series:
    return _on_2018(recorded.rules_table())["milp_3min"].fillna(0)  # a run with no policy scores 0


def _milp_leads(label: str, other: str) -> Check:
    return differs(label, _milp_scores() - _on_2018(recorded.rules_table())[other], 1, ".1%")


def _traffic_matters(shares: pd.Series, share: float) -> list[Check]:
    return [
        Check(f"ignoring that wins {kept:.1%} of the lead on {log}", kept < share)
        for log, kept in shares.items()
    ]


def _iterating_hurts(share: float) -> list[Check]:
    change = _on_2018(recorded.frame("imdp_figure3")).eval("iterated - static").round(9)
    below, above = (change < 0).sum(), (change > 0).sum()
    return [
        Check(f"lower on {below} of {len(change)} instances", below >= share * len(change)),
        Check(f"higher on {above}", below > above),
    ]


def _half_the_gain(score: float) -> list[Check]:
    milp = _milp_scores()
    return [differs(f"{milp.mean():.1%}, less {score:.0%}:", milp - score, 1, ".1%")]


def _three_minutes(unproved: float, points: float) -> list[Check]:
    is_open = _on_2018(recorded.rules_table(), "status")["milp_3min"] != "optimal"
    added = 100 * (_on_2018(recorded.rules_table())["milp_50min"] - _milp_scores()).mean()
    return [
        Check(f"{is_open.sum()} of {len(is_open)} unproved at 3 minutes", is_open.mean() > unproved),
        Check(f"50 minutes add {added:.1f} points", added <= points),
    ]


def _factored_slates(share: float) -> list[Check]:
    solved = recorded.frame("imdp_factoring", "factoring").query("status == 'optimal'")
    seconds = solved.pivot(index="instance", columns="form", values="seconds").dropna().median()
    finding = f"{seconds['factored']:.1f} s factored and {seconds['plain']:.1f} s plain, for 5 products"
    return [Check(finding, seconds["factored"] > share * seconds["plain"])]


CHECKS: dict[str, Callable[..., list[Check]]] = {  # each is given its claim's `limits`
    "rcr-beats-rl": lambda: _beats(unseen("zappos_table1"), "rcr", "rl", *TABLE_1),
    "rcr-beats-naive": lambda: _beats(unseen("zappos_table1"), "rcr", "rl_naive", "sr10", "ni", "nv"),
    "naive-beats-rl": lambda: _beats(unseen("zappos_table1"), "rl_naive", "rl", *TABLE_1),
    "rcr-level": _rcr_level,
    "rcr-generalises": _rcr_generalises,
    "rcr-learns-faster": lambda sessions: _beats(early_training(sessions), "rcr", "rl", "ni", "nv", "sr30"),
    "lambda-settles": _lambda_settles,
    "lambda-max": _lambda_max,
    "sets-alike": _sets_alike,
    "constraint-accuracy": _constraint_accuracy,
    "text-violations": _text_violations,
    "text-quality": lambda: _beats(recorded_reviews.as_printed(), "rcr", "rl", *TEST_BLEU),
    "text-variety": _text_variety,
    "relaxation-weak": lambda: [_milp_leads("the MILP's lead:", "relaxation")],
    "imdp-beats-baselines": lambda: [_milp_leads(f"lead over {m}:", m) for m in ("static", "iterated")],
    "traffic-matters": lambda share: _traffic_matters(lead_kept(), share),
    "traffic-matters-browsing": lambda share: _traffic_matters(lead_kept(browsing=True), share),
    "iterating-hurts": _iterating_hurts,
    "half-the-gain": _half_the_gain,
    "three-minutes": _three_minutes,
    "factored-slates": _factored_slates,
}
