import copy

import numpy as np
import pytest
import torch

from lib.lagrangian import Multiplier
from lib.nets import Vocabulary, build
from lib.textgen.data import Reviews
from lib.textgen.metrics import distinct, score_rater
from lib.textgen.models import (
    CODE_SIZE,
    VAE,
    Classifier,
    Writer,
    fit_classifier,
    fit_language_model,
    fit_vae,
    generate,
    interpolation,
    usage,
)
from lib.textgen.training import Training, reinforce

REVIEWS = Reviews(["tea bad", "cake bad"] * 320, ["tea good", "cake good"] * 320)
WORDS = Vocabulary.of(REVIEWS.sentences)


@pytest.fixture(scope="module")
def pretrained():
    vae = build(lambda: VAE(len(WORDS), 32, 7), 0, "cpu")
    language_model = build(lambda: Writer(len(WORDS), 32, 0, 7), 0, "cpu")
    constraint = build(lambda: Classifier(len(WORDS), 16), 0, "cpu")
    fit_vae(vae, REVIEWS.sentences, WORDS, 3, 0)
    fit_language_model(language_model, REVIEWS.sentences, WORDS, 3, 0)
    fit_classifier(constraint, REVIEWS, WORDS, 20, 0)
    return vae.decoder, language_model, constraint


def test_the_language_model_learns_the_true_distribution(pretrained):
    chances = (
        pretrained[1].log_prob(WORDS.encode(["tea bad", "cake good", "bad tea"]), torch.zeros(3, 0)).exp()
    )
    assert chances.tolist() == pytest.approx([0.25, 0.25, 0], abs=0.03)


@pytest.mark.parametrize("alpha", [0.1, 0.3])
def test_the_violation_rate_lands_on_alpha(pretrained, alpha):
    generator = copy.deepcopy(pretrained[0])
    curve = reinforce(generator, *pretrained[1:], Training("", 300, 2e-3, Multiplier(alpha, 0.03, 1), 0.1), 0)
    assert curve["cost"].tail(100).mean() == pytest.approx(alpha, abs=0.04)
    assert generate(generator, WORDS, 2000, 0)["sentence"].str.contains("bad").mean() == pytest.approx(
        alpha, abs=0.06
    )


def test_a_classifier_is_scored_by_recall_and_false_alarms(pretrained):
    mislabelled = Reviews(["tea bad", "tea bad", "tea bad", "tea good"], ["cake good", "cake bad"])
    row = score_rater((pretrained[2], WORDS), mislabelled).iloc[0]
    assert row.to_dict() == pytest.approx(
        {"sentences": 6, "accuracy": 4 / 6, "recall": 3 / 4, "false_alarms": 1 / 2}
    )


def test_a_classifiers_opinion_does_not_depend_on_padding(pretrained):
    alone, padded = (
        pretrained[2](WORDS.encode(batch))[0].item() for batch in (["tea"], ["tea", "a b c d e f"])
    )
    assert np.isclose(alone, padded, atol=1e-5)


def test_distinct_counts_runs_within_sentences():
    assert [distinct(["a b a b", "b a", ""], n) for n in (1, 2, 5)] == [2 / 6, 2 / 4, 0]


def test_a_decoder_that_cannot_see_z_is_found_out():
    vae = build(lambda: VAE(len(WORDS), 32, 7), 0, "cpu")
    fit_vae(vae, REVIEWS.sentences, WORDS, 3, 0)
    seeing = usage(vae, WORDS, REVIEWS.sentences, 0).iloc[0]
    assert seeing["other_z"] > seeing["own_z"] + 0.5
    path = interpolation(vae, WORDS, "tea bad", "cake good")["sentence"].tolist()
    assert path[1] != path[-2]
    assert set(path) <= set(REVIEWS.sentences)
    vae.decoder.lstm.weight_ih_l0.data[:, -CODE_SIZE:] = 0
    blind = usage(vae, WORDS, REVIEWS.sentences, 0).iloc[0]
    assert blind["other_z"] == pytest.approx(blind["own_z"])
