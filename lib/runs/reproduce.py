"""The project's own results: for each grid, a record of each run, and a table made from those."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from lib.errors import InputError
from lib.files import write_table, write_text
from lib.runs.grid import Grid, as_grid, read_yaml
from lib.runs.pools import Pool, Run
from lib.runs.record import Record
from lib.runs.sweep import alone_in


@dataclass(frozen=True)
class Recipe:
    """A file of `data/grids/`."""

    name: str  # of the file, the records' folder and the table
    notebook: str
    grid: Grid
    labels: dict[str, str]  # the table's names for some methods
    also: Grid = field(default_factory=dict)  # changes to `grid` that make a second one

    @property
    def grids(self) -> list[Grid]:
        return [self.grid, self.grid | self.also] if self.also else [self.grid]

    @classmethod
    def read(cls, path: Path) -> "Recipe":
        content = read_yaml(path)
        if not {"notebook", "grid"} <= content.keys() <= {"notebook", "grid", "also", "labels"}:
            raise InputError(f"{path} must have the keys notebook and grid, and may have also and labels")
        grid, also = (as_grid(content.get(key, {}), str(path)) for key in ("grid", "also"))
        return cls(path.stem, content["notebook"], grid, content.get("labels", {}), also)


@dataclass(frozen=True)
class Reproduction:
    table: Path
    errors: list[str]
    comparison: pd.DataFrame | None  # if the records are from other data: theirs beside this run's


def reproduce(recipe: Recipe, runs: Sequence[Run], records: Path, scratch: Path, pool: Pool) -> Reproduction:
    """Adds the records that are missing. If those present are from other data, all goes to `scratch`."""
    if any(run.data is None for run in runs):
        raise InputError("records are made from real data: set RECBOOK_DATA (see `recbook fetch`)")
    with alone_in(scratch / recipe.name):
        folder, kept = records / recipe.name, read_records(records / recipe.name)
        known = {record.real_data for record in kept}
        foreign = not known <= {run.data for run in runs}
        if foreign:
            folder = scratch / recipe.name / "+".join(sorted({str(run.data)[:8] for run in runs}))
        done = read_records(folder) if foreign else list(kept)
        errors, table = [], folder.with_name(f"{folder.name}.csv")
        if done:  # the last command may have been killed between a record and the table
            write_table(records_table(recipe, done), table)
        missing = [run for run in runs if not any(_answers(record, run, recipe) for record in done)]
        with closing(pool(missing)) as finished:
            for run, notebook in finished:
                page = scratch / recipe.name / "runs" / f"{run.name}.ipynb"
                write_text(page, notebook.text())
                if notebook.error:
                    errors.append(f"{page}: {notebook.error}")
                    continue
                record = notebook.record
                record.parameters["data_dir"] = None  # a private path; the fingerprint names the data
                write_text(folder / f"{run.name}.json", record.text())
                done.append(record)
                write_table(records_table(recipe, done), table)
    return Reproduction(table, errors, _side_by_side(recipe, kept, done) if foreign and done else None)


def records_table(recipe: Recipe, records: Sequence[Record]) -> pd.DataFrame:
    varied = [
        "seed",
        *(
            name
            for name, values in recipe.grids[-1].items()
            if len(values) > 1 and name not in ("seed", "methods")
        ),
    ]
    rows = [
        metrics
        | {"method": recipe.labels.get(metrics["method"], metrics["method"])}
        | {name: record.parameters[name] for name in varied}
        | {
            "data": record.data["name"],
            "profile": record.parameters["profile"],
            "data_fingerprint": record.real_data,
        }
        for record in sorted(records, key=lambda record: record.parameters.get("methods", []))
        for metrics in record.rows
    ]
    return pd.DataFrame(rows).sort_values(varied, kind="stable", ignore_index=True)


def read_records(folder: Path) -> list[Record]:
    return [Record.read(path.read_bytes(), str(path)) for path in sorted(folder.glob("*.json"))]


def _answers(record: Record, run: Run, recipe: Recipe) -> bool:
    """By the grid's own parameters and not by code, so that a refactoring reruns nothing."""
    names = {*recipe.grid, "profile", "seed", *(recipe.also.keys() & record.parameters.keys())}
    return record.real_data == run.data and all(
        record.parameters.get(name) == run.parameters[name] for name in names
    )


def _side_by_side(recipe: Recipe, theirs: Sequence[Record], ours: Sequence[Record]) -> pd.DataFrame:
    """Means over seeds and instances."""

    def means(records: Sequence[Record]) -> pd.Series:
        table = records_table(recipe, records)
        keys = [
            name for name in table if name in {"method", "catalogue", *recipe.grids[-1]} - {"seed", "profile"}
        ]
        figures = [
            name for name in table.select_dtypes(float) if name not in keys and not name.endswith("_ci")
        ]
        return table.groupby(keys, sort=False)[figures].mean().stack().dropna()

    return pd.concat({"record": means(theirs), "your data": means(ours)}, axis=1)
