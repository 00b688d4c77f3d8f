import random

import pandas as pd
import pytest

from lib.amounts import amounts
from lib.errors import InputError


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["242,75", "12"], [242.75, 12]),
        (["$242.75", "-$3", "($4.50)", "$1,242.75"], [242.75, -3, -4.5, 1242.75]),
        (["1.242,75 €", "1.500 €", "2\u00a0000,5 €"], [1242.75, 1500, 2000.5]),
        (["CHF 1’242.75", "5-"], [1242.75, -5]),
        (["1,234", "1,234,567", "12,34,567"], [1234, 1_234_567, 1_234_567]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1.234", "1e3", "2.5E-2", ".5"], [1.234, 1000, 0.025, 0.5]),
    ],
)
def test_amounts_mean_what_was_typed(cells, numbers):
    assert amounts(pd.Series(cells), "profit").tolist() == numbers


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,234", "12"], "'1,234', whose comma may be a decimal mark or not"),
        (["1,5", "2,5", "3.5"], "holds '3.5'"),
        (["12%"], "holds '12%'"),
        (["inf"], "holds 'inf'"),
        (["$"], "holds"),
        (["$5", "5 €"], "mixes the currencies"),
    ],
)
def test_what_is_unclear_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        amounts(pd.Series(cells), "profit")


@pytest.mark.parametrize("marks", [",.", ".,", " ,"])
def test_any_amount_survives_its_formatting(marks):
    rng = random.Random(0)
    numbers = [round(rng.uniform(-1, 1) * 10 ** rng.randrange(9), 2) for _ in range(200)]
    cells = [f"{number:,.2f}".translate(str.maketrans(",.", marks)) for number in numbers]
    assert amounts(pd.Series(cells), "profit").tolist() == numbers
