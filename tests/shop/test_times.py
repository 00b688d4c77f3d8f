import numpy as np
import pandas as pd
import pytest

from lib.errors import InputError
from lib.shop.times import read_times

SECONDS = np.array([0, 59, 3600, 13 * 3600, 20 * 86_400, 45 * 86_400 + 7])
DATES = pd.Series(pd.Timestamp("2026-01-03 09:15:00") + pd.to_timedelta(SECONDS, "s"))
UNIX = SECONDS + 1_767_431_700
FORMS = [
    *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.000Z", "%Y-%m-%d %H:%M:%S UTC", "%Y-%m-%dT%H:%M:%S+02:00"),
    *("%d.%m.%Y %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%Y/%m/%d %H:%M:%S"),
    *("%d %b %Y %H:%M:%S", "%B %d, %Y %H:%M:%S", "%Y%m%d%H%M%S", "%d/%m/%y %H:%M:%S", "%m/%d/%y %H:%M:%S"),
]
SPELLINGS = {form: DATES.dt.strftime(form) for form in FORMS} | {
    "seconds": UNIX,
    "milliseconds": UNIX * 1000,
    "microseconds": UNIX * 10**6,
    "nanoseconds": UNIX * 10**9,
    "a spreadsheet's days": UNIX / 86_400 + 25_569,
}


def read(cells):
    return read_times(pd.Series(cells).astype("str"), "when")


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_seconds(spelling):
    times = read(SPELLINGS[spelling])
    assert times.values.tolist() == SECONDS.tolist() and times.are_seconds and not times.doubt


def test_small_numbers_give_only_an_order():
    times = read([3, 1, 2, 10])
    assert times.values.tolist() == [2, 0, 1, 9] and not times.are_seconds


def test_days_that_could_be_months_are_pointed_out():
    times = read(["01/03/2026", "02/03/2026", "05/03/2026"])
    assert times.values.tolist() == [0, 86_400, 4 * 86_400] and "with the day first" in times.doubt


def test_a_few_cells_may_be_empty_or_damaged():
    values = read(["2026-01-03 09:15:00"] * 200 + ["", "NULL", "2026-0"]).values
    assert np.isnan(values).tolist() == [False] * 200 + [True] * 3


@pytest.mark.parametrize(
    ("cells", "message"), [(["noon", "dusk"], "holds 'dusk'"), (["", "", "1"], "most rows")]
)
def test_other_text_is_refused(cells, message):
    with pytest.raises(InputError, match=f"'when'.*{message}"):
        read(cells)
