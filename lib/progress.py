"""Progress bars for long loops."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(steps: Iterable[T], label: str) -> Iterable[T]:
    # A kernel's own stderr reaches the terminal that ran papermill; `sys.stderr` reaches only the notebook.
    return tqdm(steps, desc=label, file=sys.__stderr__, leave=False, delay=1, mininterval=1, ncols=100)
