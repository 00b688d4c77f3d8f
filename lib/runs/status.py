"""The book's status page: what ran, for how long, and on what."""

from pathlib import Path

from lib.report.published import RECORDS
from lib.runs.notebooks import read_record
from lib.runs.record import Record
from lib.runs.reproduce import read_records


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
