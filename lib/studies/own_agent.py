"""A user's own agent in chapter 3: what it is given, and how it is played."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import pandas as pd

from lib.dialog.environment import Agent, Task, play_sessions
from lib.dialog.language import Reader
from lib.dialog.perception import Perception
from lib.errors import InputError
from lib.nets import seeded
from lib.studies.plugins import load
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
    settings: ShoeSettings
    options: dict[str, Any]
    curve: list[dict[str, float]] = field(default_factory=list)

    def log(self, sessions: int, **scores: float) -> None:
        """Adds a point to the agent's learning curve, after so many training sessions."""
        point = {"sessions": sessions, **scores}
        for name, value in point.items():
            if name == "method" or not isinstance(value, Real):
                raise InputError(f"kit.log() takes scores that are numbers, and got {name} = {value!r}")
        self.curve.append({name: float(value) for name, value in point.items()})


def play_own_agent(
    name: str, options: dict[str, Any], task: Task, world: World, settings: ShoeSettings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Its turns and its learning curve. They are never cached, as an agent may read files of its own."""
    seen, unseen = (world.catalogues[side].images for side in ("seen", "unseen"))
    training = world.tasks["seen"]
    kit = Kit(
        task.perception, unseen, training, seen, world.reader, settings.k, settings.seed, settings, options
    )
    factory = _factory(name)
    signature = inspect.signature(factory)
    named = list(signature.parameters)[1:]
    keywords = {key: value for key, value in options.items() if key in named or _takes_any(signature)}
    try:
        signature.bind(kit, **keywords)
    except TypeError as error:
        raise InputError(f"{name}(kit, **{keywords}) is how an agent is made, but it says: {error}") from None
    with seeded(settings.seed, settings.torch_device):
        agent = factory(kit, **keywords)
    if not (hasattr(agent, "begin") and hasattr(agent, "recommend")):
        raise InputError(f"agent = {name!r} gave {agent!r}, and an agent has the methods begin and recommend")
    return play_sessions(agent, task, settings.sessions), pd.DataFrame(kit.curve)


def factorys_options(name: str) -> set[str] | None:
    """Its parameters after the kit. None if it names none, and so may read any from `kit.options`."""
    signature = inspect.signature(_factory(name))
    named = list(signature.parameters)[1:]
    return set(named) if named and not _takes_any(signature) else None


def _takes_any(signature: inspect.Signature) -> bool:
    return any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())


def _factory(name: str) -> Callable[..., Agent]:
    return load("agent", name, "module:factory")
