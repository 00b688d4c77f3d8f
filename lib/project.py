"""The book's sources, in the checkout or in a wheel, and the papers' own numbers and claims among them."""

import shutil
from functools import cache
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import yaml

from lib.errors import InputError

_LIB = Path(__file__).resolve().parent
_BUNDLED = _LIB.with_name("recbook_sources")
SOURCES = _BUNDLED if _BUNDLED.is_dir() else _LIB.parent
PUBLISHED, RECORDS = SOURCES / "data/published", SOURCES / "data/records"
PARTS = ("_config.yml", "constraints.txt", "conftest.py", ".gitignore", "book", "notebooks", "starter")
PARTS_OF_DATA = ("README.md", "grids", "phrasings", "published", "records")  # and not a data set


def init(folder: Path) -> int:
    """Copies the sources and returns how many files that wrote. If any is in the way, it writes none."""
    files = [
        file.relative_to(SOURCES)
        for part in (*PARTS, *(f"data/{name}" for name in PARTS_OF_DATA))
        for file in (SOURCES / part, *(SOURCES / part).rglob("*"))
        if file.is_file() and not {"chapters", ".ipynb_checkpoints"} & {*file.relative_to(SOURCES).parts}
    ]
    # A reader's copy has a README and a test set-up of its own, which are kept in `starter/`.
    targets = {file: folder / (file.name if file.parts[0] == "starter" else file) for file in files}
    for target in targets.values():
        blocking = [parent for parent in target.parents if parent.exists() and not parent.is_dir()]
        for taken in [target] if target.exists() or target.is_symlink() else blocking:
            raise InputError(f"{taken} exists, so nothing was written: name a new folder")
    for file, target in targets.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(SOURCES / file, target)
    return len(files)


def published(table: Literal["zappos_table1", "yelp_table2", "imdp_table1"]) -> pd.DataFrame:
    return pd.read_csv(PUBLISHED / f"{table}.csv")


def claims() -> pd.DataFrame:
    """With each rule's `limits` written into its `test`, and what was changed `afterwards` added to that."""
    listed = [{"limits": {}, "afterwards": "", "kind": "other"} | claim for claim in _claims_file()["claims"]]
    tests = [f"{claim['test'].format(**claim['limits'])} {claim['afterwards']}".strip() for claim in listed]
    return pd.DataFrame(listed).assign(test=tests)


def limits(claim: str) -> dict[str, Any]:
    """The thresholds of a claim's rule."""
    return claims().set_index("id").loc[claim, "limits"]


def verdict_rules() -> pd.DataFrame:
    return pd.DataFrame(_claims_file()["rules"].items(), columns=["rule", "verdict"])


@cache
def _claims_file() -> dict:
    return yaml.safe_load((PUBLISHED / "claims.yaml").read_text(encoding="utf-8"))
