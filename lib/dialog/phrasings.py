"""Scoring the listener on labelled comments."""

import re

import pandas as pd

from lib.dialog.catalogue import Attributes
from lib.dialog.lexicon import WORDS
from lib.dialog.listener import Listener

# The labels leave out the catalogue's near-duplicates of Heels, Flats and Sneakers, and its mixed genders.
TWINS = re.compile(r"SubCategory=(Heel|Slipper Heels|Flat|Slipper Flats|Athletic)|Gender=.*;.*")
DRAWN = {"Sneakers", "Low", "Medium", "High"}  # labels of the demo data alone


def score_phrasings(table: pd.DataFrame) -> pd.DataFrame:
    """Adds `kind`, and `right`: exactly the labelled wishes were heard, each with exactly its values.

    `wanted` and `unwanted` hold conditions such as `Gender=Girls|Boys`, joined by `&`; `or` joins readings.
    """
    labels = [{*"|".join(patterns).split("|")} - DRAWN for patterns in WORDS.values()]
    listen = Listener(Attributes(tuple(WORDS), tuple(tuple(sorted(values)) for values in labels)))

    def right(comment: str, wanted: str, unwanted: str) -> bool:
        heard = {
            (
                wish.wanted,
                wish.attribute,
                frozenset(v for v in wish.values if not TWINS.fullmatch(f"{wish.attribute}={v}")),
            )
            for wish in listen(comment).wishes
        }
        labelled = [
            {
                (sign, name, frozenset(values.split("|")))
                for name, values in (one.split("=") for one in condition.split(" or "))
            }
            for sign, cell in ((True, wanted), (False, unwanted))
            for condition in re.split(r" & (?=\w+=)", cell)
            if condition
        ]
        return len(heard) == len(labelled) and all(readings & heard for readings in labelled)

    kind = (
        pd.Series("wishes", table.index)
        .mask(table["wanted"] == "", "unusable")
        .mask(table["unwanted"] != "", "negation")
    )
    return table.assign(
        kind=kind, right=list(map(right, table["comment"], table["wanted"], table["unwanted"]))
    )
