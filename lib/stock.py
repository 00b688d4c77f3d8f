"""Each module of `lib` as it was imported, to tell what a notebook has changed since.

The cache's keys and a record's fingerprint come from the files, which say nothing of such changes.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import FunctionType, ModuleType
from typing import Any

_STOCK: dict[str, dict[str, Any]] = {}


def watch_imports() -> None:
    sys.meta_path.insert(0, _Finder())


def changes(modules: Iterable[str] | None = None) -> dict[str, Any]:
    """The names in these modules (or in all) that have another value than at import, with that value."""
    changed = {}
    for module in sorted(_STOCK.keys() & sys.modules.keys() & set(_STOCK if modules is None else modules)):
        stock, now = _STOCK[module], dict(_members(sys.modules[module]))
        for name in sorted(stock.keys() | now.keys()):
            if name not in stock or name not in now or stock[name] != _state(now[name]):
                changed[f"{module}.{name}"] = now.get(name)
    return changed


class _Finder(MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith("lib.") else None
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _STOCK[module.__name__] = {name: _state(value) for name, value in _members(module)}


def _members(module: ModuleType) -> Iterator[tuple[str, Any]]:
    """Its names, and those in its own classes. Python and libraries add some of their own as they run."""
    for name, value in list(vars(module).items()):
        is_submodule = isinstance(value, ModuleType) and value.__name__ == f"{module.__name__}.{name}"
        if not name.startswith("__") and not is_submodule:
            yield name, value
        if isinstance(value, type) and value.__module__ == module.__name__:
            for member, content in list(vars(value).items()):
                if callable(content) or not member.startswith("__"):
                    yield f"{name}.{member}", content


class _Same:
    """Equal only for the very same object, which it keeps alive."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and self.value is other.value


def _state(value: Any) -> Any:
    """Equal for two values only if one can stand for the other. Containers and functions change in place."""
    if isinstance(value, int | float | str | bytes | None):
        return repr(value)
    if isinstance(value, dict):
        return [(_state(key), _state(item)) for key, item in value.items()]
    if isinstance(value, list | tuple | set):
        return type(value), [_state(item) for item in value]
    if isinstance(value, FunctionType):
        return _Same(value), value.__code__, _state(value.__defaults__), _state(value.__kwdefaults__)
    return _Same(value)
