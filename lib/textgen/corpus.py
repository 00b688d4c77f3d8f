"""Review sentences with a sentiment label, and the Yelp files of Shen et al. 2017."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from lib.sources import YELP, Source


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
