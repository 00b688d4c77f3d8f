"""A typed comment as wishes. Terms say what is named, and the tagger what is asked of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lib.chat import lexicon
from lib.chat.tagger import Role, Tags, trained
from lib.chat.terms import COMMANDS, ITEM, OwnTerms, ShoeTerms, Term, kinds_of, words_of
from lib.dialog.catalogue import Attributes
from lib.errors import InputError

MAX_CHARACTERS = 1000
LOOK = ""  # in place of an attribute, for whatever else can be seen
SURELY_NONE = 0.9  # a comment's only term is taken as a wish, unless the tagger is this sure that it is none
SURE = 0.7  # the least share that one of wanting and refusing must have of both


@dataclass(frozen=True)
class Wish:
    attribute: str  # or LOOK, or ITEM
    values: frozenset[str]  # any of these labels, which the catalogue may all lack; a phrase; or a place
    wanted: bool
    words: frozenset[str] = field(default=frozenset(), compare=False)  # of the comment, that it rests on


@dataclass
class Heard:
    wishes: list[Wish] = field(default_factory=list)
    withdrawn: list[Wish] = field(default_factory=list)  # with no values, for all about an attribute
    step: int = 0  # -1 for lower heels than those on show, and 1 for higher ones
    notes: list[str] = field(default_factory=list)  # questions, and words with two meanings


class Listener:
    def __init__(self, attributes: Attributes) -> None:
        self.values = dict(zip(attributes.names, attributes.values, strict=True))
        self.terms = ShoeTerms() if self.values.keys() == lexicon.WORDS.keys() else OwnTerms(attributes)

    def __call__(self, comment: str) -> Heard:
        if len(comment) > MAX_CHARACTERS:
            raise InputError(
                f"a comment may have {MAX_CHARACTERS:,} characters, and this has {len(comment):,}"
            )
        words = self.terms.prepared(words_of(comment))
        terms, heard, read = self.terms.find(words), Heard(), list(words)
        if isinstance(self.terms, OwnTerms):
            for term in (term for term in terms if term.naming.attribute != ITEM):
                said, name = _said(words, term.words), term.naming.attribute
                if said in COMMANDS and name not in self.terms.flags:  # "drop earrings", or "drop the red"
                    return Heard(notes=[f"If “{said}” is a label, say “{name} {said}”."])
                heard.notes += [
                    f"I took “{said}” as {name}; say “{rival} {said}” if you meant that."
                    for rival in self.terms.rivals(said, name)
                ]
                read[term.words.start : term.words.stop] = [""] * len(term.words)
        tags = trained().tag(read, kinds_of(terms, len(words)))
        for role, places in _spans(tags, terms):
            own = [term for term in terms if term.words.start in places]
            _, wanting, refusing, excess, _ = tags.roles[places].sum(0)
            refusing += excess
            if role != Role.WITHDRAWN and max(wanting, refusing) < SURE * (wanting + refusing):
                said = _said(words, places)
                heard.notes.append(f"Do you want “{said}” or not? Say “{said}” or “no {said}”.")
            else:
                self._add(heard, role, words, places, own)
        heard.wishes = _merged(heard.wishes)
        return heard

    def _add(self, heard: Heard, role: Role, words: list[str], places: list[int], terms: list[Term]) -> None:
        """One span's wishes. Words beyond its terms make the whole span a look too: "red laces"."""
        terms = [term for term in terms if not term.naming.alone or len(places) == len(term.words)]
        said = frozenset(words[place] for place in places)
        wishes = [self._wish(term, role, words, heard) for term in terms]
        if {*places}.difference(*(term.context for term in terms)):
            wishes.append(Wish(LOOK, frozenset([_said(words, places)]), role == Role.WANTED))
        if role == Role.WITHDRAWN:
            heard.withdrawn += self._aspects(words[places[0]]) or wishes
        else:
            heard.wishes += [replace(wish, words=said) for wish in wishes]

    def _wish(self, term: Term, role: Role, words: list[str], heard: Heard) -> Wish:
        _, name, labels, opposite, _ = term.naming
        said = _said(words, term.words)
        if name == ITEM:
            return Wish(ITEM, frozenset([said]), role == Role.WANTED)
        if name == "HeelHeight" and isinstance(self.terms, ShoeTerms):
            if role == Role.EXCESS:
                labels, step = _excessive(lexicon.HIGH.split("|") if opposite else labels)
                heard.step += step
                return self._of(name, labels, wanted=False)
            if role == Role.WANTED:
                said = "higher" if said == "heel" and "more" in words else said
                heard.step += bool(re.search(lexicon.HIGHER, said)) - bool(re.search(lexicon.LOWER, said))
        if role in (Role.REFUSED, Role.EXCESS) and {*opposite} & {*self.values[name]}:
            heard.wishes = [wish for wish in heard.wishes if wish.attribute != name]  # "gloss, no, no gloss"
            return self._of(name, opposite, wanted=True)
        return self._of(name, labels, wanted=role in (Role.WANTED, Role.WITHDRAWN))

    def _of(self, attribute: str, labels: Sequence[str], wanted: bool) -> Wish:
        """A label such as "Men;Women" suits a wish for either, and is ruled out only with both."""
        covers = any if wanted else all
        chosen = (
            value
            for value in self.values[attribute]
            if value in labels or covers(part in labels for part in value.split(";"))
        )
        return Wish(attribute, frozenset(chosen), wanted)

    def _aspects(self, word: str) -> list[Wish]:
        """The attributes that a word names."""
        names = (name for name in self.values if re.fullmatch(lexicon.ASPECTS.get(name, "(?!)"), word))
        named = [*names, *(name for name in self.values if words_of(name)[:1] == [word])]
        return [Wish(name, frozenset(), True) for name in named]


