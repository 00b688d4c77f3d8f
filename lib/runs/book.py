"""The Sphinx extension that runs stale chapters before the book is built, and writes the status page."""

import os
import sys
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from sphinx.application import Sphinx
from sphinx.util import logging

from lib.errors import InputError
from lib.files import write_text
from lib.project import PUBLISHED, RECORDS
from lib.runs.fingerprint import files_fingerprint, fingerprint, lib_fingerprint
from lib.runs.notebooks import Notebook, Record, read_record
from lib.runs.pools import anchor_environment, execute
from lib.runs.reproduce import read_records
from lib.sources import TOURS, YELP, ZAPPOS_IMAGES, ZAPPOS_LABELS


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


logger = logging.getLogger(__name__)


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("config-inited", lambda app, config: _before_build(Path(app.srcdir)), priority=100)
    return {"parallel_read_safe": True}


def _before_build(book: Path) -> None:
    try:
        run_stale_chapters(book.parent / "notebooks", book / "chapters")
        page, tables = book / "chapters/status.txt", status_tables(book / "chapters")
        unchanged = page.exists() and page.read_text(encoding="utf-8") == tables
        if not unchanged:  # or Sphinx would redo the page
            write_text(page, tables)
    except InputError as error:
        sys.exit(f"recbook: {error}")  # Jupyter Book would wrap an exception in two tracebacks


def run_stale_chapters(notebooks: Path, chapters: Path) -> list[str]:
    """Returns the names of those that were run."""
    anchor_environment()
    data_dir = os.environ.get("RECBOOK_DATA") or None
    if data_dir:  # better now than after the chapters that do not need the missing file
        for needed in (ZAPPOS_LABELS, ZAPPOS_IMAGES, *YELP.values(), TOURS["tours2018"]):
            needed.locate(Path(data_dir))
    data = cache(_data_fingerprint)
    profile = os.environ.get("RECBOOK_PROFILE") or None
    shared = fingerprint(lib_fingerprint(), files_fingerprint([PUBLISHED, RECORDS]), profile, data(data_dir))

    def stamp(source: bytes, page: Path) -> str:
        # A notebook's own parameters may name other data than the environment does.
        try:
            parameters = read_record(page).parameters
        except InputError:  # the page is damaged, and is made again
            return uuid4().hex
        if any(map(parameters.get, ("agent", "items_csv", "wanted_file"))):  # these can change unseen
            return uuid4().hex
        return fingerprint(shared, source, data(parameters["data_dir"]))

    ran = []
    for notebook in sorted(notebooks.glob("[0-9][0-9]_*.ipynb")):
        page, source = chapters / notebook.name, notebook.read_bytes()
        stamp_file = page.with_suffix(".stamp")
        if page.exists() and stamp_file.exists() and stamp_file.read_text() == stamp(source, page):
            continue
        logger.info("running %s", notebook.name)
        stamp_file.unlink(missing_ok=True)
        _run(notebook, page)
        stamp_file.write_text(stamp(source, page))
        ran.append(notebook.name)
    return ran


def _run(notebook: Path, page: Path) -> None:
    done = execute(Notebook.read(notebook).cleared(), parameters={}, environment={})
    write_text(page, done.text())
    if done.error:
        raise InputError(f"{notebook.name} failed. {done.error}\nThe notebook as far as it ran is {page}")


def _data_fingerprint(data_dir: str | None) -> str | None:
    return data_dir and files_fingerprint(Path(data_dir, name) for name in ("zappos", "yelp", "clicks"))
