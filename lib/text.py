"""Text files as people save them."""

import math
import unicodedata
from pathlib import Path

from charset_normalizer import from_bytes

from lib.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path, max_bytes: float = math.inf) -> str:
    """In one Unicode form, as macOS writes accents in another than most editors do."""
    check_file(path, max_bytes)
    # A threshold of 1 keeps text that only looks messy, such as a table of codes.
    decoded = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=1).best()
    if decoded is None or "\0" in str(decoded)[:1000]:
        raise InputError(f"{path} is not plain text in UTF-8, UTF-16 or Windows-1252")
    return unicodedata.normalize("NFKC", str(decoded))


def check_file(path: Path, max_bytes: float) -> None:
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    if (size := path.stat().st_size) > max_bytes:
        raise InputError(f"{path} has {size / 1e6:,.0f} MB, and the limit is {max_bytes / 1e6:,.0f} MB")
