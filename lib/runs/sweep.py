"""A sweep's folder: `runs/` has an executed notebook for each run, and `results.csv` is made from those.

A notebook appears whole when its run ends, so the folder itself tells what is left to do.
"""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from lib.errors import InputError
from lib.files import check_replaceable, write_text
from lib.runs.grid import OPTION
from lib.runs.notebooks import Notebook
from lib.runs.pools import Pool, Run
from lib.tables import write_table

Rows = list[dict[str, Any]]
FIRST = ["study", "data", "profile", "seed"]
LAST = ["error", "run_seconds", "data_fingerprint", "code", "notebook"]
SECONDS_BETWEEN_TABLES = 10


def rows_of(notebook: Notebook, label: str) -> Rows:
    """A failed run is one row, with its error."""
    run: dict[str, Any] = {"study": notebook.study, "notebook": label, "error": notebook.error}
    if notebook.error:
        return [run | flat(notebook.given_parameters)]
    record = notebook.record
    run |= {"data": record.data["name"], "data_fingerprint": record.data["fingerprint"]}
    run |= {"code": record.code + "+patched" * bool(record.patched), "run_seconds": record.seconds}
    return [run | flat(record.parameters) | metrics for metrics in record.rows]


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
        path, "a table of results", lambda names: names[: len(FIRST)] + names[-len(LAST) :] == FIRST + LAST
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


def flat(parameters: dict[str, Any]) -> dict[str, Any]:
    """As columns: each option has its own, and a list is one cell."""
    options = {OPTION + name: value for name, value in (parameters.get("options") or {}).items()}
    return {
        name: ",".join(map(str, value)) if isinstance(value, list) else value
        for name, value in (parameters | options).items()
        if name != "options"
    }


def sweep(runs: Sequence[Run], folder: Path, pool: Pool) -> pd.DataFrame:
    """Carries out those of `runs` that `folder` has no result for. Returns the rows of `runs`."""
    table = folder / "results.csv"
    with alone_in(folder):
        # Runs of earlier grids in this folder keep their rows, after this grid's.
        rows: dict[str, Rows] = {run.name: [] for run in runs} | _earlier_rows(folder, runs)

        def write_results() -> None:
            if found := [row for of_run in rows.values() for row in of_run]:
                check_results_file(table)
                write_table(results_table(found), table)

        with for_now(table):
            write_results()
        written = time.monotonic()
        finished = pool([run for run in runs if not rows[run.name] or rows[run.name][0]["error"]])
        try:
            for run, done in finished:
                label = f"runs/{run.name}.ipynb"
                write_text(folder / label, done.text())
                rows[run.name] = rows_of(done, label)
                if time.monotonic() - written > SECONDS_BETWEEN_TABLES:
                    written = time.monotonic()
                    with for_now(table):
                        write_results()
        except BaseException:
            finished.close()
            with for_now(table):
                write_results()
            raise
        with at_last(table):
            write_results()
    return results_table([row for run in runs for row in rows[run.name]])


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    if folder.is_file():
        raise InputError(f"{folder} is a file, and a folder is needed")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"another recbook command is writing to {folder}") from None
    with lock:
        yield


def _earlier_rows(folder: Path, runs: Sequence[Run]) -> dict[str, Rows]:
    paths = sorted((folder / "runs").glob("*.ipynb"))
    if (folder / "results.csv").exists() and not paths:
        raise InputError(f"{folder} has a results.csv without the notebooks behind it; name another folder")
    with suppress(PermissionError):  # it is locked, and is checked again before it is written
        check_results_file(folder / "results.csv")
    code, data = (runs[0].code.partition("+")[0], runs[0].notebook.code), {run.data for run in runs}
    # What follows "+" stands for a user's own code, and a folder may hold several plug-ins.
    own = {_plugins(run.parameters): run.code for run in runs}
    rows = {}
    for path in paths:
        done = Notebook.read(path)
        if not done.error:
            record, advice = done.record, "name another folder"
            edited = own.get(_plugins(record.parameters), record.code) != record.code
            if edited or (record.code.partition("+")[0], done.code) != code:
                raise InputError(f"{folder} has results from other code, such as {path.name}; {advice}")
            if record.real_data not in data:
                raise InputError(f"{folder} has results from other data, such as {path.name}; {advice}")
        rows[path.stem] = rows_of(done, f"runs/{path.name}")
    return rows


def _plugins(parameters: dict[str, Any]) -> tuple:
    return parameters.get("agent"), parameters.get("multiplier")
