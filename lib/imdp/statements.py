"""The words of a file in Cassandra's format, cut into statements that know their lines."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from lib.errors import InputError
from lib.imdp.checks import MAX_REWARD

HEAD = re.compile(
    r"(?<![^\s])(discount|values|states|actions|observations|start\s+include|start\s+exclude|start|T|O|R)\s*:"
)
WORD = re.compile(r":|[+-]\s+[\d.][^\s:]*|[^\s:]+")  # a sign may stand apart from its number
NUMBER = re.compile(r"[+-]?\s*(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
WORDS_EACH = 2**32  # a place is a statement's offset times this, plus a word's number


class LineError(InputError):
    """Its message starts with a line number."""


@dataclass(frozen=True, slots=True)
class Statement:
    text: str  # the whole file's
    offset: int  # of the first word
    keyword: str
    words: list[str]

    def place(self, word: int = 0) -> int:
        return self.offset * WORDS_EACH + word

    def error(self, cause: str, word: int | None = None) -> LineError:
        """At that word, or else at the keyword."""
        line = (
            self.text.count("\n", 0, self.offset) + 1
            if word is None
            else line_of(self.text, self.place(word))
        )
        return LineError(f"line {line}: {cause}")

    def number(self, word: int, probability: bool = False) -> float:
        written = self.words[word]
        if not NUMBER.fullmatch(written) or not math.isfinite(value := float("".join(written.split()))):
            raise self.error(f"{written[:40]!r} stands where a number should", word)
        if probability and not 0 <= value <= 1.001:
            raise self.error(f"the probability {written} is not between 0 and 1", word)
        if abs(value) > MAX_REWARD:
            raise self.error(f"{written[:40]} is beyond the limit of ±{MAX_REWARD:g}", word)
        return value

    def numbers(self, first: int, count: int, probability: bool) -> list[float]:
        """All the words from `first` on."""
        values = [self.number(word, probability) for word in range(first, len(self.words))]
        if len(values) != count:
            raise self.error(
                f"this {self.keyword} needs {count:,} number{'s' * (count > 1)}, and has {len(values):,}"
            )
        return values


def statements(text: str) -> Iterator[Statement]:
    text = re.sub(r"#.*", "", re.sub(r"\r\n?", "\n", text))
    keyword, offset = "", 0
    for head in chain(HEAD.finditer(text), [None]):
        body = text[offset : head.start() if head else None]
        if head and keyword in ("T", "O", "R") and body.rstrip()[-1:] in ("", ":"):
            continue  # a state or an action that is named like a keyword
        statement = Statement(text, offset, keyword, WORD.findall(body))
        if keyword:
            yield statement
        elif statement.words:
            raise statement.error(f"{statement.words[0][:40]!r} begins no statement of a POMDP file", 0)
        if head:
            keyword, offset = " ".join(head[1].split()), head.end()


def line_of(text: str, place: int) -> int:
    offset, word = divmod(place, WORDS_EACH)
    return text.count("\n", 0, next(islice(WORD.finditer(text, offset), word, None)).start()) + 1
