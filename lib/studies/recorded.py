"""The project's full-scale records, from `data/records/`, as tidy frames."""

from functools import cache

import numpy as np
import pandas as pd

from lib.errors import InputError
from lib.project import RECORDS, published
from lib.report.statistics import means
from lib.runs.notebooks import Record
from lib.runs.reproduce import read_records

PAPERS_SENTENCES = 444_000  # for training (section 5.2)


@cache
def records(name: str) -> list[Record]:
    if not (found := read_records(RECORDS / name)):
        raise InputError(f"{RECORDS / name} holds no record; `recbook reproduce` makes them")
    return sorted(found, key=lambda record: record.parameters["seed"])


def frame(name: str, part: str = "metrics", *parameters: str) -> pd.DataFrame:
    """`metrics`, `curves` or an extra table of all runs, with each one's seed and `parameters` or `case`."""
    return pd.concat(
        [
            pd.DataFrame(({"metrics": record.rows, "curves": record.curves} | record.extras)[part]).assign(
                **{key: (record.parameters | {"case": record.case})[key] for key in ("seed", *parameters)}
            )
            for record in records(name)
        ],
        ignore_index=True,
    )


def unseen(name: str, *parameters: str) -> pd.DataFrame:
    return frame(name, "metrics", *parameters).query("catalogue == 'unseen'")


def session_scores(record: Record) -> pd.DataFrame:
    """A row for each method, catalogue and test session of chapter 3. Older records have none."""
    lists = pd.DataFrame(record.extras.get("sessions", []), columns=["method", "catalogue", "ni", "nv"])
    rows = lists.explode(["ni", "nv"]).astype({"ni": int, "nv": int})
    return rows.assign(session=rows.groupby(level=0).cumcount()).reset_index(drop=True)


def rules_table() -> pd.DataFrame:
    """Petrik & Luss's Table 1, with the MILP at both of its limits."""
    limits = {"imdp_table1": "milp_3min", "imdp_milp50": "milp_50min"}
    tables = [frame(name).replace({"method": {"milp": label}}) for name, label in limits.items()]
    return pd.concat(tables, ignore_index=True)


def over_seeds(rows: pd.DataFrame, *by: str) -> pd.DataFrame:
    """Mean scores with intervals over seeds and, added in quadrature, over a run's sessions or sentences."""
    table = means(rows[[*by, *_scores(rows, by)]], list(by)).set_index(list(by))
    for interval in table.filter(regex="_ci$").columns.intersection(rows.columns):
        within = rows.groupby(list(by))[interval].mean().reindex(table.index)
        table[interval] = np.hypot(table[interval], within)
    return table.reset_index()


def differences(rows: pd.DataFrame, pairs: list[tuple[str, str]]) -> pd.DataFrame:
    """For each pair of methods, the first's scores less the second's. Intervals are over seeds, paired."""
    wide = rows.set_index(["method", "seed"])[_scores(rows, ())]
    paired = [
        (wide.loc[one] - wide.loc[other]).dropna(how="all").assign(method=f"{one} − {other}")
        for one, other in pairs
    ]
    return means(pd.concat(paired), ["method"])


def _scores(rows: pd.DataFrame, keys: tuple[str, ...]) -> list[str]:
    return [name for name in rows.select_dtypes(float) if name not in keys and not name.endswith("_ci")]


def training_sentences() -> int:
    """Of the record on reviews, which takes as many of each label."""
    return 2 * records("yelp_table2")[0].parameters["train_lines"]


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
        over_seeds(unseen(name), "method").set_index("method")
        for name in ("zappos_scratch", "zappos_supervised", "zappos_products")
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
    table = over_seeds(frame("yelp_table2"), "method").set_index("method")
    by_alpha = over_seeds(frame("yelp_alpha", "metrics", "alpha"), "alpha").set_index("alpha")
    settings = records("yelp_table2")[0].parameters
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
    scores = rules_table().query("log == 'tours2018'")[["method", "score"]]
    table = means(scores, ["method"]).set_index("method")
    ours = {"Static": table.loc["static"], "MILP": table.loc["milp_3min"], "our solver": table.loc["best"]}
    return _bars(ours, "score", {"Static": theirs["static"], "MILP": theirs["milp_3min"]}, scale=100)


def _bars(ours: dict[str, pd.Series], score: str, theirs: dict[str, float], scale: int = 1) -> pd.DataFrame:
    values = {name: (theirs.get(name, np.nan), row[score], row[f"{score}_ci"]) for name, row in ours.items()}
    table = pd.DataFrame.from_dict(values, orient="index", columns=["paper", "ours", "ours_ci"])
    return (scale * table).reset_index(names="method")
