"""The project's own results: for each grid, a record of each run, and a table made from those."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lib.errors import InputError
from lib.files import write_text
from lib.runs.grid import Grid, as_grid, read_yaml
from lib.runs.notebooks import Notebook, Record
from lib.runs.pools import Pool, Run
from lib.runs.sweep import alone_in, at_last, for_now
from lib.tables import write_table

ROW_NAMES = ("method", "catalogue", "sessions", "step", "classifier", "on")  # columns that tell rows apart


@dataclass(frozen=True)
class Recipe:
    """A file of `data/grids/`."""

    name: str  # of the file, the records' folder and the table
    notebook: str
    grid: Grid
    labels: dict[str, str]  # the table's names for some methods
    also: list[Grid] = field(default_factory=list)  # changes to `grid`, each of which makes another one
    column: str | None = None  # of the table, for the names of `cases`
    cases: dict[str, list[Grid]] = field(default_factory=dict)  # each makes its changes to all those grids
    rows: str | None = None  # the records' extra table that the table is made of, in place of their metrics

    @property
    def grids(self) -> list[tuple[str | None, Grid]]:
        """Each with the name of its case."""
        parts = [self.grid, *(self.grid | changes for changes in self.also)]
        if not self.cases:
            return [(None, part) for part in parts]
        return [(name, part | each) for name, case in self.cases.items() for each in case for part in parts]

    @classmethod
    def read(cls, path: Path) -> "Recipe":
        content, optional = read_yaml(path), ("also", "cases", "labels", "rows")
        if not {"notebook", "grid"} <= content.keys() <= {"notebook", "grid", *optional}:
            raise InputError(
                f"{path} must have the keys notebook and grid, and may have {', '.join(optional)}"
            )
        column, cases = _cases(content.get("cases", {None: {}}), path)
        return cls(
            name=path.stem,
            notebook=content["notebook"],
            grid=as_grid(content["grid"], str(path)),
            labels=content.get("labels", {}),
            also=_changes(content.get("also", []), path),
            column=column,
            cases=cases,
            rows=content.get("rows"),
        )


def _changes(content: Any, path: Path) -> list[Grid]:
    """One set of changes to a grid, or a list of them."""
    return [as_grid(changes, str(path)) for changes in (content if isinstance(content, list) else [content])]


def _cases(content: Any, path: Path) -> tuple[str | None, dict[str, list[Grid]]]:
    match list(content.items()) if isinstance(content, dict) else None:
        case [(column, dict(cases))]:
            return column, {name: _changes(changes, path) for name, changes in cases.items()}
    raise InputError(
        f"{path}: `cases` holds one column's name, and under that each case's changes to the grid"
    )


def recipes(project: Path, name: str) -> list[Recipe]:
    """The one of that name, or else all whose names start so."""
    paths = sorted((project / "data/grids").glob("*.yaml"))
    if not paths:
        raise InputError(
            f"{project.resolve()} has no data/grids/: run this in the checkout, or give --project"
        )
    chosen = [path for path in paths if path.stem == name] or [
        path for path in paths if path.stem.startswith(name)
    ]
    if not chosen:
        names = dict.fromkeys([path.stem.partition("_")[0] for path in paths] + [path.stem for path in paths])
        raise InputError(f"there is no record {name!r}, only {', '.join(names)}")
    return [Recipe.read(path) for path in chosen]


@dataclass(frozen=True)
class Reproduction:
    table: Path
    made: int  # runs
    skipped: int  # runs that had a record
    errors: list[str]
    comparison: pd.DataFrame | None  # if the records are from other data: theirs beside this run's


def reproduce(recipe: Recipe, runs: Sequence[Run], records: Path, scratch: Path, pool: Pool) -> Reproduction:
    """Adds the records that are missing. If those present are from other data, all goes to `scratch`."""
    _check_data(runs)
    with alone_in(scratch / recipe.name):
        folder, kept = records / recipe.name, read_records(records / recipe.name)
        known = {record.real_data for record in kept}
        foreign = not known <= {run.data for run in runs}
        if foreign:
            folder = scratch / recipe.name / "+".join(sorted({str(run.data)[:8] for run in runs}))
        done = read_records(folder) if foreign else list(kept)
        errors, table = [], folder.with_name(f"{folder.name}.csv")
        answered = [[r for r in done if r.real_data == run.data and _answers(r, run, recipe)] for run in runs]
        missing = [run for run, found in zip(runs, answered, strict=True) if not found]
        with closing(pool(missing)) as finished:
            for run, notebook in finished:
                if error := _keep_page(notebook, scratch / recipe.name / "runs" / f"{run.name}.ipynb"):
                    errors.append(error)
                    continue
                record = notebook.record
                record.parameters["data_dir"] = None  # a private path; the fingerprint names the data
                record.case = run.case
                write_text(folder / f"{run.name}.json", record.text())
                done.append(record)
                with for_now(table):
                    write_table(records_table(recipe, done), table)
        if done:  # also if the last command was killed between a record and the table
            with at_last(table):
                write_table(records_table(recipe, done), table)
    comparison = _side_by_side(recipe, kept, done, "your data") if foreign and done else None
    return Reproduction(table, len(missing) - len(errors), len(runs) - len(missing), errors, comparison)


@dataclass(frozen=True)
class Recorded:
    """A run of a recipe, with the record that it once made."""

    recipe: Recipe
    run: Run
    record: Record


def recorded_runs(recipe: Recipe, runs: Sequence[Run], records: Path) -> list[Recorded]:
    _check_data(runs)
    kept = read_records(records / recipe.name)
    return [
        Recorded(recipe, _on_its_threads(run, record), record)
        for run in runs
        for record in kept
        if _answers(record, run, recipe)
    ]


def _on_its_threads(run: Run, record: Record) -> Run:
    """Training gives the record's numbers only on as many threads as it had."""
    return replace(run, parameters=run.parameters | {"threads": record.hardware["threads"]})


