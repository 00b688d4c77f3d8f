"""`recbook compare`: from a sweep's notebooks to means over seeds, paired differences and learning curves.

An *arm* is a method with one value of each parameter that the sweep varies. A *unit* is a test session or an
instance, which every arm meets alike.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd

from lib.errors import InputError
from lib.files import check_replaceable, replacing, write_text
from lib.report import page, plots
from lib.report.statistics import differences, over_seeds
from lib.runs.notebooks import Notebook, Record
from lib.runs.sweep import flat
from lib.studies.recorded import session_scores
from lib.tables import write_table
from lib.text import in_columns

MAIN = {  # each study's scores for the short table, with their formats
    "background": {"reward": ".4f", "cost": ".4f"},
    "discriminator": {"auc": ".3f", "brier": ".3f"},
    "zappos": {"ni": ".2f", "nv": ".2f"},
    "yelp": {"vr": ".1%", "self_bleu4": ".3f"},
    "imdp": {"score": ".1%"},
    "hardness": {"value": ".4f"},
    "table1": {"ni": ".2f", "score": ".1%"},
}
CURVES = {"ni": "turns (NI)", "reward": "reward", "auc": "AUC", "cost": "mean cost", "lambda": "λ"}
NOT_AN_ARM = {"seed", "methods", "agent", "data_dir"}  # an agent's name is its method's
PARTS = ["model", "table"]  # columns of a run's table that tell apart rows of one method
FIRST = ["arm", "method", "against", "seeds", "data"]
FILES = ("comparison.csv", "comparison.tex", "curves.pdf", "curves.svg")


@dataclass(frozen=True)
class Comparison:
    table: pd.DataFrame  # a row for each arm. Its `d_x` is its x, less that of the arm in `against`.
    curves: pd.DataFrame  # a row for each arm, seed and point
    columns: page.Columns  # of the short table
    caption: str
    notes: list[str]  # what a reader should be warned of

    def text(self) -> str:
        cells = page.formatted(self.table, self.columns).replace("\u00a0", " ", regex=True)
        lines = in_columns([list(cells), *cells.to_numpy().tolist()])
        return "\n".join([*lines, "", self.caption])

    def write(self, folder: Path) -> list[Path]:
        """It replaces only an earlier comparison."""
        csv, tex, *figures = paths = [folder / name for name in FILES]
        if folder.is_file():
            raise InputError(f"{folder} is a file, and a folder is needed")
        check_replaceable(csv, "a comparison", lambda names: names[: len(FIRST)] == FIRST)
        if not csv.exists() and (taken := next(filter(Path.exists, paths), None)):
            raise InputError(f"{taken} exists and is not part of a comparison; name another folder")
        write_table(self.table, csv)
        write_text(tex, page.latex(self.table, self.columns, self.caption))
        if self.curves.empty:
            for stale in figures:
                stale.unlink(missing_ok=True)
            return [csv, tex]
        self.plot()
        with plt.rc_context({"pdf.fonttype": 42}):  # publishers refuse matplotlib's default fonts
            for path in figures:
                with replacing(path) as draft:
                    plt.savefig(draft, format=path.suffix[1:])
        plt.close()
        return paths

    def plot(self) -> None:
        x = ("sessions", "training sessions") if "sessions" in self.curves else ("step", "step")
        others = self.curves.drop(columns=["arm", "seed", x[0]])
        ys = {name: label for name, label in CURVES.items() if name in others}
        plots.use_style()
        names = {arm: arm.replace("$", r"\$") for arm in self.curves["arm"]}
        plots.curves(self.curves, x, ys or {name: name for name in others}, 50, "arm", names)


def compare(folder: Path, against: str) -> Comparison:
    """`against` is a method. It may go on with `,NAME=VALUE`, to name one of that method's arms."""
    records, notes = _read(folder)
    main = MAIN[records[0].study]
    by_session = all("sessions" in record.extras for record in records)
    runs = [_rows(record, by_session).assign(run=run) for run, record in enumerate(records)]
    rows = pd.concat(runs, ignore_index=True)
    arms = _arms(rows, records, list(main))
    rows = rows.merge(arms.filter(["run", "method", *PARTS, "arm"])).drop(columns="run")
    scores = rows.select_dtypes(float).columns
    rows = rows.groupby(["arm", "seed", "unit"], sort=False)[scores].mean().reset_index()

    table = arms.drop(columns="run").drop_duplicates("arm").set_index("arm")
    rivals = _rivals(table, against)
    table = table.assign(against=rivals, seeds=rows.groupby("arm")["seed"].nunique())
    table = table.assign(data=", ".join(sorted({record.data["name"] for record in records})))
    table = table.join(over_seeds(rows, "arm", unit="unit").set_index("arm"))
    if pairs := [(arm, rival) for arm, rival in rivals.dropna().items() if arm != rival]:
        changes = differences(rows.rename(columns={"arm": "method"}), pairs, unit="unit")
        table = table.join(
            changes.set_axis([arm for arm, _ in pairs]).drop(columns="method").add_prefix("d_")
        )

    columns = {"arm": ("method", ""), "seeds": ("seeds", "")}
    for name, spec in main.items():
        columns |= {name: (name, spec)} | ({f"d_{name}": ("difference", f"+{spec}")} if pairs else {})
    if table["seeds"].min() < 2:
        notes.append(
            "with one seed, an interval leaves out the luck of training, and a difference may have none"
        )
    if table["seeds"].nunique() > 1:
        notes.append("the arms have different seeds, and a difference uses only those that both have")
    if lone := list(rivals.index[rivals.isna()]):
        notes.append(f"there is no arm of {against} with the parameters of {'; '.join(lone)}")
    table = table.reset_index()
    in_order = table[[*FIRST, *table.columns.drop(FIRST)]]
    caption = _caption(records, rivals, rows["unit"].nunique() > 1)
    return Comparison(in_order, _curves(records, arms), columns, caption, notes)


