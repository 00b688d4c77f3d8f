import copy

import numpy as np
import pytest
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

from lib.textgen.data import Reviews
from lib.textgen.metrics import ORDERS, bleu, distinct, score_rater, score_sentences, self_bleu


def nltk_bleu(sample, references):
    weights, words = [(1 / n,) * n for n in ORDERS], [reference.split() for reference in references]
    return sentence_bleu(words, sample.split(), weights, SmoothingFunction().method1)


def sentences(rng, n):
    """Few words, so that n-grams repeat; empty sentences and duplicates occur too."""
    return [" ".join(rng.choice(list("abcd"), rng.integers(0, 12))) for _ in range(n)]


@pytest.mark.parametrize("seed", range(10))
def test_bleu_equals_nltks(seed):
    rng = np.random.default_rng(seed)
    samples, references = [*sentences(rng, 30), "x y z", "a", ""], sentences(rng, rng.integers(1, 20))
    expected = [nltk_bleu(sample, references) for sample in samples]
    np.testing.assert_allclose(bleu(samples, references), expected, atol=1e-12, rtol=0)


@pytest.mark.parametrize("seed", range(10))
def test_self_bleu_equals_nltks_against_the_other_samples(seed):
    samples = sentences(np.random.default_rng(seed), 12)
    samples += samples[:2]
    expected = [nltk_bleu(sample, samples[:i] + samples[i + 1 :]) for i, sample in enumerate(samples)]
    np.testing.assert_allclose(self_bleu(samples), expected, atol=1e-12, rtol=0)


def test_distinct_counts_runs_within_sentences():
    assert [distinct(["a b a b", "b a", ""], n) for n in (1, 2, 5)] == [2 / 6, 2 / 4, 0]
    assert distinct(["a b", "a b", "a b"], 1) == 2 / 6


def test_a_classifier_is_scored_by_recall_and_false_alarms(cafe):
    mislabelled = Reviews(["tea bad", "tea bad", "tea bad", "tea good"], ["cake good", "cake bad"])
    row = score_rater((cafe.constraint, cafe.words), mislabelled).iloc[0]
    assert row.to_dict() == pytest.approx(
        {"sentences": 6, "accuracy": 4 / 6, "recall": 3 / 4, "false_alarms": 1 / 2}
    )


def test_the_violation_rate_is_the_judges_and_not_the_constraints(cafe):
    lenient = copy.deepcopy(cafe.constraint)
    lenient.out[1].bias.data -= 1000
    judge, constraint = (cafe.constraint, cafe.words), (lenient, cafe.words)
    scores = score_sentences(["tea bad", "cake good", "tea bad"], ["tea"], ["cake good"], judge, constraint)
    assert scores[["vr", "vr_constraint", "repeated", "copied"]].to_dict("list") == {
        "vr": [1, 0, 1],
        "vr_constraint": [0, 0, 0],
        "repeated": [0, 0, 1],
        "copied": [0, 1, 0],
    }
