"""A comment's words, and the *terms* among them: runs of words that name a label, or an item on show."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from lib.chat import lexicon
from lib.dialog.catalogue import Attributes

ITEM = "#"  # in place of an attribute
OWN_KIND = 1  # all that the tagger is told of a term in another catalogue
KINDS = {"HeelHeight": 2, "Gender": 3, ITEM: 4}  # and what it is told of these
YES, NO = {"yes", "y", "true", "t", "1", "1.0"}, {"no", "n", "false", "f", "0", "0.0"}
# These are labels only after their attribute's name: "handle none".
SMALL_WORDS = {"yes", "no", "not", "none", "nothing", "without", "with", "and", "but", "or", "a", "in", "on"}
COMMANDS = {"drop", "skip", "lose", "swap", "hide", "stop", "free", "less", "never", "minus", "avoid"}


class Naming(NamedTuple):
    pattern: str
    attribute: str
    labels: Sequence[str]
    opposite: Sequence[str] = ()  # what a refusal asks for: "no heel" is a flat one
    alone: bool = False  # it counts only as a whole wish


@dataclass(frozen=True)
class Term:
    naming: Naming
    words: range
    context: range  # with the noun of "the heel is too *high*"


def words_of(text: str) -> list[str]:
    """In lower case, with numbers and abbreviations in one spelling."""
    text = re.sub(r"(?<=\d) ?(?:\"|”|''|in\b(?! heel))", " inch ", text.casefold())
    text = re.sub(r"['’]", "", text).replace("w/o", " without ").replace("w/", " with ").replace("&", " and ")
    text = re.sub(r"\w+(?=.{0,14}inch)", lambda word: lexicon.NUMBERS.get(word[0], word[0]), text)
    text = re.sub(r"\ban inch and", "1 inch and", text)
    text = re.sub(r"\b(\d)(?: inch(?:es)? and a half| and a half inch(?:es)?)", r"\1.5 inch", text)
    fraction = r"\b(?:(\d) )?(?:[13]/[24]|half) ?(?:of )?(?:an )?in(?:ch(?:es)?)?\b"
    text = re.sub(fraction, lambda part: f"{part[1] or 0}.5 inch", text)
    text = re.sub(r"(?<=\d)(?=cm\b|in)", " ", re.sub(r"\ban inch", "1 inch", text))
    text = re.sub(
        r"\b(lace|zip|zipper|buckle|heel)-?less\b",
        lambda word: f"no {word[1]}{'s' * (word[1] == 'lace')}.",
        text,
    )
    text = re.sub(r"\b(is|are|way|much|bit) to (?=(?:high|tall|low|flat|pointy)\b)", r"\1 too ", text)
    return re.findall(r"\d+\.\d+|[^\W_]+|[,.;:!?+#]", text.replace("=", ":"))


def kinds_of(terms: list[Term], n_words: int) -> list[int]:
    kinds = [0] * n_words
    for term in terms:
        for word in term.words:
            kinds[word] = KINDS.get(term.naming.attribute, OWN_KIND)
    return kinds


class ShoeTerms:
    def __init__(self) -> None:
        self.namings = [
            *(
                Naming(pattern.replace("_", " ?"), name, labels.split("|"))
                for name, patterns in lexicon.WORDS.items()
                for labels, pattern in patterns.items()
            ),
            *(Naming(words, "HeelHeight", of.split("|"), alone=True) for of, words in lexicon.ALONE.items()),
            Naming("heel|heeled", "HeelHeight", lexicon.HEIGHTS[1:], ["Flat"], alone=True),
            Naming(lexicon.ITEM, ITEM, ()),
        ]

    def prepared(self, words: list[str]) -> list[str]:
        return [_respelled(word) if len(word) > 3 else word for word in words]

    def find(self, words: list[str]) -> list[Term]:
        """Of two that overlap, the longer is kept."""
        heights = [
            Naming(re.escape(match[0]), "HeelHeight", _heights(match))
            for match in re.finditer(lexicon.HEIGHT, " ".join(words))
        ]
        found = list(_matches([*heights, *self.namings], words))
        # In "the heels are too high", the noun is no wish of its own.
        subjects = {term.context.start for term in found if term.context != term.words}
        found = [term for term in found if len(term.context) > 1 or term.words.start not in subjects]
        return _apart(sorted(found, key=lambda term: (-len(term.words), -len(term.context))))


class OwnTerms:
    """A label goes by its own words, alone or with its attribute's, and a yes/no attribute by its name."""

    def __init__(self, attributes: Attributes) -> None:
        self.values = dict(zip(attributes.names, attributes.values, strict=True))
        self.flags = [name for name, values in self.values.items() if _is_flag(values)]
        self.namings = [Naming(_noun(name), name, sorted(YES), sorted(NO)) for name in self.flags]
        for name in self.values:
            self.namings += self._namings(name)
        self.namings.append(Naming(lexicon.ITEM, ITEM, ()))

    def _namings(self, name: str) -> Iterator[Naming]:
        values, noun = self.values[name], _noun(name)
        named = f"{noun}(?: :| is| are|) "
        for value in values:
            if not words_of(value) or (name in self.flags and value in YES | NO):
                continue
            words = _any_of([value])
            yield Naming(f"{named}{words}s?", name, [value])
            if value in ("no", "none") or value.startswith("no "):
                others = [other for other in values if other != value]
                yield Naming(
                    _noun(value[3:]) if value.startswith("no ") else noun, name, others, [value], True
                )
            elif value not in SMALL_WORDS:
                yield Naming(f"{words}(?: {noun}|s)?", name, [value])
        # Where trim and body share colours, "blue trim" is about the trim, even if none is blue.
        own = {*values} - SMALL_WORDS
        akin = {value for other in self.values.values() if own & {*other} for value in other}
        if name not in self.flags and (missing := akin - own - SMALL_WORDS):
            yield Naming(f"{named}{_any_of(missing)}|{_any_of(missing)} {noun}", name, [])

    def prepared(self, words: list[str]) -> list[str]:
        """From "gloss: no" to "no gloss". In "gloss no handle", the "no" belongs to the handle."""
        text, yes, no = " ".join(words), _any_of(YES), _any_of([*NO, "none", "not"])
        names = "|".join(map(_noun, self.values))
        labels = _any_of(value for values in self.values.values() for value in values)
        ends = rf"(?=$| [,.;!?]| (?:and|but|please)\b| (?:{names})(?: :)? (?:{yes}|{no}|{labels})\b)"
        text = re.sub(rf"(?<!\w)({names}) (?:isnt|arent|is not|are not) ({labels})\b", r"not \2 \1", text)
        for name in map(_noun, self.flags):
            answer = rf"(?: : {no}\b|(?: \?| is)? {no}{ends}| (?:false|0\.0|0)\b)"
            text = re.sub(rf"(?<!\w)({name}){answer}", r". no \1 .", text)
        for name in map(_noun, self.flags):
            text = re.sub(rf"(?<!\w)(?<!no )(?<!not )({name})(?: :)? {yes}\b", r". with \1 .", text)
        return re.sub(r"^\. |(?<=[.,]) [.,]", "", text).split()

    def find(self, words: list[str]) -> list[Term]:
        """Of two that overlap, the first is kept, or else "red body blue trim" would have a blue body."""
        found = _matches(self.namings, words)
        return _apart(sorted(found, key=lambda term: (term.context.start, -len(term.context))))

    def rivals(self, term: str, attribute: str) -> list[str]:
        """The other attributes that it could be about."""
        names = (each.attribute for each in self.namings if re.fullmatch(each.pattern, term))
        return [name for name in dict.fromkeys(names) if name != attribute]


