"""The first and last step of every notebook: checking its parameters, and leaving its record."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from lib import stock
from lib.report.page import literal, say
from lib.report.plots import use_style
from lib.runs.fingerprint import imported_modules
from lib.runs.notebooks import Record, machine, thinned
from lib.studies.plugins import outdated
from lib.studies.settings import Common, Origin, Results

DEMO_NOTICE = "Demo data shows how the methods work, and is no evidence about the papers."
S = TypeVar("S", bound=Common)


class Chapter(Generic[S]):
    def __init__(self, settings_class: type[S], namespace: Mapping[str, Any]) -> None:
        self.settings = settings_class.from_notebook(namespace)
        self.added = settings_class.added_in(namespace)
        self.code, self.sources = self.settings.code, self.settings.own_sources()
        self.started = datetime.now(UTC)
        self._threads = ExitStack()  # never closed: they hold for the notebook's own cells too
        self._threads.enter_context(self.settings.on_its_threads())
        use_style()

    @property
    def has_defaults(self) -> bool:
        """Whether the run's findings are known, and so can be asserted. Any other may find what it will."""
        settings = self.settings
        as_given = settings == type(settings)(profile=settings.profile)
        return settings.profile != "paper" and as_given and not self.patched and not self.added

    @property
    def patched(self) -> list[str]:
        """What the notebook has changed in the study's code, and any plug-in that was edited as it ran."""
        return [*stock.changes(imported_modules(type(self.settings).__module__)), *outdated(self.sources)]

    def introduce(self, **symbols: str) -> None:
        """Says what this run is made with. `symbols` are the chapter's for some of its parameters."""
        settings = self.settings
        values = [f"{symbol} = {getattr(settings, name):,g}" for name, symbol in symbols.items()]
        run = f"the profile `{settings.profile}` and seed {settings.seed}"
        say(f"*This run has {run}, with {', '.join(values)}.*")
        if self.patched:
            changed = literal(", ".join(self.patched))
            say(f"**The notebook changed {changed}, so these are not the book's methods.**")

    def name_data(self, origin: Origin) -> None:
        notice = " " + DEMO_NOTICE if origin.name == "demo" else ""
        say(f"*This run is made from {literal(origin.description)}.{notice}*")

    def record(self, results: Results) -> Record:
        settings, origin = self.settings, results.origin
        extras = {name: frame.to_dict("records") for name, frame in results.extras.items()}
        if self.sources:
            extras["sources"] = [{"module": module, "text": text} for module, text in self.sources.items()]
        return Record(
            study=type(settings).__module__.rpartition(".")[2],
            parameters=settings.model_dump(mode="json") | self.added,
            data=asdict(origin),
            columns=list(results.table),
            metrics=results.table.to_dict("records"),
            curves=thinned(results.curves).to_dict("records"),
            extras=extras,
            code=self.code,
            patched=self.patched,
            started=self.started,
            seconds=(datetime.now(UTC) - self.started).total_seconds(),
            **machine(settings.device_used, settings.threads),
        )
