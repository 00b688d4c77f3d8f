"""Chapter 7: both papers' Table 1, from the studies of chapters 3 and 5 and so from their cached work."""

from typing import Any

import pandas as pd

from lib.runs.fingerprint import fingerprint
from lib.studies import imdp, zappos
from lib.studies.origin import Origin
from lib.studies.settings import Common, Split


def _as_in(study: type[Common], name: str) -> Any:
    """The other chapter's default and checks."""
    return study.model_fields[name]


class Settings(Common):
    split: Split = "test"
    n_items: int = _as_in(zappos.Settings, "n_items")
    n_sessions: int = _as_in(zappos.Settings, "n_sessions")
    alpha: float = _as_in(zappos.Settings, "alpha")
    lambda_max: float = _as_in(zappos.Settings, "lambda_max")
    n_instances: int = _as_in(imdp.Settings, "n_instances")
    n_products: int = _as_in(imdp.Settings, "n_products")
    time_limit: float = _as_in(imdp.Settings, "time_limit")

    uses_torch = True

    @property
    def chapters(self) -> tuple[zappos.Settings, imdp.Settings]:
        return zappos.Settings(**self.shared_with(zappos.Settings)), imdp.Settings(
            **self.shared_with(imdp.Settings)
        )

    def read_data(self) -> list[str] | None:
        """The fingerprints of both chapters' data."""
        return [fingerprint(chapter.read_data()) for chapter in self.chapters] if self.data_dir else None


def run(settings: Settings) -> pd.DataFrame:
    return both_tables(settings)[1]


def both_tables(settings: Settings) -> tuple[Origin, pd.DataFrame]:
    """The rows of both, told apart by the column `table`."""
    for_shoes, for_shop = settings.chapters
    shop, shoes = imdp.prepare(for_shop), zappos.prepare(for_shoes)
    tables = [
        zappos.summarise(zappos.compare(shoes, for_shoes)).assign(table="zappos"),
        imdp.summarise(imdp.compare(shop, for_shop)).assign(table="imdp"),
    ]
    origins = shoes.origin, shop.origin
    name = "+".join(dict.fromkeys(origin.name for origin in origins))
    description = ", and from ".join(origin.description for origin in origins)
    return Origin(name, description, fingerprint([origin.fingerprint for origin in origins])), pd.concat(
        tables, ignore_index=True
    )
