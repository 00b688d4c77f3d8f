"""Grids of parameters, from the command line or a YAML file.

Values stay text, and a study's settings give them their types. YAML's own guesses would make `1e-3` a
string and `010` eight.
"""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from lib.errors import InputError

MAX_RUNS, MAX_BYTES = 10_000, 1_000_000  # of a grid, and of its file

OPTION = "options."  # before the name of a plug-in's option, in a grid and in a table

Grid = dict[str, list[Any]]


def read_grid(specs: Iterable[str]) -> Grid:
    """Each spec is `NAME=VALUE,VALUE` or the path of a YAML file."""
    grid: Grid = {}
    for spec in specs:
        name, equals, values = spec.partition("=")
        if equals and name.strip().removeprefix(OPTION).isidentifier():
            axes = {name.strip(): _parse(f"[{values}]", spec)}
        elif spec.lower().endswith((".yaml", ".yml")):
            content = read_yaml(Path(spec))
            axes = content.get("grid", content)
        else:
            raise InputError(f"{spec!r} is neither NAME=VALUE,VALUE nor a .yaml file")
        added = as_grid(axes, spec)
        for name in added.keys() & grid.keys():
            raise InputError(f"{name} is given twice")
        grid |= added
    return grid


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    if len(text) > MAX_BYTES:
        raise InputError(f"{path} is too large: the limit for a grid is 1 MB and {MAX_RUNS:,} runs")
    content = _parse(text, str(path))
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold lines such as `seed: [0, 1, 2]`")
    return content


def as_grid(axes: Any, origin: str) -> Grid:
    if not isinstance(axes, dict):
        raise InputError(f"{origin}: a grid is made of lines such as `seed: [0, 1, 2]`")
    grid = {name: values if isinstance(values, list) else [values] for name, values in axes.items()}
    for name, values in grid.items():
        if not values or "" in values:
            raise InputError(f"{origin}: {name} has no value")
    return {name: [_value(value) for value in values] for name, values in grid.items()}


def points(grid: Grid) -> list[dict[str, Any]]:
    if (size := math.prod(map(len, grid.values()))) > MAX_RUNS:
        raise InputError(f"this grid has {size:,} runs, and the limit is {MAX_RUNS:,}")
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def pop_options(point: dict[str, Any]) -> dict[str, Any]:
    """Takes a plug-in's options out of a grid's point, and gives them by their own names."""
    return {name.removeprefix(OPTION): point.pop(name) for name in list(point) if name.startswith(OPTION)}


def read_options(given: Any) -> Any:
    """From text such as `{kp: 0.1}`, or a dictionary. No option has a declared type, so its look decides."""
    options = _parse(given, "options") if isinstance(given, str) else given
    if not isinstance(options, dict):
        return options
    return {name: typed(options[name]) for name in sorted(options)} or None


def typed(value: Any) -> Any:
    """Text as the number, truth value or null that it spells, and otherwise as it is."""
    if isinstance(value, list):
        return list(map(typed, value))
    if isinstance(value, str):
        for kind in (int, float):
            with suppress(ValueError):
                return kind(value) if math.isfinite(kind(value)) else value
        return {"true": True, "false": False, "null": None, "none": None}.get(value.lower(), value)
    return value


def _value(text: Any) -> Any:
    if text in ("null", "None"):
        return None
    # As a number, 1e4 will do for a count as well.
    return (
        float(text) if isinstance(text, str) and re.fullmatch(r"[-+]?\d+\.?\d*[eE][-+]?\d+", text) else text
    )


class _TextLoader(yaml.CBaseLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> dict:
        for name, count in Counter(str(name.value) for name, _ in node.value).items():
            if count > 1:  # YAML would quietly keep the last
                raise yaml.YAMLError(f"{name} is given twice")
        return super().construct_mapping(node, deep)


def _parse(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{origin}{line}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{origin}: {error}") from None
