"""Delimited text as people save it: where its header is, and which of its rows cannot be trusted."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lib.errors import InputError
from lib.text import check_size, decode

MAX_BYTES = 3_000_000_000
HEAD, BLOCK = 100_000, 2_000_000  # bytes in which the header is sought, and that are parsed at once
TITLE_ROWS = 30
csv.field_size_limit(max(csv.field_size_limit(), 5 * BLOCK))

Knows = Callable[[str], bool]  # whether a header may be expected to hold this name


class Header(NamedTuple):
    separator: str
    names: list[str]  # "1", "2", ... if there is no header
    lines: int  # that come before the first row of data; 0 if there is no header
    rows: list[list[str]]  # the first rows of data
    merit: tuple[int, int]  # known names, then columns
    spaced: bool = False  # a space follows its separators


@dataclass(frozen=True)
class Cells:
    """Some of a table's columns as text, indexed by line. A cell is NA if its row ends before it."""

    text: pd.DataFrame  # a column is named by its place in the table
    open_end: bool = False  # the last row has no line end, so its last cell may be a stump
    cut_off: int | None = None  # the line of a last row that surely is cut off, and is left out


def find_header(head: bytes, knows: Knows) -> Header:
    """From a file's first bytes."""
    whole_lines = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1] or head
    text = decode(
        whole_lines.removeprefix(codecs.BOM_UTF8), may_be_mixed=True
    )  # in a column that is not read
    if re.match(r'\s*\[?\s*\{\s*"', text):
        raise InputError("it is JSON, and not a table: save it as CSV or Parquet, with one value to a cell")
    return max((_header_with(separator, text, knows) for separator in ",;\t|"), key=lambda one: one.merit)


def read_cells(file: IO[bytes], header: Header, places: Sequence[int], max_rows: int) -> Cells:
    stream, rows = _Bytes(file, header), _Rows(header, places)
    finished = rows.parse(stream, max_rows)
    lines = rows.checked_lines()
    if not finished:
        raise InputError(f"line {lines[-1]} has a misplaced quote, or is over {BLOCK // 10**6} MB long")
    open_end = not stream.ends_a_line
    cut_off = open_end and rows.last_is_short
    kept = lines[: rows.count - cut_off]
    columns = {place: _decoded(rows.column(place)[: len(kept)]).set_axis(kept) for place in places}
    return Cells(pd.DataFrame(columns), open_end and not cut_off, int(lines[-2]) if cut_off else None)


def check_rows(rows: int, max_rows: int) -> None:
    if rows > max_rows:
        raise InputError(f"it has more rows than the limit of {max_rows:,}")


def _header_with(separator: str, text: str, knows: Knows) -> Header:
    """The row with the most known names. Failing that, the first full row, unless that looks like data."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    rows = {}  # by the line on which each ends
    for row in reader:
        if "".join(row).strip():
            rows[reader.line_num] = [cell.strip() for cell in row]
    if not rows:
        return Header(separator, [], 0, [], (0, 0))
    # A word that comes again in its column is a value. A header that comes again whole is still one.
    times = Counter(cell for row in set(map(tuple, rows.values())) for cell in enumerate(row))
    width = Counter(map(len, reversed(rows.values()))).most_common(1)[0][0]

    def values(row: list[str]) -> list[str]:
        if row == [str(place) for place in range(len(row))]:  # as pandas names columns
            return []
        filled = [(place, cell) for place, cell in enumerate(row) if cell]
        return [cell for place, cell in filled if times[place, cell] > 1 or re.fullmatch(r"[\d.:/ -]+", cell)]

    def known(line: int) -> int:
        data = values(rows[line])
        return max(sum(knows(cell) for cell in rows[line] if cell not in data) - bool(data), 0)

    def is_full(line: int) -> bool:
        return len(rows[line]) >= width - 1 and 2 * sum(map(bool, rows[line])) > min(width, 2)

    line = max(list(rows)[:TITLE_ROWS], key=lambda line: (known(line), is_full(line)))
    merit, spaced = (known(line), width), 2 * text.count(f"{separator} ") > text.count(separator)
    if not known(line) and len(rows) > 1 and values(rows[line]):
        numbers = [str(place + 1) for place in range(width)]
        return Header(separator, numbers, 0, list(rows.values()), merit, spaced)
    below = [row for number, row in rows.items() if number > line]
    return Header(separator, rows[line], line, below, merit, spaced)


class _Bytes(io.RawIOBase):
    """A file's rows for Arrow, with each byte as one character. So only the cells kept need decoding."""

    def __init__(self, file: IO[bytes], header: Header) -> None:
        self.characters, self.size, self.ends_a_line = io.TextIOWrapper(file, "latin-1"), 0, True
        for _ in range(header.lines):
            self.characters.readline()
        # A cell such as `"Classic" pizza`. After a space, Arrow leaves its quotes in it.
        edge = header.separator + "\n"
        self.quoted_word = rf'(^|[{edge}])("[^"{edge}]+" *[^" {edge}])'

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        block = self.characters.read(BLOCK)
        if not self.size:
            block = block.removeprefix(codecs.BOM_UTF8.decode("latin-1"))
        block += self.characters.readline(BLOCK)
        if block:
            self.size, self.ends_a_line = self.size + len(block), block.endswith("\n")
        check_size(self.size, MAX_BYTES)
        return pc.replace_substring_regex(pa.scalar(block.encode()), self.quoted_word, r"\1 \2").as_py()


