"""The figure on the front page: each paper's main result beside our records."""

import numpy as np
import pandas as pd

from lib.project import published
from lib.report.statistics import means
from lib.studies.recorded import over_seeds, records, rules_table, unseen
from lib.studies.recorded_reviews import PAPERS_SENTENCES, as_printed, frontier, training_sentences


def headline() -> pd.DataFrame:
    """For `plots.headline`: a row for each pair of bars."""
    sentences = f"trained on {training_sentences():,} of {PAPERS_SENTENCES:,} sentences"
    panels = {
        "Shoes: turns needed ↓\nas the paper describes, or as noted": _shoes(),
        "Product rules: % of the possible gain ↑\nour log is not the paper's": _rules(),
        f"Reviews: % negative ↓\n{sentences}": _reviews("vr"),
        # The paper's self-BLEU is from an unknown number of samples, and does not compare.
        "Reviews: sameness (self-BLEU-4, %) ↓": _reviews("self_bleu4").assign(paper=np.nan),
    }
    return pd.concat([bars.assign(measure=measure) for measure, bars in panels.items()], ignore_index=True)


def _shoes() -> pd.DataFrame:
    theirs = published("zappos_table1").query("catalogue == 'unseen'").set_index("method")["ni"]
    closest, started, new = (
        over_seeds(unseen(name), "method").set_index("method")
        for name in ("zappos_table1", "zappos_supervised", "zappos_products")
    )
    ours = {
        "RL": closest.loc["rl"],
        "RL + Naive": closest.loc["rl_naive"],
        "RCR": closest.loc["rcr"],
        "RL, our learner and start": started.loc["rl"],
        "RCR, our learner and start": started.loc["rcr"],
        "our best": closest.loc["best"],
        "our best, new products": new.loc["best"],
    }
    return _bars(ours, "ni", {"RL": theirs["rl"], "RL + Naive": theirs["rl_naive"], "RCR": theirs["rcr"]})


def _reviews(score: str) -> pd.DataFrame:
    """Both kinds of RCR stand beside `best` at the α that it has."""
    theirs = published("yelp_table2").set_index("method")[score]
    printed = over_seeds(as_printed(), "method").set_index("method")
    settings, rows = records("yelp_table2")[0].parameters, frontier()
    usual, strict = f"RCR, α = {settings['alpha']}", settings["best_alpha"]
    table = over_seeds(rows[rows["alpha"].fillna(strict) == strict], "method").set_index("method")
    ours = {
        "RL": printed.loc["rl"],
        usual: printed.loc["rcr"],
        f"RCR, α = {strict}": table.loc["rcr_as_printed"],
        f"anchored RCR, α = {strict}": table.loc["rcr"],
        f"our best, α = {strict}": table.loc["best"],
        "real positive reviews": table.loc["real"],
    }
    return _bars(ours, score, {"RL": theirs["rl"], usual: theirs["rcr"]}, scale=100)


def _rules() -> pd.DataFrame:
    theirs = published("imdp_table1").groupby("method")["score"].mean()
    scores = rules_table().query("log == 'tours2018'")[["method", "score"]]
    table = means(scores, ["method"]).set_index("method")
    ours = {"Static": table.loc["static"], "MILP": table.loc["milp_3min"], "our solver": table.loc["best"]}
    return _bars(ours, "score", {"Static": theirs["static"], "MILP": theirs["milp_3min"]}, scale=100)


def _bars(ours: dict[str, pd.Series], score: str, theirs: dict[str, float], scale: int = 1) -> pd.DataFrame:
    values = {name: (theirs.get(name, np.nan), row[score], row[f"{score}_ci"]) for name, row in ours.items()}
    table = pd.DataFrame.from_dict(values, orient="index", columns=["paper", "ours", "ours_ci"])
    return (scale * table).reset_index(names="method")
