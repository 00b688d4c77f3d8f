"""The three public logs, each as a row for each event: its `visitor`, `product` and `event`."""

import csv
from pathlib import Path

import pandas as pd

from lib.sources import CLOTHES, TOURS, Source

EVENTS = {"pageview": "view", "order": "order"}


def read_tours(data_dir: Path, name: str) -> pd.DataFrame:
    """A Czech tour operator's log (Peska & Vojtas 2020). Its repeat counts and times are not used."""
    source = TOURS[name]
    table = _read(source, data_dir, {"userID": "visitor", "objectID": "product", "eventType": "event"})
    events = table["event"].str.lower()
    if unknown := sorted(set(events) - set(EVENTS)):
        raise source.damaged(source.locate(data_dir), f"its column eventType holds {unknown[0]!r}")
    return table.assign(event=events.map(EVENTS))


def read_clothes(data_dir: Path) -> pd.DataFrame:
    """A clothes shop's log (UCI data set 553). It has views only, and each product's `price`."""
    columns = {"session ID": "visitor", "page 2 (clothing model)": "product", "price": "price"}
    return _read(CLOTHES, data_dir, columns).assign(event="view").astype({"price": float})


def _read(source: Source, data_dir: Path, columns: dict[str, str]) -> pd.DataFrame:
    path = source.locate(data_dir)
    try:
        text = pd.read_csv(
            path, sep=None, engine="python", encoding="utf-8-sig", dtype=str, keep_default_na=False
        )
    except (ValueError, csv.Error) as error:
        raise source.damaged(path, f"it cannot be read as a table ({error})") from None
    names = {theirs.lower(): ours for theirs, ours in columns.items()}
    table = text.rename(columns=lambda column: names.get(column.strip().lower(), column))
    if not set(columns.values()) <= set(table):
        raise source.damaged(path, f"its first line does not name the columns {', '.join(columns)}")
    table = table[list(columns.values())].fillna("").map(str.strip)
    table = table[(table != "").any(axis=1)].reset_index(drop=True)
    source.check_rows(path, len(table))
    return table
