"""Writing a file so that a reader finds the old content or the new, and never a part."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft to write to, which takes the place of `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        yield draft
        sync(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_table(table: pd.DataFrame, path: Path) -> None:
    cells = pd.DataFrame(
        [list(map(_inert, row)) for row in table.to_numpy(object)], columns=table.columns, dtype=object
    )
    write_text(path, cells.to_csv(index=False, lineterminator="\n"))


def sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())  # a full disk may show only now


def _inert(cell: Any) -> Any:
    """A spreadsheet would take such text for a formula. A negative number is none."""
    return f"'{cell}" if isinstance(cell, str) and re.match(r"[=+@\t\r]|-(?!\d+\Z)", cell) else cell
