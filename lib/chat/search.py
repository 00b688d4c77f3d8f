"""A person's search from typed comments, and how often comments are read rightly."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lib.chat import lexicon
from lib.chat.lexicon import WORDS
from lib.chat.listener import Listener, Wish
from lib.dialog.catalogue import Attributes


@dataclass(frozen=True)
class Reply:
    text: str
    items: list[int]  # none if the comment could not be used
    chances: list[float]  # that each has all that was asked for


class Search:
    """`beliefs` is (items, values). What an attribute's values lack of 1 is the chance of no label."""

    def __init__(self, attributes: Attributes, beliefs: np.ndarray, n_shown: int = 5) -> None:
        self.attributes, self.beliefs, self.n_shown = attributes, beliefs, n_shown
        self.listen = Listener(attributes)
        self.wishes: list[Wish] = []

    def say(self, comment: str) -> Reply:
        heard = self.listen(comment)
        usable = [wish for wish in heard.wishes if wish.values]
        notes = [f"This catalogue has no such {wish.attribute}." for wish in heard.wishes if not wish.values]
        if not usable:
            known = f"I can't use that. I know only {', '.join(self.attributes.names)}."
            return Reply(" ".join([*(notes or [known]), *heard.notes]), [], [])
        if heard.unusable:
            notes.append(f"I can't use {' or '.join(heard.unusable)}.")
        if heard.step:
            usable = [self._stepped(w, heard.step) if w.attribute == "HeelHeight" else w for w in usable]
        if heard.step > 0:  # who finds flats too flat has done with them
            flats = set(lexicon.FLATS.split("|"))
            self.wishes = [
                w
                for w in self.wishes
                if not (w.wanted and w.attribute == "SubCategory" and w.values <= flats)
            ]
        self.wishes = [old for old in self.wishes if not any(_overrules(new, old) for new in usable)]
        self.wishes += [wish for wish in usable if wish not in self.wishes]
        chances = np.prod([self._chance(name) for name in self.attributes.names], axis=0)
        best = np.argsort(-chances, kind="stable")[: self.n_shown]
        summary = "; ".join(map(_spoken, self.wishes))
        return Reply(
            " ".join([f"Looking for {summary}.", *notes, *heard.notes]), best.tolist(), chances[best].tolist()
        )

    def _stepped(self, refusal: Wish, step: int) -> Wish:
        """After "too high": the heights on show less the highest, or else the next one down. And likewise up.

        It is a wish for those, since a refusal would let in heels with no label.
        """
        heights = [h for h in lexicon.HEIGHTS[::step] if h in self.listen.values["HeelHeight"]]
        wishes = [wish for wish in self.wishes if wish.attribute == "HeelHeight"]
        on_show = [h for h in heights if all((h in w.values) == w.wanted for w in wishes)] or heights
        further = [h for h in heights[heights.index(on_show[0]) + 1 :] if h not in refusal.values]
        chosen = [h for h in further if h in on_show] or further[:1] or heights[-1:]
        return Wish("HeelHeight", frozenset(chosen), wanted=True)

    def _chance(self, attribute: str) -> np.ndarray:
        wishes = [wish for wish in self.wishes if wish.attribute == attribute]
        own = np.array([name == attribute for name, _ in self.attributes.requests])
        suits = np.array(
            [all((value in w.values) == w.wanted for w in wishes) for _, value in self.attributes.requests]
        )
        if any(wish.wanted for wish in wishes):
            return self.beliefs[:, own & suits].sum(1)
        return 1 - self.beliefs[:, own & ~suits].sum(1)


def _overrules(new: Wish, old: Wish) -> bool:
    """People change their minds. Things that they rule out add up."""
    if new.attribute != old.attribute or new == old:
        return False
    if new.wanted:
        return old.wanted or new.values <= old.values
    return old.wanted and old.values <= new.values


def _spoken(wish: Wish) -> str:
    values = sorted(value for value in wish.values if ";" not in value) or sorted(wish.values)
    return f"{wish.attribute}: " + (" or ".join(values) if wish.wanted else "not " + ", not ".join(values))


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
