"""The project's full-scale records, from `data/records/`, as tidy frames."""

from functools import cache

import numpy as np
import pandas as pd

from lib.errors import InputError
from lib.report.intervals import means
from lib.report.published import RECORDS
from lib.runs.record import Record
from lib.runs.reproduce import read_records

SCORES = ["sr10", "sr20", "sr30", "ni", "nv"]


@cache
def records(name: str) -> list[Record]:
    if not (found := read_records(RECORDS / name)):
        raise InputError(f"{RECORDS / name} holds no record; `recbook reproduce` makes them")
    return sorted(found, key=lambda record: record.parameters["seed"])


def frame(name: str, part: str = "metrics", *parameters: str) -> pd.DataFrame:
    """`metrics`, `curves` or an extra table of all runs, with the seed and `parameters` of each."""
    return pd.concat(
        [
            pd.DataFrame(({"metrics": record.rows, "curves": record.curves} | record.extras)[part]).assign(
                **{key: record.parameters[key] for key in ("seed", *parameters)}
            )
            for record in records(name)
        ],
        ignore_index=True,
    )


def over_seeds(rows: pd.DataFrame, *by: str) -> pd.DataFrame:
    """Mean scores. Seeds share their sessions, so the two half-widths are added in quadrature."""
    keys = [*by, "method", "catalogue"]
    table = means(rows[keys + SCORES], keys).set_index(keys)
    for interval in (f"{score}_ci" for score in SCORES):
        table[interval] = np.hypot(table[interval], rows.groupby(keys)[interval].mean().reindex(table.index))
    return table.reset_index()


def differences(rows: pd.DataFrame, pairs: list[tuple[str, str]]) -> pd.DataFrame:
    """For each pair of methods, the first's scores less the second's, paired by seed."""
    wide = rows.set_index(["method", "seed"])[[score for score in SCORES if score in rows]]
    paired = [(wide.loc[one] - wide.loc[other]).assign(method=f"{one} − {other}") for one, other in pairs]
    return means(pd.concat(paired), ["method"])
