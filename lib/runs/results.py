"""The tidy table of many runs: a row for each run and each row of its results."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from lib.errors import InputError
from lib.files import check_replaceable, write_table
from lib.runs.notebooks import Notebook

Rows = list[dict[str, Any]]
FIRST, LAST = (
    ["study", "data", "profile", "seed"],
    ["error", "run_seconds", "data_fingerprint", "code", "notebook"],
)


def rows_of(notebook: Notebook, label: str) -> Rows:
    """A failed run is one row, with its error."""
    run: dict[str, Any] = {"study": notebook.study, "notebook": label, "error": notebook.error}
    if notebook.error:
        return [run | _flat(notebook.given_parameters)]
    record = notebook.record
    run |= {"data": record.data["name"], "data_fingerprint": record.data["fingerprint"]}
    run |= {"code": record.code + "+patched" * bool(record.patched), "run_seconds": record.seconds}
    return [run | _flat(record.parameters) | metrics for metrics in record.rows]


def results_table(rows: Rows) -> pd.DataFrame:
    table = pd.DataFrame(rows, dtype=object)  # or one failed run would turn whole numbers into floats
    return table.reindex(columns=[*FIRST, *(name for name in table if name not in FIRST + LAST), *LAST])


def collect(paths: Iterable[Path], output: Path) -> pd.DataFrame:
    """The table of notebooks that were run by plain papermill. It replaces only an earlier such table."""
    table = results_table(
        [row for path in dict.fromkeys(paths) for row in rows_of(Notebook.read(path), str(path))]
    )
    check_results_file(output)
    write_table(table, output)
    return table


def check_results_file(path: Path) -> None:
    check_replaceable(
        path, "results", lambda names: names[: len(FIRST)] + names[-len(LAST) :] == FIRST + LAST
    )


@contextmanager
def for_now(path: Path) -> Iterator[None]:
    """For writing a table while runs go on. They must outlive a spreadsheet's lock on it."""
    try:
        yield
    except (OSError, InputError) as error:
        print(f"\nnote: {path} is not up to date ({error}); the runs go on", file=sys.stderr)


@contextmanager
def at_last(path: Path) -> Iterator[None]:
    """For writing it when they have ended."""
    try:
        yield
    except OSError as error:
        raise OSError(
            f"{path} cannot be written ({error.strerror}). Every run is kept: "
            "if another program has the file open, close it, and give the same command again"
        ) from None


def _flat(parameters: dict[str, Any]) -> dict[str, Any]:
    return {
        name: ",".join(map(str, value)) if isinstance(value, list) else value
        for name, value in parameters.items()
    }
