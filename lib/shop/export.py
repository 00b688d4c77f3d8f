"""A shop's own export of events, from a file or a DataFrame, with a count of every row that is left out."""

import codecs
import csv
import gzip
import io
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from pathlib import Path

import pandas as pd

from lib.errors import InputError
from lib.shop.columns import Layout, names_an_event
from lib.text import Header, check_file, encoding_of, find_header

MAX_BYTES = 3_000_000_000  # of text
BATCH = 200_000  # rows
CUT_OFF = "the last row is cut off"


@dataclass(frozen=True)
class Export:
    cells: pd.DataFrame  # text, in a column for each role
    columns: dict[str, str]  # each role's name in the export
    dropped: Counter[str]  # rows, by reason


def from_frame(frame: pd.DataFrame, layout: Layout) -> Export:
    names = list(map(str, frame.columns))
    places = _places(names, frame.head(1000).astype(str).fillna("").to_numpy().tolist(), layout)
    # A gap turns a column of whole numbers into floats, and 123 would become "123.0".
    text = frame.iloc[:, list(places.values())].convert_dtypes().astype("string").fillna("")
    return _export(text.set_axis(list(places), axis=1).reset_index(drop=True), names, places, Counter())


def from_file(path: Path, layout: Layout) -> Export:
    content = _content(path)
    encoding = encoding_of(content, path)

    def lines() -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(content), encoding, newline="")

    try:
        header, dropped = find_header(lines(), layout.knows), Counter[str]()
        layout.places(header.names)  # a missing column is the likelier cause of any odd row
        places = _places(header.names, list(islice(_rows(lines(), header, 0, Counter()), 1000)), layout)
        rows = map(itemgetter(*places.values()), _rows(lines(), header, max(places.values()) + 1, dropped))
        batches = [
            pd.DataFrame(batch, dtype="string") for batch in iter(lambda: list(islice(rows, BATCH)), [])
        ]
        if not batches:
            raise InputError("there are no rows below the header")
    except (InputError, UnicodeError) as error:
        raise InputError(f"{path}: {error}") from None
    cells = pd.concat(batches, ignore_index=True).set_axis(list(places), axis=1)
    last = [role for role in ("product", "event") if places.get(role) == len(header.names) - 1]
    if last and not content.rstrip(b"\0").endswith((b"\n", b"\r")) and _ends_in_a_stump(cells[last[0]]):
        cells, dropped[CUT_OFF] = cells[:-1], 1
    return _export(cells, header.names, places, dropped)


def _content(path: Path) -> bytes:
    check_file(path, MAX_BYTES)
    content = path.read_bytes()
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
        except (EOFError, OSError, zlib.error) as error:
            raise InputError(f"{path} is a damaged gzip file: {error}") from None
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES / 1e6:,.0f} MB")
    # A character that is cut in two would make the whole file look like another encoding.
    end = content[-3:]
    return content.removesuffix(end[codecs.utf_8_decode(end, "ignore", False)[1] :])


def _rows(lines: io.TextIOWrapper, header: Header, needed: int, dropped: Counter[str]) -> Iterator[list[str]]:
    """Those with at least `needed` cells. Some programs leave out a row's last, empty cells."""
    last_line, width, whole_lines = "", len(header.names), 0
    source = (last_line := line for line in islice(lines, header.line + 1, None))
    reader = csv.reader(source, delimiter=header.separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            whole_lines = reader.line_num
            if len(row) == width:
                yield row
            elif any(map(str.strip, row[width:])):
                line = header.line + 1 + whole_lines
                raise InputError(f"line {line} has {len(row)} cells, but the header has {width}")
            elif not any(map(str.strip, row)):
                continue
            elif len(row) < width and not last_line.endswith(("\n", "\r")):
                dropped[CUT_OFF] += 1
            elif len(row) < needed:
                dropped["cut off, with too few cells"] += 1
            else:
                yield row
    except csv.Error as error:
        if "end of data" not in str(error) or reader.line_num > whole_lines + 1:
            raise InputError(
                f"line {header.line + 2 + whole_lines} has a misplaced quote ({error})"
            ) from None
        dropped[CUT_OFF] += 1


def _ends_in_a_stump(column: pd.Series) -> bool:
    """Whether the last cell is like no other, and begins some other."""
    others, last = column[:-1], column.iloc[-1]
    return bool(not (others == last).any() and others.str.startswith(last).any())


def _places(names: list[str], sample: list[list[str]], layout: Layout) -> dict[str, int]:
    places = layout.places(names)
    if "event" not in places:  # every row would be taken for a view
        for at, name in enumerate(names):
            if at not in places.values() and any(names_an_event(row[at]) for row in sample if at < len(row)):
                raise InputError(
                    f"{name!r} seems to hold events; if so, name it with --event-column, "
                    f"and if not, remove it. The columns are: {', '.join(names)}"
                )
    return places


def _export(cells: pd.DataFrame, names: list[str], places: dict[str, int], dropped: Counter[str]) -> Export:
    cells = pd.DataFrame({role: column.str.strip() for role, column in cells.items()})
    return Export(cells[(cells != "").any(axis=1)], {role: names[at] for role, at in places.items()}, dropped)
