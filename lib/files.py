"""Writing files so that none is lost or left half-written, and showing progress."""

import errno
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from lib.errors import InputError

T = TypeVar("T")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft, which takes the place of `path` (or of what it links to) if the block ends well."""
    if path.exists() and not path.is_file():  # a pipe or a device is written to, and never replaced
        yield path
        return
    path = Path(os.path.realpath(path))
    _check_writable(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:100]}.{os.getpid()}.draft")
    try:
        yield draft
        sync(draft)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_replaceable(path: Path, kind: str, is_header: Callable[[list[str]], bool]) -> None:
    """A command replaces only an empty file, or one of the `kind` that it writes."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            first_line = file.readline(100_000)
        # Only the names count, as a spreadsheet may have saved it with quotes or another separator.
        if not is_header(re.findall(r"[\w.]+", first_line.replace(b"\0", b"").decode("ascii", "ignore"))):
            raise InputError(f"{path} exists and is not {kind}; move it, or name another")


def check_apart(paths: Mapping[str, Path | None]) -> None:
    """Of a command's inputs and outputs, by what each is for."""
    given = {role: path for role, path in paths.items() if path and (path.is_file() or not path.exists())}
    for (one, path), (other, second) in combinations(given.items(), 2):
        if path.samefile(second) if path.exists() and second.exists() else path.resolve() == second.resolve():
            raise InputError(f"{second} is named both as {one} and as {other}; name another file")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())  # a full disk may show only now


def _check_writable(path: Path) -> None:
    """A rename would replace even a file that its owner has made read-only."""
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))


def progress(steps: Iterable[T], label: str) -> Iterable[T]:
    # A kernel's own stderr reaches the terminal that ran papermill; `sys.stderr` reaches only the notebook.
    return tqdm(steps, desc=label, file=sys.__stderr__, leave=False, delay=1, mininterval=1, ncols=100)
