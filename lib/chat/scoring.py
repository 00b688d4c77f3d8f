"""How well comments are read, against the model-labelled files of `data/phrasings`."""

import re

import numpy as np
import pandas as pd

from lib.chat.lexicon import HEIGHTS, WORDS
from lib.chat.listener import LOOK, Listener, Wish
from lib.chat.search import Search
from lib.chat.terms import ITEM, words_of
from lib.dialog.catalogue import EMPTY, Attributes

# The labels leave out the catalogue's near-duplicates of Heels, Flats and Sneakers, and its mixed genders.
TWIN_OF = {
    "Flat": "Flats",
    "Heel": "Heels",
    "Slipper Heels": "Heels",
    "Slipper Flats": "Flats",
    "Athletic": "Sneakers and Athletic Shoes",
}
TWINS = re.compile(f"SubCategory=({'|'.join(TWIN_OF)})|Gender=.*;.*")
DRAWN = {"Sneakers", "Low", "Medium", "High"}  # labels of the demo data alone


def shoe_listener() -> Listener:
    """For the labels of UT-Zappos50K, whether or not it is at hand."""
    labels = [{*"|".join(patterns).split("|")} - DRAWN for patterns in WORDS.values()]
    return Listener(Attributes(tuple(WORDS), tuple(tuple(sorted(values)) for values in labels)))


def score_phrasings(table: pd.DataFrame) -> pd.DataFrame:
    """Adds `kind`, and `right`: exactly the labelled wishes were heard, each with exactly its values.

    `wanted` and `unwanted` hold conditions such as `Gender=Girls|Boys`, joined by `&`; `or` joins readings.
    """
    listen = shoe_listener()

    def right(comment: str, wanted: str, unwanted: str) -> bool:
        heard = {
            (
                wish.wanted,
                wish.attribute,
                frozenset(v for v in wish.values if not TWINS.fullmatch(f"{wish.attribute}={v}")),
            )
            for wish in listen(comment).wishes
            if wish.attribute not in (LOOK, ITEM)
        }
        labelled = [
            {
                (sign, name, frozenset(values.split("|")))
                for name, values in (one.split("=") for one in condition.split(" or "))
            }
            for sign, cell in ((True, wanted), (False, unwanted))
            for condition in _split(cell)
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


def score_people(labels: pd.DataFrame, comments: list[str]) -> pd.DataFrame:
    """Adds `right` and `against`, for labels that give a comment by its `position` and its words by number.

    A reading is right if it has each labelled word with its sign, each labelled value, and no wish besides.
    It is against the meaning if it has some word only with the other sign, or the heel going the other way.
    """
    listen = shoe_listener()

    def judged(position: int, cell: str) -> tuple[bool, bool]:
        written, heard = re.findall(r"[\w']+", comments[position]), listen(comments[position]).wishes
        is_right, is_against, unexplained = True, False, list(heard)
        for label in filter(None, cell.split(";")):
            numbers, _, condition = label[1:].partition("=")
            said = " ".join(written[int(number)] for number in numbers.split("."))
            words, wanted = {*listen.terms.prepared(words_of(said))}, label[0] == "+"
            touching = [wish for wish in heard if wish.words & words]
            unexplained = [wish for wish in unexplained if wish not in touching]
            alike = set().union(*(wish.words for wish in touching if wish.wanted == wanted))
            values = {value for wish in touching for value in _conditions(wish, wanted)}
            if "HeelHeight" in condition:
                is_against |= any("HeelHeight" in value and value not in condition for value in values)
            else:
                is_right &= words <= alike
                is_against |= any(wish.words & words - alike for wish in touching)
            is_right &= not condition or bool(values & {*condition.split("|")})
        return is_right and not unexplained and not is_against, is_against

    verdicts = list(map(judged, labels["position"], labels["wishes"]))
    return labels.join(pd.DataFrame(verdicts, labels.index, ["right", "against"]))


def _conditions(wish: Wish, wanted: bool) -> set[str]:
    """As the labels write them. For heels they give only a direction."""
    if wish.attribute == "HeelHeight" and wish.values:
        is_high = np.mean([HEIGHTS.index(value) for value in wish.values]) > HEIGHTS.index("Medium") - 1
        return {"HeelHeight:up" if is_high == wish.wanted else "HeelHeight:down"}
    return {f"{wish.attribute}:{value}" for value in wish.values if wish.wanted == wanted}


def score_dialogues(table: pd.DataFrame, search: Search, labels: np.ndarray) -> pd.DataFrame:
    """A row for each turn and item shown. `respects`: no true label of it goes against a wish so far.

    After a comment that could not be used, the items on show stay and are judged again.
    """
    attributes, rows = search.attributes, []
    truth = pd.DataFrame(
        {
            name: np.where(column == EMPTY, "", np.array(values)[column])
            for name, values, column in zip(attributes.names, attributes.values, labels.T, strict=True)
        }
    )
    truth["SubCategory"] = truth["SubCategory"].replace(TWIN_OF)
    levels = truth["HeelHeight"].map({height: level for level, height in enumerate(HEIGHTS)})
    for dialogue, turns in table.groupby("dialogue"):
        search.reset()
        beyond = levels.notna()
        for turn in turns.itertuples():
            if way := re.search("HeelHeight=(lower|higher)", turn.wanted):
                step = (levels - levels[search.shown].median()) * (1 if way[1] == "higher" else -1)
                beyond = ~(step <= 0)
            search.say(turn.comment)
            shown, respects = truth.iloc[search.shown], np.ones(len(search.shown), dtype=bool)
            for wanted, cell in ((True, turn.wanted), (False, turn.unwanted)):
                for name, values in (each.split("=") for each in _split(cell)):
                    if values in ("lower", "higher", "same"):
                        suits = beyond[search.shown]
                    else:
                        suits = [_suits(label, values, wanted) for label in shown[name]]
                    respects &= np.array(suits, dtype=bool) | (shown[name] == "").to_numpy(bool)
            # Showing nothing counts as a full row of failures.
            outcomes = respects.tolist() or [not (turn.wanted or turn.unwanted)] * search.n_shown
            rows += [(dialogue, turn.turn, outcome) for outcome in outcomes]
    return pd.DataFrame(rows, columns=["dialogue", "turn", "respects"])


def _suits(label: str, values: str, wanted: bool) -> bool:
    parts = {*label.split(";")}
    return bool(parts & {*values.split("|")}) if wanted else not parts <= {*values.split("|")}


def _split(cell: str) -> list[str]:
    return [condition for condition in re.split(r" & (?=\w+=)", cell) if condition]