def _said(words: list[str], places: Sequence[int]) -> str:
    return " ".join(words[place] for place in places)


def _spans(tags: Tags, terms: list[Term]) -> list[tuple[Role, list[int]]]:
    """Each wish's role and words. A term is never split, and has the role of its most telling word."""
    roles, starts = tags.roles.argmax(1), tags.starts.copy()
    for term in terms:
        telling = term.words[np.argmin(tags.roles[term.words, Role.NONE])]
        is_wish = len(terms) == 1 and tags.roles[telling, Role.NONE] < SURELY_NONE
        roles[term.words] = 1 + tags.roles[telling, 1:].argmax() if is_wish else roles[telling]
        starts[term.words[1:]] = False
    spans: list[tuple[Role, list[int]]] = []
    for place in np.flatnonzero(roles).tolist():
        if starts[place] or not spans or spans[-1][0] != roles[place]:
            spans.append((Role(roles[place]), []))
        spans[-1][1].append(place)
    return spans


def _excessive(labels: Sequence[str]) -> tuple[Sequence[str], int]:
    """The heights that "too" rules out, and the way to go."""
    heights, medium = lexicon.HEIGHTS, lexicon.HEIGHTS.index("Medium")
    own = [heights.index(label) for label in labels]
    if own and min(own) > medium:
        return heights[min(own) :], -1
    if own and max(own) < medium - 1:
        return heights[: max(own) + 1], 1
    return labels, 0


def _merged(wishes: list[Wish]) -> list[Wish]:
    """One for each attribute and sign. "Kids, girls" narrows, and "boots or sandals" widens."""
    merged: dict[tuple, Wish] = {}
    for number, wish in enumerate(wishes):
        later = [other for other in wishes[number + 1 :] if other.attribute == wish.attribute]
        if wish.values and any(each.wanted != wish.wanted and wish.values <= each.values for each in later):
            continue  # taken back: "high heels, but not too high"
        key = wish.attribute, wish.wanted, wish.values if wish.attribute in (LOOK, ITEM) else None
        old = merged.get(key, wish)
        narrows = wish.wanted and (old.values <= wish.values or wish.values <= old.values)
        values = old.values & wish.values if narrows else old.values | wish.values
        merged[key] = replace(wish, values=values, words=old.words | wish.words)
    return list(merged.values())
