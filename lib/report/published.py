"""The papers' own numbers and claims, from `data/published/`."""

from typing import Literal

import pandas as pd
import yaml

from lib.project import SOURCES

PUBLISHED, RECORDS = SOURCES / "data/published", SOURCES / "data/records"


def published(table: Literal["zappos_table1", "yelp_table2", "imdp_table1"]) -> pd.DataFrame:
    return pd.read_csv(PUBLISHED / f"{table}.csv")


def claims() -> pd.DataFrame:
    return pd.DataFrame(_claims_file()["claims"])


def verdict_rules() -> pd.DataFrame:
    return pd.DataFrame(_claims_file()["rules"].items(), columns=["rule", "verdict"])


def _claims_file() -> dict:
    return yaml.safe_load((PUBLISHED / "claims.yaml").read_text(encoding="utf-8"))
