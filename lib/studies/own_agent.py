"""A user's own agent in chapter 3: what it is given, and how it is found and played."""

import inspect
import os
import pkgutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from lib.dialog.environment import Agent, Task, play_sessions
from lib.dialog.language import Reader
from lib.dialog.perception import Perception
from lib.errors import InputError
from lib.nets import seeded
from lib.runs.fingerprint import fingerprint
from lib.studies.shoes import ShoeSettings, World


@dataclass(frozen=True)
class Kit:
    """What a factory is given. It holds no label of an item that the agent will be scored on."""

    shelf: Perception  # the items to recommend from
    images: list[bytes]  # and their image files
    training: Task  # the training items with their labels; `ShoppingEnv(training, n)` plays users of them
    training_images: list[bytes]
    reader: Reader
    k: int
    seed: int


def play_own_agent(name: str, task: Task, world: World, settings: ShoeSettings) -> pd.DataFrame:
    """Never cached, as the cache cannot tell when code outside `lib` has changed."""
    seen, unseen = (world.catalogues[side].images for side in ("seen", "unseen"))
    kit = Kit(task.perception, unseen, world.tasks["seen"], seen, world.reader, settings.k, settings.seed)
    with seeded(settings.seed, settings.torch_device):
        agent = load_factory(name)(kit)
    if not (hasattr(agent, "begin") and hasattr(agent, "recommend")):
        raise InputError(f"agent = {name!r} gave {agent!r}, and an agent has the methods begin and recommend")
    return play_sessions(agent, task, settings.sessions)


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