class _Rows:
    """Arrow parses the *even* rows, which are as wide as the header, and hands over the uneven ones."""

    def __init__(self, header: Header, places: Sequence[int]) -> None:
        self.header, self.width, self.count = header, len(header.names), 0
        self.even: dict[int, list[pa.Array]] = {place: [] for place in places}
        self.uneven: dict[int, list[str | None]] = {place: [] for place in places}
        self.uneven_rows: list[int] = []  # counted from 0, among all rows
        self.last_short = -1
        # Rows that take several lines or have a fault: is it even, its number, its line breaks, its fault.
        self.notable: list[tuple[bool, int, int, str | None]] = []

    @property
    def last_is_short(self) -> bool:
        return self.last_short == self.count - 1 >= 0

    def parse(self, stream: _Bytes, max_rows: int) -> bool:
        """Whether it came to the file's end."""
        names, separator, n_even = list(map(str, range(self.width))), self.header.separator, 0
        options = (
            pyarrow.csv.ReadOptions(use_threads=False, block_size=5 * BLOCK, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=self._take,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
        try:
            for batch in pyarrow.csv.open_csv(stream, *options):
                broken = np.any([pc.match_substring(column, "\n") for column in batch.columns], axis=0)
                for row, cells in zip(
                    np.flatnonzero(broken).tolist(), batch.filter(broken).to_pylist(), strict=True
                ):
                    text = separator.join(cells.values())
                    self.notable.append((True, n_even + row, text.count("\n"), self._swallowing(text)))
                for place, parts in self.even.items():
                    parts.append(batch.column(place))
                n_even += len(batch)
                check_rows(n_even + len(self.uneven_rows), max_rows)
        except pa.ArrowInvalid:  # a row that does not end within a block, or no row at all
            return not stream.size
        finally:
            self.count = n_even + len(self.uneven_rows)
        return True

    def checked_lines(self) -> np.ndarray:
        """The line on which each row starts, and the one after the last. The first faulty row is refused."""
        even_rows = np.flatnonzero(self._is_even())
        notable = [(even_rows[row] if even else row, *rest) for even, row, *rest in self.notable]
        heights = np.ones(self.count, dtype=int)
        for row, breaks, _ in notable:
            heights[row] += breaks
        lines = self.header.lines + 1 + np.concatenate([[0], heights.cumsum()])
        if faults := [(row, fault) for row, _, fault in notable if fault]:
            row, fault = min(faults)
            raise InputError(f"line {lines[row]} has {fault}")
        return lines

    def column(self, place: int) -> pa.ChunkedArray:
        cells = pa.chunked_array([*self.even[place], pa.array(self.uneven[place], pa.large_string())])
        if not self.uneven_rows:
            return cells
        return cells.take(np.argsort(~self._is_even(), kind="stable").argsort())

    def _is_even(self) -> np.ndarray:
        is_even = np.ones(self.count, dtype=bool)
        is_even[self.uneven_rows] = False
        return is_even

    def _take(self, uneven: pyarrow.csv.InvalidRow) -> str:
        """Some programs leave out a row's last, empty cells, and others add some."""
        row, text = uneven.number - 1, uneven.text
        cells = next(csv.reader([text], delimiter=self.header.separator, skipinitialspace=True), [])
        fault = self._swallowing(text)
        if not fault and "".join(cells[self.width :]).strip():
            fault = f"{len(cells)} cells, but the header has {self.width}"
        if fault or "\n" in text:
            self.notable.append((False, row, text.count("\n"), fault))
        if not text.strip():
            cells = [""] * self.width
        if len(cells) < self.width:
            self.last_short = row
        for place, column in self.uneven.items():
            column.append(cells[place] if place < len(cells) else None)
        self.uneven_rows.append(row)
        return "skip"

    def _swallowing(self, row: str) -> str | None:
        """A stray quote makes one cell of all up to the next. Most of its lines then look like whole rows."""
        lines = [line for line in row.split("\n") if line.strip()]
        if len(lines) < 2:
            return None
        # In prose a space follows a comma, so those count only in a file that is spaced so throughout.
        separator = re.escape(self.header.separator) + ("" if self.header.spaced else "(?! )")
        whole = sum(len(re.findall(separator, line)) >= self.width - 1 for line in lines)
        if whole < min(0.75 * len(lines), 20):
            return None
        return f"a misplaced quote, which makes one row of {len(lines):,} lines"


def _decoded(column: pa.ChunkedArray) -> pd.Series:
    """Less the quotes that follow a space, which Arrow leaves on."""

    def part(cells: pa.ChunkedArray) -> list[pa.Array]:
        plain = pc.and_(pc.string_is_ascii(cells), pc.invert(pc.starts_with(cells, ' "')))
        others = pc.unique(cells.filter(pc.invert(plain)))
        if not len(others):
            return cells.chunks
        texts = decode("\r".join(others.to_pylist()).encode("latin-1")).split("\r")  # no cell holds a \r
        texts = [
            re.sub(r'^ "((?:[^"]|"")*)"\s*$', lambda cell: cell[1].replace('""', '"'), text) for text in texts
        ]
        return pc.coalesce(pa.array(texts, cells.type).take(pc.index_in(cells, others)), cells).chunks

    # The last cell goes alone, as a character that is cut in two would make all look like Windows-1252.
    cells = pa.chunked_array(part(column[:-1]) + part(column[-1:]), column.type)
    return pd.Series(pd.arrays.ArrowStringArray(cells))
