"""Running one notebook through papermill."""

import os
from pathlib import Path
from typing import Any

import papermill
from nbclient.exceptions import DeadKernelError


class RunFailed(Exception):
    """A cell raised, or the kernel died."""


def anchor_environment() -> None:
    """Kernels start in the notebook's folder, so the environment's paths are made absolute first."""
    for name in ("RECBOOK_DATA", "RECBOOK_CACHE"):
        if os.environ.get(name):
            os.environ[name] = str(Path(os.environ[name]).expanduser().resolve())


def execute(notebook: Path, output: Path, parameters: dict[str, Any]) -> None:
    # Started elsewhere, a kernel could import a `lib` that lies in the current folder and not this one.
    try:
        papermill.execute_notebook(notebook, output, parameters, cwd=notebook.parent, progress_bar=False)
    except papermill.PapermillExecutionError as error:
        raise RunFailed(f"{error.ename}: {error.evalue}") from error
    except DeadKernelError as error:
        raise RunFailed("The kernel died, perhaps for lack of memory") from error
