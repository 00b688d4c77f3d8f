"""The book's sources: the checkout itself, or the copy of it that a wheel carries."""

import shutil
from pathlib import Path

from lib.errors import InputError

_LIB = Path(__file__).resolve().parent
_BUNDLED = _LIB.with_name("recbook_sources")
SOURCES = _BUNDLED if _BUNDLED.is_dir() else _LIB.parent
PARTS = ("_config.yml", "constraints.txt", "book", "notebooks")
PARTS_OF_DATA = ("README.md", "grids", "phrasings", "published", "records")  # and not a data set


def init(folder: Path) -> int:
    """Copies the sources and returns how many files that wrote. If any is in the way, it writes none."""
    files = [
        file.relative_to(SOURCES)
        for part in (*PARTS, *(f"data/{name}" for name in PARTS_OF_DATA))
        for file in (SOURCES / part, *(SOURCES / part).rglob("*"))
        if file.is_file() and not {"chapters", ".ipynb_checkpoints"} & {*file.relative_to(SOURCES).parts}
    ]
    for target in (folder / file for file in files):
        blocking = [parent for parent in target.parents if parent.exists() and not parent.is_dir()]
        for taken in [target] if target.exists() or target.is_symlink() else blocking:
            raise InputError(f"{taken} exists, so nothing was written: name a new folder")
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(SOURCES / file, folder / file)
    return len(files)
