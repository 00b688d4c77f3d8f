"""Results of slow stages, kept on disk and keyed by the arguments' content and the stage's code.

An entry is a folder that appears whole or not at all. No entry holds a pickle.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from lib import stock
from lib.errors import InputError
from lib.files import progress, sync
from lib.runs.fingerprint import Opaque, code_fingerprint, fingerprint, imported_modules

P = ParamSpec("P")
T = TypeVar("T")
Stored = TypeVar("Stored", np.ndarray, pd.DataFrame)

NUMERIC_PACKAGES = (
    "gymnasium",
    "highspy",
    "numpy",
    "pandas",
    "pillow",
    "pulp",
    "scikit-learn",
    "scipy",
    "torch",
    "torchvision",
)


def cache_dir() -> Path:
    return Path(os.environ.get("RECBOOK_CACHE") or user_cache_path("recbook")).expanduser().resolve()


def cached(stage: Callable[P, Stored], *args: P.args, **kwargs: P.kwargs) -> Stored:
    """`stage(*args, **kwargs)`, computed at most once."""
    if not (folder := entry(stage, (args, kwargs))):
        return stage(*args, **kwargs)
    return cast(Stored, fetched(folder, lambda draft: save(stage(*args, **kwargs), draft), load))


def cached_in_slices(
    stage: Callable[..., np.ndarray], items: list, size: int, *args: Any
) -> Iterator[np.ndarray]:
    """`stage(items, *args)`, a slice at a time, for a stage that treats items one by one.

    Each slice is an entry, so an interruption loses little, and processes that start together share the work.
    """

    def fill_unless_taken(call: tuple) -> None:
        if folder := entry(stage, (call, {})):
            with suppress(Timeout):  # another process has this slice
                _fill(folder, lambda draft: save(stage(*call), draft), timeout=0)

    calls = [(items[first : first + size], *args) for first in range(0, len(items), size)]
    for call in progress(calls, getattr(stage, "__name__", "slices").replace("_", " ")):
        fill_unless_taken(call)
    return (cached(stage, *call) for call in calls)


def entry(stage: Callable[..., Any], inputs: Any) -> Path | None:
    """Where the result belongs. None if it depends on code that a notebook has put into `lib`.

    Such code can read the notebook's variables, so no key could tell when its result is stale.
    A constant that was given another value is simply part of the key.
    """
    changed = stock.changes()
    if any(stage is value for value in changed.values()):
        return None
    try:
        constants = stock.changes(imported_modules(stage.__module__)) if changed else {}
        key = fingerprint(code_fingerprint(stage.__module__), constants, numeric_versions(), inputs)
    except Opaque:
        return None
    return cache_dir() / f"{stage.__module__}.{stage.__name__}" / key


def fetched(folder: Path, write: Callable[[Path], None], read: Callable[[Path], T]) -> T:
    """The entry, which `write` makes if it is missing, or if a crash or a copy has left it damaged."""
    with suppress(Exception):  # each format's reader has errors of its own
        return read(folder)
    if _exists(folder):
        with _writing(), FileLock(folder.with_suffix(".lock")):
            with suppress(Exception):  # another process may just have made it
                return read(folder)
            shutil.rmtree(folder, ignore_errors=True)
    _fill(folder, write)
    return read(folder)


def _exists(folder: Path) -> bool:
    with _writing():
        return folder.is_dir()


def _fill(folder: Path, write: Callable[[Path], None], timeout: float = -1) -> None:
    """If the entry is not there, `write` makes it while other processes wait."""
    if _exists(folder):
        return
    with ExitStack() as held:
        draft = folder.with_suffix(".draft")
        with _writing():
            folder.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(folder.with_suffix(".lock"), timeout=timeout))
            if folder.is_dir():
                return
            shutil.rmtree(draft, ignore_errors=True)  # left by a process that was killed
            draft.mkdir()
        write(draft)
        with _writing():
            for file in draft.iterdir():
                sync(file)
            draft.rename(folder)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except Timeout:  # which is an OSError too
        raise
    except OSError as error:
        raise InputError(
            f"the cache in {cache_dir()} cannot be written ({error.strerror}). "
            "Set RECBOOK_CACHE to a folder that can"
        ) from None


@cache
def numeric_versions() -> dict[str, str]:
    return {package: version(package) for package in NUMERIC_PACKAGES}


def save(result: np.ndarray | pd.DataFrame, folder: Path) -> None:
    if isinstance(result, pd.DataFrame):
        result.to_parquet(folder / "result.parquet")
    else:
        np.save(folder / "result.npy", result, allow_pickle=False)


def load(folder: Path) -> np.ndarray | pd.DataFrame:
    array = folder / "result.npy"
    return np.load(array) if array.exists() else pd.read_parquet(folder / "result.parquet")
