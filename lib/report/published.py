"""The papers' own numbers and claims, from `data/published/`."""

from pathlib import Path
from typing import Literal

import pandas as pd
import yaml

_LIB = Path(__file__).resolve().parents[1]
PUBLISHED = (
    (_LIB if (_LIB / "data").is_dir() else _LIB.parent) / "data" / "published"
)  # a wheel keeps it inside
RECORDS = PUBLISHED.with_name("records")


def published(table: Literal["zappos_table1", "yelp_table2", "imdp_table1"]) -> pd.DataFrame:
    return pd.read_csv(PUBLISHED / f"{table}.csv")


def claims() -> pd.DataFrame:
    return pd.DataFrame(_claims_file()["claims"])


def verdict_rules() -> pd.DataFrame:
    return pd.DataFrame(_claims_file()["rules"].items(), columns=["rule", "verdict"])


def _claims_file() -> dict:
    return yaml.safe_load((PUBLISHED / "claims.yaml").read_text(encoding="utf-8"))
