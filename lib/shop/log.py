"""Click logs: a row for each event, with the columns `visitor`, `product` and `event` (`view` or `order`)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from lib.errors import InputError
from lib.sources import TOURS

COLUMNS = {"userID": "visitor", "objectID": "product", "eventType": "event"}
EVENTS = {"pageview": "view", "order": "order"}


def read_tours(data_dir: Path, name: str) -> pd.DataFrame:
    """A Czech tour operator's log (Peska & Vojtas 2020). Its repeat counts and times are not used."""
    source = TOURS[name]
    path = source.locate(data_dir)
    try:
        table = pd.read_csv(path, sep=";", usecols=list(COLUMNS), dtype=str, keep_default_na=False)
    except ValueError as error:
        raise source.damaged(path, f"it cannot be read as the published table ({error})") from None
    source.check_rows(path, len(table))
    if unknown := sorted(set(table["eventType"]) - set(EVENTS)):
        raise source.damaged(path, f"its column eventType holds {unknown[0]!r}")
    return table.rename(columns=COLUMNS).replace({"event": EVENTS})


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
