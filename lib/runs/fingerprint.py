"""Digests of values, files and code: equal content gives an equal digest in any process."""

import ast
import dataclasses
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache, singledispatch
from importlib.util import resolve_name
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import sparse

LIB = Path(__file__).resolve().parents[1]
# Plug-ins, each with a digest of its source. A plain dict that fills up would pass for a change to `lib`.
OWN_CLASSES: WeakKeyDictionary[type, str] = WeakKeyDictionary()
_SOURCE_AT_IMPORT = {path: path.read_bytes() for path in LIB.rglob("*.py")}


def fingerprint(*values: Any) -> str:
    digest = hashlib.sha256()
    for piece in pieces(values):
        digest.update(piece.nbytes.to_bytes(8, "big"))
        digest.update(piece)
    return digest.hexdigest()[:24]


def files_fingerprint(folders: Iterable[Path]) -> str:
    """Names and content of every file below `folders`, wherever those are."""
    found = []
    for folder in folders:
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            with path.open("rb") as file:
                found.append(
                    (path.relative_to(folder).as_posix(), hashlib.file_digest(file, "sha256").digest())
                )
    return fingerprint(found)


def lib_fingerprint() -> str:
    return fingerprint([path.read_bytes() for path in sorted(LIB.rglob("*.py"))])


def code_fingerprint(module: str) -> str:
    """The source of `module` and of all in `lib` that it imports, directly or not.

    A kernel goes on running the code that it imported after a file is edited. Hashing both versions
    keeps its results apart from those of a fresh process, whichever version that one has.
    """
    versions = [(_SOURCE_AT_IMPORT.get(path, b""), path.read_bytes()) for path in imported_files(module)]
    return fingerprint([(_logic(imported), _logic(current)) for imported, current in versions])


@cache
def _logic(source: bytes) -> str:
    """A digest without comments, docstrings and layout, which change no result."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return fingerprint(ast.unparse(tree))


def imported_files(module: str) -> list[Path]:
    return [_file(name) for name in imported_modules(module)]


def imported_modules(module: str) -> list[str]:
    """`module` and all in `lib` that it imports, directly or not, with their packages."""
    found: set[str] = set()
    waiting = {module}
    while waiting:
        name = waiting.pop()
        if name.partition(".")[0] == "lib" and _file(name).is_file():
            found.add(name)
            path, parent = _file(name), name.rpartition(".")[0]
            package = name if path.stem == "__init__" else parent
            waiting |= {parent, *imports(path.read_bytes(), package)} - found
    return sorted(found)


@cache
def _file(module: str) -> Path:
    place = LIB.joinpath(*module.split(".")[1:])
    return place / "__init__.py" if place.is_dir() else place.with_suffix(".py")


@cache
def imports(source: bytes, package: str) -> list[str]:
    names: list[str] = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return names


class Opaque(TypeError):
    """A value whose content does not tell how it behaves: a function, say."""


def check_class(value: Any) -> None:
    """The methods of a class from a notebook can change while its name and fields stay."""
    if type(value).__module__.partition(".")[0] not in ("lib", "torch") and type(value) not in OWN_CLASSES:
        raise Opaque(f"cannot fingerprint a {type(value).__name__}, whose class is not one of ours")


@singledispatch
def pieces(value: Any) -> Iterator[memoryview]:
    """The bytes that stand for `value`. An unknown type is an error, as its `repr` may hide content."""
    if isinstance(value, type) or not dataclasses.is_dataclass(value):
        raise Opaque(f"cannot fingerprint a {type(value).__name__}")
    check_class(value)
    fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    yield from pieces((type(value).__name__ + OWN_CLASSES.get(type(value), ""), fields))


@pieces.register
def _plain(value: int | float | str | None) -> Iterator[memoryview]:
    yield memoryview(repr(value).encode())


@pieces.register
def _bytes(value: bytes) -> Iterator[memoryview]:
    yield memoryview(value)


@pieces.register
def _sequence(value: list | tuple) -> Iterator[memoryview]:
    yield memoryview(f"[{len(value)}]".encode())
    for item in value:
        yield from pieces(item)


@pieces.register
def _mapping(value: dict) -> Iterator[memoryview]:
    yield from pieces(list(value.items()))


@pieces.register
def _array(value: np.ndarray) -> Iterator[memoryview]:
    yield from pieces((value.dtype.str, value.shape))
    yield from pieces(value.tolist()) if value.dtype == object else [value.ravel().view(np.uint8).data]


@pieces.register
def _frame(value: pd.DataFrame) -> Iterator[memoryview]:
    yield from pieces({name: column.to_numpy() for name, column in value.items()})


@pieces.register
def _sparse(value: sparse.csr_array) -> Iterator[memoryview]:
    yield from pieces((value.shape, value.data, value.indices, value.indptr))
