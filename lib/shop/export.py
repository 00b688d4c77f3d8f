"""A shop's own export of events, from a file or a DataFrame, with a count of every row that is left out."""

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from lib.errors import InputError
from lib.shop.columns import Layout, names_an_event
from lib.tables import Table

CUT_OFF = "the last row is cut off"


@dataclass(frozen=True)
class Export:
    cells: pd.DataFrame  # text, in a column for each role
    columns: dict[str, str]  # each role's name in the export
    dropped: Counter[str]  # rows, by reason


def read_export(table: Table, layout: Layout) -> Export:
    places = _places(table, layout)
    read = table.read(list(places.values()))
    cells = read.text.set_axis(list(places), axis=1)
    if cells.empty:
        raise InputError("there are no rows below the header")
    short = cells.isna().any(axis=1)
    dropped = Counter(
        {CUT_OFF: int(read.cut_off is not None), "cut off, with too few cells": int(short.sum())}
    )
    cells = cells[~short] if short.any() else cells
    last = [role for role in ("product", "event") if places.get(role) == len(table.names) - 1]
    if read.open_end and last and _ends_in_a_stump(cells[last[0]]):
        cells, dropped[CUT_OFF] = cells.iloc[:-1], 1
    return Export(cells, {role: table.names[at] for role, at in places.items()}, +dropped)


def _ends_in_a_stump(column: pd.Series) -> bool:
    """Whether the last cell is like no other, and begins some other."""
    others, last = column.iloc[:-1], column.iloc[-1]
    return bool(not (others == last).any() and others.str.startswith(last).any())


def _places(table: Table, layout: Layout) -> dict[str, int]:
    if not table.has_header and not (layout.visitor and layout.product):
        raise InputError(
            "there is no header, so give the columns by number, as in --visitor-column 1 --product-column 2 "
            f"--event-column 3. The first row is: {', '.join(cell[:40] for cell in table.first_rows[0][:60])}"
        )
    places = layout.places(table.names)
    if "event" not in places:  # every row would be taken for a view
        for at, name in enumerate(table.names):
            cells = {row[at] for row in table.first_rows if at < len(row)}
            if at not in places.values() and any(map(names_an_event, cells)):
                raise InputError(
                    f"the column {name!r} seems to hold events; if so, name it with --event-column, "
                    f"and if not, remove it. The columns are: {', '.join(table.names)}"
                )
    return places
