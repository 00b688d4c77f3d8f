"""The project's full-scale records, from `data/records/`, as tidy frames."""

from functools import cache

import pandas as pd

from lib.errors import InputError
from lib.project import RECORDS
from lib.report.statistics import differences, over_seeds
from lib.runs.notebooks import Record
from lib.runs.reproduce import read_records


@cache
def records(name: str) -> list[Record]:
    if not (found := read_records(RECORDS / name)):
        raise InputError(f"{RECORDS / name} holds no record; `recbook reproduce` makes them")
    return sorted(found, key=lambda record: record.parameters["seed"])


def is_made(name: str) -> bool:
    """A chapter that makes a record must also run while that record is missing."""
    return any((RECORDS / name).glob("*.json"))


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


def by_rule(name: str) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Of a record whose cases are rules for λ: the means, their differences from the paper's, and the curves.

    `excess` is how far the cost lay above α, as a mean over training.
    """
    curves = frame(name, "curves", "case", "alpha")
    excess = (curves["cost"] - curves["alpha"]).clip(lower=0).groupby([curves["case"], curves["seed"]]).mean()
    runs = frame(name, "metrics", "case").join(excess.rename("excess"), on=["case", "seed"])
    runs = runs.assign(method=runs["case"]).sort_values("case", key=lambda cases: cases.str.lower())
    pairs = [(rule, "gradient") for rule in runs["case"].unique() if rule != "gradient"]
    in_order = curves.set_index("case").loc[runs["case"].unique()].reset_index(names="arm")
    return over_seeds(runs, "method"), differences(runs, pairs), in_order


def rules_table() -> pd.DataFrame:
    """Petrik & Luss's Table 1, with the MILP at both of its limits."""
    limits = {"imdp_table1": "milp_3min", "imdp_milp50": "milp_50min"}
    tables = [frame(name).replace({"method": {"milp": label}}) for name, label in limits.items()]
    return pd.concat(tables, ignore_index=True)
