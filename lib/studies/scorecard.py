"""A verdict on every claim, with the checks behind the empirical ones, and the front page's figure."""

import numpy as np
import pandas as pd

from lib.project import claims, published
from lib.report.page import BREAK
from lib.report.statistics import Check, differs, half_width, means, reaches, verdict
from lib.studies import recorded
from lib.studies.propositions import propositions
from lib.studies.recorded import unseen

Evidence = dict[str, list[Check]]

PAPERS_SENTENCES = 444_000  # for training (section 5.2)
SCORES = {  # label, whether more is better, format
    **{f"sr{turns}": (f"SR@{turns}", 1, ".1%") for turns in (10, 20, 30)},
    "ni": ("NI", -1, ".2f"),
    "nv": ("NV", -1, ".2f"),
    **{f"test_bleu{n}": (f"BLEU-{n}", 1, ".3f") for n in (2, 3, 4, 5)},
}


def shoes() -> Evidence:
    # Methods are compared from random weights. After the supervised start, the penalty is idle.
    table, theirs = unseen("zappos_scratch"), published("zappos_table1").set_index(["method", "catalogue"])
    means = recorded.over_seeds(recorded.frame("zappos_table1"), "method", "catalogue").set_index(
        ["method", "catalogue"]
    )
    rcr, gap = means.loc["rcr", "unseen"], means.loc["rcr", "unseen"] - means.loc["rcr", "seen"]
    five = ("sr10", "sr20", "sr30", "ni", "nv")

    learning = recorded.frame("zappos_scratch", "curves")
    early = learning.query("sessions <= 40_000").groupby(["method", "seed"]).mean().reset_index()
    multiplier = learning.query("method == 'rcr'")
    multiplier = multiplier.groupby(multiplier.groupby("seed").cumcount())["lambda"].mean()
    peak, end = multiplier.max(), multiplier.tail(len(multiplier) // 10).mean()

    caps = (
        unseen("zappos_lambda", "lambda_max")
        .query("method == 'rcr_penalty'")
        .pivot(index="seed", columns="lambda_max", values="ni")
    )
    first, later = caps[0.01] - caps[0.05], caps[0.05] - caps[1]
    helps = differs("turns saved from 0.01 to 0.05:", first, 1, ".2f")
    beyond = differs("from 0.05 to 1:", later, 1, ".2f").finding

    usual = table.query("method == 'rcr'").set_index("seed")
    offline = unseen("zappos_sets_scratch").set_index("seed")

    def alike(score: str) -> Check:
        apart, size = (offline[score] - usual[score]).dropna(), (offline[score] + usual[score]).mean() / 2
        return Check(
            differs(SCORES[score][0], apart, 1, ".2f").finding,
            abs(apart.mean()) + half_width(apart) <= size / 10,
        )

    return {
        "rcr-beats-rl": _beats(table, "rcr", "rl", *five),
        "rcr-beats-naive": _beats(table, "rcr", "rl_naive", "sr10", "ni", "nv"),
        "naive-beats-rl": _beats(table, "rl_naive", "rl", *five),
        "rcr-level": [
            reaches(SCORES[s][0], rcr[s], rcr[f"{s}_ci"], theirs[s]["rcr", "unseen"], *SCORES[s][1:])
            for s in five
        ],
        "rcr-generalises": [
            Check(f"{SCORES[s][0]} {gap[s]:+.1f} on unseen shoes", gap[s] <= most)
            for s, most in {"ni": 3.1, "nv": 7.0}.items()
        ],
        "rcr-learns-faster": _beats(early, "rcr", "rl", "ni", "nv", "sr30"),
        "lambda-settles": [
            Check(f"λ peaks at {peak:.2f}", peak >= 2 * end),
            Check(f"it ends at {end:.2f}", 0.02 <= end <= 0.08),
        ],
        "lambda-max": [helps, Check(beyond, helps.passed and later.mean() < first.mean() / 2)],
        "sets-alike": [alike("ni"), alike("nv")],
    }


def reviews() -> Evidence:
    table = recorded.frame("yelp_table2")
    rl, rcr = (table[table["method"] == method].set_index("seed") for method in ("rl", "rcr"))
    accuracy = recorded.frame("yelp_table2", "raters").query("classifier == 'constraint' and on == 'dev'")[
        "accuracy"
    ]
    lost = {n: rcr[f"self_bleu{n}"] - rl[f"self_bleu{n}"] for n in (2, 3, 4)}
    return {
        "constraint-accuracy": [reaches("accuracy", accuracy.mean(), half_width(accuracy), 0.974, 1, ".1%")],
        "text-violations": [
            differs(
                f"{rcr['vr'].mean():.1%}, less half of RL's {rl['vr'].mean():.1%}:",
                rcr["vr"] - rl["vr"] / 2,
                -1,
                ".1%",
            )
        ],
        "text-quality": _beats(table, "rcr", "rl", *(f"test_bleu{n}" for n in (2, 3, 4, 5))),
        "text-variety": [
            Check(differs(f"self-BLEU-{n}", more, 1, ".3f").finding, more.mean() <= 0.1)
            for n, more in lost.items()
        ],
    }


def rules() -> Evidence:
    table = recorded.rules_table().query("log == 'tours2018'")
    score = table.pivot(index="instance", columns="method", values="score").fillna({"milp_3min": 0})
    milp, unproved = score["milp_3min"], table.query("method == 'milp_3min'")["status"] != "optimal"
    added = (score["milp_50min"] - milp).mean()

    fifty = (
        recorded.frame("imdp_figure3")
        .query("log == 'tours2018'")
        .pivot(index="instance", columns="method", values="score")
    )
    change = (fifty["iterated"] - fifty["static"]).round(9)
    below, above = (change < 0).sum(), (change > 0).sum()

    solved = recorded.frame("imdp_factoring", "factoring").query("status == 'optimal'")
    seconds = solved.pivot(index="instance", columns="form", values="seconds").dropna().median()
    return {
        "relaxation-weak": [differs("the MILP's lead:", milp - score["relaxation"], 1, ".1%")],
        "imdp-beats-baselines": [
            differs(f"lead over {name}:", milp - score[name], 1, ".1%") for name in ("static", "iterated")
        ],
        "traffic-matters": [
            Check(f"ignoring that wins {kept:.1%} of the lead on {log}", kept < 0.9)
            for log, kept in lead_kept().items()
        ],
        "iterating-hurts": [
            Check(f"lower on {below} of {len(change)} instances", below >= len(change) / 4),
            Check(f"higher on {above}", below > above),
        ],
        "half-the-gain": [differs(f"{milp.mean():.1%}, less a half:", milp - 0.5, 1, ".1%")],
        "three-minutes": [
            Check(f"{unproved.sum()} of {len(unproved)} unproved at 3 minutes", unproved.mean() > 0.5),
            Check(f"50 minutes add {100 * added:.1f} points", added <= 0.02),
        ],
        "factored-slates": [
            Check(
                f"{seconds['factored']:.1f} s factored and {seconds['plain']:.1f} s plain, for 5 products",
                seconds["factored"] > seconds["plain"] / 2,
            )
        ],
    }


def remarks() -> dict[str, str]:
    """What a verdict alone would leave a reader to misjudge. These decide nothing."""
    scratch, started = unseen("zappos_scratch"), unseen("zappos_table1")
    turns = scratch.groupby("method")["ni"].mean()
    sentences = training_sentences()

    def after_the_start(one: str, other: str) -> str:
        return f"After a supervised start: {_beats(started, one, other, 'ni')[0].finding}."

    return {
        "rcr-beats-rl": (
            f"From random weights, {turns['rcr']:.1f} turns against {turns['rl']:.1f}: "
            f"the paper's direction, but not its size. {after_the_start('rcr', 'rl')}"
        ),
        "rcr-beats-naive": (
            f"From random weights, where Naive is behind plain RL too. {after_the_start('rcr', 'rl_naive')}"
        ),
        "naive-beats-rl": (
            "From random weights. Our plain RL is far stronger than the paper's. "
            f"{after_the_start('rl_naive', 'rl')}"
        ),
        "rcr-level": f"After a supervised start. From random weights: NI {turns['rcr']:.2f}.",
        "rcr-generalises": "After a supervised start.",
        "sets-alike": "From random weights.",
        "constraint-accuracy": f"Trained on {sentences:,} of the paper's {PAPERS_SENTENCES:,} sentences.",
        "traffic-matters": "At the pull that we assume for a recommendation, which few visitors then follow.",
        "iterating-hurts": "At that same assumed pull.",
    }


def training_sentences() -> int:
    """Of the record on reviews, which takes as many of each label."""
    return 2 * recorded.records("yelp_table2")[0].parameters["train_lines"]


def lead_kept() -> pd.Series:
    """For each log, how much of the best table's lead over Static is won by choosing page by page."""
    score = recorded.frame("imdp_figure3").pivot_table("score", "log", "method")
    return (score["pagewise"] - score["static"]) / (score["best"] - score["static"])


def _beats(rows: pd.DataFrame, one: str, other: str, *scores: str) -> list[Check]:
    wide = rows.set_index(["method", "seed"])
    return [differs(SCORES[s][0], (wide[s][one] - wide[s][other]).dropna(), *SCORES[s][1:]) for s in scores]


MARKS = {"replicated": "✓", "partly": "◐", "not replicated": "✗", "not testable": "–"}


def scorecard() -> pd.DataFrame:
    """`claims.yaml`, with what we found and the verdict that the claim's rule gives."""
    checks, table = shoes() | reviews() | rules() | propositions(), claims()
    found = [[] if claim.rule == "untestable" else checks[claim.id] for claim in table.itertuples()]
    remarked, ours = remarks(), []
    for claim, each in zip(table["id"], found, strict=True):
        lines = [f"{check.finding}\u00a0{'✓' if check.passed else '✗'}" for check in each]
        ours.append(BREAK.join([*lines, remarked[claim]] if claim in remarked else lines))
    table["ours"] = pd.Series(ours).where(table["rule"] != "untestable", table["test"])
    table["verdict"] = list(map(verdict, table["rule"], found))
    return table.assign(marked=table["verdict"].map(MARKS) + "\u00a0" + table["verdict"])


def headline() -> pd.DataFrame:
    """For `plots.headline`: a row for each pair of bars."""
    sentences = f"trained on {training_sentences():,} of {PAPERS_SENTENCES:,} sentences"
    panels = {
        "Shoes: turns needed ↓\nRL and RCR from random weights, or as noted": _shoes(),
        "Product rules: % of the possible gain ↑\nour log is not the paper's": _rules(),
        f"Reviews: % negative ↓\n{sentences}": _reviews("vr"),
        # The paper's self-BLEU is from an unknown number of samples, and does not compare.
        "Reviews: sameness (self-BLEU-4, %) ↓": _reviews("self_bleu4").assign(paper=np.nan),
    }
    return pd.concat([bars.assign(measure=measure) for measure, bars in panels.items()], ignore_index=True)


def _shoes() -> pd.DataFrame:
    theirs = published("zappos_table1").query("catalogue == 'unseen'").set_index("method")["ni"]
    scratch, started, new = (
        recorded.over_seeds(recorded.unseen(name), "method").set_index("method")
        for name in ("zappos_scratch", "zappos_table1", "zappos_products")
    )
    ours = {
        "RL": scratch.loc["rl"],
        "RCR": scratch.loc["rcr"],
        "RL, supervised start": started.loc["rl"],
        "RCR, supervised start": started.loc["rcr"],
        "our best": started.loc["best"],
        "our best, new products": new.loc["best"],
    }
    return _bars(ours, "ni", {"RL": theirs["rl"], "RCR": theirs["rcr"]})


def _reviews(score: str) -> pd.DataFrame:
    """`best` stands beside the RCR that was given the same α."""
    theirs = published("yelp_table2").set_index("method")[score]
    table = recorded.over_seeds(recorded.frame("yelp_table2"), "method").set_index("method")
    by_alpha = recorded.over_seeds(recorded.frame("yelp_alpha", "metrics", "alpha"), "alpha").set_index(
        "alpha"
    )
    settings = recorded.records("yelp_table2")[0].parameters
    usual, strict = f"RCR, α = {settings['alpha']}", settings["best_alpha"]
    ours = {
        "RL": table.loc["rl"],
        usual: table.loc["rcr"],
        f"RCR, α = {strict}": by_alpha.loc[strict],
        f"our best, α = {strict}": table.loc["best"],
        "real positive reviews": table.loc["real"],
    }
    return _bars(ours, score, {"RL": theirs["rl"], usual: theirs["rcr"]}, scale=100)


def _rules() -> pd.DataFrame:
    theirs = published("imdp_table1").groupby("method")["score"].mean()
    scores = recorded.rules_table().query("log == 'tours2018'")[["method", "score"]]
    table = means(scores, ["method"]).set_index("method")
    ours = {"Static": table.loc["static"], "MILP": table.loc["milp_3min"], "our solver": table.loc["best"]}
    return _bars(ours, "score", {"Static": theirs["static"], "MILP": theirs["milp_3min"]}, scale=100)


def _bars(ours: dict[str, pd.Series], score: str, theirs: dict[str, float], scale: int = 1) -> pd.DataFrame:
    values = {name: (theirs.get(name, np.nan), row[score], row[f"{score}_ci"]) for name, row in ours.items()}
    table = pd.DataFrame.from_dict(values, orient="index", columns=["paper", "ours", "ours_ci"])
    return (scale * table).reset_index(names="method")
