"""Chapter 7: both papers' Table 1, from the studies of chapters 3 and 5 and so from their cached work."""

from typing import Any

import pandas as pd

from lib.runs.fingerprint import fingerprint
from lib.studies import imdp, zappos
from lib.studies.settings import Common, Origin, Results, Split, parameter


def _as_in(study: type[Common], name: str) -> Any:
    """The other chapter's default and checks."""
    return study.model_fields[name]


class Settings(Common):
    split: Split = parameter("test", "Score on test data, or on validation data for tuning")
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
    return experiment(settings).table


def experiment(settings: Settings) -> Results:
    """The rows of both, told apart by the column `table`."""
    for_shoes, for_shop = settings.chapters
    shop = imdp.experiment(for_shop.model_copy(update={"questions": ("none",)}))
    both = {"zappos": zappos.experiment(for_shoes), "imdp": shop}
    origins = [results.origin for results in both.values()]
    origin = Origin(
        "+".join(dict.fromkeys(origin.name for origin in origins)),
        ", and from ".join(origin.description for origin in origins),
        fingerprint([origin.fingerprint for origin in origins]),
    )
    tables = [results.table.assign(table=name) for name, results in both.items()]
    return Results(origin=origin, table=pd.concat(tables, ignore_index=True))
