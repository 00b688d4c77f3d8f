"""The tidy table of many runs: a row for each run and each row of its results."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from lib.errors import InputError
from lib.files import write_table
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
    run |= {"code": record.code, "run_seconds": record.seconds}
    return [run | _flat(record.parameters) | metrics for metrics in record.rows]


def results_table(rows: Rows) -> pd.DataFrame:
    table = pd.DataFrame(rows, dtype=object)  # or one failed run would turn whole numbers into floats
    return table.reindex(columns=[*FIRST, *(name for name in table if name not in FIRST + LAST), *LAST])


def collect(paths: Iterable[Path], output: Path) -> pd.DataFrame:
    """The table of notebooks that were run by plain papermill. It replaces only an earlier such table."""
    table = results_table(
        [row for path in dict.fromkeys(paths) for row in rows_of(Notebook.read(path), str(path))]
    )
    if output.exists() and not is_results_table(output):
        raise InputError(f"{output} exists and is not a table of results; name another file")
    write_table(table, output)
    return table


def is_results_table(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(",".join(FIRST).encode())


def _flat(parameters: dict[str, Any]) -> dict[str, Any]:
    return {
        name: ",".join(map(str, value)) if isinstance(value, list) else value
        for name, value in parameters.items()
    }
