"""The front page's figure, and a verdict for every claim."""

import numpy as np
import pandas as pd

from lib.report.intervals import means
from lib.report.page import BREAK
from lib.report.published import claims, published
from lib.report.verdicts import verdict
from lib.studies import evidence, recorded
from lib.studies.propositions import propositions

MARKS = {"replicated": "✓", "partly": "◐", "not replicated": "✗", "not testable": "–"}


def scorecard() -> pd.DataFrame:
    """`claims.yaml`, with what we found and the verdict that the claim's rule gives."""
    checks, table = evidence.shoes() | evidence.reviews() | evidence.rules() | propositions(), claims()
    found = [[] if claim.rule == "untestable" else checks[claim.id] for claim in table.itertuples()]
    remarks, ours = evidence.remarks(), []
    for claim, each in zip(table["id"], found, strict=True):
        lines = [f"{check.finding}\u00a0{'✓' if check.passed else '✗'}" for check in each]
        ours.append(BREAK.join([*lines, remarks[claim]] if claim in remarks else lines))
    table["ours"] = pd.Series(ours).where(table["rule"] != "untestable", table["test"])
    table["verdict"] = list(map(verdict, table["rule"], found))
    return table.assign(marked=table["verdict"].map(MARKS) + "\u00a0" + table["verdict"])


def headline() -> pd.DataFrame:
    """For `plots.headline`: a row for each pair of bars."""
    sentences = f"trained on {evidence.training_sentences():,} of {evidence.PAPERS_SENTENCES:,} sentences"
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
