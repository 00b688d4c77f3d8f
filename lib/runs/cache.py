"""Results of slow stages, kept on disk and keyed by the arguments' content and the stage's code.

An entry is a folder that appears whole or not at all. No entry holds a pickle.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from lib.files import sync
from lib.progress import progress
from lib.runs.fingerprint import code_fingerprint, fingerprint

P = ParamSpec("P")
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
    return cast(Stored, load(_computed(stage, args, kwargs)))


def cached_in_slices(
    stage: Callable[..., np.ndarray], items: list, size: int, *args: Any
) -> Iterator[np.ndarray]:
    """`stage(items, *args)`, a slice at a time, for a stage that treats items one by one.

    Each slice is an entry, so an interruption loses little, and processes that start together share the work.
    """
    calls = [(items[first : first + size], *args) for first in range(0, len(items), size)]
    for call in progress(calls, stage.__name__.replace("_", " ")):
        with suppress(Timeout):  # another process has this slice
            _computed(stage, call, {}, timeout=0)
    return (cached(stage, *call) for call in calls)


def _computed(stage: Callable[..., Any], args: tuple, kwargs: dict, timeout: float = -1) -> Path:
    folder = entry(stage, (args, kwargs))
    fill(folder, lambda draft: save(stage(*args, **kwargs), draft), timeout)
    return folder


def entry(stage: Callable[..., Any], inputs: Any) -> Path:
    key = fingerprint(code_fingerprint(stage.__module__), numeric_versions(), inputs)
    return cache_dir() / f"{stage.__module__}.{stage.__name__}" / key


def fill(folder: Path, write: Callable[[Path], None], timeout: float = -1) -> None:
    """If the entry is not there, `write` makes it while other processes wait."""
    if folder.is_dir():
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock"), timeout=timeout):
        if not folder.is_dir():
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)  # left by a process that was killed
            draft.mkdir()
            write(draft)
            for file in draft.iterdir():
                sync(file)
            draft.rename(folder)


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