def _matches(namings: Iterable[Naming], words: list[str]) -> Iterator[Term]:
    text = " ".join(words)

    def covered(match: re.Match, group: int) -> range:
        start, end = match.span(group)
        return range(text.count(" ", 0, start + 1), text.count(" ", 0, end) + 1)

    for naming in namings:
        for match in _whole(naming.pattern).finditer(text):
            yield Term(naming, covered(match, match.lastindex or 0), covered(match, 0))


@lru_cache(10_000)  # a catalogue can have more patterns than `re` keeps
def _whole(pattern: str) -> re.Pattern:
    return re.compile(rf"(?<![^ ])(?:{pattern})(?![^ ])")


def _apart(terms: list[Term]) -> list[Term]:
    """In the order of the text, less those that overlap an earlier one of the list."""
    kept: list[Term] = []
    for term in terms:
        if not any({*term.words} & {*other.words} for other in kept):
            kept.append(term)
    return sorted(kept, key=lambda term: term.words.start)


def _is_flag(values: Sequence[str]) -> bool:
    """Beside yes or true, there may be such labels as "unknown". Beside 1, a 2 makes it a count."""
    return {*values} <= YES | NO or bool({"yes", "true"} & {*values})


def _noun(name: str) -> str:
    """In either number. People say "no handle" of a column has_handle."""
    noun = re.sub(r"^(?:is|has) | \?$", "", " ".join(words_of(name)))
    return "(?:is |has )?" + re.escape(re.sub(r"(?<=\w\w[^s])s$", "", noun)) + "s?" if noun else "(?!)"


def _any_of(labels: Iterable[str]) -> str:
    spelt = filter(None, (" ".join(words_of(label)) for label in labels))
    return f"(?:{'|'.join(map(re.escape, sorted(spelt, key=len, reverse=True)))})"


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
