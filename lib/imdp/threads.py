"""Small matrices gain nothing from threads, and stall twentyfold when another process holds a core."""

from collections.abc import Iterator
from contextlib import contextmanager

import scipy.linalg  # noqa: F401  (the controller knows only the libraries that are loaded)
from threadpoolctl import ThreadpoolController

_POOLS = ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    with _POOLS.limit(limits=1, user_api="blas"):
        yield
