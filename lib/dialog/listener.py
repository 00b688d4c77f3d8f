"""A person's typed comment, as wishes about attributes. What it cannot place, it does not guess."""

import difflib
import re
from dataclasses import dataclass, replace

from lib.dialog import lexicon
from lib.dialog.catalogue import Attributes
from lib.errors import InputError

MAX_CHARACTERS = 1000


@dataclass(frozen=True)
class Wish:
    attribute: str
    values: frozenset[str]  # any of these; empty if the catalogue has no such thing
    wanted: bool


@dataclass(frozen=True)
class Heard:
    wishes: list[Wish]
    unusable: list[str]  # topics


class Listener:
    """Shoes have a lexicon. In any other catalogue, a value is known by its own words."""

    def __init__(self, attributes: Attributes) -> None:
        self.values = dict(zip(attributes.names, attributes.values, strict=True))
        self.shoes = self.values.keys() == lexicon.WORDS.keys()
        self.terms = [
            (_whole(pattern.replace("_", " ?")), name, labels.split("|"))
            for name, patterns in (lexicon.WORDS if self.shoes else {}).items()
            for labels, pattern in patterns.items()
        ] or [
            (_whole(re.escape(_plain(value)) + "s?"), name, [value])
            for name, value in attributes.requests
            if _plain(value)
        ]

    def __call__(self, comment: str) -> Heard:
        if len(comment) > MAX_CHARACTERS:
            raise InputError(
                f"a comment may have {MAX_CHARACTERS:,} characters, and this has {len(comment):,}"
            )
        text = _plain(comment)
        if self.shoes:
            text = re.sub(r"[a-z]{4,}", lambda word: _respelled(word[0]), text)
        wishes: list[Wish] = []
        unusable: list[str] = []
        negated, first, previous = False, 0, 0  # where this clause's wishes start, and the last clause's
        for kind, *meaning in self._tokens(text):
            if kind == "term":
                wishes.append(self._wish(meaning[0], meaning[1], wanted=not negated))
            elif kind == "topic":
                unusable += meaning
            elif kind == "not":
                negated = True
            elif kind == "not after" and not negated:
                start = first if first < len(wishes) else previous
                wishes[start:] = [replace(wish, wanted=False) for wish in wishes[start:]]
            elif kind == "break":
                negated, first, previous = False, len(wishes), first if first < len(wishes) else previous
            elif (kind == "with" and unusable) or (kind == "for" and first < len(wishes)):
                negated = False  # it has found its object
        known = {name.replace("color", "colour") for name in self.values}
        return Heard(_merged(wishes), [topic for topic in dict.fromkeys(unusable) if topic not in known])

    def _tokens(self, text: str) -> list[tuple]:
        """In the order of the text. Of two that overlap, the longer is kept."""
        found: list[tuple[re.Match, tuple]] = [
            (match, ("term", name, labels))
            for pattern, name, labels in self.terms
            for match in pattern.finditer(text)
        ]
        if self.shoes:
            found += [
                (match, ("term", "HeelHeight", _heights(match)))
                for match in re.finditer(lexicon.HEIGHT, text)
            ]
        found += [
            (match, ("topic", topic))
            for topic, words in lexicon.TOPICS.items()
            for match in _whole(words).finditer(text)
        ]
        found += [
            (match, (kind,)) for kind, words in lexicon.CUES.items() for match in _whole(words).finditer(text)
        ]
        kept: list[tuple[re.Match, tuple]] = []
        for match, token in sorted(found, key=lambda pair: -len(pair[0][0].strip())):
            if all(match.end() <= other.start() or other.end() <= match.start() for other, _ in kept):
                kept.append((match, token))
        return [token for _, token in sorted(kept, key=lambda pair: pair[0].start())]

    def _wish(self, attribute: str, labels: list[str], wanted: bool) -> Wish:
        """A label such as "Men;Women" suits a wish for either, and is ruled out only with both."""
        covers = any if wanted else all
        values = self.values[attribute]
        chosen = (
            value
            for value in values
            if value in labels or covers(part in labels for part in value.split(";"))
        )
        return Wish(attribute, frozenset(chosen), wanted)


def _plain(text: str) -> str:
    text = re.sub(r"(?<=\d) ?(?:\"|”|'')", " inch ", text.casefold())
    text = re.sub(r"['’]", "", text).replace("w/o", " without ").replace("w/", " with ").replace("&", " and ")
    text = re.sub(r"\w+(?=.{0,14}inch)", lambda word: lexicon.NUMBERS.get(word[0], word[0]), text)
    text = re.sub(
        r"\b(\d)(?: inch(?:es)? and a half| and a half inch(?:es)?)",
        r"\1.5 inch",
        text.replace("an inch and", "1 inch and"),
    )
    text = re.sub(
        r"\b(?:(\d) )?(?:[13]/[24]|half) ?(?:of )?(?:an )?in(?:ch(?:es)?)?\b",
        lambda part: f"{part[1] or 0}.5 inch",
        text,
    )
    text = re.sub(r"\ban inch", "1 inch", text)
    text = re.sub(r"\b(lace|zip|zipper|strap|buckle)less\b", r"no \1s,", text)
    return " ".join(re.sub(r"[-–—/()\"“”]", " ", text).split())


def _whole(pattern: str) -> re.Pattern:
    """Not within a word. Punctuation may touch one."""
    return re.compile(rf"(?:(?<!\w)|(?!\w))(?:{pattern})(?:(?!\w)|(?<!\w))")


def _respelled(word: str) -> str:
    alike = [known for known in lexicon.SPELLINGS if known[0] == word[0]]
    if word in lexicon.NOT_TYPOS or any(known.startswith(word) or word.startswith(known) for known in alike):
        return word
    shuffled = [known for known in alike if sorted(known) == sorted(word)]
    return (shuffled or difflib.get_close_matches(word, alike, 1, 0.82) or [word])[0]


def _heights(match: re.Match) -> list[str]:
    below, above, first, to, dash, unit, more, less = match.groups()
    low, high = (float(number) / (2.54 if unit == "cm" else 1) for number in (first, to or dash or first))
    if below or less:
        low = 0
    if above or more:
        high = float("inf")
    starts = [*lexicon.INCHES.values(), float("inf")]
    return [
        label
        for labels, start, end in zip(lexicon.INCHES, starts, starts[1:], strict=False)
        for label in labels.split("|")
        if low < end and (start < high or start == low)
    ]


def _merged(wishes: list[Wish]) -> list[Wish]:
    """One for each attribute and sign. "Kids, girls" narrows, and "boots or sandals" widens."""
    merged: dict[tuple[str, bool], frozenset[str]] = {}
    for wish in wishes:
        old = merged.get((wish.attribute, wish.wanted), wish.values)
        narrows = wish.wanted and (old <= wish.values or wish.values <= old)
        merged[wish.attribute, wish.wanted] = old & wish.values if narrows else old | wish.values
    return [Wish(attribute, values, wanted) for (attribute, wanted), values in merged.items()]
