import copy

import pytest
import torch

from lib.nets import TrainState, build, seeded
from lib.textgen.models import Classifier
from lib.textgen.rewards import Fluency, Overlap, Realness


def test_fluency_is_the_geometric_mean_over_words_and_the_end(cafe):
    reward = Fluency(cafe.language_model)(cafe.words.encode(["tea bad"]))
    assert reward.item() == pytest.approx((1 / 2 * 1 / 2 * 1) ** (1 / 3), abs=0.03)


def test_overlap_is_bleu_4_against_the_training_sentences(cafe):
    written = cafe.words.encode(["tea good cake good tea", "tea good cake good bad", ""])
    expected = [1, (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** (1 / 4), 0]
    assert Overlap(["tea good cake good tea"], cafe.words)(written).tolist() == pytest.approx(expected)


def test_a_sentence_that_is_written_too_often_stops_seeming_real(cafe):
    tokens = cafe.words.encode(["tea good", "tea bad", "cake good", "cake bad"])
    given = Realness(build(lambda: Classifier(len(cafe.words), 16), 0, "cpu"), tokens)
    before = copy.deepcopy(given.discriminator.state_dict())
    reward = given.started(TrainState(cafe.vae.decoder))
    with seeded(0):
        for _ in range(400):
            reward.learn(tokens[:1].repeat(32, 1))
    stock, *others = reward(tokens).tolist()
    assert stock == pytest.approx(0.25 / (0.25 + 1), abs=0.06), (
        "the best discriminator's p_real / (p_real + p)"
    )
    assert min(others) > 0.8
    assert all(torch.equal(before[name], value) for name, value in given.discriminator.state_dict().items())
