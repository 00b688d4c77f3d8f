"""The one reader of tables (delimited text, packed or not; Parquet; Excel; a DataFrame), and their writer.

`open_table` finds the header. `Table.read` then loads the columns that are asked for, and no others.
"""

import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError

from lib.delimited import HEAD, MAX_BYTES, Cells, Knows, check_rows, find_header, read_cells
from lib.errors import InputError
from lib.files import write_text
from lib.text import ZIP, check_file, check_size, decode, first_bytes, naming, unpacked

MAX_ROWS = 100_000_000


@dataclass(frozen=True)
class Table:
    names: list[str]  # "1", "2", ... if it has no header
    first_rows: list[list[str]]
    load: Callable[[Sequence[int], int], Cells]
    has_header: bool = True

    def read(self, places: Sequence[int], max_rows: int = MAX_ROWS) -> Cells:
        """The columns in those places, with no spaces around a cell, and no row that is empty in them all."""
        cells = self.load(places, max_rows)
        text = pd.DataFrame({place: column.str.strip() for place, column in cells.text.items()})
        return replace(cells, text=text[(text != "").any(axis=1, skipna=True) | text.isna().any(axis=1)])


@contextmanager
def open_table(source: pd.DataFrame | Path | str, knows: Knows) -> Iterator[Table]:
    """A file is told by its content, and not by its name. Any refusal within the block names the file."""
    if isinstance(source, pd.DataFrame):
        yield table_of(source)
        return
    path = Path(source)
    check_file(path, MAX_BYTES)
    with naming(path):
        start = first_bytes(path)
        if start == b"PAR1":
            yield _parquet(path)
        elif start == ZIP and (size := _size_of_workbook(path)):
            check_size(size, MAX_BYTES)
            yield _workbook(path, knows)
        else:
            yield _delimited(partial(unpacked, path, MAX_BYTES), knows)


def table_of(frame: pd.DataFrame) -> Table:
    def read(places: Sequence[int], max_rows: int) -> Cells:
        check_rows(len(frame), max_rows)
        return _typed_cells(frame.iloc[:, list(places)], places)

    return Table(list(map(str, frame.columns)), _first_rows(frame), read)


def _parquet(path: Path) -> Table:
    @contextmanager
    def opened() -> Iterator[pyarrow.parquet.ParquetFile]:
        try:
            with pyarrow.parquet.ParquetFile(path) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"it is a damaged Parquet file ({error})") from None

    def read(places: Sequence[int], max_rows: int) -> Cells:
        with opened() as file:
            check_rows(file.metadata.num_rows, max_rows)
            return _typed_cells(frame(file.read([names[place] for place in places])), places)

    def frame(columns: pa.Table) -> pd.DataFrame:
        return columns.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)  # long ids stay exact

    with opened() as file:
        names = file.schema_arrow.names
        first = next(file.iter_batches(200), file.schema_arrow.empty_table())
        return Table(names, _first_rows(frame(first)), read)


def _size_of_workbook(path: Path) -> int:
    """Unpacked; 0 for any other zip."""
    try:
        with zipfile.ZipFile(path) as archive:
            is_workbook = "xl/workbook.xml" in archive.namelist()
            return sum(member.file_size for member in archive.infolist()) if is_workbook else 0
    except zipfile.BadZipFile:
        return 0


def _workbook(path: Path, knows: Knows) -> Table:
    """The one sheet that has the expected columns, read as if it had been saved as text."""
    try:
        sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="calamine")
    except CalamineError as error:
        raise InputError(f"it is a damaged Excel file ({error})") from None
    tables = {
        name: _delimited(partial(io.BytesIO, sheet.to_csv(header=False, index=False).encode()), knows)
        for name, sheet in sheets.items()
    }
    merits = {name: (sum(map(knows, table.names)), bool(table.names)) for name, table in tables.items()}
    best = [name for name, merit in merits.items() if merit == max(merits.values())]
    if len(best) > 1:
        raise InputError(f"any of the sheets {', '.join(map(repr, best))} could be the table; keep one")
    return tables[best[0]]


def _first_rows(frame: pd.DataFrame) -> list[list[str]]:
    return [list(map(str, row)) for row in frame.head(1000).itertuples(index=False)]


def _typed_cells(frame: pd.DataFrame, places: Sequence[int]) -> Cells:
    def text(name: str, column: pd.Series) -> pd.Series:
        try:
            codes, values = pd.factorize(column)
        except (TypeError, NotImplementedError):
            raise InputError(f"the column {name!r} holds lists or records, and not one value a row") from None
        # A gap turns a column of whole numbers into floats, and 123 would become "123.0".
        spelled = pd.Series(values.to_numpy()).convert_dtypes().astype("string")
        return pd.Series(spelled.array.take(codes, allow_fill=True), range(1, len(codes) + 1)).fillna("")

    columns = {
        place: text(str(name), column) for place, (name, column) in zip(places, frame.items(), strict=True)
    }
    return Cells(pd.DataFrame(columns))


def _delimited(opener: Callable[[], AbstractContextManager[IO[bytes]]], knows: Knows) -> Table:
    with opener() as file:
        head = file.read(HEAD)
        if b"\0" in head[:1000]:  # UTF-16, whose separators are not single bytes
            content = head + file.read(MAX_BYTES)
            check_size(len(content), MAX_BYTES)
            return _delimited(partial(io.BytesIO, decode(content).encode()), knows)
    header = find_header(head, knows)

    def read(places: Sequence[int], max_rows: int) -> Cells:
        with opener() as file:
            return read_cells(file, header, places, max_rows)

    return Table(header.names, header.rows, read, has_header=header.lines > 0 or not header.names)


def write_table(table: pd.DataFrame, path: Path) -> None:
    cells = pd.DataFrame(
        [list(map(_inert, row)) for row in table.to_numpy(object)], columns=table.columns, dtype=object
    )
    write_text(path, cells.to_csv(index=False, lineterminator="\n"))


def _inert(cell: Any) -> Any:
    """A spreadsheet would take such text for a formula. A negative number is none."""
    return f"'{cell}" if isinstance(cell, str) and re.match(r"[=+@\t\r]|-(?!\d+\Z)", cell) else cell