def check(recorded: Sequence[Recorded], scratch: Path, pool: Pool) -> Iterator[tuple[str | None, str]]:
    """Reruns them, and changes no record. Yields each one's error, or its figures beside the record's."""
    by_run = {id(one.run): one for one in recorded}
    with closing(pool([one.run for one in recorded])) as finished:
        for run, notebook in finished:
            one = by_run[id(run)]
            page = scratch / one.recipe.name / "checks" / f"{run.name}.ipynb"
            error = _keep_page(notebook, page)
            yield error, "" if error else _comparison(one, notebook.record)


def _comparison(recorded: Recorded, rerun: Record) -> str:
    recipe, record = recorded.recipe, recorded.record
    both = _side_by_side(recipe, [record], [rerun.model_copy(update={"case": record.case})], "rerun")
    both = both.drop(["seconds", "found_after"], level=-1, errors="ignore")  # times never repeat
    both["difference"] = both["rerun"] - both["record"]
    equal = np.isclose(both["rerun"], both["record"], rtol=1e-4, atol=1e-9).sum()
    point = ", ".join(f"{name} {value}" for name, value in _point(recipe, record).items())
    lines = [f"{recipe.name} ({point}): {equal} of {len(both)} figures equal the record's to four digits"]
    if rerun.real_data != record.real_data:
        lines.append("Your data differs from the record's, so other figures are to be expected.")
    return "\n".join([*lines, as_text(both), ""])


def as_text(comparison: pd.DataFrame) -> str:
    return comparison.to_string(sparsify=False, float_format="{:.4g}".format)


def _check_data(runs: Sequence[Run]) -> None:
    if any(run.data is None for run in runs):
        raise InputError("records are made from real data: set RECBOOK_DATA (see `recbook fetch`)")


def _keep_page(notebook: Notebook, page: Path) -> str | None:
    """Returns its error, if any."""
    write_text(page, notebook.text())
    return notebook.error and f"{page}: {notebook.error}"


def _varied(recipe: Recipe) -> list[str]:
    several = [name for _, grid in recipe.grids for name, values in grid.items() if len(values) > 1]
    return [name for name in dict.fromkeys(["seed", *several]) if name != "methods"]


def _point(recipe: Recipe, record: Record) -> dict[str, Any]:
    """What tells a record from the recipe's others."""
    case = {recipe.column: record.case or None} if recipe.column else {}
    return case | {name: record.parameters[name] for name in _varied(recipe)}


def records_table(recipe: Recipe, records: Sequence[Record]) -> pd.DataFrame:
    places = {name: place for place, name in enumerate(recipe.cases)}

    def order(record: Record) -> tuple:
        values = [record.parameters[name] for name in _varied(recipe)]
        return places.get(record.case or "", 0), values, record.parameters.get("methods", [])

    rows = [
        metrics
        | _point(recipe, record)
        | {
            "data": record.data["name"],
            "profile": record.parameters["profile"],
            "data_fingerprint": record.real_data,
        }
        for record in sorted(records, key=order)
        for metrics in (record.extras[recipe.rows] if recipe.rows else record.rows)
    ]
    return pd.DataFrame(rows).replace({"method": recipe.labels})


def read_records(folder: Path) -> list[Record]:
    return [Record.read(path.read_bytes(), str(path)) for path in sorted(folder.glob("*.json"))]


def _answers(record: Record, run: Run, recipe: Recipe) -> bool:
    """By the grid's own parameters and not by code, so that a refactoring reruns nothing.

    A record may be older than a parameter. The grid then gives the value that does what was done before.
    """
    names = {"profile", "seed", *(name for _, grid in recipe.grids for name in grid)}
    names = (names & record.parameters.keys()) | set(_varied(recipe))
    return record.case == run.case and all(record.parameters.get(n) == run.parameters[n] for n in names)


def _side_by_side(
    recipe: Recipe, theirs: Sequence[Record], ours: Sequence[Record], heading: str
) -> pd.DataFrame:
    """Means over seeds and instances."""

    def means(records: Sequence[Record]) -> pd.Series:
        table = records_table(recipe, records)
        labels = {*ROW_NAMES, recipe.column, *_varied(recipe)} - {"seed"}
        keys = [name for name in table if name in labels]
        figures = [
            name for name in table.select_dtypes(float) if name not in keys and not name.endswith("_ci")
        ]
        return table.groupby(keys, sort=False, dropna=False)[figures].mean().stack().dropna()

    return pd.concat({"record": means(theirs), heading: means(ours)}, axis=1)
