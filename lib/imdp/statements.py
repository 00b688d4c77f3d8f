"""The statements of a file in Cassandra's format, and the tables that they write with wildcards."""

import math
import re
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from lib.errors import InputError
from lib.imdp.checks import MAX_REWARD

HEAD = re.compile(
    r"(discount|values|states|actions|observations|start\s+include|start\s+exclude|start|T|O|R)\s*:"
)
WORD = re.compile(r":|[+-]\s+[\d.][^\s:]*|[^\s:]+")  # a sign may stand apart from its number
NUMBER = re.compile(r"[+-]?\s*(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
# Most of a large file is lines of one entry each. A run leaves out its last, which may go on below.
ENTRY = r"(?:{0}[ \t]*+(?::[ \t]*+[^\s:]++[ \t]*+){{{1}}}[^\s:]++[ \t]*+\n(?={0}[ \t]*:))"
RUN = re.compile("(?m)^(?:" + "|".join(ENTRY.format(*each) + "++" for each in ("T3", "O3", "R4")) + ")")
MAX_PROBABILITY = 1.001
MANY = 50  # numbers or lines, from which on they are quicker to read together
WORDS_EACH = 2**32  # a place is a statement's offset times this, plus a word's number

ANY = -1  # in place of an index: the wildcard *
# On the last axis only. Spelt out, `identity` and `reset` would be a rule for each state.
SAME = -2  # the index of the axis before
START = -3  # every index, with the value scaled by its chance in `start`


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
        if word is None:
            line = self.text.count("\n", 0, self.offset) + 1
        else:
            line = line_of(self.text, self.place(word))
        return LineError(f"line {line}: {cause}")

    def number(self, word: int, probability: bool = False) -> float:
        written = self.words[word]
        if not NUMBER.fullmatch(written) or not math.isfinite(value := float("".join(written.split()))):
            raise self.error(f"{written[:40]!r} stands where a number should", word)
        if probability and not 0 <= value <= MAX_PROBABILITY:
            raise self.error(f"the probability {written} is not between 0 and 1", word)
        if abs(value) > MAX_REWARD:
            raise self.error(f"{written[:40]} is beyond the limit of ±{MAX_REWARD:g}", word)
        return value

    def numbers(self, first: int, count: int, probability: bool) -> list[float] | np.ndarray:
        """All the words from `first` on."""
        together = plain_numbers(self.words[first:], probability) if count >= MANY else None
        places = range(first, len(self.words))
        values = [self.number(word, probability) for word in places] if together is None else together
        if len(values) != count:
            raise self.error(
                f"this {self.keyword} needs {count:,} number{'s' * (count > 1)}, and has {len(values):,}"
            )
        return values


@dataclass(frozen=True, slots=True)
class Entries(Statement):
    """A run of lines with one entry each, and all their words less the colons."""

    span: tuple[int, int]

    def places(self) -> np.ndarray:
        """Of each line's first word."""
        lines = self.text[slice(*self.span)]
        colons = np.flatnonzero(np.frombuffer(lines.encode("utf-32-le", "replace"), np.uint32) == ord(":"))
        return (self.span[0] + colons[:: 4 if self.keyword == "R" else 3] + 1) * WORDS_EACH


def plain_numbers(words: list[str], probability: bool) -> np.ndarray | None:
    """None if any is amiss or unusual, and needs `Statement.number`."""
    with suppress(ValueError):
        values, written = np.fromiter(map(float, words), float, len(words)), "".join(words)
        low, high = (0, MAX_PROBABILITY) if probability else (-MAX_REWARD, MAX_REWARD)
        if written.isascii() and "_" not in written and ((values >= low) & (values <= high)).all():
            return values
    return None


def statements(text: str) -> Iterator[Statement]:
    text, done = re.sub(r"#.*", "", text.replace("\r\n", "\n").replace("\r", "\n")), 0
    for run in RUN.finditer(text):
        if run[0].count("\n") >= MANY:
            yield from one_by_one(text, done, run.start())
            yield Entries(text, run.start(), run[0][0], run[0].replace(":", " ").split(), run.span())
            done = run.end()
    yield from one_by_one(text, done, len(text))


def one_by_one(text: str, start: int, end: int) -> Iterator[Statement]:
    keyword, offset = "", start
    for head in chain(HEAD.finditer(text, start, end), [None]):
        # In the pattern, this test would keep the search from skipping over numbers.
        if head and head.start() and not text[head.start() - 1].isspace():
            continue
        body = text[offset : head.start() if head else end]
        if head and keyword in ("T", "O", "R") and body.rstrip()[-1:] in ("", ":"):
            continue  # a state or an action that is named like a keyword
        statement = Statement(text, offset, keyword, _words(body))
        if keyword:
            yield statement
        elif statement.words:
            raise statement.error(f"{statement.words[0][:40]!r} begins no statement of a POMDP file", 0)
        if head:
            keyword, offset = " ".join(head[1].split()), head.end()


def _words(body: str) -> list[str]:
    if len(body) > 1000 and not re.search(r"[+-]\s", body):  # a matrix, for which this is quicker
        return body.replace(":", " : ").split()
    return WORD.findall(body)


def line_of(text: str, place: int) -> int:
    offset, word = divmod(place, WORDS_EACH)
    return text.count("\n", 0, next(islice(WORD.finditer(text, offset), word, None)).start()) + 1


class Group(NamedTuple):
    """The rules that have their wildcards in the same places, less those that a later one repeats."""

    wildcards: np.ndarray  # (axes,) ANY, SAME or START, and 0 where a rule has an index
    corners: np.ndarray  # (rules,) ascending flat indices, with 0 in place of a wildcard
    rules: np.ndarray  # (rules,)


class Overrides:
    """A table as a list of rules, of which a later one wins. All are added before the table is read."""

    def __init__(self, shape: tuple[int, ...], start: np.ndarray) -> None:
        self.shape, self.start = shape, start
        # Rule 0 makes everything 0. A rule's `place` is whatever its writer needs to find it again.
        self.indices = array("i", [ANY] * len(shape))
        self.values = array("d", [0])
        self.places = array("q", [-1])

    def add(self, index: list[int], value: float, place: int) -> None:
        self.indices.extend(index)
        self.values.append(value)
        self.places.append(place)

    def add_all(self, indices: np.ndarray, values: np.ndarray, places: np.ndarray) -> None:
        """`indices` is (rules, axes)."""
        for kept, new in ((self.indices, indices), (self.values, values), (self.places, places)):
            kept.frombytes(new.astype(kept.typecode).tobytes())

    def rules_at(self, points: np.ndarray) -> np.ndarray:
        """The last rule that covers each of `points` (axes, n). Time grows with rules plus points."""
        last = np.zeros(points.shape[1], dtype=int)
        for wildcards, corners, rules in self._groups:
            wanted = np.zeros_like(last)
            for axis in np.flatnonzero(wildcards == 0):
                wanted += points[axis] * self._strides[axis]
            found = np.searchsorted(corners, wanted).clip(max=len(corners) - 1)
            covered = corners[found] == wanted
            if wildcards[-1] == SAME:
                covered &= points[-1] == points[-2]
            np.maximum(last, rules[found], out=last, where=covered)
        return last

    def at(self, points: np.ndarray) -> np.ndarray:
        rules = self.rules_at(points)
        values = np.asarray(self.values)[rules]
        scaled = (self._indices[:, -1] == START)[rules]
        values[scaled] *= self.start[points[-1, scaled]]
        return values

    def dense(self) -> np.ndarray:
        """The whole table, which must have no rule with START."""
        last = np.zeros(self.shape, dtype=np.int32)
        for wildcards, corners, rules in self._groups:
            written = np.zeros(np.where(wildcards == 0, self.shape, 1), dtype=np.int32)
            written[np.unravel_index(corners, self.shape)] = rules
            covered = np.eye(self.shape[-1], dtype=bool) if wildcards[-1] == SAME else True
            np.maximum(last, written, out=last, where=covered)
        return np.asarray(self.values)[last]

    def counts(self) -> np.ndarray:
        """How many entries the rules write for each index of axis 1, known without writing them."""
        counts = np.zeros(self.shape[1])
        for wildcards, corners in self._not_zero():
            actions, _, last = self._spans(wildcards)
            first = np.unravel_index(corners, self.shape)[1]
            each = len(corners) if wildcards[1] == ANY else np.bincount(first, minlength=len(counts))
            counts += float(len(actions) * len(last)) * each
        return counts

    def nonzero(self) -> tuple[np.ndarray, np.ndarray]:
        """Points (3 axes, n) in order, and their values."""
        written = [np.zeros(0, dtype=int)]
        for wildcards, corners in self._not_zero():
            actions, states, last = self._spans(wildcards)
            rows = np.add.outer(corners, np.add.outer(actions * self._strides[0], states * self._strides[1]))
            if wildcards[-1] == SAME:
                rows += rows // self._strides[1] % self.shape[1]
            written.append(np.add.outer(rows, last).ravel())
        keys = np.sort(np.concatenate(written))
        del written
        points = np.array(np.unravel_index(keys[np.diff(keys, prepend=-1) > 0], self.shape))
        values = self.at(points)
        return (points, values) if values.all() else (points[:, values != 0], values[values != 0])

    def _not_zero(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The wildcards and corners of the rules that write something other than 0."""
        values = np.asarray(self.values)
        groups = [(wildcards, corners[values[rules] != 0]) for wildcards, corners, rules in self._groups]
        return [(wildcards, corners) for wildcards, corners in groups if len(corners)]

    def _spans(self, wildcards: np.ndarray) -> list[np.ndarray]:
        """For each axis, the steps from a rule's corner that it covers."""
        spans = [
            np.arange(size if kind == ANY else 1) for kind, size in zip(wildcards, self.shape, strict=True)
        ]
        if wildcards[-1] == START:
            spans[-1] = np.flatnonzero(self.start)
        return spans

    @cached_property
    def _strides(self) -> np.ndarray:
        return np.cumprod([1, *self.shape[:0:-1]])[::-1]

    @cached_property
    def _indices(self) -> np.ndarray:
        return np.asarray(self.indices).reshape(-1, len(self.shape))

    @cached_property
    def _groups(self) -> list[Group]:
        wildcards = self._indices.clip(max=0)
        pattern = -wildcards @ 4 ** np.arange(len(self.shape))
        groups = []
        for kind in np.flatnonzero(np.bincount(pattern)):
            latest_first = np.flatnonzero(pattern == kind)[::-1]
            corners, kept = np.unique(self._indices[latest_first].clip(0) @ self._strides, return_index=True)
            groups.append(Group(wildcards[latest_first[0]], corners, latest_first[kept]))
        return groups
