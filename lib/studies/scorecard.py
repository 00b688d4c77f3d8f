"""The front page's figure, and a verdict for every claim."""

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
    ours = [
        BREAK.join(f"{check.finding}\u00a0{'✓' if check.passed else '✗'}" for check in each) for each in found
    ]
    table["ours"] = pd.Series(ours).where(table["rule"] != "untestable", table["test"])
    table["verdict"] = list(map(verdict, table["rule"], found))
    return table.assign(marked=table["verdict"].map(MARKS) + "\u00a0" + table["verdict"])


def headline() -> pd.DataFrame:
    """For `plots.headline`."""
    scores, rules = ["method", "score"], recorded.rules_table().query("log == 'tours2018'")
    shoes = published("zappos_table1").query("catalogue == 'unseen'")
    panels = {
        ("Shoes: turns needed ↓", "ni", 1): (
            shoes,
            recorded.over_seeds(recorded.unseen("zappos_table1"), "method"),
        ),
        ("Reviews: % negative ↓", "vr", 100): (
            published("yelp_table2"),
            recorded.over_seeds(recorded.frame("yelp_table2"), "method"),
        ),
        ("Rules: % of possible gain ↑", "score", 100): (
            means(published("imdp_table1")[scores], ["method"]),
            means(rules[scores], ["method"]),
        ),
    }
    names = {"rl": "RL", "rcr": "RCR", "static": "Static", "milp_3min": "MILP", "best": "our best"}
    bars = []
    for (measure, score, scale), (theirs, ours) in panels.items():
        theirs, ours = theirs.set_index("method"), ours.set_index("method")
        values = scale * pd.DataFrame(
            {"paper": theirs[score], "ours": ours[score], "ours_ci": ours[f"{score}_ci"]}
        )
        bars.append(values.filter(list(names), axis=0).rename(names).assign(measure=measure))
    return pd.concat(bars).reset_index(names="method")
