"""Click logs: a row for each event, with the columns `visitor`, `product` and `event` (`view` or `order`)."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from lib.errors import InputError
from lib.sources import TOURS

COLUMNS = {"userid": "visitor", "objectid": "product", "eventtype": "event"}
EVENTS = {"pageview": "view", "order": "order"}


def read_tours(data_dir: Path, name: str) -> pd.DataFrame:
    """A Czech tour operator's log (Peska & Vojtas 2020). Its repeat counts and times are not used."""
    source = TOURS[name]
    path = source.locate(data_dir)
    try:
        text = pd.read_csv(
            path, sep=None, engine="python", encoding="utf-8-sig", dtype=str, keep_default_na=False
        )
    except (ValueError, csv.Error) as error:
        raise source.damaged(path, f"it cannot be read as a table ({error})") from None
    table = text.rename(columns=lambda column: COLUMNS.get(column.strip().lower(), column))
    if not set(COLUMNS.values()) <= set(table):
        raise source.damaged(path, "its first line does not name the columns userID, objectID and eventType")
    table = table[list(COLUMNS.values())].fillna("").map(str.strip)
    table = table[(table != "").any(axis=1)].reset_index(drop=True)
    source.check_rows(path, len(table))
    events = table["event"].str.lower()
    if unknown := sorted(set(events) - set(EVENTS)):
        raise source.damaged(path, f"its column eventType holds {unknown[0]!r}")
    return table.assign(event=events.map(EVENTS))


@dataclass(frozen=True)
class Visits:
    products: np.ndarray  # their names, the most viewed first
    views: sparse.csr_array  # (visitors, products)
    orders: sparse.csr_array

    @classmethod
    def of(cls, log: pd.DataFrame, n_products: int) -> "Visits":
        """The events on the `n_products` most viewed products. An order implies a view."""
        popularity = (
            log[log["event"] == "view"].groupby("product").size().sort_values(ascending=False, kind="stable")
        )
        if len(popularity) < n_products:
            raise InputError(
                f"{n_products} products were asked for, but the log has views of only {len(popularity)}"
            )
        products = popularity.index[:n_products]
        kept = log[log["product"].isin(products)]
        visitor, visitors = pd.factorize(kept["visitor"], sort=True)
        place = visitor, products.get_indexer(kept["product"])

        def count(event: str) -> sparse.csr_array:
            return sparse.csr_array(
                ((kept["event"] == event).to_numpy(float), place), (len(visitors), n_products)
            )

        return cls(products.to_numpy(str), count("view").maximum(count("order")), count("order"))

    def counts(self) -> dict[str, int]:
        return {
            "visitors": self.views.shape[0],
            "products": len(self.products),
            "views": int(self.views.sum()),
            "visitors with several views": int((self.views.sum(1) > 1).sum()),
            "orders": int(self.orders.sum()),
        }
