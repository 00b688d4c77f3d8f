"""Numbers as spreadsheets write them: with a decimal comma, groups of thousands or a currency."""

import re
import unicodedata

import pandas as pd

from lib.errors import InputError

CURRENCY = r"[A-Z]{0,2}[$€£¥₹₽₩₺₪₴₫฿]|\b[A-Z]{3}(?![A-Z])|(?<=\d)[A-Z]{3}$|Kč|zł|kr\.?|Ft|lei"
# For each decimal mark: digits that may be grouped in threes (or twos, as in India), then a fraction.
FORMS = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)"
        rf"([1-9]\d{{0,2}}({gap}\d{{2}})*({gap}\d{{3}})+|\d*)([{mark}]\d*)?([eE][-+]?\d\d?)?"
    )
    for mark, gap in {".": "[, '’]", ",": "[. '’]"}.items()
}


def amounts(cells: pd.Series, column: str) -> pd.Series:
    """The whole column decides what `1,234` means. If it cannot, that is refused; but `1.234` is near 1."""
    bare = {cell: _bare(cell) for cell in cells.unique()}
    if len(currencies := {found for cell in bare for found in re.findall(CURRENCY, cell)}) > 1:
        raise InputError(f"the column {column!r} mixes the currencies {' and '.join(sorted(currencies))}")
    misfits = {
        mark: [cell for cell in bare if not form.fullmatch(bare[cell])] for mark, form in FORMS.items()
    }
    mark = min(misfits, key=lambda mark: len(misfits[mark]))
    if misfits[mark]:
        raise InputError(
            f"the column {column!r} holds {misfits[mark][0][:40]!r}; a margin is a number such as 1234{mark}5"
        )
    if not any(misfits.values()) and (unclear := [cell for cell in bare if "," in cell]):
        raise InputError(
            f"the column {column!r} holds {unclear[0]!r}, whose comma may be a decimal mark or not; "
            "write its numbers as in 1234.5"
        )
    numbers = {cell: re.sub(rf"[^-+\deE{mark}]", "", text).replace(mark, ".") for cell, text in bare.items()}
    return cells.map(numbers).astype(float)


def _bare(cell: str) -> str:
    """With no currency, and a plain minus in front where accountants write brackets."""
    text = re.sub(CURRENCY, "", unicodedata.normalize("NFKC", cell)).replace("−", "-").strip()
    return re.sub(r"^([-+])\s+", r"\1", re.sub(r"^\(\s*(.*?)\s*\)$|^(.*\d)-$", r"-\1\2", text))
