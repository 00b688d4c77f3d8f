"""A person's typed comment, as wishes about attributes. What it cannot place, it does not guess."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from lib.chat import lexicon
from lib.dialog.catalogue import Attributes
from lib.errors import InputError

MAX_CHARACTERS = 1000
EXCESS = {"too", "overly", "less"}


@dataclass(frozen=True)
class Wish:
    attribute: str
    values: frozenset[str]  # any of these; empty if the catalogue has no such thing
    wanted: bool


@dataclass(frozen=True)
class Heard:
    wishes: list[Wish]
    unusable: list[str]  # topics
    step: int = 0  # -1 if the heels on show are too high, and 1 if they are too low
    notes: list[str] = field(default_factory=list)  # on words with two meanings


@dataclass(frozen=True)
class Token:
    kind: str  # "term", "topic" or a kind of cue
    match: re.Match
    name: str = ""  # of the attribute or the topic
    labels: Sequence[str] = ()
    group: int = 0  # of the match, if one holds a denial: "the heel is *not so* high"

    @property
    def denial(self) -> list[str]:
        return self.match[self.group].split() if self.group else []

    @property
    def enough(self) -> bool:
        return "enough" in self.match[0].split()

    @property
    def after(self) -> str:
        return self.match.string[self.match.end() :]

    @property
    def start(self) -> int:
        """A denial leaves its noun to other terms, as in "low heel not too high"."""
        return self.match.start(self.group)

    def overlaps(self, other: Self) -> bool:
        return self.start < other.match.end() and other.start < self.match.end()


class Listener:
    """Shoes have a lexicon. In any other catalogue, a value is known by its own words."""

    def __init__(self, attributes: Attributes) -> None:
        self.values = dict(zip(attributes.names, attributes.values, strict=True))
        self.shoes = self.values.keys() == lexicon.WORDS.keys()
        self.flags = {name: values for name, values in self.values.items() if _is_flag(values)}
        if self.shoes:
            terms = [
                (pattern.replace("_", " ?"), name, labels.split("|"))
                for name, patterns in lexicon.WORDS.items()
                for labels, pattern in patterns.items()
            ]
        else:
            terms = self._own_terms()
        self.terms = [(_term(pattern), name, labels) for pattern, name, labels in terms]

    def _own_terms(self) -> list[tuple[str, str, list[str]]]:
        """A yes/no attribute goes by its name. Any other value can come with its attribute's: "red trim"."""
        terms = [(_flag_name(name), name, sorted(lexicon.YES)) for name in self.flags]
        for name, values in self.values.items():
            noun = _either_number(_plain(name))
            named = f"{noun}(?: ?[:=] ?| is | are | )(?:{lexicon.DENIAL} )?"
            for value in filter(_plain, values):
                words = _any_of([value])
                if name in self.flags and value in lexicon.YES | lexicon.NO:
                    continue
                terms.append((f"{named}{words}s?", name, [value]))
                if value not in lexicon.SMALL_WORDS:
                    terms.append((f"{words}(?: {noun}|s)?", name, [value]))
                if value in ("no", "none") or value.startswith("no "):
                    absent = _either_number(_plain(value[3:])) if value.startswith("no ") else noun
                    without = rf"(?:no|without(?: an?| any)?) {absent}(?! {_any_of(values)}\b)"
                    terms.append((without, name, [value]))
            # Where trim and body share colours, "blue trim" is about the trim, even if none is blue.
            own = {*values} - {*lexicon.SMALL_WORDS}
            akin = {value for other in self.values.values() if own & {*other} for value in other}
            if name not in self.flags and (missing := akin - own - {*lexicon.SMALL_WORDS}):
                terms.append((f"{named}{_any_of(missing)}|{_any_of(missing)} {noun}", name, []))
        return terms

    def __call__(self, comment: str) -> Heard:
        if len(comment) > MAX_CHARACTERS:
            raise InputError(
                f"a comment may have {MAX_CHARACTERS:,} characters, and this has {len(comment):,}"
            )
        text = _plain(comment)
        if self.shoes:
            text = re.sub(r"[a-z]{4,}", lambda word: _respelled(word[0]), text)
        if re.search(lexicon.UNSURE, text) or (self.shoes and _is_other_height(text)):
            return Heard([], [])
        return self._read(self._tokens(text)) if self.shoes else self._read_own_words(text)

    def _read_own_words(self, text: str) -> Heard:
        """A label can also be a cue, or another attribute's label. Neither passes in silence."""
        tokens = self._tokens(self._answers_as_wishes(text))
        terms = [token for token in tokens if token.kind == "term"]
        for term in terms:
            is_cue = re.fullmatch(f"{lexicon.NOT}|{lexicon.NOT_AFTER}", term.match[0])
            if is_cue and term.name not in self.flags:  # "drop earrings", or "drop the red ones"
                advice = f"If “{term.match[0]}” is a label, say “{term.name} {term.match[0]}”."
                return Heard([], [], notes=[advice])
        notes = [
            f"I took “{term.match[0]}” as {term.name}; say “{name} {term.match[0]}” if you meant that."
            for term in terms
            for pattern, name, _ in self.terms
            if name != term.name and pattern.fullmatch(term.match[0])
        ]
        return replace(self._read(tokens), notes=list(dict.fromkeys(notes)))

    def _answers_as_wishes(self, text: str) -> str:
        """From "gloss: no" to "no gloss". In "gloss no handle", the "no" belongs to the handle."""
        yes, no = _any_of(lexicon.YES), _any_of([*lexicon.NO, "none", "not"])
        names = "|".join(map(_flag_name, self.values))
        labels = _any_of(value for values in self.values.values() for value in values)
        ends = rf"(?:{lexicon.END}|(?= (?:{names})[ :=]+(?:{yes}|{no}|{labels})\b))"
        for name in map(_flag_name, self.flags):
            answer = rf"(?: ?[:=] ?{no}\b|(?:[ ?]+| is ){no}{ends}| (?:false|0\.0|0)\b)"
            text = re.sub(rf"(?<!\w)({name}){answer}", r", no \1,", text)
        for name in map(_flag_name, self.flags):
            text = re.sub(rf"(?<!\w)(?<!no )(?<!not )({name})[ :=]+{yes}\b", r", \1,", text)
        return text

    def _read(self, tokens: list[Token]) -> Heard:
        wishes: list[Wish] = []
        unusable: list[str] = []
        cues: list[str] = []  # the words that negate what comes next
        steps: set[int] = set()
        first, previous = 0, 0  # where this clause's wishes start, and the last clause's
        for token in tokens:
            if token.kind == "term":
                if first < len(wishes) and token.match[0].startswith(("no ", "without ")):
                    cues = []  # in "no laces no heel", the second "no" is the term's own
                against, labels = cues + token.denial, token.labels
                if cues and token.denial and not EXCESS & {*token.denial} and not token.enough:
                    return Heard([], [])  # "no heel that isnt high": two negations need not cancel
                if token.enough and not against and not token.after.startswith((" to ", " for ")):
                    continue  # "the heel is high enough" asks for nothing
                if token.name == "HeelHeight" and EXCESS & {*against} and not token.enough:
                    complaint = all(word in EXCESS for word in against if re.fullmatch(lexicon.NOT, word))
                    subjects = [wish for wish in wishes[first:] if complaint and _wants_height(wish)]
                    wishes[first:] = [wish for wish in wishes[first:] if wish not in subjects]
                    labels, direction = _excessive(labels, subjects)
                    if complaint and not any(wish.attribute == "HeelHeight" for wish in subjects):
                        steps.add(direction)
                wishes.append(self._wish(token.name, labels, wanted=token.enough or not against))
                if token.after.startswith((" or ", " nor ")):
                    cues = [] if token.enough else against
                elif token.denial or token.enough or EXCESS & {*cues} or token.name in self.flags:
                    cues = []  # in "too pointy on these boots", it has found its object
            elif token.kind == "topic":
                unusable.append(token.name)
            elif token.kind == "not":
                cues.append(token.match[0])
            elif token.kind == "not after" and not cues:
                start = first if first < len(wishes) else previous
                wishes[start:] = [replace(wish, wanted=False) for wish in wishes[start:]]
            elif token.kind == "subject":
                previous = first  # "boots, the heel is too chunky" is no complaint about boots
            elif token.kind == "break":
                cues, first, previous = [], len(wishes), first if first < len(wishes) else previous
            elif (token.kind == "with" and unusable) or (token.kind == "for" and first < len(wishes)):
                cues = []  # it has found its object
        wishes = [self._answered(wish) for wish in _merged(wishes)]
        if any(wish.wanted and wish.attribute == "HeelHeight" for wish in wishes):
            steps.clear()  # the comment names the height to go to
        known = {name.replace("color", "colour") for name in self.values}
        return Heard(wishes, [topic for topic in dict.fromkeys(unusable) if topic not in known], sum(steps))

    def _tokens(self, text: str) -> list[Token]:
        """In the order of the text. Of two that overlap, the longer is kept, or in own words the first."""
        terms = [
            Token("term", match, name, labels, match.lastindex or 0)
            for pattern, name, labels in self.terms
            for match in pattern.finditer(text)
        ]
        if self.shoes:
            terms += [
                Token("term", match, "HeelHeight", _heights(match))
                for match in re.finditer(lexicon.HEIGHT, text)
            ]
        found = terms + [
            Token("topic", match, topic)
            for topic, words in lexicon.TOPICS.items()
            for match in _whole(words).finditer(text)
        ]
        for kind, words in lexicon.CUES.items():
            cues = [Token(kind, match) for match in _whole(words).finditer(text)]
            # "Is too pointy" is about what follows it, and "is too dear" about what came before.
            found += [cue for cue in cues if kind != "not after" or not any(map(cue.overlaps, terms))]
        kept: list[Token] = []
        found.sort(key=lambda token: -len(token.match[0].strip()))
        if not self.shoes:
            found.sort(key=lambda token: token.match.start())  # or "red body blue trim" has a blue body
        for token in found:
            if not any(map(token.overlaps, kept)):
                kept.append(token)
        return sorted(kept, key=lambda token: token.start)

    def _answered(self, wish: Wish) -> Wish:
        """To refuse a yes is to want a no. Where no item says no, an empty cell does."""
        noes = lexicon.NO.intersection(self.flags.get(wish.attribute, ()))
        return Wish(wish.attribute, frozenset(noes), True) if noes and not wish.wanted else wish

    def _wish(self, attribute: str, labels: Sequence[str], wanted: bool) -> Wish:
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
    for pattern, words in lexicon.COMPLAINTS.items():
        text = re.sub(pattern, words, text)
    return " ".join(re.sub(r"[-–—_/()\"“”]", " ", text).split())


