"""The three public logs, each as a row for each event: its `visitor`, `product` and `event`."""

from pathlib import Path

import pandas as pd

from lib.errors import InputError
from lib.sources import CLOTHES, TOURS, Source
from lib.tables import open_table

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
    path, wanted = source.locate(data_dir), [name.lower() for name in columns]
    try:
        with open_table(path, lambda name: name.lower() in wanted) as table:
            names = [name.lower() for name in table.names]
            if not set(wanted) <= set(names):
                raise InputError(f"its header does not name the columns {', '.join(columns)}")
            cells = table.read([names.index(name) for name in wanted]).text.dropna()
    except InputError as error:
        raise source.damaged(path, str(error).removeprefix(f"{path}: ")) from None
    source.check_rows(path, len(cells))
    return cells.set_axis(list(columns.values()), axis=1).astype(str).reset_index(drop=True)
