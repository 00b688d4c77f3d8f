"""The Sphinx extension that runs stale notebooks before a build, and writes what other pages include."""

import os
import sys
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.util import logging

from lib.errors import InputError
from lib.files import write_text
from lib.project import PUBLISHED, RECORDS
from lib.runs import site
from lib.runs.fingerprint import files_fingerprint, fingerprint, lib_fingerprint
from lib.runs.kernels import OnStart, warm_kernels
from lib.runs.notebooks import Notebook, Record, read_record
from lib.runs.pools import anchor_environment, side_by_side, usual_jobs
from lib.runs.reproduce import read_records
from lib.sources import TOURS, YELP, ZAPPOS_IMAGES, ZAPPOS_LABELS

# The longest chapters start first, and one that reuses another's cached stages starts after it.
ORDER = ("imdp", "discriminator", "yelp", "zappos", "table1", "hardness", "background")
VERDICTS = Path("chapters/evidence/verdicts.ipynb")  # it writes most of the front page

logger = logging.getLogger(__name__)


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("config-inited", lambda app, config: _before_build(Path(app.srcdir)), priority=100)
    site.connect(app)
    return {"parallel_read_safe": True}


def _before_build(book: Path) -> None:
    try:
        run_stale_chapters(book.parent / "notebooks", book / "chapters")
        front = site.front_page(Notebook.read(book / VERDICTS), VERDICTS.parent)
        for name, text in {"status.txt": status_tables(book / "chapters"), "front.txt": front}.items():
            file = book / "chapters" / name
            if not file.exists() or file.read_text(encoding="utf-8") != text:  # or Sphinx would redo the page
                write_text(file, text)
    except InputError as error:
        sys.exit(f"recbook: {error}")  # Jupyter Book would wrap an exception in two tracebacks


def run_stale_chapters(notebooks: Path, chapters: Path) -> list[str]:
    """Runs them side by side, and returns their names. The first to fail stops the others."""
    anchor_environment()
    _check_data()
    stamps, jobs = Stamps(), usual_jobs()
    paths = [*sorted(notebooks.glob("[0-9][0-9]_*.ipynb")), *sorted(notebooks.glob("evidence/*.ipynb"))]
    pages = {path: chapters / path.relative_to(notebooks) for path in paths}
    stale = [Notebook.read(path).cleared() for path in paths if not stamps.is_fresh(path, pages[path])]
    stale.sort(key=lambda notebook: ORDER.index(notebook.study) if notebook.study in ORDER else len(ORDER))
    logger.info("%d notebooks are stale, and will be run %d at a time", len(stale), jobs)

    def perform(notebook: Notebook, on_start: OnStart) -> Notebook:
        return kernels.execute(notebook, {}, on_start)

    with warm_kernels(stale, jobs, {}) as kernels, closing(side_by_side(perform, stale, jobs)) as finished:
        for notebook, done in finished:
            source = Path(notebook.name)
            page = pages[source]
            page.with_suffix(".stamp").unlink(missing_ok=True)
            write_text(page, done.text())
            if done.error:
                raise InputError(
                    f"{source.name} failed. {done.error}\nThe notebook as far as it ran is {page}"
                )
            page.with_suffix(".stamp").write_text(stamps.of(source, done))
            logger.info("%s took %.0f s", source.name, done.content["metadata"]["papermill"]["duration"])
    return sorted(Path(notebook.name).name for notebook in stale)


class Stamps:
    """Beside each page is a fingerprint of all that it was made from."""

    def __init__(self) -> None:
        self.data = cache(_data_fingerprint)
        self.sources: dict[Path, bytes] = {}  # as they were before the run, during which one may be edited
        self.shared = fingerprint(
            lib_fingerprint(),
            files_fingerprint([PUBLISHED, RECORDS]),
            os.environ.get("RECBOOK_PROFILE") or None,
            self.data(os.environ.get("RECBOOK_DATA") or None),
        )

    def is_fresh(self, source: Path, page: Path) -> bool:
        self.sources[source] = source.read_bytes()
        try:
            done = Notebook.read(page)
            is_same = page.with_suffix(".stamp").read_text() == self.of(source, done)
        except (InputError, FileNotFoundError):  # the page is missing or damaged
            return False
        return is_same and (done.is_evidence or not done.record.uses_own_files)

    def of(self, source: Path, done: Notebook) -> str:
        # A notebook's own parameters may name other data than the environment does.
        data_dir = None if done.is_evidence else done.record.parameters["data_dir"]
        return fingerprint(self.shared, self.sources[source], self.data(data_dir))


def _check_data() -> None:
    """Better now than after the chapters that do not need the missing file."""
    if data_dir := os.environ.get("RECBOOK_DATA"):
        for needed in (ZAPPOS_LABELS, ZAPPOS_IMAGES, *YELP.values(), TOURS["tours2018"]):
            needed.locate(Path(data_dir))


def _data_fingerprint(data_dir: str | None) -> str | None:
    return data_dir and files_fingerprint(Path(data_dir, name) for name in ("zappos", "yelp", "clicks"))


def status_tables(chapters: Path) -> str:
    """Markdown."""
    built = {page.stem: [read_record(page)] for page in sorted(chapters.glob("*.ipynb"))}
    recorded = {folder.name: found for folder in sorted(RECORDS.glob("*")) if (found := read_records(folder))}
    both = [
        [record.versions for records in group.values() for record in records] for group in (built, recorded)
    ]
    packages = dict.fromkeys(name for group in both for versions in group for name in versions)
    rows = [
        [name, *(_distinct([versions.get(name, "") for versions in group]) for group in both)]
        for name in packages
    ]
    return "\n".join(
        [
            "## This build\n", _runs("chapter", built), "## Our records\n", _runs("record", recorded),
            "## Versions\n", _table(["package", "this build", "our records"], rows),
        ]
    )  # fmt: skip


def _runs(kind: str, groups: dict[str, list[Record]]) -> str:
    def row(name: str, records: list[Record]) -> list[str]:
        return [
            f"`{name}`",
            _distinct([record.data["name"] for record in records]),
            _distinct([record.parameters["profile"] for record in records]),
            str(len(records)),
            f"{sum(record.seconds for record in records):,.0f}",
            _distinct([f"{record.started:%Y-%m-%d}" for record in records]),
            _distinct([(record.commit or "none")[:7] for record in records]),
        ]

    headings = [kind, "data", "profile", "runs", "seconds", "date", "commit"]
    hardware = [record.hardware for records in groups.values() for record in records]
    machines = _distinct(["{processor} ({cores} cores, {system})".format(**machine) for machine in hardware])
    return f"Run on: {machines}.\n\n" + _table(headings, [row(*group) for group in groups.items()])


def _distinct(values: list[str]) -> str:
    return ", ".join(sorted(set(values) - {""}))


def _table(headings: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (headings, ["---"] * len(headings), *rows))
