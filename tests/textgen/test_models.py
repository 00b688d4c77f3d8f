import copy

import pytest
import torch
from torch.distributions import Normal, kl_divergence

from lib.nets import TrainState, build, seeded
from lib.textgen.data import Reviews
from lib.textgen.models import CODE_SIZE, Classifier, fit_classifier, flags, interpolation, usage


def test_the_language_model_learns_the_true_distribution(cafe):
    tokens = cafe.words.encode(["tea bad", "cake good", "bad tea"])
    chances = cafe.language_model.log_prob(tokens, torch.zeros(3, 0)).exp()
    assert chances.tolist() == pytest.approx([0.25, 0.25, 0], abs=0.03)


def test_the_vaes_two_terms_equal_those_of_torchs_normal(cafe):
    tokens = cafe.words.encode(["tea bad", "cake good"])
    mean, log_variance = cafe.vae.encoder(tokens).chunk(2, 1)
    posterior = Normal(mean, log_variance.exp().sqrt())
    with seeded(0):
        reconstruction, kl = cafe.vae(tokens)
    with seeded(0):
        z = posterior.rsample()
    torch.testing.assert_close(reconstruction, -cafe.vae.decoder.log_prob(tokens, z))
    torch.testing.assert_close(kl, kl_divergence(posterior, Normal(0, 1)))


def test_the_kl_stays_near_its_free_nats(cafe):
    assert 1 < usage(cafe.vae, cafe.words, cafe.reviews.sentences, 0)["kl"].item() < 4.5


def test_a_decoder_that_cannot_see_z_is_found_out(cafe):
    vae, sentences = copy.deepcopy(cafe.vae), cafe.reviews.sentences
    seeing = usage(vae, cafe.words, sentences, 0).iloc[0]
    assert seeing["other_z"] > seeing["own_z"] + 0.5
    path = interpolation(vae, cafe.words, "tea bad", "cake good")["sentence"].tolist()
    assert path[1] != path[-2]
    assert set(path) <= set(sentences)
    vae.decoder.lstm.weight_ih_l0.data[:, -CODE_SIZE:] = 0
    blind = usage(vae, cafe.words, sentences, 0).iloc[0]
    assert blind["other_z"] == pytest.approx(blind["own_z"])


def test_equation_13_weighs_the_two_sets_equally_whatever_their_sizes(cafe):
    net = build(lambda: Classifier(len(cafe.words), 16), 0, "cpu")
    fit_classifier(TrainState(net), Reviews(["tea"] * 128, ["tea"] * 1152), cafe.words, 10, 0)
    assert net(cafe.words.encode(["tea"])).sigmoid().item() == pytest.approx(0.5, abs=0.05)


def test_a_classifiers_opinion_does_not_depend_on_padding(cafe):
    alone = cafe.constraint(cafe.words.encode(["tea"]))[0]
    padded = cafe.constraint(cafe.words.encode(["tea", "a b c d e f"]))[0]
    torch.testing.assert_close(alone, padded)


def test_each_sentence_gets_its_own_flag_whatever_the_order_and_the_copies(cafe):
    sentences = ["tea tea bad", "cake good", "bad", "cake good", "tea tea bad", "good"]
    assert flags(cafe.constraint, cafe.words, sentences).tolist() == ["bad" in text for text in sentences]
