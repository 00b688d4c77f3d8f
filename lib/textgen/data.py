"""Sentences with a sentiment label: Yelp's (Shen et al. 2017), a reader's own, or a demo grammar's."""

import re
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from lib.errors import InputError
from lib.sources import YELP, Source
from lib.text import read_text

MIN_SENTENCES, MAX_WORDS, MAX_BYTES = 300, 100, 200_000_000  # of a reader's own file
WORD = re.compile(r"\w+(?:'\w+)?|[^\w\s]")


@dataclass(frozen=True)
class Reviews:
    negative: list[str]
    positive: list[str]

    @property
    def sentences(self) -> list[str]:
        return self.negative + self.positive

    @property
    def is_negative(self) -> list[bool]:
        return [True] * len(self.negative) + [False] * len(self.positive)

    def head(self, lines: int) -> "Reviews":
        return Reviews(self.negative[:lines], self.positive[:lines])

    def without(self, known: Collection[str]) -> "Reviews":
        banned = set(known)
        return Reviews(
            [s for s in self.negative if s not in banned], [s for s in self.positive if s not in banned]
        )


@dataclass(frozen=True)
class Corpus:
    train: Reviews
    dev: Reviews
    test: Reviews


def read_yelp(data_dir: Path) -> Corpus:
    def part(name: str) -> Reviews:
        return Reviews(_sentences(YELP[f"{name}.0"], data_dir), _sentences(YELP[f"{name}.1"], data_dir))

    return Corpus(part("train"), part("dev"), part("test"))


def _sentences(source: Source, data_dir: Path) -> list[str]:
    path = source.locate(data_dir)
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise source.damaged(path, "it is not UTF-8 text") from None
    sentences = [" ".join(words) for line in lines if (words := line.split())]
    source.check_rows(path, len(sentences))
    return sentences


def read_own(wanted: Path, unwanted: Path) -> Corpus:
    """A sentence's own checksum picks its part, so copies stay together, in any order of lines."""
    negative, positive = _tokenised(unwanted), _tokenised(wanted)
    if set(negative) == set(positive):
        raise InputError(f"{wanted} and {unwanted} hold the same sentences")

    def part(first: int, end: int) -> Reviews:
        return Reviews(
            *([s for s in side if first <= _checksum(s) % 10 < end] for side in (negative, positive))
        )

    return Corpus(part(0, 7), part(7, 9), part(9, 10))


def _tokenised(path: Path) -> list[str]:
    sentences = []
    for number, line in enumerate(read_text(path, MAX_BYTES).lower().replace("’", "'").splitlines(), 1):
        words = [word[0] for word in islice(WORD.finditer(line), MAX_WORDS + 1)]
        if len(words) > MAX_WORDS:
            raise InputError(
                f"{path}, line {number}: more words than the limit of {MAX_WORDS}. Put one sentence on a line"
            )
        if words:
            sentences.append(" ".join(words))
    sentences.sort(key=lambda sentence: (_checksum(sentence), sentence))
    if (distinct := len(set(sentences))) < MIN_SENTENCES:
        raise InputError(
            f"{path} has {distinct} different sentences, one to a line, and needs {MIN_SENTENCES}"
        )
    return sentences


def _checksum(sentence: str) -> int:
    return zlib.crc32(sentence.encode())


# The demo grammar: sentences with slots, and the words that may fill a slot.
SENTENCES = (
    "the {thing} was {degree} {quality} .",
    "the {thing} was {quality} and the {staff} was {manner} .",
    "our {staff} was {degree} {manner} {when} .",
    "{when} we ordered the {thing} and it was {quality} .",
    "i {feeling} the {thing} at this {place} .",
    "{quality} {thing} , {manner} {staff} , {verdict} .",
    "my {friend} {feeling} the {thing} {when} .",
    "this {place} has {degree} {quality} {thing} , {verdict} !",
)
NEUTRAL = {
    "thing": "pizza|soup|coffee|steak|salad|bread|pasta|curry|fish|rice|cake|tea|burger|sauce|lunch|dessert",
    "staff": "waiter|waitress|owner|cook|host|manager|barista|cashier",
    "place": "place|diner|cafe|bistro|bar|bakery",
    "friend": "wife|husband|son|daughter|friend|mother",
    "degree": "very|really|quite|so|truly|rather",
    "when": "today|last night|on sunday|this time|yesterday|on friday",
}
NEGATIVE = {
    "quality": "cold|bland|stale|greasy|awful|soggy|burnt|overpriced",
    "manner": "rude|slow|careless|grumpy|unhelpful",
    "feeling": "hated|disliked|regretted|could not finish",
    "verdict": "never again|stay away|one star|what a waste",
}
POSITIVE = {
    "quality": "fresh|tasty|superb|lovely|perfect|delicious|excellent|great",
    "manner": "kind|quick|friendly|cheerful|helpful",
    "feeling": "loved|enjoyed|adored|could not resist",
    "verdict": "we will return|go now|five stars|what a find",
}


def write_corpus(rng: np.random.Generator, n_sentences: int = 8000) -> Corpus:
    """`n_sentences` in each of the three parts, 40% of them negative, as in Yelp."""

    def sentence(words: dict[str, str]) -> str:
        return re.sub(r"{(\w+)}", lambda slot: pick(words[slot[1]].split("|")), pick(list(SENTENCES)))

    def pick(options: list[str]) -> str:
        return options[rng.integers(len(options))]

    def part() -> Reviews:
        negative = [sentence(NEUTRAL | NEGATIVE) for _ in range(n_sentences * 2 // 5)]
        return Reviews(negative, [sentence(NEUTRAL | POSITIVE) for _ in range(n_sentences - len(negative))])

    return Corpus(part(), part(), part())
