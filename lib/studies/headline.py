"""The figure on the front page: each paper's main result beside our records."""

import pandas as pd

from lib.project import published
from lib.report.statistics import means, over_seeds
from lib.studies.recorded import rules_table, unseen
from lib.studies.recorded_reviews import as_printed

NAMES = {
    "rl": "plain RL",
    "rl_naive": "RL with\na filter",
    "rcr": "RCR",
    "static": "usual\nrules",
    "milp_3min": "MILP",
}


def headline() -> pd.DataFrame:
    """For `plots.headline`: a row for each pair of bars."""
    rules = rules_table().query("log == 'tours2018'")[["method", "score"]]
    panels = {
        "Turns to find a shoe\n(fewer is better)": _bars(
            over_seeds(unseen("zappos_table1"), "method"),
            published("zappos_table1").query("catalogue == 'unseen'"),
            "ni",
        ),
        "Negative reviews, in %\n(fewer is better)": _bars(
            over_seeds(as_printed(), "method"), published("yelp_table2"), "vr", scale=100
        ),
        "Share of the possible gain, in %\n(more is better; the logs differ)": _bars(
            means(rules, ["method"]), published("imdp_table1"), "score", scale=100
        ),
    }
    return pd.concat([bars.assign(measure=measure) for measure, bars in panels.items()], ignore_index=True)


def _bars(ours: pd.DataFrame, theirs: pd.DataFrame, score: str, scale: int = 1) -> pd.DataFrame:
    paper = theirs.groupby("method", sort=False)[score].mean().filter(NAMES)
    rows = ours.set_index("method").loc[paper.index]
    table = pd.DataFrame({"paper": paper, "ours": rows[score], "ours_ci": rows[f"{score}_ci"]})
    return (scale * table).rename(NAMES).reset_index(names="method")
