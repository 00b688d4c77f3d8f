"""An agent of the user's own, named as `module:factory`."""

import inspect
import os
import pkgutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lib.dialog.environment import Store
from lib.dialog.perception import Shelf
from lib.dialog.reader import Reader
from lib.dialog.sessions import Agent
from lib.errors import InputError
from lib.runs.fingerprint import fingerprint


@dataclass(frozen=True)
class Kit:
    """What a factory is given. It holds no label of an item that the agent will be scored on."""

    shelf: Shelf  # the items to recommend from
    images: list[bytes]  # and their image files
    training: Store  # the training items with their labels; `ShoppingEnv(training, n)` plays users of them
    training_images: list[bytes]
    reader: Reader
    k: int
    seed: int


def load_factory(name: str) -> Callable[[Kit], Agent]:
    """From the installed packages, `PYTHONPATH` or the current folder."""
    if (folder := os.environ.get("RECBOOK_STARTED_IN") or str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
    try:
        factory = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"agent = {name!r} cannot be loaded as module:factory ({error})") from None
    if not callable(factory):
        raise InputError(f"agent = {name!r} must be module:factory, a function or class that takes a Kit")
    return factory


def source_fingerprint(name: str) -> str:
    """Of the file that defines the factory. A module with no file, such as a notebook's, has its name."""
    file = getattr(inspect.getmodule(load_factory(name)), "__file__", None)
    return fingerprint(Path(file).read_bytes() if file else name)[:12]
