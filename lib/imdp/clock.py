"""The time limit that the stages of a solve share, and its one thread."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import scipy.linalg  # noqa: F401  (the controller knows only the libraries that are loaded)
from threadpoolctl import ThreadpoolController

T = TypeVar("T")


class OutOfTime(Exception):
    """Ends a stage that has nothing to show until it is whole."""


class Clock:
    def __init__(self, limit: float = math.inf) -> None:
        self.began, self.limit = time.perf_counter(), limit

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self.began

    @property
    def left(self) -> float:
        return max(self.limit - self.elapsed, 0.0)

    def share(self, fraction: float) -> "Clock":
        """A clock for that part of the time left."""
        return Clock(fraction * self.left)

    def within(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            if not self.left:
                raise OutOfTime
            yield item


FOREVER = Clock()
_POOLS = ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """So that no result depends on the number of cores."""
    with _POOLS.limit(limits=1, user_api="blas"):
        yield
