"""Results of slow stages, kept on disk and keyed by the arguments' content and the stage's code.

An entry is a folder that appears whole or not at all. No entry holds a pickle.
"""

import os
import shutil
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np
import pandas as pd
from filelock import FileLock
from platformdirs import user_cache_path

from lib.runs.fingerprint import code_fingerprint, fingerprint

P = ParamSpec("P")
Stored = TypeVar("Stored", np.ndarray, pd.DataFrame)

NUMERIC_PACKAGES = (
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
    folder = entry(stage, (args, kwargs), lambda draft: save(stage(*args, **kwargs), draft))
    return cast(Stored, load(folder))


def entry(stage: Callable[..., Any], inputs: Any, write: Callable[[Path], None]) -> Path:
    """The folder of `stage` for `inputs`. If there is none, `write` fills it while other processes wait."""
    versions = [version(package) for package in NUMERIC_PACKAGES]
    key = fingerprint(code_fingerprint(stage.__module__), versions, inputs)
    folder = cache_dir() / f"{stage.__module__}.{stage.__name__}" / key
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.is_dir():
                draft = folder.with_suffix(".draft")
                shutil.rmtree(draft, ignore_errors=True)  # left by a process that was killed
                draft.mkdir()
                write(draft)
                draft.rename(folder)
    return folder


def save(result: np.ndarray | pd.DataFrame, folder: Path) -> None:
    if isinstance(result, pd.DataFrame):
        result.to_parquet(folder / "result.parquet")
    else:
        np.save(folder / "result.npy", result, allow_pickle=False)


def load(folder: Path) -> np.ndarray | pd.DataFrame:
    array = folder / "result.npy"
    return np.load(array) if array.exists() else pd.read_parquet(folder / "result.parquet")
