"""A sweep's folder: `runs/` has an executed notebook for each run, and `results.csv` is made from those.

A notebook appears whole when its run ends, so the folder itself tells what is left to do.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from lib.errors import InputError
from lib.files import write_table, write_text
from lib.runs.notebooks import Notebook
from lib.runs.pools import Pool, Run
from lib.runs.results import Rows, at_last, check_results_file, for_now, results_table, rows_of

SECONDS_BETWEEN_TABLES = 10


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
    # What follows "+" stands for a user's own agent, and a folder may hold several agents.
    own = {run.parameters.get("agent"): run.code for run in runs}
    rows = {}
    for path in paths:
        done = Notebook.read(path)
        if not done.error:
            record, advice = done.record, "name another folder"
            edited = own.get(record.parameters.get("agent"), record.code) != record.code
            if edited or (record.code.partition("+")[0], done.code) != code:
                raise InputError(f"{folder} has results from other code, such as {path.name}; {advice}")
            if record.real_data not in data:
                raise InputError(f"{folder} has results from other data, such as {path.name}; {advice}")
        rows[path.stem] = rows_of(done, f"runs/{path.name}")
    return rows
