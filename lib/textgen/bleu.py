"""Sentence BLEU-2 to BLEU-5 as NLTK gives it with uniform weights and smoothing method 1.

BLEU needs only each n-gram's largest count in any one reference, so the references are indexed once.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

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
