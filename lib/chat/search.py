"""A person's search: wishes add up over comments, and the items that best meet them all are shown."""

import re
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.special import log_expit

from lib.chat import lexicon
from lib.chat.listener import LOOK, Heard, Listener, Wish
from lib.chat.terms import ITEM, words_of
from lib.dialog.catalogue import Attributes

STRICTNESS = 6  # the weight of the attributes, beside the looks: they are the better known
UNLABELLED = 0.2  # an item with no label may still suit, and so comes before one with a wrong label
OPENING = r"(?:\w+ (?:, )?){0,2}"
RESTART = OPENING + "(?:start (?:over|again)|reset|(?:scrap|forget|clear) (?:all that|it all|everything))"
UNDO = OPENING + "(?:undo(?: that)?|(?:i )?take (?:that|it) back|go back|never mind(?: that)?)(?: [.!])?"


class Sight(Protocol):
    """An image-text model's view of the catalogue. Scores are in standard deviations over its items."""

    def fits(self, phrase: str) -> np.ndarray: ...

    def resembles(self, item: int) -> np.ndarray: ...


@dataclass(frozen=True)
class Reply:
    text: str
    items: list[int]  # none if the comment could not be used
    chances: list[float]  # that each has all the labels that were asked for


class Search:
    """`beliefs` is (items, values). What an attribute's values lack of 1 is the chance of no label."""

    def __init__(
        self, attributes: Attributes, beliefs: np.ndarray, n_shown: int = 5, sight: Sight | None = None
    ) -> None:
        self.attributes, self.beliefs, self.n_shown, self.sight = attributes, beliefs, n_shown, sight
        self.listen = Listener(attributes)
        self.reset()

    def reset(self) -> None:
        self.wishes: list[Wish] = []  # one for an ITEM holds its number
        self.shown: list[int] = []
        self._earlier: list[list[Wish]] = []

    def say(self, comment: str) -> Reply:
        heard, text = self.listen(comment), " ".join(words_of(comment))
        if self._earlier and re.fullmatch(UNDO, text):
            self.wishes = self._earlier.pop()
            return self._reply([])
        if restarts := bool(re.match(RESTART, text)):
            self.reset()
        new, notes = self._usable(heard)
        kept = [old for old in self.wishes if not any(_withdraws(gone, old) for gone in heard.withdrawn)]
        if not new and kept == self.wishes:
            nothing = "Starting afresh." if restarts else "I can't use that."
            return Reply(" ".join(notes or [nothing, self._hint]), [], [])
        if heard.step > 0:  # who finds flats too flat has done with them
            kept = [old for old in kept if not (old.wanted and old.values <= {*lexicon.FLATS.split("|")})]
        self._earlier.append(self.wishes)
        self.wishes = [old for old in kept if not any(_overrules(wish, old) for wish in new)]
        self.wishes += [wish for wish in new if wish not in self.wishes]
        return self._reply(notes)

    @property
    def _hint(self) -> str:
        return f"Tell me of {', '.join(self.attributes.names)}{', or how it should look' * bool(self.sight)}."

    def _usable(self, heard: Heard) -> tuple[list[Wish], list[str]]:
        """With the items and heights on show filled in, and a note on each wish that must be left out."""
        usable, notes = [], []
        n_heights = sum(wish.attribute == "HeelHeight" for wish in heard.wishes)  # "too high, I want it flat"
        for wish in heard.wishes:
            if wish.attribute == LOOK and not self.sight:
                notes.append(f"To see “{min(wish.values)}” I need the image-text model.")
            elif wish.attribute == ITEM:
                if (item := self._item(min(wish.values))) is None:
                    notes.append(f"I can't tell which one “{min(wish.values)}” is.")
                else:
                    usable.append(replace(wish, values=frozenset([str(item)])))
            elif not wish.values:
                notes.append(f"This catalogue has no such {wish.attribute}.")
            elif wish.attribute == "HeelHeight" and heard.step and n_heights == 1:
                usable.append(self._stepped(wish, 1 if heard.step > 0 else -1))
            elif not self._is_qualified(wish, heard):
                usable.append(wish)
        return usable, notes + heard.notes

    def _is_qualified(self, refusal: Wish, heard: Heard) -> bool:
        """After "boots", "not black boots" is no refusal of boots."""
        has_look = any(each.attribute == LOOK and each.words == refusal.words for each in heard.wishes)
        asked = replace(refusal, wanted=True) in self.wishes
        return has_look and asked and not refusal.wanted and refusal.attribute != LOOK

    def _item(self, said: str) -> int | None:
        if said == "same":
            liked = [int(min(wish.values)) for wish in self.wishes if wish.attribute == ITEM and wish.wanted]
            return next(iter(liked + self.shown), None)
        place = lexicon.PLACES[said] if said in lexicon.PLACES else int(re.sub(r"\D", "", said)) - 1
        return self.shown[place] if self.shown and place < len(self.shown) else None

    def _stepped(self, wish: Wish, step: int) -> Wish:
        """A wish for the next heights beyond the median of those on show."""
        heights = [height for height in lexicon.HEIGHTS[::step] if height in self.listen.values["HeelHeight"]]
        further = [height for height in heights if (height in wish.values) == wish.wanted]
        if self.shown:
            columns = [self.attributes.requests.index(("HeelHeight", height)) for height in heights]
            shares = self.beliefs[self.shown][:, columns].sum(0).cumsum()
            beyond = heights[np.searchsorted(shares, shares[-1] / 2, side="right") + 1 :]
            allowed = [height for height in beyond if wish.wanted or height in further]
            further = allowed[: len(heights) // 3] if shares[-1] else further
        return Wish("HeelHeight", frozenset(further or heights[-1:]), wanted=True)

    def _reply(self, notes: list[str]) -> Reply:
        chances, hopes = (
            np.prod([self._chance(name, unlabelled) for name in self.attributes.names], axis=0)
            for unlabelled in (0.0, UNLABELLED)
        )
        scores = STRICTNESS * np.log(hopes.clip(1e-9))
        for wish in self.wishes:
            if wish.attribute == LOOK and self.sight:
                fit = self.sight.fits(min(wish.values))
                scores += log_expit(2 * (fit - 1.5) if wish.wanted else 2 * (0.5 - fit))
            if wish.attribute == ITEM:
                scores += self._likeness(int(min(wish.values)), wish.wanted)
        self.shown = np.argsort(-scores, kind="stable")[: self.n_shown].tolist()
        summary = "; ".join(map(_spoken, self.wishes)) or "anything"
        return Reply(" ".join([f"Looking for {summary}.", *notes]), self.shown, chances[self.shown].tolist())

    def _likeness(self, item: int, wanted: bool) -> np.ndarray:
        """By the labels that they probably share, and by their pictures. The item itself has been seen."""
        shared = self.beliefs @ self.beliefs[item]
        scores = (shared + (self.sight.resembles(item) / 2 if self.sight else 0)) * (1 if wanted else -0.5)
        scores[item] = -np.inf
        return scores

    def _chance(self, attribute: str, unlabelled: float) -> np.ndarray:
        """That an item meets the wishes on one attribute, if one with no label has that chance to."""
        wishes = [wish for wish in self.wishes if wish.attribute == attribute]
        own = np.array([name == attribute for name, _ in self.attributes.requests])
        suits = np.array(
            [all((value in w.values) == w.wanted for w in wishes) for _, value in self.attributes.requests]
        )
        if any(wish.wanted for wish in wishes):
            return self.beliefs[:, own & suits].sum(1) + unlabelled * (1 - self.beliefs[:, own].sum(1))
        return 1 - self.beliefs[:, own & ~suits].sum(1)


def _overrules(new: Wish, old: Wish) -> bool:
    """People change their minds. Things that they rule out add up."""
    if new.attribute != old.attribute or new == old:
        return False
    if new.attribute == LOOK:
        return new.values == old.values or (new.wanted and old.wanted and bool(_kinds(new) & _kinds(old)))
    if new.wanted:
        return old.wanted or new.values <= old.values
    return old.wanted and old.values <= new.values


def _withdraws(gone: Wish, old: Wish) -> bool:
    if gone.attribute != old.attribute:
        return False
    if gone.attribute == LOOK:
        said = min(gone.values)
        is_its_kind = any(re.fullmatch(kind, said) for kind in _kinds(old))
        return is_its_kind or {*said.split()} <= {*min(old.values).split()}
    return not gone.values or bool(gone.values & old.values)


def _kinds(look: Wish) -> set[str]:
    """Whether it ends in a colour or a material, and so is one of the whole item."""
    return {kind for kind, words in lexicon.LOOKS.items() if re.search(rf"\b{words}$", min(look.values))}


def _spoken(wish: Wish) -> str:
    if wish.attribute == ITEM:
        return "something like the one you chose" if wish.wanted else "nothing like the one you ruled out"
    if wish.attribute == LOOK:
        return f"{'not ' * (not wish.wanted)}“{min(wish.values)}”"
    values = sorted(value for value in wish.values if ";" not in value) or sorted(wish.values)
    return f"{wish.attribute}: " + (" or ".join(values) if wish.wanted else "not " + ", not ".join(values))
