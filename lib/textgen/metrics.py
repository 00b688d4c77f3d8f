"""Scoring sentences: BLEU, variety and violations.

BLEU-2 to BLEU-5 are of one sentence, as NLTK gives them with uniform weights and smoothing method 1. They
need only each n-gram's largest count in any one reference, so the references are indexed once.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from lib.textgen.data import Reviews
from lib.textgen.models import Rater, flags

ORDERS = (2, 3, 4, 5)
EPSILON = 0.1  # method 1: what an order with no match counts
SELF_BLEU_SAMPLES = 1000

Gram = tuple[str, ...]


def score_sentences(
    sentences: list[str], references: list[str], training: list[str], judge: Rater, constraint: Rater
) -> pd.DataFrame:
    """A row for each sentence. Self-BLEU is among the first thousand, and empty for the rest."""
    test = pd.DataFrame(bleu(sentences, references), columns=[f"test_bleu{n}" for n in ORDERS])
    own = pd.DataFrame(self_bleu(sentences[:SELF_BLEU_SAMPLES]), columns=[f"self_bleu{n}" for n in ORDERS])
    return test.join(own.drop(columns="self_bleu5")).assign(
        vr=flags(*judge, sentences).astype(float),
        vr_constraint=flags(*constraint, sentences).astype(float),
        length=[len(sentence.split()) for sentence in sentences],
        repeated=pd.Series(sentences).duplicated().astype(float),
        copied=pd.Series(sentences).isin(training).astype(float),
        **{f"distinct{n}": distinct(sentences, n) for n in (1, 2, 3)},
        sentence=sentences,
    )


def score_rater(rater: Rater, reviews: Reviews) -> pd.DataFrame:
    return score_flags(flags(*rater, reviews.sentences), reviews)


def score_flags(flagged: np.ndarray, reviews: Reviews) -> pd.DataFrame:
    negative = np.array(reviews.is_negative)
    rates = {"accuracy": flagged == negative, "recall": flagged[negative], "false_alarms": flagged[~negative]}
    return pd.DataFrame([{"sentences": len(negative)} | {name: hits.mean() for name, hits in rates.items()}])


def distinct(sentences: list[str], n: int) -> float:
    """Different runs of n words, as a share of all such runs. It falls as the sample grows."""
    different: set[Gram] = set()
    total = 0
    for sentence, copies in Counter(sentences).items():
        words = tuple(sentence.split())
        runs = [words[i : i + n] for i in range(len(words) - n + 1)]
        different.update(runs)
        total += copies * len(runs)
    return len(different) / max(total, 1)


def bleu(samples: Sequence[str], references: Collection[str]) -> np.ndarray:
    """(samples, orders)"""
    most, lengths = _index(frozenset(references), max(ORDERS))
    scores = {sample: _score(sample, _grams(sample, max(ORDERS)), most, lengths) for sample in set(samples)}
    return np.array([scores[sample] for sample in samples])


def self_bleu(samples: Sequence[str]) -> np.ndarray:
    """(samples, orders): each sample against all the others."""
    grams = {sample: _grams(sample, max(ORDERS)) for sample in set(samples)}
    top_two: dict[Gram, list[int]] = {}
    for sample in samples:
        for gram, count in grams[sample].items():
            top_two[gram] = sorted([*top_two.get(gram, [0]), count])[-2:]
    lengths = Counter(len(sample.split()) for sample in samples)

    def against_others(sample: str, counts: Counter[Gram]) -> np.ndarray:
        # Where the sample holds the largest count, the others' largest is the second.
        most = {gram: top_two[gram][0 if count == top_two[gram][1] else 1] for gram, count in counts.items()}
        return _score(sample, counts, most, lengths - Counter([len(sample.split())]))

    scores = {sample: against_others(sample, counts) for sample, counts in grams.items()}
    return np.array([scores[sample] for sample in samples])


@lru_cache(maxsize=1)  # every method is scored against the same references
def _index(references: frozenset[str], longest: int) -> tuple[dict[Gram, int], set[int]]:
    """Each n-gram's largest count in one reference, and the references' lengths."""
    most: dict[Gram, int] = {}
    for reference in references:
        for gram, count in _grams(reference, longest).items():
            if count > most.get(gram, 0):
                most[gram] = count
    return most, {len(reference.split()) for reference in references}


def _score(
    sample: str, grams: Counter[Gram], most: dict[Gram, int], reference_lengths: Collection[int]
) -> np.ndarray:
    matches = [0] * max(ORDERS)
    for gram, count in grams.items():
        if gram in most:
            matches[len(gram) - 1] += min(count, most[gram])
    if not matches[0]:
        return np.zeros(len(ORDERS))
    length = len(sample.split())
    closest = min(reference_lengths, key=lambda other: (abs(other - length), other))
    precisions = [(match or EPSILON) / max(1, length - n) for n, match in enumerate(matches)]
    orders = np.array(ORDERS)
    return np.exp(min(0, 1 - closest / length) + np.log(precisions).cumsum()[orders - 1] / orders)


def _grams(sentence: str, longest: int) -> Counter[Gram]:
    words = tuple(sentence.split())
    return Counter(words[i : i + n] for n in range(1, longest + 1) for i in range(len(words) - n + 1))
