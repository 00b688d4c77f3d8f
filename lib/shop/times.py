"""A log's column of times, as seconds. Only their order and their gaps matter."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from lib.errors import InputError
from lib.shop.columns import NO_VALUE

READABLE = 0.99  # of the cells that are not empty; the rest count as empty
EPOCH = 3e8, 4.2e9  # seconds since 1970 that a log could have
SERIAL_DAYS = 3e4, 7e4  # as spreadsheets count them
COMPACT_DATE = r"(19|20)\d\d[01]\d[0-3]\d(\d{6})?"
CHUNK = 500_000  # cells, as pandas makes a Python string of each


@dataclass(frozen=True)
class Times:
    values: np.ndarray  # NaN for an empty cell
    are_seconds: bool = True  # and not a mere count, such as 1 for a visit's first click
    doubt: str | None = None


def read_times(cells: pd.Series, column: str) -> Times:
    """Dates in any one spelling, Unix times in any unit, or numbers that only give an order."""
    is_filled = ~cells.str.lower().isin(NO_VALUE).to_numpy()
    texts = cells[is_filled].str.removesuffix(" UTC")
    if 2 * len(texts) < len(cells):
        raise InputError(f"the column {column!r} gives no time for most rows")
    is_number = texts.str.fullmatch(r"-?\d+([.,]\d*)?([eE]\+?\d+)?")
    if is_number.mean() >= READABLE and not texts.str.fullmatch(COMPACT_DATE).all():
        numbers = texts.where(is_number).str.replace(",", ".").astype("float64[pyarrow]")
        read = _numbers(numbers.to_numpy(float))
    else:
        read = _dates(texts, column)
    values = np.full(len(cells), np.nan)
    values[is_filled] = (read.values - np.nanmin(read.values)).round(3 if read.are_seconds else 9)
    return Times(values, read.are_seconds, read.doubt)


def _numbers(numbers: np.ndarray) -> Times:
    usual = np.nanmedian(numbers)
    for unit in (1, 1e3, 1e6, 1e9):
        if EPOCH[0] < usual / unit < EPOCH[1]:
            return Times(numbers / unit)
    if SERIAL_DAYS[0] < usual < SERIAL_DAYS[1] and (numbers % 1 > 0).any():
        return Times((numbers * 86_400).round())
    return Times(numbers, are_seconds=False)


def _dates(texts: pd.Series, column: str) -> Times:
    readings = {"ISO8601": _parsed(texts, "ISO8601")}
    if np.isnan(readings["ISO8601"]).mean() > 1 - READABLE:
        dated = texts.str.replace(r"^(\d\d?[./-]\d\d?[./-])(\d\d)\b", r"\g<1>20\2", regex=True)  # the century
        readings |= {form: _parsed(dated, form) for form in _forms(dated)}
    unread = {form: np.isnan(seconds).mean() for form, seconds in readings.items()}
    best = [form for form in readings if unread[form] == min(unread.values())]
    if unread[best[0]] > 1 - READABLE:
        misfit = texts[np.isnan(readings[best[0]])].min()
        raise InputError(
            f"the column {column!r} holds {misfit[:40]!r}; write times as in 2026-01-31 14:05:00"
        )
    form = min(best, key=lambda form: np.nanmax(readings[form]) - np.nanmin(readings[form]))
    if all(np.array_equal(readings[form], readings[other], equal_nan=True) for other in best):
        return Times(readings[form])
    first = "day" if form.find("%d") < form.find("%m") else "month"
    return Times(
        readings[form],
        doubt=f"a date such as {texts.min()!r} can be read in two ways, and was read with the {first} first, "
        "which makes the log shorter; to be sure, write times as in 2026-01-31 14:05:00",
    )


def _forms(texts: pd.Series) -> list[str]:
    distinct = texts.drop_duplicates().sort_values()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of a day that is not first
        forms = {
            guess_datetime_format(text, dayfirst)
            for text in distinct.iloc[:: len(distinct) // 50 + 1]
            for dayfirst in (True, False)
        }
    return sorted(form for form in forms if form and not form.startswith(("%Y-%d", "%Y/%d", "%Y%d", "%Y.%d")))


def _parsed(texts: pd.Series, form: str) -> np.ndarray:
    chunks = (texts.iloc[first : first + CHUNK] for first in range(0, len(texts), CHUNK))
    dates = (pd.to_datetime(chunk, format=form, utc=True, errors="coerce", cache=False) for chunk in chunks)
    return np.concatenate([(part - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds() for part in dates])
