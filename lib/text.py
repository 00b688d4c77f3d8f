"""Text files as people save them: packed or not, and in any of three encodings."""

import gzip
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from bs4.dammit import UnicodeDammit

from lib.errors import InputError

NOT_TEXT = "it is not plain text in UTF-8, UTF-16 or Windows-1252"
GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"  # how such files start


def read_text(path: Path, max_bytes: int) -> str:
    """In one Unicode form, as macOS writes accents in another than most editors do."""
    check_file(path, max_bytes)
    with naming(path), unpacked(path, max_bytes) as file:
        content = file.read(max_bytes + 1)
        check_size(len(content), max_bytes)
        return unicodedata.normalize("NFKC", decode(content))


def decode(content: bytes, may_be_mixed: bool = False) -> str:
    if not content:
        return ""
    # In this order, since Windows-1252 can make letters of nearly any bytes. A BOM comes before both.
    found = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    known = (found.original_encoding or "utf-8").startswith(("utf-8", "utf-16", "windows-1252"))
    text = found.unicode_markup
    if text is None or not known or found.contains_replacement_characters or "\0" in text[:1000]:
        raise InputError(NOT_TEXT)
    if found.original_encoding == "windows-1252" and not may_be_mixed:
        _check_unmixed(content)
    return text


def _check_unmixed(content: bytes) -> None:
    """UTF-8 with a stray byte is read as Windows-1252, and all its accents would be garbled."""
    as_utf_8 = content.decode("utf-8", "replace")
    strays = as_utf_8.count("\ufffd")
    letters = len(as_utf_8) - len(as_utf_8.encode("ascii", "ignore")) - strays
    if letters > max(strays / 10, 1):  # by chance, a few pairs of Windows-1252's letters are UTF-8 too
        at = as_utf_8.index("\ufffd")
        raise InputError(
            f"it mixes UTF-8 with another encoding, as in {as_utf_8[max(at - 20, 0) : at + 10]!r}"
        )


@contextmanager
def unpacked(path: Path, max_bytes: int) -> Iterator[IO[bytes]]:
    """The content of a plain file, a gzip file, or a zip that holds one file."""
    start = first_bytes(path)
    try:
        if start.startswith(ZIP):
            with zipfile.ZipFile(path) as archive:
                member = _only_member(archive)
                check_size(member.file_size, max_bytes)
                try:
                    file = archive.open(member)
                except RuntimeError:  # a password, or a method that Python lacks
                    raise InputError("this kind of zip cannot be opened here; unpack it first") from None
                with file:
                    yield file
        else:
            with gzip.open(path) if start.startswith(GZIP) else path.open("rb") as stream:
                yield cast(IO[bytes], stream)
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        kind = "zip" if start.startswith(ZIP) else "gzip"
        raise InputError(f"it is a damaged {kind} file ({error})") from None


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name before the message of any refusal."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def check_file(path: Path, max_bytes: int) -> None:
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    if (size := path.stat().st_size) > max_bytes:
        raise InputError(f"{path} has {size / 1e6:,.1f} MB, and the limit is {max_bytes / 1e6:,.0f} MB")


def check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise InputError(f"it unpacks to more than the limit of {max_bytes / 1e6:,.0f} MB")


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    # macOS adds hidden files of its own.
    members = [m for m in archive.infolist() if not (m.is_dir() or Path(m.filename).name.startswith("."))]
    if len(members) != 1:
        names = ", ".join(member.filename for member in members[:10])
        raise InputError(f"it is a zip of {len(members)} files; unpack it, and name one of them: {names}")
    return members[0]


def in_columns(rows: list[list[str]]) -> list[str]:
    """A line for each row, for a terminal."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
