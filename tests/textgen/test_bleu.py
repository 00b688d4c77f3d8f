import numpy as np
import pytest
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

from lib.textgen.metrics import ORDERS, bleu, self_bleu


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
