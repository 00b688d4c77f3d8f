"""A user's own code in a chapter: how it is found and fingerprinted, and the parameters that plug it in."""

import ast
import dataclasses
import difflib
import importlib
import os
import pkgutil
import sys
import sysconfig
from collections import UserDict
from collections.abc import Callable, Collection
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from lib.errors import InputError
from lib.lagrangian import PID, Multiplier
from lib.runs.fingerprint import OWN_CLASSES, fingerprint, imports
from lib.runs.grid import read_options
from lib.studies.settings import Common, parameter

RULES: dict[str, type[Multiplier]] = {"gradient": Multiplier, "pid": PID}
LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
# The user's modules, as they were imported. A plain dict that fills up would pass for a change to `lib`.
_LOADED: UserDict[str, str] = UserDict()


def load(role: str, name: str, form: str) -> Callable[..., Any]:
    """From the installed packages, `PYTHONPATH` or the current folder, and as its files are now."""
    if (folder := os.environ.get("RECBOOK_STARTED_IN") or str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()
    try:
        texts = sources(name)
        if outdated(texts):
            for module in texts:
                sys.modules.pop(module, None)
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"{role} = {name!r} cannot be loaded as {form} ({error})") from None
    _LOADED.update(texts)
    if not callable(found):
        raise InputError(f"{role} = {name!r} must be {form}, and is a {type(found).__name__}")
    return found


def sources(name: str) -> dict[str, str]:
    """The text of the module that `name` is in, and of the user's other modules that it imports."""
    first = name.partition(":")[0] if ":" in name else name.rpartition(".")[0]
    texts, waiting = {}, [first]
    while waiting:
        module = waiting.pop()
        is_near = module.partition(".")[0] == first.partition(".")[0]
        if module not in texts and (file := _own_file(module, is_near)):
            texts[module] = importlib.util.decode_source(file.read_bytes())
            ast.parse(texts[module], file.name)  # so that a slip is reported with its file's name
            parent = module.rpartition(".")[0]
            waiting += [parent, *imports(file.read_bytes(), module if file.stem == "__init__" else parent)]
    return dict(sorted(texts.items()))


def outdated(texts: dict[str, str]) -> list[str]:
    """Those of these modules that were last imported with another text."""
    return [module for module, text in texts.items() if _LOADED.get(module, text) != text]


def _own_file(module: str, even_if_installed: bool) -> Path | None:
    """None for a library's module, for a notebook, and for a name that is no module."""
    top, *below = module.split(".")
    spec = find_spec(top) if top.isidentifier() and top not in ("lib", "__main__") else None
    if not spec or not (place := next(iter(spec.submodule_search_locations or ()), spec.origin)):
        return None
    if not even_if_installed and any(Path(place).is_relative_to(folder) for folder in LIBRARIES):
        return None
    path = Path(place, *below)
    files = [path / "__init__.py", path.with_suffix(".py")]
    return next((file for file in files if file.is_file()), None)


def _refuse_unknown(options: Collection[str], known: Collection[str], whose: str) -> None:
    for name in options:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)
            advice = f"; the nearest is {nearest[0]!r}" if nearest else ", nor any other"
            raise InputError(f"options: {whose} has no option {name!r}{advice}")


class Constrained(Common):
    """The settings of a chapter that has a multiplier."""

    multiplier: str = parameter("gradient", "The rule for λ: gradient, pid, or your own as module:Class")
    options: Annotated[dict[str, Any] | None, BeforeValidator(read_options)] = parameter(
        None, "Keyword arguments of that rule, or of your agent, as in {kp: 0.1}"
    )

    @property
    def plugins(self) -> list[str]:
        """The names of the user's own code."""
        return [] if self.multiplier in RULES else [self.multiplier]

    def known_options(self) -> set[str] | None:
        return set(self._rules_options())

    def own_sources(self) -> dict[str, str]:
        """This also checks the plug-ins, and so comes before any work."""
        if (known := self.known_options()) is not None:
            whose = " or ".join(dict.fromkeys([self.multiplier, *self.plugins]))
            _refuse_unknown(self.options or {}, known, whose)
        if self.multiplier != "gradient":
            _try_out(self.rule(alpha=0.5, step=0.1, cap=1.0), self.multiplier)
        texts = [sources(name) or {name: ""} for name in self.plugins]
        return {module: text for each in texts for module, text in each.items()}

    def rule(self, alpha: float, step: float, cap: float) -> Multiplier:
        taken = self._rules_options()
        options = {name: value for name, value in (self.options or {}).items() if name in taken}
        try:
            return self._rules_class()(alpha, step, cap, **options)
        except TypeError as error:
            raise InputError(f"{self.multiplier}(alpha, step, cap, **{options}) failed: {error}") from None

    def _rules_options(self) -> list[str]:
        """Its own fields, and not those that the chapter sets."""
        names = [field.name for field in dataclasses.fields(self._rules_class())]
        return [name for name in names if name not in Multiplier.__dataclass_fields__]

    def _rules_class(self) -> type[Multiplier]:
        if self.multiplier in RULES:
            return RULES[self.multiplier]
        own = load("multiplier", self.multiplier, f"{', '.join(RULES)} or module:Class")
        given = f"multiplier = {self.multiplier!r}"
        if not (isinstance(own, type) and issubclass(own, Multiplier)):
            raise InputError(f"{given} must be a subclass of lib.lagrangian.Multiplier, and is {own!r}")
        if "__dataclass_fields__" not in vars(own):
            raise InputError(f"{given} needs the line @dataclass(frozen=True) above its class")
        if texts := sources(self.multiplier):  # a notebook's class has no file, and is never cached
            OWN_CLASSES[own] = fingerprint(texts)
        return own


def _try_out(rule: Multiplier, name: str) -> None:
    """Both calls that the chapters make. Better now than after an hour of pretraining."""
    for arguments in ((0.9,), (0.1, 32)):
        call = f"{name}.updated({', '.join(map(str, arguments))})"
        try:
            after = rule.updated(*arguments)
        except Exception as error:
            raise InputError(
                f"{call} must return a changed copy, as from dataclasses.replace, "
                f"and raised {type(error).__name__}: {error}"
            ) from error
        if type(after) is not type(rule):
            raise InputError(f"{call} must return a {type(rule).__name__}, and gave {after!r}")
        rule = after