def _whole(pattern: str) -> re.Pattern:
    """Not within a word. Punctuation may touch one."""
    return re.compile(rf"(?:(?<!\w)|(?!\w))(?:{pattern})(?:(?!\w)|(?<!\w))")


def _term(pattern: str) -> re.Pattern:
    return _whole(f"(?:{pattern})(?: enough(?! of| already))?")


def _is_flag(values: Sequence[str]) -> bool:
    """Beside yes or true, there may be such labels as "unknown". Beside 1, a 2 makes it a count."""
    return {*values} <= lexicon.YES | lexicon.NO or bool({"yes", "true"} & {*values})


def _flag_name(name: str) -> str:
    """People say "no handle" of a column has_handle."""
    return "(?:is |has )?" + _either_number(re.sub(r"^(?:is|has) ", "", _plain(name).rstrip("?")))


def _any_of(labels: Iterable[str]) -> str:
    longest_first = sorted(filter(None, map(_plain, labels)), key=len, reverse=True)
    return f"(?:{'|'.join(map(re.escape, longest_first))})"


def _either_number(noun: str) -> str:
    return re.escape(re.sub(r"(?<=\w\w[^s])s$", "", noun)) + "s?" if noun else "(?!)"


def _is_other_height(text: str) -> bool:
    return "heel" not in text and bool(re.search(lexicon.OTHER_HEIGHT, text))


