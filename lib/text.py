"""Text files as people save them."""

import csv
import math
import unicodedata
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from charset_normalizer import from_bytes

from lib.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


class Header(NamedTuple):
    line: int  # from 0
    separator: str
    names: list[str]


def read_text(path: Path, max_bytes: float = math.inf) -> str:
    """In one Unicode form, as macOS writes accents in another than most editors do."""
    check_file(path, max_bytes)
    content = path.read_bytes()
    return unicodedata.normalize("NFKC", content.decode(encoding_of(content, path)))


def encoding_of(content: bytes, path: Path) -> str:
    # A threshold of 1 keeps text that only looks messy, such as a table of codes.
    match = from_bytes(content, cp_isolation=ENCODINGS, threshold=1).best()
    if match is None or "\0" in content[:1000].decode(match.encoding, "ignore"):
        raise InputError(f"{path} is not plain text in UTF-8, UTF-16 or Windows-1252")
    return match.encoding.replace("utf_8", "utf_8_sig")


def check_file(path: Path, max_bytes: float) -> None:
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    if (size := path.stat().st_size) > max_bytes:
        raise InputError(f"{path} has {size / 1e6:,.0f} MB, and the limit is {max_bytes / 1e6:,.0f} MB")


def find_header(lines: Iterable[str], known: Callable[[str], bool]) -> Header:
    """Of a table's first lines, the one with the most `known` names, and then with the most cells."""
    readings = [
        Header(number, separator, [name.strip() for name in names])
        for number, line in enumerate(islice(lines, 30))
        for separator in ",;\t|"
        for names in csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)
    ]

    def merit(header: Header) -> tuple[int, int]:
        return sum(map(known, header.names)), sum(map(bool, header.names))

    return max(readings, key=merit, default=Header(0, ",", []))