def _read(folder: Path) -> tuple[list[Record], list[str]]:
    """From a sweep's folder, or any that holds executed notebooks."""
    paths = sorted(folder.glob("runs/*.ipynb")) or sorted(folder.glob("*.ipynb"))
    notebooks = map(Notebook.read, paths)
    records = sorted((each.record for each in notebooks if not each.error), key=lambda record: record.started)
    if not records:
        raise InputError(f"{folder} holds no finished run: name the folder that `recbook sweep -o` made")
    if len(studies := sorted({record.study for record in records})) > 1:
        raise InputError(f"{folder} has runs of different chapters ({', '.join(studies)}): keep them apart")
    notes = [f"{len(paths) - len(records)} failed runs are left out"] if len(records) < len(paths) else []
    runs = pd.DataFrame(
        {
            "data": str(record.real_data),
            "library": (record.code.partition("+")[0], *record.patched),
            "plugins": str([record.parameters.get(name) for name in ("multiplier", "agent")]),
            "own": record.code.partition("+")[2],
        }
        for record in records
    )
    if runs["data"].nunique() > 1:
        notes.append("these runs read different data, so a difference may not be the methods'")
    if runs["library"].nunique() > 1 or runs.groupby("plugins")["own"].nunique().max() > 1:
        notes.append("these runs had different code, so a difference may not be the methods'")
    return records, notes


def _rows(record: Record, by_session: bool) -> pd.DataFrame:
    """A row for each method and unit. Of shoes, only the unseen ones count."""
    if by_session:
        rows = session_scores(record).rename(columns={"session": "unit"}).astype({"ni": float, "nv": float})
        rows = rows.assign(**{f"sr{turns}": 1.0 * (rows["ni"] <= turns) for turns in (10, 20, 30)})
    else:
        rows = record.table.rename(columns={"instance": "unit"})
        rows["unit"] = rows["unit"].fillna(0).astype(int) if "unit" in rows else 0
    if "catalogue" in rows:
        rows = rows[rows["catalogue"] != "seen"]
    return rows.assign(seed=record.parameters["seed"])


