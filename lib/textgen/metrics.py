"""Scoring sentences: BLEU, variety and violations."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lib.textgen.data import Reviews
from lib.textgen.models import Rater, flags

# Sentence BLEU-2 to BLEU-5 as NLTK gives it with uniform weights and smoothing method 1.
#
# BLEU needs only each n-gram's largest count in any one reference, so the references are indexed once.


ORDERS = (2, 3, 4, 5)
EPSILON = 0.1  # method 1: what an order with no match counts

Gram = tuple[str, ...]


def bleu(samples: Sequence[str], references: Sequence[str]) -> np.ndarray:
    """(samples, orders)"""
    most: dict[Gram, int] = {}
    for reference in set(references):
        for gram, count in _grams(reference).items():
            if count > most.get(gram, 0):
                most[gram] = count
    lengths = {len(reference.split()) for reference in references}
    return np.array([_score(sample, most, lengths) for sample in samples])


def self_bleu(samples: Sequence[str]) -> np.ndarray:
    """(samples, orders): each sample against all the others."""
    grams = [_grams(sample) for sample in samples]
    top_two: dict[Gram, list[int]] = {}
    for counts in grams:
        for gram, count in counts.items():
            top_two[gram] = sorted([*top_two.get(gram, [0]), count])[-2:]
    lengths = Counter(len(sample.split()) for sample in samples)

    def against_others(sample: str, counts: Counter[Gram]) -> np.ndarray:
        # Where the sample holds the largest count, the others' largest is the second.
        most = {gram: top_two[gram][0 if count == top_two[gram][1] else 1] for gram, count in counts.items()}
        return _score(sample, most, set(lengths - Counter([len(sample.split())])))

    return np.array([against_others(sample, counts) for sample, counts in zip(samples, grams, strict=True)])


def _grams(sentence: str) -> Counter[Gram]:
    words = tuple(sentence.split())
    return Counter(words[i : i + n] for n in range(1, max(ORDERS) + 1) for i in range(len(words) - n + 1))


def _score(sample: str, most: dict[Gram, int], reference_lengths: set[int]) -> np.ndarray:
    matches = [0] * max(ORDERS)
    for gram, count in _grams(sample).items():
        matches[len(gram) - 1] += min(count, most.get(gram, 0))
    if not matches[0]:
        return np.zeros(len(ORDERS))
    length = len(sample.split())
    closest = min(reference_lengths, key=lambda other: (abs(other - length), other))
    precisions = [(match or EPSILON) / max(1, length - n) for n, match in enumerate(matches)]
    orders = np.array(ORDERS)
    return np.exp(min(0, 1 - closest / length) + np.log(precisions).cumsum()[orders - 1] / orders)


SELF_BLEU_SAMPLES = 1000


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


def distinct(sentences: list[str], n: int) -> float:
    """Different runs of n words, as a share of all such runs. It falls as the sample grows."""
    runs = [tuple(words[i : i + n]) for words in map(str.split, sentences) for i in range(len(words) - n + 1)]
    return len(set(runs)) / max(len(runs), 1)


def score_rater(rater: Rater, reviews: Reviews) -> pd.DataFrame:
    flagged, negative = flags(*rater, reviews.sentences), np.array(reviews.is_negative)
    rates = {"accuracy": flagged == negative, "recall": flagged[negative], "false_alarms": flagged[~negative]}
    return pd.DataFrame([{"sentences": len(negative)} | {name: hits.mean() for name, hits in rates.items()}])
