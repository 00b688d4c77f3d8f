"""An interpretable MDP from tables: its transitions, and each state's observation and chance of starting."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from lib.amounts import amounts
from lib.errors import InputError
from lib.imdp.cassandra import MAX_NAMES, ROUNDING
from lib.imdp.model import Model
from lib.imdp.pomdp import check_entries
from lib.tables import open_table

COLUMNS = {  # what each may be called, less case and punctuation. The names with "id" are CRAAM's.
    "state": ("state", "from", "statefrom", "idstate", "idstatefrom"),
    "action": ("action", "idaction"),
    "next_state": ("nextstate", "next", "to", "stateto", "idstateto"),
    "probability": ("probability", "prob", "p"),
    "reward": ("reward", "r"),
    "observation": ("observation", "obs", "idobs"),
}
MAX_ROWS = 5_000_000


@dataclass(frozen=True)
class NamedModel:
    model: Model
    actions: list[str]
    observations: list[str]  # of the states that have actions; the model has one more, for the rest
    ends: list[str]  # those other states


def read_mdp(path: Path, observations: Path | None, start: Path | None, discount: float | None) -> NamedModel:
    """A state with no rows ends the process. Without `observations`, the policy sees the state."""
    if discount is None:
        raise InputError(f"{path}: a table has no discount, so give one with --discount")
    rows = _read(path, "state", "action", "next_state", "probability", "reward")
    acting = pd.Index(rows["state"].unique())
    states, actions = acting.append(pd.Index(rows["next_state"])).unique(), pd.Index(rows["action"].unique())
    for axis, names in {"states": states, "actions": actions}.items():
        if len(names) > MAX_NAMES[axis]:
            raise InputError(f"{path} has {len(names):,} {axis}, and the limit is {MAX_NAMES[axis]:,}")
    check_entries(f"{path}: the table of states and actions", n_rows := len(states) * len(actions))

    ends = states[len(acting) :]
    if len(slips := ends[_loosely(ends).isin(_loosely(acting))]):
        raise InputError(f"{path}: the next state {slips[0]} has no rows, but one of nearly its name has")

    sums = rows.groupby(["state", "action"])["probability"].transform("sum")
    for line, row in rows[(sums - 1).abs() > ROUNDING].head(1).iterrows():
        what = f"the rows of state {row['state']} and action {row['action']}"
        raise InputError(f"{path}, line {line}: {what} sum to {sums[line]:.6g}, not 1")
    place = states.get_indexer(rows["state"]) * len(actions) + actions.get_indexer(rows["action"])
    chance = (rows["probability"] / sums).to_numpy()
    P = sparse.csr_array((chance, (place, states.get_indexer(rows["next_state"]))), (n_rows, len(states)))
    r = np.bincount(place, chance * rows["reward"], n_rows).reshape(len(states), -1)

    seen = (
        _by_state(observations, "observation", states).reindex(acting) if observations else acting.to_series()
    )
    if seen.isna().any():
        raise InputError(f"{observations} gives state {seen.isna().idxmax()} no observation")
    has = pd.DataFrame(np.bincount(place, minlength=n_rows).reshape(r.shape)[: len(acting)] > 0, acting)
    allowed = has.groupby(seen).all().sort_index(key=_naturally)
    if not (some := allowed.any(axis=1)).all():
        raise InputError(f"{path}: the states of observation {some.idxmin()} have no action in common")
    theta = np.full(len(states), len(allowed))
    theta[: len(acting)] = allowed.index.get_indexer(seen)

    p0 = _by_state(start, "probability", states) if start else pd.Series(1 / len(acting), acting)
    if abs(p0.sum() - 1) > ROUNDING:
        raise InputError(f"{start}: the probabilities sum to {p0.sum():.6g}, not 1")
    p0 = p0.reindex(states, fill_value=0).to_numpy() / p0.sum()
    at_the_end = np.arange(len(actions)) == 0
    model = Model(P, r, p0, theta, np.vstack([allowed, at_the_end]), discount)
    return NamedModel(model, list(actions), list(allowed.index), list(ends))


def _loosely(names: pd.Index) -> pd.Index:
    """A slip in a next state's name would silently end the process there."""
    return names.str.casefold().str.replace(r"\s|\.0*$", "", regex=True)


def _naturally(names: pd.Index) -> pd.Index:
    return names.str.replace(r"\d+", lambda digits: digits[0].zfill(20), regex=True)


def _by_state(path: Path, column: str, states: pd.Index) -> pd.Series:
    rows = _read(path, "state", column)
    faults = {
        "is given twice": rows["state"].duplicated(),
        "is in no transition": ~rows["state"].isin(states),
    }
    for fault, lines in faults.items():
        if lines.any():
            raise InputError(f"{path}, line {lines.idxmax()}: state {rows['state'][lines.idxmax()]} {fault}")
    return rows.set_index("state")[column]


def _read(path: Path, *roles: str) -> pd.DataFrame:
    """Those columns, by line."""

    def role_of(name: str) -> str | None:
        return next((role for role in roles if re.sub(r"[\W_]", "", name.lower()) in COLUMNS[role]), None)

    with open_table(path, lambda name: bool(role_of(name))) as table:
        found = list(map(role_of, table.names))
        for role in roles:
            if found.count(role) != 1:
                raise InputError(f"it needs one column named {role}, and has {', '.join(table.names)[:200]}")
        rows = table.read(list(map(found.index, roles)), MAX_ROWS).text.set_axis(list(roles), axis=1)
        if rows.empty:
            raise InputError("it has no rows")
        for role in roles:
            rows[role] = written = rows[role].fillna("").str.normalize("NFKC")
            is_bad = written == ""
            if role in ("probability", "reward"):
                rows[role] = pd.to_numeric(written, errors="coerce").astype(float)
                if rows[role].isna().any():
                    with suppress(InputError):  # the line is named below
                        rows[role] = amounts(written, role)
                is_bad = ~np.isfinite(rows[role]) | ((rows[role] < 0) & (role == "probability"))
            if is_bad.any():
                raise InputError(f"line {is_bad.idxmax()} has {written[is_bad.idxmax()]!r} as its {role}")
    return rows
