"""The first and last step of every notebook: checking its parameters, and leaving its record."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

import pandas as pd

from lib.report.page import glue_values
from lib.report.plots import use_style
from lib.runs.record import Record
from lib.studies.origin import Origin
from lib.studies.settings import Common

S = TypeVar("S", bound=Common)


class Chapter(Generic[S]):
    def __init__(self, settings_class: type[S], namespace: Mapping[str, Any]) -> None:
        self.settings = settings_class.from_notebook(namespace)
        self.code = self.settings.code
        self.started = datetime.now(UTC)
        use_style()

    @property
    def has_defaults(self) -> bool:
        """Whether the run's findings are known, and so can be asserted. Any other may find what it will."""
        settings = self.settings
        return settings.profile != "paper" and settings == type(settings)(profile=settings.profile)

    def record(
        self, origin: Origin, table: pd.DataFrame, curves: pd.DataFrame | None = None, **extras: pd.DataFrame
    ) -> Record:
        """Also gives the page its opening line, under the key `origin`."""
        settings = self.settings
        line = f"Made from {origin.description}; profile {settings.profile}, seed {settings.seed}."
        if origin.name == "demo":
            line += " Demo data shows how the methods work, and is no evidence about the papers."
        glue_values(origin=line)
        study = type(settings).__module__.rpartition(".")[2]
        return Record.of(
            study,
            settings.model_dump(mode="json"),
            asdict(origin),
            table,
            pd.DataFrame(curves),
            extras,
            self.code,
            self.started,
        )