def _wants_height(wish: Wish) -> bool:
    styles = f"{lexicon.FLATS}|{lexicon.HEELS}".split("|")
    by_style = wish.attribute == "SubCategory" and wish.values <= {*styles}
    return wish.wanted and (wish.attribute == "HeelHeight" or by_style)


def _excessive(labels: Sequence[str], subjects: list[Wish]) -> tuple[Sequence[str], int]:
    """The heights that "too" rules out, and the way to go. If 2 inches is too high, so is any more."""
    heights, medium = lexicon.HEIGHTS, lexicon.HEIGHTS.index("Medium")
    own = [heights.index(label) for label in labels]
    named = {value for wish in subjects if wish.attribute == "HeelHeight" for value in wish.values}
    both = own + [place for place, height in enumerate(heights) if height in named]
    if own and min(own) > medium:
        return heights[min(both) :], -1
    if own and max(own) < medium - 1:
        return heights[: max(both) + 1], 1
    return labels, 0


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
    for number, wish in enumerate(wishes):
        later = [other for other in wishes[number + 1 :] if other.attribute == wish.attribute]
        if wish.values and any(
            other.wanted != wish.wanted and wish.values <= other.values for other in later
        ):
            continue  # taken back: "high heels, but not too high"
        old = merged.get((wish.attribute, wish.wanted), wish.values)
        narrows = wish.wanted and (old <= wish.values or wish.values <= old)
        merged[wish.attribute, wish.wanted] = old & wish.values if narrows else old | wish.values
    return [Wish(attribute, values, wanted) for (attribute, wanted), values in merged.items()]