def _arms(rows: pd.DataFrame, records: list[Record], scores: list[str]) -> pd.DataFrame:
    """For each run and method, its arm's name and parameters, less those that change none of its scores."""
    parameters = pd.DataFrame([flat(record.parameters) for record in records], dtype=object).map(_spelt)
    parameters = parameters.drop(columns=list(NOT_AN_ARM), errors="ignore")
    varied = parameters.loc[:, parameters.nunique() > 1]
    keys = [name for name in ("method", *PARTS) if name in rows]
    arms = rows[["run", *keys]].drop_duplicates().join(varied, on="run")
    for method, own in rows.groupby("method"):
        repeats = own.groupby([*keys, "seed", "unit"])
        if repeats.size().min() > 1 and repeats[scores].nunique().max(axis=None) <= 1:
            arms.loc[arms["method"] == method, list(varied)] = ""
    values = arms.drop(columns=["run", "method"]).to_dict("records") or [{}] * len(arms)
    names = [[f"{name}={value}" for name, value in each.items() if value] for each in values]
    arms["arm"] = [", ".join([method, *each]) for method, each in zip(arms["method"], names, strict=True)]
    return arms.sort_values(["method", *varied], key=_natural, kind="stable")


def _natural(column: pd.Series) -> pd.Series:
    """Methods keep the chapter's order, and numbers go by their size."""
    if column.name == "method":
        return column.map(list(column.unique()).index)
    numbers = pd.to_numeric(column, errors="coerce")
    return numbers if numbers.notna().any() else column


def _rivals(arms: pd.DataFrame, against: str) -> pd.Series:
    """For each arm, the arm of `against` that agrees with it on whatever is left open."""
    method, *given = (part.strip() for part in against.split(","))
    candidates = arms[arms["method"] == method].drop(columns="method")
    if not len(candidates):
        raise InputError(f"--against {method}: these runs have only {', '.join(arms['method'].unique())}")
    pinned = {name.strip(): _spelt(value.strip()) for name, _, value in (pin.partition("=") for pin in given)}
    if "gradient" in set(candidates.get("multiplier", [])):  # a new rule is compared with the paper's
        pinned = {"multiplier": "gradient"} | pinned
    for name, value in pinned.items():
        if name not in candidates or not candidates[name].isin([value, ""]).any():
            raise InputError(f"--against {against}: {method} has only the arms {'; '.join(candidates.index)}")
        candidates = candidates[candidates[name].isin([value, ""])]
    left_open = candidates.loc[:, candidates.nunique() > 1]
    matches = {
        arm: left_open.index[(left_open == row[left_open.columns]).all(axis=1)]
        for arm, row in arms.iterrows()
    }
    return pd.Series({arm: found[0] if len(found) == 1 else None for arm, found in matches.items()})


def _spelt(value: Any) -> str:
    """So that 1, 1.0 and "1" are one value, and so are True and "true"."""
    if pd.isna(value) is True:
        return ""
    try:
        return f"{float(str(value)):.12g}"
    except ValueError:
        return str(value).lower() if str(value) in ("True", "False") else str(value)


def _curves(records: list[Record], arms: pd.DataFrame) -> pd.DataFrame:
    runs = [
        pd.DataFrame(record.curves).assign(run=run, seed=record.parameters["seed"])
        for run, record in enumerate(records)
        if record.curves
    ]
    if not runs:
        return pd.DataFrame()
    return arms[["run", "method", "arm"]].merge(pd.concat(runs)).drop(columns=["run", "method"])


def _caption(records: list[Record], rivals: pd.Series, has_units: bool) -> str:
    data = "; ".join(dict.fromkeys(record.data["description"] for record in records))
    splits = sorted({record.parameters.get("split") or "" for record in records} - {""})
    unit = "sessions" if records[0].study == "zappos" else "instances"
    over = f"seeds and {unit}" if has_units else "seeds"
    names = rivals.dropna().unique()
    rival = names[0] if len(names) == 1 else f"{names[0].partition(',')[0]} at the same parameters"
    scored = f", scored on {' and '.join(splits)} data" if splits else ""
    return f"From {data}{scored}. ± is a 95% interval. A difference is from {rival}, paired by {over}."
