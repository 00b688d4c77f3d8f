"""Text files as people save them."""

import unicodedata
from pathlib import Path

from charset_normalizer import from_bytes

from lib.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path) -> str:
    """In one Unicode form, as macOS writes accents in another than most editors do."""
    # A threshold of 1 keeps text that only looks messy, such as a table of codes.
    decoded = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=1).best()
    if decoded is None or "\0" in str(decoded)[:1000]:
        raise InputError(f"{path} is not plain text in UTF-8, UTF-16 or Windows-1252")
    return unicodedata.normalize("NFKC", str(decoded))
